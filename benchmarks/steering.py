"""How well photos, mixtures, colour words and wish lists steer a model, on a workspace's test outfits.

python -m benchmarks.steering WORK [--recipe default] [--other-shop WORK]
"""

import io
import random
from statistics import fmean

import numpy as np
from PIL import Image, ImageEnhance

from jobs.command import RecipeOption, WorkArgument, run_command
from outfit import Stylist
from outfit.core.console import console
from outfit.data.dataset import Dataset
from outfit.features.request_encoder import EncodedRequest, RequestEncoder
from outfit.requests import CompleteRequest, GenerateRequest, Photo, RecommendRequest
from outfit.search import query
from outfit.storage.files import filesystem
from outfit.storage.workspace import Workspace

COLOURS = ("red", "green", "blue", "pink", "yellow", "brown", "white")


def resaved(uri: str) -> bytes:
    image, file = Image.open(io.BytesIO(filesystem(uri).cat_file(uri))).convert("RGB"), io.BytesIO()
    scale = random.choice([0.75, 1.5, 2])
    image.resize((round(image.width * scale), round(image.height * scale))).save(file, "JPEG", quality=85)
    return file.getvalue()


def photos(stylist: Stylist, items: list[dict]) -> None:
    requests = [CompleteRequest(photos=[Photo(data=resaved(item["image"]))]) for item in items]
    encoder = RequestEncoder(stylist.model.encoder_name)
    encoded: list[EncodedRequest | None] = [encoder.encode(request) for request in requests]
    by_id = stylist.answer([CompleteRequest(items=[item["item_id"]]) for item in items])
    usual = query.SAME_PRODUCT
    for title, query.SAME_PRODUCT in {"as shipped": usual, "if photos were never recognised": 2.0}.items():
        pairs = zip(by_id, stylist.answer(requests, encoded), strict=True)
        shared = fmean(len({s.item_id for s in first} & {s.item_id for s in second}) for first, second in pairs)
        console.print(f"A re-saved photo shares {shared:.1f} of its id's 10 suggestions, {title}")
    query.SAME_PRODUCT = usual


def darker_photos(stylist: Stylist, items: list[dict]) -> None:
    def suggested(uri: str, brightness: float) -> set[str]:
        image, file = Image.open(io.BytesIO(filesystem(uri).cat_file(uri))).convert("RGB"), io.BytesIO()
        ImageEnhance.Brightness(image).enhance(brightness).save(file, "JPEG", quality=92)
        return {each.item_id for each in stylist.complete(photos=[file.getvalue()])}

    kept = fmean(len(suggested(item["image"], 1) & suggested(item["image"], 0.9)) for item in items)
    console.print(f"Another shop's photo keeps {kept:.1f} of its 10 suggestions when it is a tenth darker")


def mixtures(stylist: Stylist, items: list[dict]) -> None:
    numbers = [style.index for style in stylist.styles()]
    asked = [(item["item_id"], *random.sample(numbers, 2)) for item in items]
    for share in (0.7, 1.0):
        looks = [stylist.generate([item], style={one: share, other: 1 - share}, n=1)[0] for item, one, other in asked]
        got, wanted = np.array([[look.style, look.requested_style] for look in looks]).swapaxes(0, 1)
        missed, leads = np.abs(got - wanted).sum(1).mean() / 2, (got.argmax(1) == wanted.argmax(1)).mean()
        score = fmean(look.compatibility for look in looks)
        console.print(f"A style at {share:.0%}: missed by {missed:.2f}, leads {leads:.0%}, compatibility {score:.2f}")


def colour_words(stylist: Stylist, items: list[dict]) -> None:
    colours = dict(zip(stylist.model.catalog.ids, stylist.model.catalog.items["colour"].to_pylist(), strict=True))

    def added_colours(text: str | None) -> list[str]:
        answers = stylist.answer([GenerateRequest(items=[item["item_id"]], text=text, n=1) for item in items])
        pairs = zip(items, answers, strict=True)
        return [colours[each].lower() for item, (look,) in pairs for each in look.item_ids if each != item["item_id"]]

    plain = added_colours(None)
    for colour in COLOURS:
        steered = added_colours(colour)
        without, with_word = (each.count(colour) / len(each) for each in (plain, steered))
        console.print(f'Added items labelled "{colour}": {without:.0%} without the word, {with_word:.0%} with it')


def wish_lists(stylist: Stylist, outfits: list[list[str]]) -> None:
    model = stylist.model
    popular = [[model.catalog.ids[row]] for row in model.habits.counts[model.items.seen].topk(10).indices]
    wanted, leans = stylist.mixtures(outfits), []
    for own, answer in zip(wanted, stylist.answer([RecommendRequest(items=o, looks=0) for o in outfits]), strict=True):
        offered = [[suggestion.item_id] for suggestion in answer.items]
        leans.append([(stylist.mixtures(each).argmax(1) == own.argmax()).mean() for each in (offered, popular)])
    ours, theirs = np.mean(leans, axis=0)
    console.print(
        f"In the wish list's leading style: {ours:.0%} of recommended items, {theirs:.0%} of the most popular"
    )


def main(work: WorkArgument, recipe: RecipeOption = "default", count: int = 60, other_shop: str | None = None) -> None:
    random.seed(0)
    workspace = Workspace(work)
    stylist = Stylist.load(workspace.model(recipe))
    catalog = stylist.model.catalog.items.to_pylist()
    items = random.sample([item for item in catalog if item["slot"] != "other" and item["age_group"] != "kids"], count)
    photos(stylist, items)
    if other_shop:
        others = Dataset.load(Workspace(other_shop).dataset).items.to_pylist()
        darker_photos(stylist, random.sample([item for item in others if item["slot"] != "other"], count))
    mixtures(stylist, items)
    colour_words(stylist, items)
    wish_lists(stylist, Dataset.load(workspace.dataset).outfits_in("test"))


if __name__ == "__main__":
    run_command(main)
