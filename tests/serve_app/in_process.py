"""The server's real routes, middleware and encoder in the test process, with no Ray cluster."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from starlette.testclient import TestClient

from serve_app.api import create_api
from serve_app.encoder import Encoder
from serve_app.intake import Intake
from serve_app.live import LiveModel
from serve_app.metrics import Metrics
from serve_app.service import Service
from serve_app.settings import Keys, OpenRouteSettings, digest

ADMIN_HEADERS = {"Authorization": "Bearer admin-key"}


@contextmanager
def create_client(model_directory, **open_route_settings):
    with patch("serve_app.encoder.keep_replica_port_on_node_address"), patch.object(Encoder, "_warm_up"):
        encoder = Encoder(model_directory)
    methods = {name: SimpleNamespace(remote=getattr(encoder, name)) for name in ("encode", "change_catalog")}
    board = SimpleNamespace(put=lambda key, value: None)
    live = LiveModel(model_directory, board)
    service = Service(live, SimpleNamespace(**methods), Metrics(live, board, "replica"))
    keys = Keys(digest("api-key"), digest("admin-key"))
    api = create_api(service, keys, Intake(8), OpenRouteSettings(**open_route_settings))
    with TestClient(api) as client:
        yield client
