from datetime import datetime

import pytest

from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.data.sizes import sizes_of
from tests.outfit.data.catalog_state import CatalogState

MAGENTO = (
    "sku,product_type,name,price,special_price,base_image,special_price_from_date,special_price_to_date,created_at\n"
)


def make_export(*dates):
    return MAGENTO + "".join(f"P{index},simple,Coat,90,60,/{index}.jpg,{cells}\n" for index, cells in enumerate(dates))


def get_first_period(state):
    (size,) = sizes_of(state.served)[0].values()
    return size.sale[1:]


def parse_times(*texts):
    return tuple(datetime.fromisoformat(text).timestamp() for text in texts)


@pytest.mark.parametrize(
    ("dates", "settings"),
    [
        (["02/03/2090,04/03/2090,", "01/01/2090,31/01/2090,"], {}),
        (["3/2/90,3/4/90,", "1/31/90,,"], {}),
        (['3/2/90,3/4/90,"10/24/26, 3:15 PM"'], {}),
        (["02.03.2090,04.03.2090,"], {}),
        (['2. März 2090,"Mar 4, 2090",'], {}),
        (["02-Mar-90,69461,"], {}),
        (["2090-03-02 00:00:00,2090-03-04 00:00:00,"], {}),
        (["02/03/2090,04/03/2090,"], {"date_order": "day_first"}),
    ],
)
def test_date_order_comes_from_the_file_or_the_project(tmp_path, dates, settings):
    state = CatalogState(tmp_path, make_export(*dates), settings)
    assert get_first_period(state) == parse_times("2090-03-02T00:00Z", "2090-03-05T00:00Z")
    assert "read as UTC" in state.report


def test_ambiguous_dates_are_rejected_unless_the_sale_has_ended(tmp_path):
    with pytest.raises(OutfitError, match=r"line 2.*02/03/2090 to 04/03/2090.*date_order"):
        CatalogState(tmp_path, make_export("02/03/2090,04/03/2090,"))
    assert CatalogState(tmp_path, make_export("02/03/2020,04/03/2020,")).get_cells("price") == {"P0": 90}


def test_shop_time_zone_applies_to_exports_and_not_to_google_feeds(tmp_path):
    state = CatalogState(tmp_path, make_export("2090-01-10,2090-07-10,"), storefront={"timezone": "Europe/Berlin"})
    assert get_first_period(state) == parse_times("2090-01-10T00:00+01", "2090-07-11T00:00+02")
    assert "UTC" not in state.report
    state.update(
        "SKU,Sale price,Date sale price starts,Date sale price ends\nP0,50,2090-02-01 9:00:00,2090-02-02 23:59:59\n"
    )
    assert get_first_period(state) == parse_times("2090-02-01T09:00+01", "2090-02-02T23:59:59+01")
    state.update("id,sale_price,sale_price_effective_date\nP0,50,2090-02-01T09:00/2090-02-02T09:00\n")
    assert get_first_period(state) == parse_times("2090-02-01T09:00Z", "2090-02-02T09:00Z")


def test_unknown_time_zone_is_rejected():
    with pytest.raises(OutfitError, match='Did you mean "Europe/Berlin"'):
        Project.parse({"items": "items.csv", "storefront": {"timezone": "Europe/Berlim"}})
