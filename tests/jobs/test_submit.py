import importlib
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import get_type_hints

import pytest
from ray.job_submission import JobSubmissionClient

from benchmarks.loopback import loopback_cluster
from cluster.connect import free_port
from jobs.cli import COMMANDS
from jobs.submit import PATH_METAVARS, PROJECT_METAVAR, _list_output_probes, build_command, prepare
from outfit.core.errors import OutfitError
from outfit.data.dataset import Dataset
from outfit.storage.files import write_bytes
from tests.photo_files import numbered_photo


def test_paths_become_absolute_and_other_words_stay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    submission = prepare(["train", "paper", "--recipe", "paper", "--set", "a=$(b); c", "--set", "d=1", "--force"])
    assert submission.arguments == [
        "train", "--recipe=paper", "--set=a=$(b); c", "--set=d=1", "--force", "--", str(tmp_path / "paper"),
    ]  # fmt: skip
    assert submission.writes == [str(tmp_path / "paper")]


def test_the_local_paths_in_a_project_are_found(tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "items: items.csv\nimages: s3://shop/images\norders: orders.csv\nrules: rules.yaml"
    )
    words = ["ingest", str(tmp_path / "shop.yaml"), "--out", "s3://shop/work"]
    assert prepare(words).reads == [str(tmp_path / name) for name in ("items.csv", "orders.csv", "rules.yaml")]
    assert not prepare([*words, "--data", "s3://shop/data"]).reads


@pytest.mark.parametrize("option", ["--items", "--outfits", "--orders", "--images", "--rules"])
def test_a_relative_path_starts_from_the_data_folder(option):
    submission = prepare(["run", option, "name", "--data", "s3://shop/data", "--out", "s3://shop/work"])
    assert f"{option}=s3://shop/data/name" in submission.arguments


def test_every_text_parameter_is_classified_as_path_or_not():
    """For a new parameter, use one of PATH_METAVARS, or list it here if it is no path."""
    non_paths = {
        "ID", "ID,ID,...", "ID[,ID]", "STYLE", "WORDS", "SLOT", "FILTER", "SLOT=SIZE", "SOURCE", "ORDER", "YAML",
        "all|0,2,5", "NUMBER=NAME", "VERSION", "URL", "CIDR", "recipe", "host",
    }  # fmt: skip
    classified = non_paths | PATH_METAVARS | {PROJECT_METAVAR, f"[{PROJECT_METAVAR}]", "[SLOT=]FILE", "KEY=VALUE"}
    labels = set()
    for name in COMMANDS.keys() - {"submit"}:
        module, function, _ = COMMANDS[name]
        types = get_type_hints(getattr(importlib.import_module(f"jobs.{module}"), function))
        for parameter in build_command(name).params:
            if re.search(r"\b(str|Path)\b", str(types[parameter.name])):
                labels.add(parameter.metavar or parameter.name)
    assert labels - classified == set()
    assert labels >= PATH_METAVARS


def test_curate_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    submission = prepare(["curate", "s3://shop/model", "--file", "in.csv", "--export", "out.csv"])
    assert submission.arguments[1:3] == [f"--file={tmp_path}/in.csv", f"--export={tmp_path}/out.csv"]
    assert (submission.reads, submission.writes) == ([f"{tmp_path}/in.csv"], [f"{tmp_path}/out.csv"])


def test_paths_in_settings_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").mkdir()
    (tmp_path / "shop.yaml").write_text("items: s3://shop/items.csv\nrecipes: {default: {encoder: weights}}")
    assert prepare(["evaluate", "s3://shop/work", "--set", "questions=test"]).reads == [f"{tmp_path}/test"]
    assert prepare(["train", "s3://shop/work", "--set", "encoder=timm/resnet18"]).reads == []
    submission = prepare(["run", "shop.yaml", "--out", "s3://shop/work", "--set", "encoder=weights"])
    assert f'--set=encoder="{tmp_path}/weights"' in submission.arguments
    assert submission.project.to_dict()["recipes"]["default"]["encoder"] == f"{tmp_path}/weights"
    assert submission.reads == [f"{tmp_path}/weights"] * 2


def test_missing_output_directory_is_probed_at_nearest_ancestor(tmp_path):
    with ExitStack() as markers:
        mount_point, marker = _list_output_probes(f"{tmp_path}/new/nested/work", markers)
        assert (mount_point, Path(marker).parent, Path(marker).exists()) == (f"{tmp_path}/new", tmp_path, True)
    assert list(tmp_path.iterdir()) == []


def test_a_misspelt_command_is_refused():
    with pytest.raises(OutfitError, match='Did you mean "train"'):
        prepare(["trian", "work"])


def submit(address, *words, **environment):
    command = [sys.executable, "-m", "jobs.cli", "submit", "--address", address, "--", *words]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stdout + done.stderr
    return done.returncode, done.stdout + done.stderr


def test_jobs_on_a_real_head_and_worker(ray_cluster, s3_bucket, tmp_path):
    """With another cluster on the machine, which the jobs must not join."""
    write_bytes(f"{s3_bucket}/items.csv", b"id,image,category\na,a.jpg,Shirts\n")
    write_bytes(f"{s3_bucket}/images/a.jpg", numbered_photo(1))
    (project := tmp_path / "my shop.yaml").write_text("items: items.csv\nimages: images\n")
    with loopback_cluster(workers=1) as cluster:
        code, log = submit(cluster.url, "ingest", str(project), "--data", s3_bucket, "--out", f"{s3_bucket}/it's work")
        assert (code, "Stored the dataset" in log) == (0, True), log
        assert Dataset.load(f"{s3_bucket}/it's work/dataset").items["item_id"].to_pylist() == ["a"]
        assert os.environ["AWS_SECRET_ACCESS_KEY"] not in log
        # The worker node would delete it under the driver.
        assert not any(job.runtime_env.get("working_dir") for job in JobSubmissionClient(cluster.url).list_jobs())

        code, log = submit(cluster.url, "extract", f"{tmp_path}/not/created/yet")
        assert (code, "There is no dataset" in log) == (1, True), log

        code, log = submit(cluster.url, "ingest", str(project), "--out", str(tmp_path))
        assert (code, f"cannot see {tmp_path}/items.csv" in log, "Submitted" in log) == (1, True, False), log

        code, log = submit(cluster.url, "extract", s3_bucket, RAY_AUTH_TOKEN="wrong")
        assert (code, "RAY_AUTH_TOKEN" in log) == (1, True), log


def test_a_cluster_that_is_not_there_is_named():
    code, log = submit(address := f"http://127.0.0.1:{free_port()}", "extract", "s3://shop/work", RAY_AUTH_TOKEN="any")
    assert (code, f"Cannot use the cluster at {address}" in log) == (1, True), log
