"""A batch job beside model updates, with unpublished items, and interrupted at each step of its swap."""

import errno
import itertools
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jobs.batch import job, output, pin
from jobs.batch.entries import Entry
from jobs.batch.output import SHARD_SIZE, Output
from jobs.generate import generate_looks
from outfit import Stylist
from outfit.data.publication import PUBLISHED
from outfit.model.item_files import write_items
from outfit.model.model import Model
from outfit.storage.files import filesystem, list_names, remove_tree
from outfit.storage.versions import KEPT_VERSIONS, open_stored, publish
from serve_app.changes import CatalogChanges, publish_changes

# The shop's own outfits need no search, which keeps these tests quick.
OPTIONS = {"n": 1, "source": ["shop"]}


@pytest.fixture
def model_directory(model_folder, tmp_path):
    return str(shutil.copytree(model_folder, tmp_path / "model"))


@pytest.fixture(params=["disk", "s3"])
def storage_root(request, tmp_path):
    return request.getfixturevalue("s3_bucket") if request.param == "s3" else str(tmp_path)


def change_catalog(model_directory, **changes):
    return publish_changes(model_directory, CatalogChanges.parse(changes), None)


def read_column(directory, name):
    parts = [f"{directory}/{part}" for part in list_names(directory) if output.PART.fullmatch(part)]
    tables = [pq.read_table(pa.BufferReader(filesystem(part).cat_file(part))) for part in parts]
    return [value for table in tables for value in table[name].to_pylist()]


def run_until_first_part(model_directory, output_directory):
    def stream_first_shard(batch, shards, *arguments):
        stream(batch, shards[:1], *arguments)
        raise KeyboardInterrupt

    stream = job._stream
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(job, "_stream", stream_first_shard)
        generate_looks(model_directory, None, output_directory, OPTIONS)


def test_rerun_resumes_pinned_version_after_its_files_are_deleted(
    in_process, model_folder, storage_root, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    model_directory, output_directory = f"{storage_root}/model", f"{storage_root}/looks"
    filesystem(storage_root).put(model_folder, model_directory, recursive=True)
    pinned_version = change_catalog(model_directory, items=[{"item_id": "sku1", "price": 1}])
    run_until_first_part(model_directory, output_directory)
    change_catalog(model_directory, items=[{"item_id": "sku1", "price": 2, "in_stock": False}])
    in_use = set(open_stored(model_directory, "model").files.values())
    for name in list_names(f"{model_directory}/{pinned_version}"):
        if f"{pinned_version}/{name}" not in in_use:
            remove_tree(f"{model_directory}/{pinned_version}/{name}")

    generate_looks(model_directory, None, output_directory, OPTIONS)
    assert "1 of 2 parts are already written" in capsys.readouterr().out
    assert set(read_column(output_directory, "model_version")) == {pinned_version}
    assert list_names(f"{model_directory}/{pin.PINS_DIRECTORY}") == []


@pytest.mark.parametrize("step", ["folder_lock", "_stream"])
def test_job_survives_garbage_collection_while_starting(in_process, model_directory, tmp_path, monkeypatch, step):
    def update_then_run(*arguments, **keywords):
        for price in range(2, KEPT_VERSIONS + 4):
            versions.append(change_catalog(model_directory, items=[{"item_id": "sku1", "price": price}]))
        assert not Path(model_directory, versions[0], "changed_items.parquet").exists()
        return original(*arguments, **keywords)

    original, versions = getattr(job, step), [change_catalog(model_directory, items=[{"item_id": "sku1", "price": 1}])]
    monkeypatch.setattr(job, step, update_then_run)
    generate_looks(model_directory, None, f"{tmp_path}/looks", OPTIONS)
    assert set(read_column(f"{tmp_path}/looks", "model_version")) == {versions[0 if step == "_stream" else -1]}


@pytest.mark.parametrize("cause", ["removed", "banned", "hours old", "options", "finished"])
def test_rerun_discards_outdated_parts(in_process, model_directory, tmp_path, capsys, cause):
    run_until_first_part(model_directory, output_directory := f"{tmp_path}/looks")
    if cause == "finished":
        generate_looks(model_directory, None, output_directory, OPTIONS)
    change_catalog(model_directory, items=[{"item_id": "sku1", "price": 2}], remove=["sku2"] * (cause == "removed"))
    if cause == "banned":
        Stylist.load(model_directory).curate(ban=["sku2"])
    if cause == "hours old":
        for path in Path(output_directory, output.STAGING).iterdir():
            os.utime(path, (0, path.stat().st_mtime - 13 * 3600))
    generate_looks(model_directory, None, output_directory, OPTIONS | {"n": 1 + (cause == "options")})
    assert set(read_column(output_directory, "model_version")) == {open_stored(model_directory, "model").version}
    assert cause in ("options", "finished") or cause in capsys.readouterr().out


def test_new_job_deletes_only_abandoned_pins(model_directory, tmp_path):
    stored = open_stored(model_directory, "model")
    abandoned, running, new = (pin.VersionPin(model_directory, Output(f"{tmp_path}/{index}")) for index in range(3))
    for each in (abandoned, running):
        each.pin_version(stored)
    os.utime(f"{abandoned.directory}/{pin.PIN_MANIFEST}", (0, 0))
    new.pin_version(stored)
    assert (Path(abandoned.directory).exists(), running.read_version().version) == (False, stored.version)


def test_read_only_model_needs_no_pin(in_process, model_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(pin, "clone_file", Mock(side_effect=OSError(errno.EROFS, "Read-only file system")))
    generate_looks(model_directory, None, f"{tmp_path}/looks", OPTIONS)
    assert Output(f"{tmp_path}/looks").is_finished


def test_all_omits_unpublished_items(in_process, model_directory, tmp_path, capsys):
    model = Model.load(model_directory)
    unpublished = set(model.catalog.ids[::4])
    statuses = pa.array([item not in unpublished for item in model.catalog.ids])
    items = model.catalog.items
    items = items.drop_columns({PUBLISHED} & set(items.column_names)).append_column(PUBLISHED, statuses)
    with publish(model_directory, "model", base=model.stored) as draft:
        write_items(draft, items)

    generate_looks(model_directory, None, f"{tmp_path}/looks.jsonl", {"n": 1})
    rows = (tmp_path / "looks.jsonl").read_text()
    assert {json.loads(row)["query"][0] for row in rows.splitlines()} == set(model.catalog.ids) - unpublished
    sheet = re.sub(r"base64,[^\"]*", "", (tmp_path / "looks.sample.html").read_text())
    assert not unpublished & set(re.findall(r"sku\d+", rows + sheet + capsys.readouterr().out))


def test_interrupted_swap_never_mixes_jobs_and_next_run_completes_it(storage_root, monkeypatch):
    def stage_job(target, name, part_count):
        target.stage([Entry(1, "{}")] * SHARD_SIZE * part_count, name)
        for shard in range(part_count):
            target.write_part(shard, [{"note": name}])

    def interrupt_at_step(function, steps, last_step):
        def run_step(*arguments):
            if next(steps) == last_step:
                raise KeyboardInterrupt
            return function(*arguments)

        return run_step

    # S3 is slow, so only every third step is interrupted there.
    for last_step in itertools.count(step=3 if "://" in storage_root else 1):
        target, steps = Output(f"{storage_root}/{last_step}"), itertools.count()
        stage_job(target, "old", 3)
        target.finish(b"")
        stage_job(target, "new", 2)
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            for name in ("remove_tree", "clone_file", "write_bytes"):
                patch.setattr(output, name, interrupt_at_step(getattr(output, name), steps, last_step))
            target.finish(b"")
            break
        notes, was_finished = read_column(target.uri, "note"), target.is_finished
        assert notes in (["old"] * 3, ["new"] * 2) if was_finished else len(set(notes)) <= 1
        target.check()
        target.stage([Entry(1, "{}")], "another job")
        assert (target.is_finished, read_column(target.uri, "note")) == (True, notes if was_finished else ["new"] * 2)
    assert last_step > 8
