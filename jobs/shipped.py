"""How a project file reaches a submitted job: as a package beside the code.

Each node unpacks a job's `working_dir` afresh, which deletes it under the driver if they share a temporary folder.
"""

import importlib
import os
from pathlib import Path

from jobs.cli import main

PACKAGE, SHIPPED_PROJECT = "outfit_shipped", "project.yaml"


def pack_project(text: str, folder: str) -> str:
    """The package to list in the job's `py_modules`."""
    (package := Path(folder, PACKAGE)).mkdir()
    (package / SHIPPED_PROJECT).write_text(text)
    return str(package)


if __name__ == "__main__":
    os.chdir(importlib.import_module(PACKAGE).__path__[0])
    main()
