"""What a stage needs around it: a Ray cluster, and the workspace to itself."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cluster.connect import embedded_ray, given_address, joined_ray
from cluster.logs import stderr_to, temporary_logs
from cluster.ray_internals import workers_to_stderr
from outfit.core.console import working
from outfit.core.errors import OutfitError
from outfit.storage.locks import folder_lock
from outfit.storage.workspace import Workspace

PACKAGES = ("outfit", "cluster", "jobs", "serve_app")


@contextmanager
def ray_session(log_folder: str | Path | None = None) -> Iterator[bool]:
    """Join the given cluster or start one, unless that is done already. Yields whether the cluster is this process's.

    Meanwhile stderr goes to `log_folder`/ray.log, and an error that a worker raises for the user comes out as itself.
    Without a local folder, the log is temporary.
    """
    address = given_address()
    with ExitStack() as stack:
        if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            folder = (
                log_folder if log_folder and "://" not in str(log_folder) else stack.enter_context(temporary_logs())
            )
            stack.enter_context(stderr_to(Path(folder, "ray.log")))
            with working("Starting Ray"):
                stack.enter_context(joined_ray(address, code_environment()) if address else embedded_ray())
            stack.enter_context(workers_to_stderr())
        try:
            yield address is None
        except Exception as error:
            if (cause := _users_error(error)) not in (None, error):
                raise cause from None
            raise


def locked(workspace: Workspace) -> AbstractContextManager[None]:
    """Refuse to start while another run holds the workspace."""
    return folder_lock(workspace.root, wait=0)


def code_environment() -> dict[str, Any]:
    """A runtime environment that gives every node this copy of the code, be it a checkout or an installed package."""
    specs = [importlib.util.find_spec(package) for package in PACKAGES]
    return {"py_modules": [str(Path(spec.origin).parent) for spec in specs if spec and spec.origin]}


def _users_error(error: BaseException | None) -> Any:
    """The OutfitError or OSError inside Ray's wrappers, if there is one."""
    from ray.exceptions import RayError

    while isinstance(error, RayError) or type(error).__module__.startswith("ray."):
        assert error is not None
        error = getattr(error, "cause", None) or error.__cause__
    return error if isinstance(error, OutfitError | OSError) else None
