"""Pin a batch job's model version. Updates garbage-collect old versions, so the job keeps its own copy of the files."""

import errno
import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

import pyarrow.compute as pc

from jobs.batch.clone import clone_file
from jobs.batch.output import Output
from outfit.core.console import console
from outfit.core.settings import fingerprint
from outfit.model.decisions import Ruling
from outfit.model.model import Model
from outfit.storage.files import filesystem, list_names, remove_tree, write_bytes
from outfit.storage.versions import WEIGHTS, Stored, open_stored

PINS_DIRECTORY = "batch-pins"
PIN_MANIFEST = "pin.json"
MAX_PIN_ATTEMPTS = 5
# A nightly job must not resume the previous night's stock and prices.
MAX_IDLE_HOURS = 12
# An older pin belongs to an abandoned job, and the next job deletes it.
MAX_PIN_AGE_DAYS = 7


@dataclass(frozen=True)
class VersionPin:
    """The pin for one output. It is in the model directory: it has private columns, and the output may be public."""

    model_directory: str
    output: Output

    @property
    def directory(self) -> str:
        return f"{self.model_directory}/{PINS_DIRECTORY}/{fingerprint(self.output.uri)}"

    def read_version(self) -> Stored | None:
        try:
            fields = json.loads(filesystem(self.directory).cat_file(f"{self.directory}/{PIN_MANIFEST}"))
        except FileNotFoundError:
            return None
        return Stored(**fields | {"folder": self.directory})

    def pin_version(self, stored: Stored) -> Stored:
        """Return the pinned copy of `stored`, or of the newest version if `stored` has been garbage-collected."""
        attempt = 1
        while True:
            try:
                return self._copy_version(stored)
            except FileNotFoundError:
                if (attempt := attempt + 1) > MAX_PIN_ATTEMPTS:
                    raise
                stored = open_stored(self.model_directory, "model")
            except OSError as error:
                if not isinstance(error, PermissionError) and error.errno != errno.EROFS:
                    raise
                console.print(
                    f"Generate: {self.model_directory} is read-only, so version {stored.version} is not pinned. "
                    "A rerun after an update starts afresh."
                )
                return stored

    def release_version(self) -> None:
        remove_tree(f"{self.directory}/{PIN_MANIFEST}")
        remove_tree(self.directory)

    def _delete_abandoned_pins(self) -> None:
        parent = self.directory.rpartition("/")[0]
        for name in list_names(parent):
            with suppress(FileNotFoundError):
                pinned_at = filesystem(parent).modified(f"{parent}/{name}/{PIN_MANIFEST}").timestamp()
                if time.time() - pinned_at > MAX_PIN_AGE_DAYS * 86_400:
                    remove_tree(f"{parent}/{name}")

    def _copy_version(self, stored: Stored) -> Stored:
        self.release_version()
        self._delete_abandoned_pins()
        # Newest first: the files that change most often are the first to be garbage-collected.
        for name in sorted(stored.files, key=stored.origin, reverse=True):
            clone_file(stored.uri(name), f"{self.directory}/{stored.files[name]}")
        write_bytes(f"{self.directory}/{PIN_MANIFEST}", json.dumps(asdict(stored)).encode())
        return replace(stored, folder=self.directory)


def find_restart_reason(pinned: Model, newest: Model, output: Output) -> str | None:
    """Return why parts made with `pinned` must not be published now, or None if the job can resume."""
    if pinned.stored.origin(WEIGHTS) != newest.stored.origin(WEIGHTS):
        return "the model has been retrained"
    if time.time() - output.get_last_write_time() > MAX_IDLE_HOURS * 3600:
        return f"they are over {MAX_IDLE_HOURS} hours old"
    old_ids, new_ids = (model.catalog.items["item_id"].filter(model.catalog.is_published) for model in (pinned, newest))
    if not pc.all(pc.is_in(old_ids, new_ids.combine_chunks())).as_py():
        return "an item has been removed or unpublished"
    if _get_look_ids(pinned, "approve") - _get_look_ids(newest, "approve"):
        return "an approval has been withdrawn"
    if any(_get_look_ids(newest, verdict) - _get_look_ids(pinned, verdict) for verdict in ("reject", "ban")):
        return "a look has been rejected or an item banned"
    return None


def _get_look_ids(model: Model, verdict: Ruling) -> set[str]:
    return set(model.decisions.looks(verdict)["look_id"].to_pylist())
