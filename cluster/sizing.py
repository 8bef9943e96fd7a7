"""Size work from what the cluster can have. Ray waits for ever on a request that cannot be met, so check first."""

import os
import re
from dataclasses import dataclass

import yaml

from cluster.errors import ClusterError
from cluster.ray_internals import launcher_file

# For an autoscaler whose limits cannot be read, as on Kubernetes.
NODES_VARIABLE = "OUTFIT_WORKER_NODES"


@dataclass(frozen=True)
class Capacity:
    cpus: int
    gpus: int


def live_nodes() -> list[Capacity]:
    """The nodes that are up and take work."""
    import ray

    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Capacity(int(node["CPU"]), int(node.get("GPU", 0))) for node in resources if node.get("CPU", 0) >= 1]


def node_capacities() -> list[Capacity]:
    """The nodes that work may ask for. An autoscaler adds one only when something is waiting for it."""
    possible = _declared_nodes(os.environ[NODES_VARIABLE]) if os.environ.get(NODES_VARIABLE) else _launchers_nodes()
    return max(live_nodes(), possible, key=lambda nodes: _total(nodes).cpus)


def capacity() -> Capacity:
    """What the cluster has now."""
    return _total(live_nodes())


def most_capacity() -> Capacity:
    """What the cluster has, or its autoscaler may add."""
    return _total(node_capacities())


def _total(nodes: list[Capacity]) -> Capacity:
    return Capacity(sum(node.cpus for node in nodes), sum(node.gpus for node in nodes))


def _declared_nodes(text: str) -> list[Capacity]:
    nodes = []
    for group in text.split(","):
        if not (
            parts := re.fullmatch(
                r"\s*(\d{1,5})\s*x\s*([1-9]\d*)\s*CPUs?\s*(?:(\d+)\s*GPUs?)?\s*", group, re.IGNORECASE
            )
        ):
            raise ClusterError(f'{NODES_VARIABLE}: "{group}" is not a group of nodes, such as "8 x 14 CPU 1 GPU".')
        nodes += [Capacity(int(parts[2]), int(parts[3] or 0))] * int(parts[1])
    return nodes


def _launchers_nodes() -> list[Capacity]:
    if not (file := launcher_file()) or not os.access(file, os.R_OK):
        return []
    config = yaml.safe_load(file.read_bytes())
    head, workers = [], []
    for name, kind in config["available_node_types"].items():
        node = Capacity(*(int(kind.get("resources", {}).get(unit, 0)) for unit in ("CPU", "GPU")))
        if node.cpus:
            is_head = name == config["head_node_type"]
            head += [node] * is_head
            workers += [node] * kind.get("max_workers", 0 if is_head else config["max_workers"])
    return head + sorted(workers, key=lambda node: (-node.gpus, -node.cpus))[: config["max_workers"]]


def require(purpose: str, cpus: float = 0, gpus: float = 0) -> None:
    """`purpose` starts the error's sentence, as in "Training with 4 workers"."""
    most = most_capacity()
    for unit, wanted, limit in (("GPU", gpus, most.gpus), ("CPU", cpus, most.cpus)):
        if wanted > limit:
            raise ClusterError(f"{purpose} needs {wanted:g} {unit}{'s' * (wanted != 1)}, and the cluster has {limit}.")
