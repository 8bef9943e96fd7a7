"""A dataset and a served catalog in memory, changed by the code behind `ingest`, `update` and `train`."""

import itertools

from outfit.core.project import Project
from outfit.data.difference import Difference
from outfit.data.ingest import read_project
from outfit.data.project_file import starting_from
from outfit.data.publication import compute_published_mask
from outfit.data.sheet import Findings
from outfit.data.stamps import Stamps, changed_facts, stated_facts
from outfit.updates.changes import Changes, changed_catalog, spelt_out
from outfit.updates.feed import read_changes
from outfit.updates.merge import newest_catalog


class CatalogState:
    def __init__(self, directory, content, items=None, **settings):
        values = {"items": {"path": "items.csv", **(items or {})}, "images": "https://shop.example/", **settings}
        self.directory, self.project = directory, starting_from(Project.parse(values), str(directory))
        self.clock, self.ingested = itertools.count(1), None
        self.ingest_stamps = Stamps(next(self.clock))
        self.ingest(content)
        self.served, self.update_stamps = self.ingested, Stamps(next(self.clock))

    def ingest(self, content):
        (self.directory / "items.csv").write_text(content)
        result = read_project(self.project, self.ingested)
        if self.ingested is not None:
            changed = changed_facts(self.ingested, result.dataset.items)
            self.ingest_stamps = self.ingest_stamps.marked(changed, next(self.clock))
        self.ingested, self.tag_columns = result.dataset.items, result.dataset.tag_columns
        self.report = "\n".join(result.findings.describe())

    def update(self, content, full=False):
        (path := self.directory / "update.csv").write_text(content)
        before, findings = self.served, Findings()
        changes = Changes(read_changes(str(path), before, self.project, findings, full=full).table, full=full)
        stated = spelt_out(before, changes)
        self.served, self.report = changed_catalog(before, stated, changes), "\n".join(findings.describe())
        for marks in (stated_facts(stated), changed_facts(before, self.served)):
            self.update_stamps = self.update_stamps.marked(marks, next(self.clock))
        return Difference.between(before, self.served).counts()

    def retrain(self, content):
        self.ingest(content)
        self.served = newest_catalog(self.served, self.update_stamps, self.ingested, self.ingest_stamps)
        self.update_stamps = Stamps(next(self.clock))

    def get_cells(self, *names):
        """Return each item's values by id, as a tuple if there are several `names`."""
        columns = [self.served[name].to_pylist() for name in names]
        values = zip(*columns, strict=True) if len(names) > 1 else columns[0]
        return dict(zip(self.served["item_id"].to_pylist(), values, strict=True))

    def list_published(self):
        return self.served["item_id"].filter(compute_published_mask(self.served)).to_pylist()
