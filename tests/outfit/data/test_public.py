import pytest

from outfit import OutfitError
from outfit.core.project import Project
from outfit.data.ingest import read_project
from outfit.data.public import public_columns


def test_a_listed_name_publishes_one_column_in_any_spelling():
    project = Project.parse({"items": "", "public": ["Brand", "sleeve length"]})
    columns = ["item_id", "image", "brand", "Brand", "Sleeve_Length", "cost", "skus"]
    assert public_columns(project, columns) == ["item_id", "Brand", "Sleeve_Length"]


def test_ingest_refuses_a_public_column_that_the_catalog_lacks(wardrobe):
    with pytest.raises(OutfitError, match=r'public: the catalog has no column "patern". Did you mean "pattern"\?'):
        read_project(Project.parse({"items": str(wardrobe / "items.csv"), "public": "patern"}))
