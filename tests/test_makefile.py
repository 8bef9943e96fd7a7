"""`make setup`, in a temporary directory and with a stand-in for pip."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def checkout(tmp_path):
    """A checkout with a user's own environment, which holds the file `user-package`."""
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    venv.create(tmp_path / ".venv", symlinks=True)
    (tmp_path / ".venv/user-package").touch()
    write_script(tmp_path / ".venv/bin/pip", 'echo "$@" >> pip.log')
    return tmp_path


def write_script(path, command):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)


def run_setup(checkout):
    return subprocess.run(["make", "setup", f"PYTHON={sys.executable}"], cwd=checkout, capture_output=True, text=True)


def test_setup_installs_once_into_existing_environment(checkout):
    assert run_setup(checkout).returncode == run_setup(checkout).returncode == 0
    assert (checkout / ".venv/user-package").exists()
    assert (checkout / "pip.log").read_text().count("--editable .[dev]") == 1


def test_setup_rejects_and_keeps_environment_of_another_python(checkout):
    write_script(checkout / ".venv/bin/python", "echo '(3, 11)'")
    assert "Move or delete it" in run_setup(checkout).stderr
    assert (checkout / ".venv/user-package").exists() and not (checkout / "pip.log").exists()
