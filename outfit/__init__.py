"""Learn what goes together, and complete looks in a chosen style."""

from typing import TYPE_CHECKING, Any

from outfit.core.errors import ConflictError, NothingFitsError, OutfitError, StorageError, UnknownItemError

if TYPE_CHECKING:
    from outfit.notebook import Stylist

__all__ = ["ConflictError", "NothingFitsError", "OutfitError", "StorageError", "Stylist", "UnknownItemError"]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `outfit --help` and ingest should not pay.
    if name == "Stylist":
        from outfit.notebook import Stylist

        return Stylist
    raise AttributeError(f"module 'outfit' has no attribute {name!r}")
