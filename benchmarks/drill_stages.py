"""The stages that the drill strikes: how each is run, how to see that it is underway, and what must hold after it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks.drill_rig import BUCKET, expect, own_processes
from outfit import Stylist
from outfit.core.console import console
from outfit.data.dataset import Dataset
from outfit.features.store import FeatureStore
from outfit.pipeline.ingesting import ingest_project
from outfit.storage.files import filesystem, write_bytes
from outfit.storage.versions import find_stored
from outfit.storage.workspace import Workspace
from outfit.wardrobe.draw import draw_wardrobe

ENCODER = "timm/resnet18.a1_in1k"
DATA, BASE, UNEXTRACTED = (f"{BUCKET}/{name}" for name in ("data", "base", "unextracted"))
# Enough of each for a job to be still running when it is struck.
PHOTOS, EPOCHS, TRIALS, REQUESTS = 1_500, 30, 8, 8_000


def prepare_data(folder: Path) -> Path:
    """Draw the wardrobe and put it on S3. Returns the local project file."""
    project_file = draw_wardrobe(folder)
    project = yaml.safe_load(project_file.read_text())
    project["recipes"]["default"] |= {"encoder": ENCODER, "width": 64, "patience": EPOCHS}
    project_file.write_text(yaml.safe_dump(project))
    (folder / "fewer_outfits.csv").write_text("\n".join((folder / "outfits.csv").read_text().splitlines()[:-200]))

    photos = sorted((folder / "images").iterdir())
    requests = (json.dumps({"items": [photos[number % len(photos)].stem], "n": 1}) for number in range(REQUESTS))
    (folder / "requests.jsonl").write_text("\n".join(requests))
    (folder / "many").mkdir()
    for number in range(PHOTOS):
        # Bytes after an image's end make each copy new to the feature store.
        (folder / f"many/{number}.png").write_bytes(photos[number % len(photos)].read_bytes() + b"%d" % number)
    (folder / "many.csv").write_text("id,image,category\n" + "".join(f"{n},{n}.png,Shirt\n" for n in range(PHOTOS)))
    (folder / "many.yaml").write_text(
        yaml.safe_dump({"items": "many.csv", "images": "many", "recipes": project["recipes"]})
    )
    filesystem(DATA).put(f"{folder}/", f"{DATA}/", recursive=True, batch_size=8)
    with console.capture():
        ingest_project(f"{DATA}/many.yaml", None, Workspace(UNEXTRACTED))
    return project_file


def copy_workspace(source: str, target: str) -> str:
    files = filesystem(source)
    for key in files.find(source):
        write_bytes(f"s3://{key}".replace(source, target, 1), files.cat_file(key))
    return target


def model_version(work: str) -> str | None:
    """That of the model, which must load and answer."""
    if find_stored(folder := f"{work}/models/default", "model") is None:
        return None
    stylist = Stylist.load(folder)
    expect(stylist.generate([], style=0, n=1), "the model makes no look")
    return stylist.version


def check_features(work: str) -> str:
    ids = Dataset.load(f"{work}/dataset").items["item_id"]
    store = FeatureStore(Workspace(work), f"{ENCODER}+crop")
    expect(store.load(ids).vectors.any(1).all(), "an item has no features")
    expect(len(set(store.photo_hashes(ids))) == PHOTOS, "photos were mixed up")
    rows = sum(len(_read(work, part)) for part in filesystem(work).glob(f"{work}/features/*/parts/*"))
    expect(rows == PHOTOS, f"{rows} rows for {PHOTOS} photos")
    return f"{rows} rows for {PHOTOS} photos"


def check_model(work: str) -> str:
    expect(model_version(work) != model_version(BASE), "there is no new model")
    epochs = len(Stylist.load(f"{work}/models/default").model.history)
    expect(epochs == EPOCHS, f"{epochs} of {EPOCHS} epochs")
    return f"a new model of {epochs} epochs"


def check_study(work: str) -> str:
    from jobs.tune import Tuning

    expect(model_version(work) != model_version(BASE), "there is no new model")
    study = Tuning(Workspace(work), "default", {"epochs": EPOCHS // 2}).study
    valued = [trial for trial in study.finished() if trial.value is not None]
    expect(len(valued) == len(study.trials()) == TRIALS, f"{len(valued)} of {len(study.trials())} trials finished")
    return f"{TRIALS} trials and a new model"


def check_looks(work: str) -> str:
    parts = filesystem(work).glob(f"{work}/looks/part-*")
    lines = sorted(line for part in parts for line in _read(work, part)["line"].to_pylist())
    expect(lines == list(range(1, REQUESTS + 1)), f"{len(lines)} rows for {REQUESTS} requests")
    return f"one row for each of {REQUESTS:,} requests"


def _read(work: str, path: str) -> pa.Table:
    with filesystem(work).open(path) as file:
        return pq.read_table(file)


@dataclass(frozen=True)
class Stage:
    command: str
    start_from: str
    actor: str  # In the title of the processes that do its work.
    progress: str  # The files that show it to be underway.
    resumed: str  # What a rerun says when it takes up earlier work.
    check: Callable[[str], str]
    needs_every_node: bool = False  # If so, a lost node is replaced at once, as an autoscaler would.

    @property
    def name(self) -> str:
        return self.command.split()[0]

    def words(self, work: str) -> list[str]:
        return self.command.replace("WORK", work).split()

    def results(self, work: str) -> set[tuple[str, object]]:
        files = filesystem(work).glob(f"{work}/{self.progress}", detail=True)
        return {(name, file.get("ETag") or file["mtime"]) for name, file in files.items()}

    def busy_actor(self) -> psutil.Process:
        actors = own_processes(f"ray::{self.actor}")
        expect(actors, "no actor was at work")
        return max(actors, key=lambda actor: actor.cpu_times().user)


STAGES = {
    "extract": Stage(
        "extract WORK",
        UNEXTRACTED,
        "MapWorker(MapBatches(PartWriter))",
        "features/*/parts/*.parquet",
        "already encoded",
        check_features,
    ),
    "train": Stage(
        f"train WORK --workers 2 --accept-worse --set epochs={EPOCHS}",
        BASE,
        "RayTrainWorker",
        "runs/default/train/*/checkpoint.safetensors",
        "resuming",
        check_model,
        needs_every_node=True,
    ),
    "tune": Stage(
        f"tune WORK --trials {TRIALS} --accept-worse --set epochs={EPOCHS // 2}",
        BASE,
        "Trial",
        "runs/default/tune/*/*/checkpoint.safetensors",
        "resuming",
        check_study,
    ),
    "generate": Stage(
        f"generate WORK/models/default --requests {DATA}/requests.jsonl --out WORK/looks",
        BASE,
        "MapWorker",
        "looks/_parts/part-*.parquet",
        "already written",
        check_looks,
    ),
}
