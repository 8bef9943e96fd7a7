"""Small photos with known content, and workspaces that name them."""

import io

import pyarrow as pa
from PIL import Image, ImageDraw

from outfit.core.project import Project
from outfit.data.dataset import ITEM_SCHEMA, OUTFIT_SCHEMA, Dataset
from outfit.pipeline.stages import Stages
from outfit.storage.versions import publish
from outfit.storage.workspace import Workspace

ENCODER = "timm/resnet18.a1_in1k"
READER = f"{ENCODER}+crop"


def garment(colour=(190, 30, 40), backdrop="white", size=(240, 320), mode="RGB"):
    """An L, so that any turn or flip shows."""
    image = Image.new(mode, size, backdrop)
    corners = [(0.25, 0.2), (0.5, 0.2), (0.5, 0.6), (0.75, 0.6), (0.75, 0.8), (0.25, 0.8)]
    ImageDraw.Draw(image).polygon([(x * size[0], y * size[1]) for x, y in corners], colour)
    return image


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def numbered_photo(number):
    return saved(garment((number * 37 % 200, number * 91 % 200, number % 200), size=(60, 80)))


def project_with(**sections):
    return Project.parse({"items": "items.csv", **sections})


def workspace_with(root, images, slots=None, **project):
    """`images` maps item ids to paths or URLs."""
    workspace = Workspace(root)
    rows = [
        {"item_id": item_id, "image": image and str(image), "slot": (slots or {}).get(item_id)}
        for item_id, image in images.items()
    ]
    with publish(workspace.dataset, "dataset") as draft:
        Dataset(
            pa.Table.from_pylist(rows, ITEM_SCHEMA), OUTFIT_SCHEMA.empty_table(), project=project_with(**project)
        ).write(draft)
    return workspace


def extract_locally(workspace, encoder_name):
    return Stages(workspace, "cpu").extract(encoder_name)
