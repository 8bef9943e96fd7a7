"""Going back to an earlier version of a model. The shop's state is never rolled back."""

from contextlib import suppress

from outfit.core.errors import OutfitError
from outfit.data.difference import Difference
from outfit.data.sizes import priced_now
from outfit.model.decisions import Decisions
from outfit.model.item_files import read_items
from outfit.model.model import Model
from outfit.model.repository import ModelRepository
from outfit.model.shop_state import ShopState
from outfit.storage.locks import folder_lock
from outfit.storage.versions import DECISIONS, WEIGHTS, DamagedError, Stored, model_versions, open_stored
from outfit.updates.rebuild import with_catalog_of


def roll_back(directory: str, version: str | None = None, whole: bool = False) -> tuple[Stored, Stored]:
    """Return the target version, and the version that is served afterwards.

    Going back to other weights keeps today's catalog unless `whole`, so that no stock update is lost.
    """
    model_versions(directory)  # Locking would create a mistyped directory.
    with folder_lock(directory):
        current, kept = model_versions(directory)
        newest_first = kept if current is None else [current, *kept]
        source, decisions, shop_state = _read_newest_intact_state(newest_first)
        if not version and current and source != current:
            version = source.version
        target = _find_target(directory, current, kept, version)
        repository, base = ModelRepository(directory), newest_first[0]
        needs_current_catalog = current and not whole and _needs_current_catalog(target, current)
        if not needs_current_catalog and _has_same_state(target, source, decisions, shop_state):
            repository.restore_version(target, current)
            return target, open_stored(directory, "model")

        reverted = f"the weights of {target.version}" if needs_current_catalog else target.base_version
        with repository.begin_transaction(base, f"rollback: {reverted}") as transaction:
            if needs_current_catalog:
                earlier = Model.from_stored(target)
                transaction.revert_trained_model(earlier, with_catalog_of(earlier, _load_current(base, target)))
            else:
                target.verify(apart_from=DECISIONS)
                transaction.revert_to(target)
            if source != base:
                transaction.replace_decisions(decisions)
            transaction.replace_shop_state(shop_state)
        return target, open_stored(directory, "model")


def describe_catalog_changes(previous: Stored, current: Stored) -> list[str]:
    """List what a rollback changed, such as the items that it published again. Empty if `previous` is damaged."""
    with suppress(DamagedError), previous.damage_named():
        return Difference.between(*(priced_now(read_items(stored))[0] for stored in (previous, current))).lines()
    return []


def _needs_current_catalog(target: Stored, current: Stored) -> bool:
    has_same_catalog = current.info.get("catalog_of") == [target.base_version, current.base_version]
    return target.origin(WEIGHTS) != current.origin(WEIGHTS) and not has_same_catalog


def _read_newest_intact_state(newest_first: list[Stored]) -> tuple[Stored, Decisions, ShopState]:
    """Return the first version whose decisions are intact, with them and the newest intact shop state."""
    shop_state = None
    for stored in newest_first:
        with suppress(DamagedError):
            shop_state = shop_state or ShopState.read(stored)
            return stored, Decisions.read(stored), shop_state
    raise DamagedError(f"No version in {newest_first[0].folder} has intact decisions.")


def _has_same_state(target: Stored, source: Stored, decisions: Decisions, shop_state: ShopState) -> bool:
    if target.files.get(DECISIONS) != source.files.get(DECISIONS) and (decisions or Decisions.read(target)):
        return False
    return ShopState.read(target) == shop_state


def _load_current(current: Stored, target: Stored) -> Model:
    try:
        return Model.from_stored(current)
    except DamagedError as error:
        raise OutfitError(f"{error} To go back to the catalog of {target.version} too, add --whole.") from None


def _find_target(directory: str, current: Stored | None, kept: list[Stored], version: str | None) -> Stored:
    if not version:
        parents = {stored.version: stored.parent for stored in kept}
        version = parents.get(current.base_version) if current else kept[0].version
    if current and version == current.version:
        raise OutfitError(f"{directory} is already at version {version}.")
    for stored in kept:
        if stored.version == version:
            return stored
    missing = f'no version "{version}"' if version else "no earlier version"
    raise OutfitError(f"{directory} keeps {missing}. `outfit versions` lists those that it has.")
