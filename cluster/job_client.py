"""Run a Python module on a cluster through the Ray Jobs API."""

import asyncio
import logging
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cluster.environment import environment
from cluster.errors import ClusterError


class JobClient:
    """The token comes from where Ray looks for it: RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token."""

    def __init__(self, address: str) -> None:
        if not address.startswith(("http://", "https://")):
            raise ClusterError(f'The address must be the dashboard\'s, such as http://127.0.0.1:8265, not "{address}".')
        from ray.job_submission import JobSubmissionClient

        # Each of the client's modules sets its own level.
        logging.disable(logging.INFO)
        self.address = address.rstrip("/")
        # Ray would prefer either variable to its argument.
        with self._explained(), environment({"RAY_API_SERVER_ADDRESS": self.address}):
            self._client = JobSubmissionClient(self.address)

    def submit(self, module: str, arguments: list[str], runtime_env: dict[str, Any]) -> str:
        # -P: a checkout in the node's working folder must not shadow the code that is sent.
        entrypoint = f"{_python()} -P -m {module} {shlex.join(arguments)}"
        with self._explained():
            return self._client.submit_job(entrypoint=entrypoint, runtime_env=runtime_env)

    def follow(self, job_id: str, show: Callable[[str], object]) -> int:
        """Pass on the job's log as it grows, and return the job's exit code."""

        async def tail() -> None:
            async for text in self._client.tail_job_logs(job_id):
                show(text)

        with self._explained(f" The job {job_id} may still be running."):
            asyncio.run(tail())
            while not (job := self._client.get_job_info(job_id)).status.is_terminal():
                time.sleep(1)
        if job.status == "SUCCEEDED":
            return 0
        if not job.driver_exit_code:
            raise ClusterError(f"The job {job_id} ended as {job.status}: {job.message}")
        # As a shell reports a signal.
        return job.driver_exit_code if job.driver_exit_code > 0 else 128 - job.driver_exit_code

    @contextmanager
    def _explained(self, advice: str = "") -> Iterator[None]:
        import aiohttp
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            raise ClusterError(
                f"Set RAY_AUTH_TOKEN to the token of the cluster at {self.address}, "
                "or RAY_AUTH_MODE=disabled if it has none."
            ) from None
        except (OSError, RuntimeError, aiohttp.ClientError) as error:
            raise ClusterError(f"Cannot use the cluster at {self.address}: {error}{advice}") from None


def _python() -> str:
    """Nodes that were started from this virtual environment, without activating it, have no `python` of its own."""
    if sys.prefix == sys.base_prefix:
        return "exec python"
    return f'exec "$(command -v {shlex.quote(sys.executable)} || echo python)"'
