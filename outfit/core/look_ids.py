"""A look's id, which depends on its items alone: not on their order, the model or the request."""

import hashlib
from collections.abc import Iterable


def look_id(item_ids: Iterable[str]) -> str:
    """Stored decisions and shops' own systems hold these, so the formula never changes."""
    digest = hashlib.blake2b("\x1f".join(sorted(set(item_ids))).encode(errors="replace"), digest_size=8)
    # The letter keeps a spreadsheet from reading it as a number.
    return f"L{digest.hexdigest()}"
