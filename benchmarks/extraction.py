"""Extraction beside the stock Ray Data recipe, a DataLoader and the encoder alone, on the same photos.

python -m benchmarks.extraction --images DIR
python -m benchmarks.extraction --images DIR --photos 165000 --random-weights    # On a GPU host, even offline.
"""

import itertools
import multiprocessing
import os
import struct
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import torch.nn.functional as F
import typer
from PIL import Image
from torchvision import transforms

from benchmarks.targets import record
from cluster.sizing import capacity, node_capacities
from jobs.command import run_command
from jobs.encoding import KEEP_MEMORY, size_pool
from jobs.session import ray_session
from jobs.stages import RayStages
from outfit.core.console import console
from outfit.core.recipes import CROP
from outfit.data.dataset import ITEM_SCHEMA, OUTFIT_SCHEMA, Dataset
from outfit.features.backbone import load_backbone, quiet_transformers
from outfit.features.photo_encoder import PhotoEncoder
from outfit.features.pixels import prepare_photos
from outfit.features.store import FeatureStore, features_folder
from outfit.storage.versions import publish
from outfit.storage.workspace import Workspace
from outfit.wardrobe.draw import draw_wardrobe

# name: (encoder, photos for each CPU core)
ENCODERS = {"inception": ("timm/inception_v3.tv_in1k", 1024), "siglip": ("google/siglip-base-patch16-224", 640)}
GPU_PHOTOS = 165_000
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STOCK_BATCH = 256 if DEVICE == "cuda" else 16
OWN_RATE_SECONDS = 20


@dataclass(frozen=True)
class Run:
    vectors: np.ndarray  # In the order of the files.
    finished: list[tuple[float, int]]  # When each batch was done, and its size.
    workers: int

    def steady_rate(self) -> float:
        """From the workers' first batches to their last, which leaves out starting up."""
        times, sizes = np.array(sorted(self.finished)).T
        return sizes[self.workers :].sum() / (times[-self.workers :].mean() - times[: self.workers].mean())


def stock_transform(encoder: str) -> Callable[[Image.Image], torch.Tensor]:
    backbone = load_backbone(encoder)
    resize = transforms.Resize(backbone.size, transforms.InterpolationMode.BICUBIC)
    return transforms.Compose([resize, transforms.ToTensor(), transforms.Normalize(backbone.mean, backbone.std)])


def stock_ray_data(encoder: str, files: list[Path], out: Path, transform: Any) -> Run:
    import ray.data

    class Predictor:
        def __init__(self) -> None:
            self.network = load_backbone(encoder).network.to(DEVICE)

        def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            with torch.inference_mode():
                vectors = self.network(torch.tensor(batch["image"], device=DEVICE)).cpu().numpy()
            return {"path": batch["path"], "vector": vectors, "done": np.full(len(vectors), time.time())}

    # Half a CPU each lets every core encode, with room left for the tasks that read and write.
    actors, resources = (capacity().gpus, {"num_gpus": 1}) if DEVICE == "cuda" else (capacity().cpus, {"num_cpus": 0.5})
    (
        ray.data.read_images(str(files[0].parent), mode="RGB", include_paths=True)
        .map(lambda row: {"path": row["path"], "image": transform(Image.fromarray(row["image"])).numpy()})
        .map_batches(Predictor, batch_size=STOCK_BATCH, compute=ray.data.ActorPoolStrategy(size=actors), **resources)
        .write_parquet(str(out))
    )
    table = pq.read_table(out).sort_by("path")
    finished = zip(*np.unique(table["done"].to_numpy(), return_counts=True), strict=True)
    return Run(np.stack(table["vector"].to_numpy()), list(finished), actors)


class PhotoFiles(torch.utils.data.Dataset):
    def __init__(self, files: list[Path], transform: Any) -> None:
        self.files, self.transform = files, transform

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.transform(Image.open(self.files[index]).convert("RGB"))


@torch.inference_mode()
def data_loader(encoder: str, files: list[Path], out: Path, transform: Any) -> Run:
    network = load_backbone(encoder).network.to(DEVICE)
    loader = torch.utils.data.DataLoader(
        PhotoFiles(files, transform),
        STOCK_BATCH,
        num_workers=max(1, capacity().cpus - 1),
        pin_memory=DEVICE == "cuda",
        multiprocessing_context="fork",  # Python's default would cost each worker seconds of imports.
    )
    vectors, finished = [], []
    for batch in loader:
        vectors.append(network(batch.to(DEVICE, non_blocking=True)).cpu().numpy())
        finished.append((time.time(), len(batch)))
    np.save(out, stacked := np.concatenate(vectors))
    return Run(stacked, finished, 1)


def outfit_extract(encoder: str, files: list[Path], out: Path, _: Any) -> Run:
    workspace, ids = Workspace(out), [file.stem for file in files]
    items = pa.Table.from_pylist([{"item_id": file.stem, "image": str(file)} for file in files], ITEM_SCHEMA)
    with publish(workspace.dataset, "dataset") as draft:
        Dataset(items, OUTFIT_SCHEMA.empty_table()).write(draft)
    RayStages(workspace).extract(encoder)
    parts = Path(features_folder(workspace, encoder), "parts").iterdir()
    finished = [(part.stat().st_mtime, pq.read_metadata(part).num_rows) for part in parts]
    actors = size_pool(node_capacities(), capacity().gpus, len(files)).actors
    features = FeatureStore(workspace, encoder).load(ids)
    return Run(np.hstack([features.vectors, features.details]), finished, actors)


@torch.inference_mode()
def own_rate(encoder: str, start: Any) -> float:
    """The tuned network alone, on pixels that are ready, in one of the processes that fill the machine."""
    torch.set_num_threads(1)
    loaded = PhotoEncoder(encoder, DEVICE)
    pixels = torch.randint(256, (loaded.batch_size, 3, *loaded.size), dtype=torch.uint8, device=DEVICE)
    loaded.network(pixels).cpu()
    start.wait()
    photos, started = 0, time.perf_counter()
    while time.perf_counter() - started < OWN_RATE_SECONDS:
        photos += len(loaded.network(pixels).cpu())
    return photos / (time.perf_counter() - started)


@torch.inference_mode()
def in_fp32(reader: str, files: list[Path]) -> np.ndarray:
    backbone, vectors = load_backbone(reader), []
    network, normalise = backbone.network.to(DEVICE), transforms.Normalize(backbone.mean, backbone.std)
    for start in range(0, len(files), STOCK_BATCH):
        photos = [file.read_bytes() for file in files[start : start + STOCK_BATCH]]
        vectors.append(network(normalise(prepare_photos(photos, backbone.size, DEVICE, crop=True).pixels / 255)).cpu())
    return torch.cat(vectors).numpy()


def distinct_copies(sources: list[Path], count: int, folder: Path) -> list[Path]:
    """A comment makes each file's content new, so that no copy is spared its encoding."""
    folder.mkdir()
    files = [folder / f"{number:08}.jpg" for number in range(count)]
    for file, source in zip(files, itertools.cycle(sources)):
        data = source.read_bytes()
        file.write_bytes(data[:2] + struct.pack(">HH8s", 0xFFFE, 10, file.stem.encode()) + data[2:])
    return files


def drawn_photos(folder: Path) -> list[Path]:
    draw_wardrobe(folder)
    for path in sorted((folder / "images").iterdir()):
        Image.open(path).convert("RGB").save(folder / f"{path.stem}.jpg", quality=90)
    return sorted(folder.glob("*.jpg"))


def save_random_encoder(name: str, folder: Path) -> str:
    torch.manual_seed(0)
    if name == "siglip":
        transformers = quiet_transformers()
        transformers.SiglipVisionModel(transformers.SiglipVisionConfig()).save_pretrained(folder)
        transformers.SiglipImageProcessor().save_pretrained(folder)
    else:
        import timm

        network = timm.create_model("inception_v3.tv_in1k")
        # Without statistics of their own, random layers overflow fp16.
        torch.optim.swa_utils.update_bn([torch.randn(2, 3, 299, 299)], network)
        timm.models._hub.save_for_hf(network, str(folder), safe_serialization=True)
    return str(folder)


def compare(name: str, encoder: str, files: list[Path], scratch: Path) -> None:
    transform = stock_transform(encoder)
    # The baselines read whole photos. Outfit's SigLIP crops them, as the `default` recipe does.
    reader = encoder + CROP * (name == "siglip")
    rates, runs = {}, {}
    for label, job in ("Outfit", outfit_extract), ("stock Ray Data", stock_ray_data), ("DataLoader", data_loader):
        started = time.perf_counter()
        runs[label] = job(reader if job is outfit_extract else encoder, files, scratch / job.__name__, transform)
        rates[label] = np.array([len(files) / (time.perf_counter() - started), runs[label].steady_rate()])
    processes, spawn = 1 if DEVICE == "cuda" else capacity().cpus, multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, KEEP_MEMORY), spawn.Manager() as manager, spawn.Pool(processes) as pool:
        alone = sum(pool.starmap(own_rate, [(reader, manager.Barrier(processes))] * processes, chunksize=1))

    console.print(f"\n{name}, {len(files):,} photos, {DEVICE}\n")
    console.print("| | Whole job, img/s | Outfit's ratio | Steady, img/s | Outfit's ratio |\n|---|---|---|---|---|")
    for label, (whole, steady) in rates.items():
        ratios = rates["Outfit"] / (whole, steady)
        console.print(f"| {label} | {whole:,.1f} | {ratios[0]:.2f}x | {steady:,.1f} | {ratios[1]:.2f}x |")
    console.print(f"| the tuned encoder alone | | | {alone:,.1f} | {rates['Outfit'][1] / alone:.0%} |")
    exact = runs["DataLoader"].vectors if reader == encoder else in_fp32(reader, files)
    cosines = F.cosine_similarity(torch.tensor(runs["Outfit"].vectors).float(), torch.tensor(exact))
    console.print(f"\nCosine to fp32: mean {cosines.mean():.4f}, least {cosines.min():.4f}\n")

    stage, (whole, steady), on_gpu = f"Extraction, {name}", rates["Outfit"], DEVICE == "cuda"
    record(
        stage,
        "times the stock recipe, whole job",
        whole / rates["stock Ray Data"][0],
        10 if name == "siglip" else 5 if on_gpu else 3,
    )
    record(stage, "share of the encoder's own rate", steady / alone, None if on_gpu else 0.85)
    record(stage, "least cosine to fp32, in %", 100 * cosines.min().item(), 99.5)
    if on_gpu:
        record(stage, "times a DataLoader, whole job", whole / rates["DataLoader"][0], 2)
        record(stage, "steady img/s", steady, 10_000 if name == "inception" else None)


def main(
    images: Annotated[Path | None, typer.Option(help="A folder of JPEGs. The drawn wardrobe unless given.")] = None,
    encoders: Annotated[
        list[str] | None, typer.Option("--encoder", help="inception or siglip; both unless given.")
    ] = None,
    photos: Annotated[int | None, typer.Option(help="How many to encode.")] = None,
    random_weights: Annotated[bool, typer.Option(help="Seeded, for a host that cannot download.")] = False,
) -> None:
    """A whole job includes loading the encoder and starting actors. Ray itself is started once, beforehand."""
    with tempfile.TemporaryDirectory() as temporary, ray_session(temporary):
        sources = sorted(images.rglob("*.jpg")) if images else drawn_photos(Path(temporary, "wardrobe"))
        for name in encoders or ENCODERS:
            (scratch := Path(temporary, name)).mkdir()
            encoder, per_core = ENCODERS[name]
            count = photos or (GPU_PHOTOS if DEVICE == "cuda" else per_core * capacity().cpus)
            files = distinct_copies(sources[:: max(1, len(sources) // count)], count, scratch / "photos")
            compare(name, save_random_encoder(name, scratch / "encoder") if random_weights else encoder, files, scratch)


if __name__ == "__main__":
    run_command(main)
