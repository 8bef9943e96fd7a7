"""Publishing one version: new weights if they earn it, the newest catalog, and the explainer."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pyarrow as pa

from outfit.core.results import StyleSummary
from outfit.data.dataset import Dataset
from outfit.data.difference import Difference
from outfit.data.public import shown_settings
from outfit.data.setting_changes import describe_overridden_settings, read_change_times
from outfit.data.sizes import priced_now
from outfit.data.stamps import Stamps
from outfit.features.store import FeatureStore
from outfit.model.model import Model
from outfit.model.repository import ModelRepository
from outfit.model.shop_state import ShopState
from outfit.storage.locks import folder_lock
from outfit.storage.versions import Stored, find_stored, open_stored
from outfit.storage.workspace import Workspace
from outfit.training.account import learnt_in_words
from outfit.training.build import whole_outfits
from outfit.training.lessons import SHOP, from_source, load_lessons
from outfit.training.paicm.attach import Attachment, select_explainer
from outfit.training.succession import Comparison, compare, share_of_looks_kept, with_served_styles
from outfit.updates.merge import ingested_photos, newest_catalog
from outfit.updates.rebuild import NewPhotos, other_photos, photos_of, with_catalog, with_catalog_of


@dataclass(frozen=True)
class Release:
    version: str
    is_new: bool = True  # Whether a version was published at all.
    accepted: bool = True  # Whether the new weights are in it.
    has_new_habits: bool = False  # Whether it was built anew from today's outfits, with whichever weights.
    comparison: Comparison | None = None
    difference: Difference | None = None
    learnt: list[str] = field(default_factory=list)  # What it has learnt from, in words.
    looks_kept: float | None = None
    retired_styles: list[StyleSummary] = field(default_factory=list)
    new_styles: list[StyleSummary] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What the dataset states and an update has overridden.


def release_weights(
    workspace: Workspace,
    name: str,
    model: Model,
    accept_worse: bool = False,
    fallback: Callable[[], Model] | None = None,
) -> Release:
    """`model` is built on the dataset's catalog. If it is worse than the served one, `fallback` builds another."""
    folder, dataset = workspace.model(name), load_lessons(workspace, model.recipe)
    # Slow, so it is done before the lock that stock updates wait for.
    explainer = select_explainer(workspace, model, find_stored(folder, "model"), accept_worse)
    with folder_lock(folder):
        if not (stored := find_stored(folder, "model")):
            return Release(_publish_model(folder, None, model, explainer), learnt=learnt_in_words(model))
        served = Model.from_stored(stored)
        table, newer_photos, notes = _merge_catalogs(workspace, served, dataset, model.encoder_name)
        new = _over(model, table, served, newer_photos)
        incumbent = with_catalog_of(served, new)
        difference = Difference.between(served.catalog.items, table, newer_photos)
        comparison = compare(incumbent, new, dataset)
        accepted = accept_worse or comparison is None or comparison.new >= comparison.served
        if not accepted:
            if not fallback:
                release = _publish_catalog(workspace, served, incumbent, difference, dataset, notes)
                return replace(release, accepted=False, comparison=comparison)
            model = fallback()
            explainer, new = select_explainer(workspace, model, stored), _over(model, table, served, newer_photos)
        new = with_served_styles(new, incumbent, dataset)
        shop_state = _merge_settings(workspace, new.shop_state, dataset)
        # The comparison of looks below must obey the decisions, including those made during the training.
        new = replace(new, shop_state=shop_state, decisions=served.decisions)
        version = _publish_model(folder, stored, new, explainer, difference)
    before, after = ({style.index for style in each.styles} for each in (served, new))
    return Release(
        version,
        accepted=accepted,
        has_new_habits=True,
        comparison=comparison,
        learnt=learnt_in_words(new),
        difference=difference,
        looks_kept=share_of_looks_kept(incumbent, new),
        retired_styles=[style for style in served.styles if style.index not in after],
        new_styles=[style for style in new.styles if style.index not in before],
        notes=[*notes, *describe_overridden_settings(shop_state.project, dataset.project)],
    )


def release_catalog(workspace: Workspace, name: str, accept_worse: bool = False) -> Release:
    """Bring what ingest and extraction have changed to the served weights."""
    folder, dataset = workspace.model(name), Dataset.load(workspace.dataset)
    with folder_lock(folder):
        served = Model.load(folder)
        table, ids, notes = _merge_catalogs(workspace, served, dataset, served.encoder_name)
        store = FeatureStore(workspace, served.encoder_name)
        photos = NewPhotos(ids, store.load(ids), store.thumbnails(ids), store.photo_hashes(ids)) if ids else None
        difference = Difference.between(served.catalog.items, table, ids)
        model = with_catalog(served, table, photos)
        return _publish_catalog(workspace, served, model, difference, dataset, notes, accept_worse)


def _merge_catalogs(
    workspace: Workspace, served: Model, dataset: Dataset, encoder: str
) -> tuple[pa.Table, list[str], list[str]]:
    """Return the merged catalog, the ids of its items whose photos come from the workspace, and notes for the user."""
    heard, changed = Stamps.read(served.stored), Stamps.read(open_stored(workspace.dataset, "dataset"))
    current, ingested = served.catalog.items, priced_now(dataset.items)[0]
    is_removed = served.removed_items.compute_mask(ingested, current["item_id"])
    table = newest_catalog(current, heard, ingested.filter(~is_removed), changed)
    notes = []
    if removed_ids := ingested["item_id"].filter(is_removed).to_pylist():
        notes.append(
            f'{len(removed_ids):,} items of the export stay removed, such as "{removed_ids[0]}". '
            "`outfit update --restore ID --items FILE` adds one again."
        )
    return table, ingested_photos(served, table, dataset.items, FeatureStore(workspace, encoder)), notes


def _merge_settings(workspace: Workspace, shop_state: ShopState, dataset: Dataset) -> ShopState:
    return shop_state.apply_ingest(dataset.project, read_change_times(open_stored(workspace.dataset, "dataset")))


def _over(model: Model, table: pa.Table, served: Model, newer_photos: list[str]) -> Model:
    """A model of the dataset's catalog over the merged one, with the photos that updates gave the served model."""
    wanted = set(table["item_id"].to_pylist()) - set(newer_photos)
    return with_catalog(
        model, table, photos_of(served, [item for item in other_photos(model, served) if item in wanted], model)
    )


def _publish_model(
    directory: str,
    base: Stored | None,
    model: Model,
    explainer: Attachment | None,
    difference: Difference | None = None,
) -> str:
    """`difference` is that of the catalog from the one in `base`."""
    note = f"trained; {difference}" if difference else "trained"
    with ModelRepository(directory).begin_transaction(base, note) as transaction:
        transaction.replace_trained_model(model, has_same_catalog=not difference)
        transaction.replace_stamps(Stamps(time.time_ns()))
        transaction.replace_shop_state(model.shop_state)
        if explainer:
            transaction.replace_explainer(explainer.paicm, explainer.info)
    return transaction.version


def _publish_catalog(
    workspace: Workspace,
    served: Model,
    model: Model,
    difference: Difference,
    dataset: Dataset,
    notes: list[str],
    accept_worse: bool = False,
) -> Release:
    stored, explainer = served.stored, select_explainer(workspace, model, served.stored, accept_worse)
    shop_state = _merge_settings(workspace, served.shop_state, dataset)
    has_new_settings = shown_settings(shop_state.project) != shown_settings(served.shop_state.project)
    model = replace(model, outfits=whole_outfits(from_source(dataset, SHOP), model.recipe.rules))
    has_new_outfits = not model.outfits.equals(served.outfits)
    is_new = bool(difference or explainer or has_new_outfits or has_new_settings)
    version = stored.version
    if is_new or open_stored(workspace.dataset, "dataset").time > Stamps.read(stored).since:
        repository = ModelRepository(stored.folder)
        with repository.begin_transaction(stored, f"ingest: {difference}", amend=not is_new) as transaction:
            transaction.replace_stamps(Stamps(time.time_ns()))
            transaction.replace_shop_state(shop_state)
            if difference:
                transaction.replace_catalog(model, served)
            if has_new_outfits:
                transaction.replace_shop_outfits(model)
            if explainer:
                transaction.replace_explainer(explainer.paicm, explainer.info)
        version = transaction.version if is_new else version
    notes = [*notes, *describe_overridden_settings(shop_state.project, dataset.project)]
    return Release(version, is_new, difference=difference, notes=notes)
