import pytest

from outfit.core.project import Project
from outfit.data.ingest import read_project
from outfit.data.project_file import starting_from

ITEMS = """\
id,image,category,title,price,stock
00123,a.jpg,T-Shirts,Plain tee,19.99,4
NA,b.jpg,Jeans,"Jeans, blue",1299.50,0
7,c.jpg,Ankle Boots,Café boots,89,12
bag 1,d.jpg,Handbags,Tote,45.5,1
"""


@pytest.fixture
def shop(tmp_path):
    """A folder with the photos of ITEMS, which is its items.csv."""
    (tmp_path / "images").mkdir()
    for name in "abcd":
        (tmp_path / "images" / f"{name}.jpg").write_bytes(name.encode())
    (tmp_path / "items.csv").write_text(ITEMS)
    return tmp_path


@pytest.fixture
def ingest(shop):
    """Read the shop, with these contents in place of its files."""

    def read(items=None, outfits=None, *, columns=None, decimal=None, **settings):
        for name, content in (("items.csv", items), ("outfits.csv", outfits)):
            if content is not None:
                (shop / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        source = {"path": "items.csv", "columns": columns or {}, "decimal": decimal}
        values = {"items": source, "outfits": outfits and "outfits.csv", **settings}
        return read_project(starting_from(Project.parse(values), str(shop)))

    return read
