"""From trained weights to a model that is ready to serve."""

from dataclasses import replace
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from outfit.core.recipes import Recipe
from outfit.core.rules import SlotRules
from outfit.core.settings import fingerprint
from outfit.data.dataset import Dataset
from outfit.features.arrays import Features
from outfit.features.store import FeatureStore
from outfit.model.assemble import embed_items, lay_out
from outfit.model.blend import Blend
from outfit.model.guessing import with_guessed_audiences
from outfit.model.model import NO_OUTFITS, Model
from outfit.model.shop_state import ShopState
from outfit.model.styling import Styling
from outfit.networks.habits import Habits
from outfit.networks.network import Network
from outfit.networks.tensors import PAD, stacked
from outfit.networks.vocabulary import Vocabulary
from outfit.storage.workspace import Workspace
from outfit.training.audiences import with_audience_reader
from outfit.training.choose import calibrate, choose_beta, choose_blend, choose_gamma, plain_calibration
from outfit.training.examples import OutfitExamples
from outfit.training.labels import collapsed_styles, summarise_styles
from outfit.training.lessons import SHOP, count_lessons, from_source, load_lessons
from outfit.training.objections import with_objections
from outfit.training.prior.share import catalog_sketch
from outfit.training.taste import with_choices, with_restraint, with_severities, workspace_styling

# With nothing to fit it on, having been worn together counts about as much as it does where it is fitted.
USUAL_FAMILIARITY = 0.8


def build_model(workspace: Workspace, recipe: Recipe, weights: dict[str, Tensor], vocabulary: Vocabulary) -> Model:
    """`vocabulary` is the one that the weights were trained with."""
    dataset, store = load_lessons(workspace, recipe), FeatureStore(workspace, recipe.reader)
    ids = dataset.items["item_id"]
    # The paper's network is there to reproduce the paper, which has no styling rules.
    styling = workspace_styling(workspace, recipe.reader, dataset) if recipe.network == "set" else Styling()
    return finish_model(
        dataset, recipe, weights, vocabulary, styling, store.load(ids), store.thumbnails(ids), store.photo_hashes(ids)
    )


@torch.no_grad()
def finish_model(
    dataset: Dataset,
    recipe: Recipe,
    weights: dict[str, Tensor],
    vocabulary: Vocabulary,
    styling: Styling,
    features: Features,
    thumbnails: pa.Array,
    hashes: list[str | None],
) -> Model:
    data = OutfitExamples.of(dataset, dataset.items, features)
    styling = with_audience_reader(with_objections(styling, dataset, features), dataset.items, features)
    styling = replace(styling, colour_caution=torch.tensor(data.drawn_weight))
    network = Network.trained(
        recipe, features.vectors.shape[1], features.details.shape[1], len(vocabulary.words), weights
    )
    # Habits are what people did. That two items were drawn together says nothing more than the rules do.
    worn = stacked(data.train, data.bought)
    is_seen = worn[worn != PAD].bincount(minlength=len(data.item_ids)) > 0
    seen = is_seen.cumsum(0) * is_seen
    items = embed_items(network, vocabulary, styling, dataset.text_columns, dataset.items, features, seen)
    network.compatibility.meet_catalog(items.vectors[torch.from_numpy(features.present)])
    model = Model(
        recipe=recipe,
        network=network,
        vocabulary=vocabulary,
        styling=styling,
        habits=Habits.of(_renumber(worn, seen)),
        outfits=whole_outfits(from_source(dataset, SHOP), recipe.rules),
        shop_state=ShopState(dataset.project, next_style_number=recipe.styles),
        info=_provenance(dataset, data),
        **lay_out(
            network, with_guessed_audiences(dataset.items, styling, features), items, features, thumbnails, hashes
        ),
    )
    rows = torch.tensor(pc.index_in(data.item_ids, model.catalog.items["item_id"].combine_chunks()).to_numpy()).long()
    train, typical, valid = (_renumber(each, rows) for each in (data.train, data.typical(), data.valid))
    if styling.rules.clashes:
        model = with_choices(with_severities(model, train), train)
    if data.can_choose:
        model = choose_gamma(replace(model, blend=choose_blend(model, valid)) if recipe.blend else model, valid)
    else:
        # Having been in one of a few outfits must not put an item in every look.
        usual = Blend(terms=[USUAL_FAMILIARITY, 0.0], popularity=[data.opinion_shares[0], 0.0, 0.0])
        model = replace(model, blend=usual if recipe.blend else Blend()).with_settings(gamma=recipe.gamma or 0.0)
    is_held_out = data.can_choose or len(data.drawn) > 0
    calibration = calibrate(model, valid, data.can_choose) if is_held_out else plain_calibration(model, valid)
    model = replace(model, calibration=calibration, styles=summarise_styles(model, typical))
    model = replace(model, info=model.info | {"collapsed_styles": collapsed_styles(model)})
    if recipe.blend and styling.rules.clashes:
        model = with_restraint(model, typical, valid, data.drawn_weight)
    return choose_beta(model, valid)


def _provenance(dataset: Dataset, data: OutfitExamples) -> dict[str, Any]:
    info = {
        "dataset": dataset.version,
        "outfits": fingerprint(sorted(from_source(dataset, SHOP).outfits_in("train"))),
        "lessons": count_lessons(dataset),
        "tag_columns": dataset.tag_columns,
        "text_columns": dataset.text_columns,
    }
    if not len(data.drawn):
        return info
    own, ruled = data.opinion_shares
    return info | {
        "drawn_share": ruled / (own + ruled),
        "drawn_by": fingerprint(dataset.project.styling_rules),
        "drawn_from": catalog_sketch(dataset),
    }


def whole_outfits(dataset: Dataset, rules: SlotRules) -> pa.Table:
    """The distinct outfits that a product page can show as they are."""
    slot_of = dict(zip(*(dataset.items[name].to_pylist() for name in ("item_id", "slot")), strict=True))
    rules = rules.model_copy(update={"required": [slot for slot in rules.required if slot in set(slot_of.values())]})
    is_whole = cache(lambda slots: rules.is_wearable(slots, slots))
    outfits = {tuple(ids): tuple(map(slot_of.get, ids)) for ids in dataset.outfits["item_ids"].to_pylist()}
    whole = {ids: slots for ids, slots in outfits.items() if is_whole(slots)}
    return pa.table([list(whole), list(whole.values())], schema=NO_OUTFITS)


def _renumber(members: Tensor, numbers: Tensor) -> Tensor:
    return numbers[members].masked_fill(members == PAD, PAD)
