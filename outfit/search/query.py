"""A request's items, photos, style and words, in the model's terms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.slots import SLOT_INDEX
from outfit.data.dataset import ITEM_SCHEMA
from outfit.features.arrays import Features
from outfit.features.request_encoder import EncodedRequest
from outfit.features.sources import hash_photo
from outfit.model.model import Model
from outfit.model.photos import take_features
from outfit.networks.tensors import PAD, Inputs, Items, Outfits
from outfit.requests import Photo, Selection, Style

# A photo this close to a catalog item's is a photo of that item.
SAME_PRODUCT = 0.97
SLOT_VOTERS = 7
# What one standard deviation of match with the words is worth beside fit.
TEXT_WEIGHT = 2.0
# And a trait that suits the occasion which they name, or that does not.
FAVOURED_TRAIT, AVOIDED_TRAIT = 2.0, 20.0


@dataclass(frozen=True)
class Query:
    ids: list[str]
    items: Items
    rows: np.ndarray  # Catalog rows; PAD for a photo.
    # For each photo: the row of the catalog item that it shows or else PAD, and its name in a look's id.
    recognised: tuple[int, ...] = ()
    photo_names: tuple[str, ...] = ()
    style: Tensor | None = None  # The target mixture.
    steering: Tensor | None = None  # For every catalog item, its match with the words.

    @cached_property
    def slots(self) -> list[int]:
        return self.items.slots.tolist()

    @property
    def owned_rows(self) -> np.ndarray:
        return self.rows[self.rows != PAD]

    @property
    def catalog_rows(self) -> np.ndarray:
        return self.shown_rows[self.shown_rows != PAD]

    @cached_property
    def shown_rows(self) -> np.ndarray:
        """As `rows`, with the items that photos were recognised as."""
        return np.array([*self.owned_rows, *self.recognised], np.int64)

    @property
    def names(self) -> list[str]:
        return [*self.ids[: len(self.owned_rows)], *self.photo_names]

    def companions(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Kept, since each large slot asks for them."""
        if (known := vars(self).get("_companions")) is None:
            known = vars(self)["_companions"] = model.companions(self.items)
        return known

    def without(self, place: int) -> Self:
        def others(values: Sequence[Any], gone: int) -> list[Any]:
            return [value for number, value in enumerate(values) if number != gone]

        kept, photo = others(range(len(self.ids)), place), place - len(self.owned_rows)
        return replace(
            self,
            ids=others(self.ids, place),
            items=self.items[self.items.slots.new_tensor(kept)],
            rows=self.rows[kept],
            recognised=tuple(others(self.recognised, photo)),
            photo_names=tuple(others(self.photo_names, photo)),
        )

    @property
    def outfit(self) -> Outfits:
        return Outfits(self.items, torch.arange(len(self.ids), device=self.items.slots.device).unsqueeze(0))


def catalog_query(model: Model, rows: np.ndarray, style: Tensor | None = None) -> Query:
    """Sorted, so that no answer depends on the order in which items were given."""
    rows = np.sort(rows)
    ids = [model.catalog.ids[row] for row in rows]
    return Query(ids, model.items[torch.from_numpy(rows).to(model.device)], rows, style=style)


def read_items(model: Model, item_ids: Sequence[str], photos: Sequence[Photo], encoded: EncodedRequest) -> Query:
    query = catalog_query(model, model.catalog.usable_rows(item_ids))
    if encoded.photos is None:
        return query
    items, recognised = _embed_photos(model, photos, encoded.photos)
    ids = [*query.ids, *(f"photo-{number}" for number in range(1, len(photos) + 1))]
    names = tuple(
        hash_photo(photo.data) if row == PAD else model.catalog.ids[row]
        for photo, row in zip(photos, recognised, strict=True)
    )
    return Query(ids, Items.concat([query.items, items]), np.append(query.rows, [PAD] * len(photos)), recognised, names)


def read_wishes(model: Model, query: Query, selection: Selection, encoded: EncodedRequest) -> Query:
    """Add the target style and the words."""
    if selection.like and selection.style is not None:
        raise OutfitError("Give style or like, not both.")
    if selection.like:
        like = catalog_query(model, model.catalog.usable_rows(selection.like))
        query = replace(query, style=model.network.style.mixtures(like.outfit)[0])
    elif selection.style not in (None, {}):
        query = replace(query, style=_mixture(model, selection.style))
    if not selection.text:
        return query
    if (steering := model.last_steering.get(selection.text)) is None:
        steering = _steering(model, selection.text, encoded.text)
        model.last_steering.clear()
        model.last_steering[selection.text] = steering
    return replace(query, steering=steering)


def _mixture(model: Model, style: Style | None) -> Tensor:
    shares = np.zeros(model.recipe.styles)
    for name, share in style.items() if isinstance(style, dict) else [(style, 1.0)]:
        shares[_style_place(model, str(name))] += share
    if not shares.sum() > 0:
        raise OutfitError("style: at least one share must be above 0.")
    return torch.tensor(shares / shares.sum(), dtype=torch.float, device=model.device)


def _style_place(model: Model, name: str) -> int:
    """Among the network's styles: by number, by label, or by a part of just one label."""
    labels, requested = [style.label for style in model.styles], name.strip().lower()
    for names in ([str(style.index) for style in model.styles], [label.lower() for label in labels]):
        if requested in names:
            return names.index(requested)
    partly = [
        place for place, label in enumerate(labels) if requested in label.lower() and any(map(str.isalpha, requested))
    ]
    if len(partly) == 1:
        return partly[0]
    if partly:
        raise OutfitError(f'style: "{name}" is in several labels: {"; ".join(labels[place] for place in partly)}.')
    retired = requested in map(str, range(model.shop_state.next_style_number))
    hint = " It had no match when the model was trained again." if retired else did_you_mean(name, labels)
    numbers = ", ".join(map(str, sorted(style.index for style in model.styles)))
    raise OutfitError(f'There is no style "{name}".{hint} Styles are {numbers}, or their labels.')


def _embed_photos(model: Model, photos: Sequence[Photo], features: Features) -> tuple[Items, tuple[int, ...]]:
    cosines = model.photos.cosines(F.normalize(torch.tensor(features.vectors).float(), dim=1))
    closeness, neighbours = cosines.T.topk(min(SLOT_VOTERS, len(cosines)), dim=1)
    parts, recognised = [], []
    for number, photo in enumerate(photos):
        rows = neighbours[number].numpy()
        votes = np.bincount(model.catalog.slots[rows], (50 * closeness[number]).softmax(0).numpy())
        slot = SLOT_INDEX[photo.slot] if photo.slot else votes.argmax()
        if closeness[number, 0] >= SAME_PRODUCT and model.catalog.slots[rows[0]] == slot:
            parts.append(model.items[rows[0] : rows[0] + 1])
            recognised.append(int(rows[0]))
        else:
            recognised.append(PAD)
            inputs = Inputs.of(features, np.full(len(photos), slot), np.zeros((len(photos), 1), np.int32))
            traits = model.styling.traits_of(
                take_features(features, np.array([number])), np.array([slot]), pa.Table.from_pylist([{}], ITEM_SCHEMA)
            )
            parts.append(
                replace(
                    model.network.embed(inputs[number : number + 1].to(model.device)), traits=traits.to(model.device)
                )
            )
    return Items.concat(parts), tuple(recognised)


def _steering(model: Model, text: str, encoded: np.ndarray | None) -> Tensor:
    """Both the encoder's text side and the VSE space turn words into a direction among the features."""
    directions = [] if encoded is None else [torch.tensor(encoded)]
    words = torch.from_numpy(model.vocabulary.encode(pa.array([text]))).to(model.device)
    if (vse := model.network.vse) and words.any():
        directions.append((vse.text(words)[0] @ vse.image.weight * model.network.feature_scale).cpu())
    if not directions:
        raise OutfitError(
            f'text: no word of "{text}" is in the catalog\'s titles or tags, and the encoder cannot read text.'
        )
    matches = model.photos.cosines(F.normalize(torch.stack(directions), dim=1))
    for first, last in pairwise(model.catalog.slot_starts):
        if last > first:
            slot = matches[first:last]
            slot.copy_((slot - slot.mean(0)) / (slot.std(0, correction=0) + 1e-6))
    return TEXT_WEIGHT * matches.mean(1) + _for_the_occasion(model, text)


def _for_the_occasion(model: Model, text: str) -> Tensor:
    """Matches are relative to an item's slot, so by them alone the best of the coats would suit a beach."""
    rules, words = model.styling.rules, set(re.findall(r"\w+", text.lower()))
    weights = torch.zeros(model.items.traits.shape[1])
    for occasion in rules.occasions.values():
        if words.intersection(occasion.words):
            weights[list(map(rules.traits.index, occasion.favour))] += FAVOURED_TRAIT
            weights[list(map(rules.traits.index, occasion.avoid))] -= AVOIDED_TRAIT
    return (model.items.traits @ weights.to(model.device)).cpu()
