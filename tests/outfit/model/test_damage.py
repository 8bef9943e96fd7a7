import random
import shutil
from pathlib import Path
from unittest import mock

import pytest
import torch

from outfit import OutfitError, Stylist
from outfit.storage.versions import open_stored


def flip_a_bit(content):
    place = random.Random(0).randrange(len(content))
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        lambda content: content[:-1],
        lambda content: content[: len(content) // 2].ljust(len(content), b"\0"),
        None,
    ],
    ids=["one bit", "cut short", "half zeros", "missing"],
)
def test_a_model_with_any_damaged_file_is_refused(explaining_workspace, tmp_path, damage):
    folder = Path(shutil.copytree(explaining_workspace.model("default"), tmp_path / "model"))
    names = ["manifest.json", *open_stored(folder, "model").files.values()]
    assert any("paicm" in name for name in names)
    for name in names:
        whole = (folder / name).read_bytes()
        (folder / name).unlink()
        if damage:
            (folder / name).write_bytes(damage(whole))
        with pytest.raises(OutfitError, match=r"damaged|no manifest"):
            Stylist.load(folder)
        (folder / name).write_bytes(whole)
    assert Stylist.load(folder).styles()


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_device_that_is_not_there_is_not_called_damage(model_folder, device):
    with pytest.raises(OutfitError, match=f'^The model cannot be loaded on the device "{device}"'):
        Stylist.load(model_folder, device)


def test_nor_is_a_full_one(model_folder):
    full = mock.patch("outfit.model.model.load_file", side_effect=torch.OutOfMemoryError("Out of memory."))
    with full, pytest.raises(OutfitError, match=r"^The model cannot be loaded on the device .*: Out of memory"):
        Stylist.load(model_folder)
