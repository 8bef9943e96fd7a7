import asyncio
import gc
import threading
from pathlib import Path

import pytest
import ray

from benchmarks.drill_rig import own_processes
from cluster.errors import ClusterError
from cluster.sizing import Capacity, capacity
from jobs.encoding import size_pool
from jobs.readers import shared_pauses
from jobs.stages import RayStages
from outfit.core.errors import OutfitError
from outfit.core.sections import PhotoSettings
from outfit.features.fetch import Fetcher
from outfit.features.store import FeatureStore
from tests.photo_files import ENCODER, numbered_photo, workspace_with
from tests.photo_server import Limit, photo_server


def kill_an_encoder(workspace, killed):
    while not list(Path(workspace.features).glob("*/parts/*.parquet")):
        if killed.wait(0.05):
            return
    own_processes("ray::MapWorker(MapBatches(PartWriter))")[0].kill()
    killed.set()


def test_urls_stream_through_a_killed_actor_and_are_not_fetched_again(ray_cluster, tmp_path, capsys):
    with photo_server() as server:
        server.shelf = {str(number): (numbered_photo(number), 0) for number in range(190)}
        images = {name: f"{server.url}/shelf/{name}" for name in server.shelf}
        workspace = workspace_with(tmp_path, images, photos={"allow_private": True, "connections_per_host": 3})
        killed = threading.Event()
        threading.Thread(target=kill_an_encoder, args=(workspace, killed), daemon=True).start()
        assert RayStages(workspace).extract(ENCODER).usable == len(images)
        assert killed.is_set()
        assert "2 x cpu" in capsys.readouterr().out or capacity().gpus
        assert server.most_active <= 3

        server.downloads.clear()
        RayStages(workspace).extract(ENCODER)
        assert not server.downloads
        assert "skipped" in capsys.readouterr().out
    assert FeatureStore(workspace, ENCODER).thumbnails(list(images)).null_count == 0
    assert len(set(FeatureStore(workspace, ENCODER).photo_hashes(list(images)))) == len(images)


def test_a_pause_that_one_reader_is_given_holds_for_the_others(ray_cluster):
    pauses, settings = shared_pauses(), PhotoSettings(allow_private=True)
    with photo_server() as server:
        server.limit, urls = Limit(after=1, seconds=3600), [f"{server.url}/photo/1"]
        ray.get(ray.remote(lambda: Fetcher(settings, pauses).fetch(urls) and None).remote())
        assert asyncio.run(pauses.seconds_left("127.0.0.1")) > 3000
        assert "too long a wait" in str(Fetcher(settings, pauses).fetch(urls)[0])
        assert server.requests.total() == 1


@pytest.fixture
def one_photo(tmp_path):
    (tmp_path / "a.jpg").write_bytes(numbered_photo(1))
    return workspace_with(tmp_path / "work", {"a": tmp_path / "a.jpg"})


def test_a_gpu_that_is_not_there_is_an_error(ray_cluster, one_photo):
    if capacity().gpus:
        pytest.skip("this machine has a GPU")
    with pytest.raises(ClusterError, match="needs 1 GPU, and the cluster has 0"):
        RayStages(one_photo, "cuda").extract(ENCODER)


def test_an_actors_error_reaches_the_user_as_itself_and_frees_its_cpu(ray_cluster, one_photo, tmp_path):
    gc.disable()
    try:
        with pytest.raises(OutfitError, match=r"^The encoder .* cannot be loaded"):
            RayStages(one_photo).extract(str(tmp_path))
        assert ray.get(ray.remote(num_cpus=2)(lambda: "free").remote(), timeout=25) == "free"
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("nodes", "gpus", "photos", "expected"),
    [
        ([Capacity(2, 0)], 0, 9_000, ("cpu", 2, 1, 0, False)),
        ([Capacity(64, 0)] * 2, 0, 10**6, ("cpu", 16, 8, 0, False)),
        ([Capacity(64, 0)], 0, 10, ("cpu", 1, 8, 0, False)),
        ([Capacity(16, 1)], 1, 165_000, ("cuda", 4, 4, 0.25, False)),
        ([Capacity(8, 0), Capacity(4, 2)], 2, 10**7, ("cuda", 4, 1, 0.5, True)),
    ],
)
def test_the_pool_fits_the_cluster(nodes, gpus, photos, expected):
    pool = size_pool(nodes, gpus, photos)
    assert (pool.device, pool.actors, pool.cpus, pool.gpus, pool.compiled) == expected


def test_a_feed_whose_urls_all_fail_stops_early(ray_cluster, tmp_path):
    with photo_server() as server:
        images = {str(number): f"{server.url}/photo/{number}" for number in range(500)}
        with pytest.raises(OutfitError, match=r"None of 64 photos .* photos\.allow_private"):
            RayStages(workspace_with(tmp_path, images)).extract(ENCODER)
        assert not server.requests
