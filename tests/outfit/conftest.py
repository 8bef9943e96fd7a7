import shutil
from dataclasses import replace

import pytest

from outfit.data.dataset import Dataset
from outfit.storage.versions import publish
from outfit.storage.workspace import Workspace


@pytest.fixture
def changed(workspace, tmp_path):
    """Makes a copy of the workspace whose dataset has other fields."""

    def change(**fields):
        copy = Workspace(shutil.copytree(workspace.root, tmp_path / "work", dirs_exist_ok=True))
        with publish(copy.dataset, "dataset") as draft:
            replace(Dataset.load(workspace.dataset), **fields).write(draft)
        return copy

    return change
