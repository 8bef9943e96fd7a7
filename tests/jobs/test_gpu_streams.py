"""Ray Data checks a stream that asks for GPUs by rules of its own. These go as far as they can without one."""

import pytest

from jobs import encoding
from jobs.batch import job
from jobs.generate import generate_looks
from jobs.stages import RayStages
from tests.photo_files import ENCODER, numbered_photo, workspace_with


class PlannedError(Exception):
    pass


@pytest.fixture
def asked(ray_cluster, monkeypatch):
    """What each stream's actors ask for, on a cluster that seems to have a GPU."""
    requests = []

    def stop(stream):
        last = stream._logical_plan.dag
        requests.append((last.ray_remote_args["num_gpus"], last.min_rows_per_bundled_input))
        raise PlannedError

    for module in encoding, job:
        monkeypatch.setattr(module, "cluster_gpus", lambda *_, **__: 1)
        monkeypatch.setattr(module, "streamed", stop)
    return requests


def test_extraction_shares_a_gpu_and_takes_blocks_as_they_come(asked, tmp_path):
    (tmp_path / "a.jpg").write_bytes(numbered_photo(1))
    with pytest.raises(PlannedError):
        RayStages(workspace_with(tmp_path / "work", {"a": tmp_path / "a.jpg"}), "cuda").extract(ENCODER)
    assert asked == [(0.25, None)]


def test_batch_generation_shares_a_gpu_and_takes_blocks_as_they_come(asked, model_folder, tmp_path):
    (requests := tmp_path / "requests.jsonl").write_text('{"items": ["sku1"]}\n')
    with pytest.raises(PlannedError):
        generate_looks(model_folder, str(requests), str(tmp_path / "looks"), {}, device="cuda")
    assert asked == [(0.25, None)]
