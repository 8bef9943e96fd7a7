"""A job that prints the index of each of its arguments, all paths, that some node cannot see."""

import os
import sys

from cluster.connect import joined_ray
from cluster.errors import ClusterError

UNSEEN = "unseen path: "


def find_unseen_indices(paths: list[str]) -> list[int]:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    exists = ray.remote(num_cpus=0)(lambda: list(map(os.path.exists, paths)))
    nodes = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in ray.nodes() if node["Alive"]]
    answers = ray.get([exists.options(scheduling_strategy=node).remote() for node in nodes])
    return [index for index, seen in enumerate(zip(*answers, strict=True)) if not all(seen)]


if __name__ == "__main__":
    try:
        with joined_ray(os.environ["RAY_ADDRESS"], {}):
            for index in find_unseen_indices(sys.argv[1:]):
                print(f"{UNSEEN}{index}")
    except ClusterError as error:
        sys.exit(str(error))
