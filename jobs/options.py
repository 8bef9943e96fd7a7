"""Command-line options for the fields of a request, declared once for every command that asks a model."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from outfit.core.errors import OutfitError
from outfit.core.settings import Settings
from outfit.core.yaml_input import parse_yaml
from outfit.requests import sizes_by_slot
from outfit.storage.files import absolute, filesystem


def _style(text: str) -> dict[str, str] | str:
    """Labels hold commas too, so a share ends at the first comma after its equals sign."""
    if "=" not in text:
        return text
    name, *middles, last = text.split("=")
    shares = {}
    for middle in middles:
        shares[name.strip()], _, name = middle.partition(",")
    return shares | {name.strip(): last}


def _where(filters: list[str]) -> dict[str, Any]:
    where: dict[str, Any] = {}
    for text in filters:
        column, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise OutfitError(
                f'--where takes COLUMN=VALUE, COLUMN!=VALUE, COLUMN<=NUMBER or COLUMN>=NUMBER, not "{text}".'
            )
        bound = {"<": "max", ">": "min", "!": "not"}.get(column[-1:])
        column = column[:-1].strip() if bound else column
        earlier = where.get(column)
        if earlier and (isinstance(earlier, dict) != bool(bound) or (bound and ("not" in earlier) != (bound == "not"))):
            raise OutfitError(f'--where gives two kinds of filter for "{column}". Give values, a range or != alone.')
        if bound == "not":
            where[column] = {"not": [*(earlier or {}).get("not", []), value]}
        elif bound:
            where[column] = (earlier or {}) | {bound: value}
        else:
            where[column] = None if value == "*" else [*(earlier or []), value]
    return where


def _photos(paths: list[str]) -> list[dict[str, Any]]:
    photos = []
    for text in paths:
        slot, equals, path = text.partition("=")
        named = equals and slot.replace("-", "").isalpha()
        uri = absolute(path if named else text)
        photos.append({"data": filesystem(uri).cat_file(uri), "slot": slot if named else None})
    return photos


def _parse_rules(text: str) -> Any:
    return parse_yaml(text, "--rules")


@dataclass(frozen=True)
class Option:
    flag: str
    kind: Any
    metavar: str | None
    help: str
    parse: Callable[[Any], Any] = lambda value: value


Many = list[str]
OPTIONS = {
    "items": Option("--item", Many, "ID", "A catalog item. Repeat it for several."),
    "item": Option("--without", str, "ID", "The item to replace."),
    "photos": Option("--photo", Many, "[SLOT=]FILE", "A garment that is not in the catalog.", _photos),
    "style": Option("--style", str, "STYLE", "A number, a label, or a mixture such as 2=0.6,5=0.4.", _style),
    "like": Option("--like", Many, "ID", "An item of an outfit whose style is the target."),
    "text": Option("--text", str, "WORDS", 'Words to steer by, such as "linen, summer".'),
    "n": Option("-n", int, "N", "How many answers."),
    "looks": Option("--looks", int, "N", "How many looks."),
    "owned_only": Option("--owned-only", bool, None, "Make looks from the given items alone."),
    "slot": Option("--slot", str, "SLOT", "This slot only."),
    "require": Option("--require", Many, "SLOT", "A slot that every look fills."),
    "forbid": Option("--forbid", Many, "SLOT", "A slot that stays empty."),
    "exclude": Option("--exclude", Many, "ID", "An item never to offer."),
    "candidates": Option("--candidate", Many, "ID", "Choose only among these."),
    "budget": Option("--budget", float, "PRICE", "The most that a whole look may cost."),
    "where": Option(
        "--where", Many, "FILTER", "colour=black, colour!=red, shoes.price<=80, or gender=* for any.", _where
    ),
    "size": Option("--size", Many, "SLOT=SIZE", "Keep to items in stock in this size, such as top=M.", sizes_by_slot),
    "source": Option("--source", Many, "SOURCE", "Only approved, shop or generated looks. Repeat it for two."),
    "order": Option("--order", str, "ORDER", "doubtful (the default) or visible."),
    "start": Option("--start", int, "N", "Where the last part of the queue said to go on."),
    "in_stock": Option("--in-stock/--any-stock", bool, None, "Leave out sold-out items (the default)."),
    "rules": Option("--rules", str, "YAML", "Slot rules, such as '{most: {jewellery: 2}}'.", _parse_rules),
    "popularity": Option("--popularity", float, "WEIGHT", "1 unless given; 0 ignores how often an item was worn."),
    "gamma": Option("--gamma", float, "WEIGHT", "The weight of style similarity."),
    "beta": Option("--beta", float, "WEIGHT", "The weight of the target style."),
    "beam_width": Option("--beam-width", int, "N", "8 unless given."),
}


def request_options(kind: type[Settings]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command an option for each field of `kind`. Those that the user sets arrive in its `fields` argument."""
    options = {name: option for name, option in OPTIONS.items() if name in kind.model_fields}
    if "items" not in options and "item" in options:
        options["item"] = Option("--item", str, "ID", "A catalog item.")

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_options(**arguments: Any) -> None:
            given = {name: value for name in options if (value := arguments.pop(name)) not in (None, [])}
            command(**arguments, fields={name: options[name].parse(value) for name, value in given.items()})

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command).parameters
        parameters = [parameter.replace(kind=keyword) for name, parameter in own.items() if name != "fields"]
        for position, (name, option) in enumerate(options.items(), 1):
            flags = [option.flag, "--n"] if name == "n" else [option.flag]
            kind_of_value = option.kind | None
            annotation: Any = Annotated[kind_of_value, typer.Option(*flags, metavar=option.metavar, help=option.help)]
            parameters.insert(position, inspect.Parameter(name, keyword, default=None, annotation=annotation))
        with_options.__dict__["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate
