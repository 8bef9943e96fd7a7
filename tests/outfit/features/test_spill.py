import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import load_file

from outfit.features import spill
from outfit.model.model import Model
from outfit.model.repository import ModelRepository
from outfit.model.tensor_files import write_tensors
from outfit.storage.versions import open_stored, publish
from outfit.training.build import build_model


def test_bytes_keep_their_order_and_their_nulls():
    values = spill.joined_bytes([pa.array([b"a", None], pa.large_binary()), pa.array([b"", b"bcd"], pa.large_binary())])
    assert spill.taken_bytes(values, np.array([3, 1, 0, 2, 3])).to_pylist() == [b"bcd", None, b"a", b"", b"bcd"]
    assert spill.joined_bytes([]).to_pylist() == []


def test_safetensors_reads_what_is_written(tmp_path):
    tensors = {
        "odd": torch.tensor([True, False, True]),
        "turned": torch.arange(6.0).view(2, 3).T,
        "scalar": torch.tensor(2),
        "empty": torch.zeros(3, 0, dtype=torch.half),
    }
    with publish(tmp_path, "model") as draft:
        write_tensors(draft, "some", tensors)
    torch.testing.assert_close(load_file(open_stored(tmp_path, "model").local_path("some.safetensors")), tensors)


def test_a_model_is_the_same_whether_or_not_its_photos_were_in_memory(workspace, stylist, tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "MOST_BYTES_IN_MEMORY", 1000)
    expected = stylist.model
    recipe = expected.recipe.model_copy(update={"blend": False})  # It is quicker to build.
    built = build_model(workspace, recipe, expected.network.state_dict(), expected.vocabulary)
    ModelRepository(str(tmp_path)).commit_model(built)
    found = Model.load(tmp_path)
    assert found.catalog.ids == expected.catalog.ids
    torch.testing.assert_close(vars(found.photos), vars(expected.photos), rtol=0, atol=0)
