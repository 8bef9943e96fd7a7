"""One Ray cluster and one S3 server for the whole suite."""

import uuid

import pytest

from cluster.connect import embedded_ray, free_port
from outfit.storage.files import filesystem


@pytest.fixture(scope="session")
def s3_port():
    """Point this process, and all that it starts, at the port where the suite's S3 server runs when it is needed."""
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_ACCESS_KEY_ID", "test-key")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield port


@pytest.fixture(scope="session")
def ray_cluster(s3_port):
    with embedded_ray(num_cpus=2, log_to_driver=False):
        yield


@pytest.fixture(scope="session")
def s3_server(s3_port):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", s3_port, verbose=False)
    server.start()
    yield
    server.stop()


@pytest.fixture
def s3_bucket(s3_server):
    """The URI of an empty bucket."""
    uri = f"s3://test-{uuid.uuid4().hex[:12]}"
    filesystem(uri).mkdir(uri)
    return uri
