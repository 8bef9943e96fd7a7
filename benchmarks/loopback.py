"""A real head and worker nodes on this machine's loopback, to rehearse jobs and faults."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cluster.connect import free_port, private_nodes
from cluster.environment import environment


class LoopbackCluster:
    """The head offers no CPUs, as on a real cluster. `url` takes jobs, with the token that is in the environment."""

    def __init__(self, folder: str, **head: Any) -> None:
        from ray._private.utils import write_ray_address
        from ray.cluster_utils import Cluster

        self._folder = folder
        self.nodes = Cluster()
        port = free_port()
        self._add(num_cpus=0, include_dashboard=True, dashboard_port=port, temp_dir=folder, **head)
        # As `ray start` does. Without this file, a job joins whichever cluster it first finds on the machine.
        write_ray_address(self.nodes.address, folder)
        self.url = f"http://127.0.0.1:{port}"

    def add_worker(self, cpus: int = 1) -> None:
        self._add(num_cpus=cpus)

    def _add(self, **options: Any) -> None:
        Path(scratch := tempfile.mkdtemp(dir=self._folder), "ray").mkdir()
        own = {
            "TMPDIR": scratch,
            # On separate machines, every node's Serve proxy would take the same port.
            "RAY_SERVE_WORKER_PROXY_HTTP_PORT": str(free_port()),
        }
        with environment(own):
            self.nodes.add_node(node_ip_address="127.0.0.1", dashboard_agent_listen_port=free_port(), **options)


@contextmanager
def loopback_cluster(workers: int, cpus: int = 1) -> Iterator[LoopbackCluster]:
    with private_nodes(), tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        cluster = LoopbackCluster(folder)
        try:
            for _ in range(workers):
                cluster.add_worker(cpus)
            yield cluster
        finally:
            cluster.nodes.shutdown()
