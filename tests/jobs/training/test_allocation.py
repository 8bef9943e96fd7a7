import pytest

from cluster.errors import ClusterError
from cluster.sizing import Capacity
from jobs.training.allocation import Workers, plan_training, plan_trials, training_workers

LAPTOP, SERVERS, GPU_BOX = [Capacity(2, 0)], [Capacity(16, 0)] * 4, [Capacity(16, 2)]


@pytest.mark.parametrize(
    ("nodes", "batch_size", "count", "expected"),
    [
        (LAPTOP, 128, None, Workers(1, 2, 2)),
        (LAPTOP, 128, 2, Workers(2, 1, 1)),
        (SERVERS, 128, None, Workers(2, 8, 8)),
        (SERVERS, 4096, None, Workers(8, 8, 8)),
        ([Capacity(3, 0)] * 2, 128, 3, Workers(3, 1, 1)),
        (GPU_BOX, 2048, None, Workers(2, 1, 1, 1)),
        (GPU_BOX, 256, None, Workers(1, 1, 1, 1)),
        (GPU_BOX, 64, None, Workers(1, 1, 1, 1)),
    ],
)
def test_training_is_sized_from_the_cluster(nodes, batch_size, count, expected):
    assert plan_training(nodes, sum(node.gpus for node in nodes), batch_size, count) == expected


@pytest.mark.parametrize(
    ("nodes", "count", "expected"),
    [
        (LAPTOP, 1, (Workers(1, 1, 1), 2)),
        (LAPTOP, 2, (Workers(2, 1, 1), 1)),
        (SERVERS, 1, (Workers(1, 5, 5), 10)),
        (GPU_BOX, 1, (Workers(1, 1, 1, 0.25), 8)),
        (GPU_BOX, 2, (Workers(2, 1, 1, 1), 1)),
    ],
)
def test_trials_fill_the_cluster(nodes, count, expected):
    assert plan_trials(nodes, sum(node.gpus for node in nodes), 20, count, None) == expected


def test_more_workers_than_cpus_are_refused_at_once(ray_cluster):
    with pytest.raises(ClusterError, match="3 workers needs 3 CPUs"):
        training_workers(128, 3, "cpu")
