"""Where a workspace keeps the result of each stage."""

from pathlib import Path

from outfit.storage.files import absolute


class Workspace:
    def __init__(self, root: str | Path, decisions: str | None = None) -> None:
        self.root = absolute(root)
        self.dataset = f"{self.root}/dataset"
        self.features = f"{self.root}/features"
        self.reports = f"{self.root}/reports"
        self.earlier_reports = f"{self.reports}/earlier"
        self.logs = f"{self.root}/logs"
        self.runs = f"{self.root}/runs"
        self.decisions = decisions  # The URI of the snapshot of decisions that one training run reads.

    def model(self, recipe: str) -> str:
        return f"{self.root}/models/{recipe}"
