import inspect
from unittest.mock import Mock

import pytest
from ray import serve
from ray.exceptions import ActorDiedError
from ray.serve._private import api, client, constants

from cluster import serve_startup
from cluster.connect import free_port
from cluster.errors import ClusterError


def test_start_uses_long_timeouts_that_ray_reads(monkeypatch):
    def start(controller_options, **_):
        recorded.update(controller_options["runtime_env"]["env_vars"])
        assert api.HTTP_PROXY_TIMEOUT == client.HTTP_PROXY_TIMEOUT == 180

    recorded = {}
    monkeypatch.setattr(serve, "start", start)
    monkeypatch.setattr(serve_startup, "serve_address", lambda: ("127.0.0.1", 1))
    serve_startup.start_serve("127.0.0.1", 1, {"runtime_env": {"env_vars": {"OTHER": "1"}}})
    assert recorded == {"OTHER": "1", **dict.fromkeys(serve_startup.STARTUP_TIMEOUT_VARIABLES, "180")}
    assert all(f'"{name}"' in inspect.getsource(constants) for name in serve_startup.STARTUP_TIMEOUT_VARIABLES)
    assert all("timeout=HTTP_PROXY_TIMEOUT" in inspect.getsource(module) for module in (api, client))


@pytest.mark.parametrize("error", [ActorDiedError(), TimeoutError(), RuntimeError("Traceback\nno memory")])
def test_startup_failure_is_one_line(monkeypatch, error):
    for name in ("start", "run"):
        monkeypatch.setattr(serve, name, Mock(side_effect=error))
    with pytest.raises(ClusterError, match=r"^The server did not start: .+$"):
        serve_startup.start_serve("127.0.0.1", 1, None)
    with pytest.raises(ClusterError, match=r"^The server did not start: .+$"):
        serve_startup.run_application(None, "outfit")


def test_free_port_is_outside_ranges_that_ray_binds():
    assert 19_999 < free_port() < constants.RAY_SERVE_DIRECT_INGRESS_MIN_HTTP_PORT
