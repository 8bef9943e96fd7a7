"""Matching the sizes that an update names to an item's existing sizes."""

from outfit.data.sizes import Size, Sizes, get_sku, make_size_key


def match_sizes(item_key: str, stated: Sizes, existing: Sizes, *, is_complete: bool) -> Sizes:
    """Return `stated` under the keys of `existing`, with a deletion for each size that no longer exists.

    `item_key` is the item's id as a size key. With `is_complete`, `stated` lists every size of the item.
    """
    general: Sizes = {}
    specific: Sizes = {}
    for key, size in stated.items():
        sku = get_sku(key)
        candidates = [other for other in existing if get_sku(other) == sku]
        if not candidates and sku == item_key and not is_complete:
            candidates = list(existing)
        if key == sku and candidates == [key]:
            # A stock file may give "M" for the size "Cotton / M".
            is_abbreviated = set((size.name or "").split(" / ")) < set((existing[key].name or "").split(" / "))
            specific[key] = size._replace(name=None) if is_abbreviated and not is_complete else size
        elif not candidates:
            specific[key] = size
        elif not size.name:
            general |= dict.fromkeys(candidates, size)
        elif named := [other for other in candidates if _has_name(existing[other], size.name)]:
            specific |= dict.fromkeys(named, size._replace(name=None))
        else:
            specific[make_size_key(sku, size.name)] = size
    matched = general | specific
    unlisted = [key for key in existing if key not in matched]
    for key, size in specific.items():
        # A new SKU for a size name that the item already has replaces the old SKU.
        previous = [other for other in unlisted if key not in existing and _has_name(existing[other], size.name)]
        if len(previous) == 1:
            matched[key] = size._replace(enabled=existing[previous[0]].enabled) if size.enabled is None else size
            matched[previous[0]] = Size(in_stock=False, deleted=True)
    return matched | dict.fromkeys(unlisted if is_complete else (), Size(in_stock=False, deleted=True))


def _has_name(size: Size, name: str | None) -> bool:
    return bool(size.name and name and size.name.casefold() == name.casefold())
