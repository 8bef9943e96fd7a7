"""The commands that put one question to a stored model. None of them starts Ray."""

import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.command import ModelArgument
from jobs.options import request_options
from outfit.core.console import console, print_error, working
from outfit.core.errors import NothingFitsError, OutfitError
from outfit.core.results import Look, Queue, Recommendation, Suggestion
from outfit.requests import (
    CompleteRequest,
    ExplainRequest,
    LookRequest,
    PageRequest,
    QueueRequest,
    RecommendRequest,
    ReplaceRequest,
    Request,
    ScoreRequest,
    SimilarRequest,
    as_document,
)
from outfit.storage.versions import OtherKindError

if TYPE_CHECKING:
    from outfit.core.results import Explanation
    from outfit.model.catalog import Catalog
    from outfit.stylist import Stylist

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, as the HTTP endpoint would answer.")]


def ask(model: str, request: Request, as_json: bool, show: Callable[[Stylist, Any], None]) -> None:
    from outfit.stylist import Stylist

    with nullcontext() if as_json else working("Answering"):
        stylist = Stylist.load(model)
        (answer,) = stylist.answer([request])
    if isinstance(request, PageRequest) and isinstance(answer, NothingFitsError):
        print_error(str(answer))
        answer = []
    if isinstance(answer, OutfitError):
        raise answer
    if as_json:
        print(json.dumps(as_document(request, answer) | {"model_version": stylist.version}, indent=1))
    else:
        show(stylist, answer)


@request_options(CompleteRequest)
def complete(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Suggest items that go with the given ones."""
    ask(model, CompleteRequest.parse(fields), as_json, print_suggestions)


@request_options(ReplaceRequest)
def replace(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Swap one item of a look, keeping the rest."""
    if "item" not in fields:
        raise OutfitError("Name the item to replace with --without.")
    ask(model, ReplaceRequest.parse(fields), as_json, print_looks)


@request_options(ScoreRequest)
def score(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Say how well items go together, from 0 to 1."""
    ask(model, ScoreRequest.parse(fields), as_json, lambda _, value: console.print(f"{value:.3f}"))


@request_options(ExplainRequest)
def explain(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Say what clashes, and offer items that mend it."""
    request = ExplainRequest.parse(fields)
    with suppress(OtherKindError):
        ask(model, request, as_json, lambda stylist, answer: _print_explanation(stylist.model.catalog, answer))
        return
    # Trained from columns alone, it explains a catalog that has no photos, and so no other model.
    from outfit.explain.columns import ColumnExplainer

    explainer = ColumnExplainer.load(model)
    answer = explainer.explain(request)
    if as_json:
        print(json.dumps(as_document(request, answer), indent=1))
    else:
        _print_explanation(explainer.catalog, answer)


@request_options(RecommendRequest)
def recommend(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Find the style of a wish list or wardrobe, with items and looks in it."""
    ask(model, RecommendRequest.parse(fields), as_json, _print_recommendation)


@request_options(SimilarRequest)
def similar(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Find items in stock that could stand in for one."""
    ask(model, SimilarRequest.parse(fields), as_json, print_suggestions)


@request_options(LookRequest)
def look(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Describe these very items as a look, with its id and what has been decided of it."""
    ask(model, LookRequest.parse(fields), as_json, lambda stylist, answer: print_looks(stylist, [answer]))


@request_options(PageRequest)
def looks(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """Show the looks on an item's product page: approved ones, the shop's own, and then generated ones."""
    ask(model, PageRequest.parse(fields), as_json, print_looks)


@request_options(QueueRequest)
def queue(model: ModelArgument, fields: dict[str, Any], as_json: JsonOption = False) -> None:
    """List looks that product pages show, and that nobody has decided on."""
    ask(model, QueueRequest.parse(fields), as_json, _print_queue)


def _print_queue(stylist: Stylist, waiting: Queue) -> None:
    print_looks(stylist, [each.look for each in waiting.looks])
    console.print(f"For more: --start {waiting.next_start}" if waiting.next_start else "That is the end of the queue.")


def styles(
    model: ModelArgument,
    as_json: JsonOption = False,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="NUMBER=NAME", help="Name a style. Repeat for more.")
    ] = None,
) -> None:
    """List a model's styles, with the share of the real outfits that each leads."""
    from outfit.stylist import Stylist
    from outfit.updates.style_names import rename_styles

    if rename:
        rename_styles(model, dict(map(_numbered_name, rename)))
    stylist = Stylist.load(model)
    if as_json:
        print(json.dumps({"styles": list(map(vars, stylist.styles())), "model_version": stylist.version}, indent=1))
        return
    for style in stylist.styles():
        example = f"   such as {' '.join(style.outfits[0])}" if style.outfits else ""
        console.print(f"{style.index:>2}  {style.share:>4.0%}  {style.label}{example}")


def _numbered_name(text: str) -> tuple[int, str]:
    number, equals, name = text.partition("=")
    if not equals or not number.strip().isdecimal():
        raise OutfitError(f'--rename takes NUMBER=NAME, such as "2=Office", not "{text}".')
    return int(number), name.strip()


def print_looks(stylist: Stylist, looks: Sequence[Look]) -> None:
    for number, look in enumerate(looks, 1):
        price = "" if look.price is None else f", price {look.price:,.2f}"
        facts = ", ".join(filter(None, [look.look_id, getattr(look, "source", None), getattr(look, "decision", None)]))
        console.print(f"Look {number}: score {look.score:.2f}, compatibility {look.compatibility:.2f}{price} ({facts})")
        for item_id, slot in zip(look.item_ids, look.slots, strict=True):
            console.print(f"  {slot:<10} {_describe(stylist.model.catalog, item_id)}")
        console.print(f"  {'style':<10} {_mixture(stylist, look.style)}")
        if look.requested_style:
            console.print(f"  {'requested':<10} {_mixture(stylist, look.requested_style)}")
        console.print(f"  {look.note}\n" if look.note else "")


def print_suggestions(stylist: Stylist, suggestions: list[Suggestion]) -> None:
    for suggestion in suggestions:
        console.print(
            f"{suggestion.score:>7.2f}  {suggestion.slot:<10} {_describe(stylist.model.catalog, suggestion.item_id)}"
        )


def _print_recommendation(stylist: Stylist, recommendation: Recommendation) -> None:
    console.print(f"Style: {_mixture(stylist, recommendation.style)}\n")
    print_suggestions(stylist, recommendation.items)
    console.print()
    print_looks(stylist, recommendation.outfits)


def _print_explanation(catalog: Catalog, explanation: Explanation) -> None:
    console.print(f"{explanation.sentence} (score {explanation.score:.2f})")
    if explanation.replacements:
        console.print(f"In place of {_describe(catalog, explanation.item_id)}:")
    for replacement in explanation.replacements:
        console.print(f"  {replacement.score:.2f}  {_describe(catalog, replacement.item_id)}")


def _describe(catalog: Catalog, item_id: str) -> str:
    if item_id not in catalog:
        return item_id
    (item,) = catalog.items.slice(catalog.rows([item_id])[0], 1).to_pylist()
    title = item["title"] or ", ".join(filter(None, [item["category"], item["colour"]]))
    return " ".join(f"{item_id}  {title}".splitlines())


def _mixture(stylist: Stylist, shares: list[float]) -> str:
    ranked = sorted(((shares[style.index], style) for style in stylist.model.styles), key=lambda pair: -pair[0])
    return " + ".join(f"{share:.0%} style {style.index} ({style.label})" for share, style in ranked if share >= 0.1)
