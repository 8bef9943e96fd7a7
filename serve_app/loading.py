"""Load a model as callers may see it, and prove that it answers before anyone depends on it."""

import math
from contextlib import suppress

import numpy as np

from outfit.core.errors import NothingFitsError, StorageError
from outfit.model.model import Model
from outfit.model.public import public_view
from outfit.storage.versions import Stored
from outfit.stylist import Stylist


def load_checked(stored: Stored) -> Stylist:
    """The trial requests also build what is built on first use, so no caller waits for that."""
    try:
        model = Model.from_stored(stored)
        stylist = Stylist(public_view(model))
        catalog = stylist.model.catalog
        # A version that unpublishes every item must replace the served one too.
        usable_rows = np.flatnonzero(catalog.has_photo & catalog.is_published)
        checked = stylist if len(usable_rows) > 1 else Stylist(model)
        usable_rows = usable_rows if len(usable_rows) > 1 else np.flatnonzero(catalog.has_photo)
        sample = [catalog.ids[row] for row in usable_rows[[0, -1]]]
        if not math.isfinite(checked.score(sample)):
            raise ValueError("its scores are not numbers")
        checked.styles()
        # A catalog may be sold out, or have no shoes.
        with suppress(NothingFitsError):
            checked.generate(sample[:1], n=1)
        checked.looks(sample[0])
        if "explainer" in stored.info:
            checked.explain(sample)
    except Exception as error:  # Damaged files raise all sorts.
        raise StorageError(f"Version {stored.version} of the model in {stored.folder} is broken: {error}") from error
    return stylist


def with_new_decisions(stylist: Stylist, stored: Stored) -> Stylist:
    """Far quicker than loading that version, which has the same weights and catalog."""
    renewed = Stylist(stylist.model.with_decisions_of(stored))
    renewed.model.curation.prepare()
    return renewed
