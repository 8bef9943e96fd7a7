"""Product pages and the review queue never name an unpublished item, and an admin can still decide on one."""

from dataclasses import asdict, replace

import pyarrow as pa
import pytest

from outfit import NothingFitsError, Stylist
from outfit.curation.deciding import curate
from outfit.data.publication import PUBLISHED
from outfit.model.catalog import Catalog
from outfit.model.public import public_view
from outfit.requests import CurateRequest, PageRequest
from outfit.wardrobe.planted import find_garments

TOP = find_garments(style="tailored", slot="top")[0].item_id


def unpublish_item(stylist, item_id):
    """Return the library's view and the server's public view of the model, with `item_id` as a draft."""
    catalog = stylist.model.catalog
    items = catalog.items.select([name for name in catalog.items.column_names if name != PUBLISHED])
    items = items.append_column(PUBLISHED, pa.array([each != item_id for each in catalog.ids]))
    model = replace(stylist.model, catalog=Catalog(items, catalog.has_photo))
    return Stylist(model), Stylist(public_view(model))


def find_intact_look(stylist, source):
    look = next(look for look in stylist.looks(TOP, n=20, source=[source]) if not look.replaced)
    return look, look.item_ids[look.slots.index("shoes")]


@pytest.mark.parametrize("source", ["approved", "shop"])
def test_page_and_queue_omit_unpublished_id(own, source):
    own.curate(approve=own.generate([TOP], n=1)[0].item_ids)
    look, draft_id = find_intact_look(own, source)
    library, public = unpublish_item(own, draft_id)
    page = library.looks(TOP, n=20)
    assert page == public.looks(TOP, n=20)
    (shown,) = (each for each in page if each.original_look_id == look.look_id)
    assert [(each.item_id, each.by in shown.item_ids) for each in shown.replaced] == [(None, True)]
    assert repr(draft_id) not in repr([*map(asdict, page), asdict(library.queue("visible", n=200))])


def test_unpublished_item_has_no_page(stylist):
    library, _ = unpublish_item(stylist, TOP)
    (error,) = library.answer([PageRequest(item=TOP)])
    assert isinstance(error, NothingFitsError) and str(error) == "Nothing fits: the item is not published."


def test_rejected_outfit_stays_rejected_when_its_item_is_unpublished(own):
    look, draft_id = find_intact_look(own, "shop")
    own.curate(reject=look.item_ids)
    for view in unpublish_item(own, draft_id):
        assert look.look_id not in [each.original_look_id for each in view.looks(TOP, n=20)]


def test_curate_resolves_draft_id_given_the_public_catalog(own):
    model = unpublish_item(own, TOP)[1].model
    curated = curate(model.stored.folder, CurateRequest.parse({"ban": [TOP]}), (model.stored, model.catalog))
    assert [each.item_ids for each in curated.decided] == [[TOP]] and curated.notes == []
