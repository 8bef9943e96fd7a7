"""`outfit generate`: looks for one request, or on Ray Data for a file of requests or the whole catalog."""

from typing import Annotated, Any

import typer

from jobs.ask import JsonOption, ask, print_looks
from jobs.command import ModelArgument, run_command
from jobs.options import OPTIONS, request_options
from jobs.training.allocation import Device, DeviceOption
from outfit.core.console import console
from outfit.core.errors import NothingFitsError, OutfitError
from outfit.requests import GenerateRequest, PageRequest, Request
from outfit.storage.files import absolute

PAGE_FIELDS = PageRequest.model_fields.keys()


@request_options(GenerateRequest)
def generate(
    model: ModelArgument,
    fields: dict[str, Any],
    as_json: JsonOption = False,
    every_item: Annotated[bool, typer.Option("--all", help="Batch: the looks of every product page.")] = False,
    requests: Annotated[str | None, typer.Option(metavar="FILE", help="Batch: a table or JSON Lines.")] = None,
    out: Annotated[str | None, typer.Option(metavar="URI", help="Batch: a folder, .parquet or .jsonl.")] = None,
    styles: Annotated[str | None, typer.Option(metavar="all|0,2,5", help="Batch: looks in each of these.")] = None,
    cap: Annotated[int | None, typer.Option(min=1, help="Batch: the most looks that an item is added to.")] = None,
    source: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help=f"With --all: {OPTIONS['source'].help}")
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Make looks around the given items. In a batch, the other options apply to every request."""
    if source and (not every_item or styles or cap or fields.keys() - PAGE_FIELDS):
        raise OutfitError("--source is for product pages: --all, with no other options than -n and --size.")
    if not every_item and not requests:
        if out or styles or cap:
            raise OutfitError("--out, --styles and --cap are for a batch. Add --all or --requests FILE.")
        ask(model, GenerateRequest.parse(fields), as_json, print_looks)
    elif every_item and requests:
        raise OutfitError("Give either --all or --requests, not both.")
    elif as_json or "items" in fields or "photos" in fields:
        raise OutfitError("--item, --photo and --json are for one request, not for a batch.")
    elif not out:
        raise OutfitError("A batch needs --out: a folder, or a file that ends in .parquet or .jsonl.")
    else:
        generate_looks(model, requests, out, fields | ({"source": source} if source else {}), styles, cap, device)


def generate_looks(
    model: str,
    requests: str | None,
    out: str,
    defaults: dict[str, Any],
    styles: str | None = None,
    cap: int | None = None,
    device: Device = "auto",
) -> None:
    """Answer a file of requests or, with None, one for each published, wearable item."""
    from jobs.batch.job import generate_batch
    from jobs.batch.output import Output
    from jobs.batch.worker import Batch
    from outfit.stylist import Stylist

    if styles and ("style" in defaults or "like" in defaults):
        raise OutfitError("Give either --styles, or one target with --style or --like.")
    if requests and absolute(requests) == absolute(out):
        raise OutfitError("--out would overwrite the requests.")
    stylist = Stylist.load(model)
    if styles == "all":
        chosen: list[Any] = [str(style.index) for style in stylist.styles()]
    else:
        chosen = list(dict.fromkeys(map(str.strip, styles.split(",")))) if styles else [defaults.get("style")]

    # A mistake in the options would fail every row, so find it before Ray starts.
    catalog = stylist.model.catalog
    item = catalog.ids[(catalog.has_photo & catalog.is_published).argmax()]
    pages = not (requests or styles or cap or defaults.keys() - PAGE_FIELDS)
    if pages:
        probes: list[Request] = [PageRequest.parse(defaults | {"item": item})]
    else:
        GenerateRequest.parse(defaults)
        probes = [GenerateRequest.parse(defaults | {"items": [item], "n": 1, "style": style}) for style in chosen]
        if not requests:
            console.print(
                "Generate: with these options every look is generated. Plain --all has the approved ones too."
            )
    for answer in stylist.answer(probes):
        if isinstance(answer, OutfitError) and not isinstance(answer, NothingFitsError):
            raise answer

    batch = Batch(stylist.model.stored, Output(absolute(out)), defaults, chosen, pages)
    summary = generate_batch(stylist, batch, requests, cap, device)
    if not summary.looks:
        raise OutfitError("No request got a look. The output's `error` column says why.")


if __name__ == "__main__":
    run_command(generate)
