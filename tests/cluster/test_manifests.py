from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import validate_config
from ray.serve.schema import ServeDeploySchema

from cluster import sizing
from cluster.errors import ClusterError
from cluster.sizing import Capacity
from jobs.encoding import size_pool
from jobs.training.allocation import training_workers

ROOT = Path(__file__).parents[2]


def read(path):
    return yaml.safe_load((ROOT / path).read_text())


def test_the_launcher_file_is_valid_by_rays_schema():
    config = read("ray_config.yaml")
    validate_config(config)
    resources = {name: node["resources"] for name, node in config["available_node_types"].items()}
    assert "GPU" not in resources.pop(config["head_node_type"])
    assert all(worker["GPU"] for worker in resources.values())
    assert "--gpus all" in config["docker"]["worker_run_options"]


def test_work_is_sized_by_the_nodes_that_the_launcher_file_allows(ray_cluster, monkeypatch):
    monkeypatch.setattr(sizing, "launcher_file", lambda: ROOT / "ray_config.yaml")
    assert sizing.most_capacity() == Capacity(128, 8) != sizing.capacity()
    assert size_pool(sizing.node_capacities(), 8, photos=10**6).actors == 32
    assert training_workers(256, None, "auto").count == 1


def test_the_job_declares_the_workers_that_it_may_get(ray_cluster, monkeypatch):
    cluster = read("cluster/rayjob.yaml")["spec"]["rayClusterSpec"]
    ((declared,), (group,)) = (
        cluster["headGroupSpec"]["template"]["spec"]["containers"][0]["env"],
        cluster["workerGroupSpecs"],
    )
    limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
    monkeypatch.setenv(declared["name"], declared["value"])
    assert (
        sizing.node_capacities() == [Capacity(int(limits["cpu"]), int(limits["nvidia.com/gpu"]))] * group["maxReplicas"]
    )
    monkeypatch.setenv(declared["name"], "eight")
    with pytest.raises(ClusterError, match="not a group of nodes"):
        sizing.node_capacities()


def test_the_services_application_is_valid_by_rays_schema():
    (application,) = ServeDeploySchema(
        **yaml.safe_load(read("cluster/rayservice.yaml")["spec"]["serveConfigV2"])
    ).applications
    assert application.import_path == "serve_app.deployments:build"


@pytest.mark.parametrize(("name", "key"), [("rayjob", "rayClusterSpec"), ("rayservice", "rayClusterConfig")])
def test_manifests_name_the_installed_ray(name, key):
    cluster = read(f"cluster/{name}.yaml")["spec"][key]
    assert cluster["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
    assert cluster["authOptions"] == {"mode": "token"}


def test_image_sets_home_and_gke_driver_paths():
    lines = (ROOT / "cluster/Dockerfile").read_text().splitlines()
    variables = dict(pair.split("=") for line in lines if line.startswith("ENV ") for pair in line.split()[1:])
    assert "USER ray" in lines and variables["HOME"] == "/home/ray"
    assert variables["PATH"] == "$PATH:/usr/local/nvidia/bin"
    assert variables["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64"
