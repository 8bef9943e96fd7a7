import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from cluster.connect import free_port, joined_ray
from cluster.errors import ClusterError

SESSION = """
import json, os, sys, time
from jobs.session import ray_session

with ray_session(sys.argv[1]) as embedded, ray_session(sys.argv[1]):
    import ray
    home = ray.get(ray.remote(lambda: print("chatter") or os.environ["HOME"]).remote())
    while "chatter" not in open(sys.argv[1] + "/ray.log").read():
        time.sleep(0.1)
    print(json.dumps([embedded, home]), flush=True)
    time.sleep(600)
"""


def test_embedded_ray_is_private_and_quiet_and_ends_on_ctrl_c(tmp_path):
    (home := tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    with subprocess.Popen(
        [sys.executable, "-c", SESSION, str(tmp_path)],
        env=environment | {"HOME": str(home)},
        stdout=subprocess.PIPE,
        # A suite that runs in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        try:
            said = next(line for line in driver.stdout if not line.startswith(b"Starting Ray"))  # If that is slow.
            assert json.loads(said) == [True, str(home)]
            processes = psutil.Process(driver.pid).children(recursive=True)
            sockets = [connection for process in processes for connection in process.net_connections()]
            assert sockets
            assert all(end.ip.endswith("127.0.0.1") for each in sockets for end in (each.laddr, each.raddr) if end)
            (dashboard,) = [process for process in processes if "dashboard.py" in " ".join(process.cmdline())]
            assert "ray_bootstrap_config.yaml" in os.listdir(dashboard.environ()["HOME"])  # noqa: PTH208
        finally:
            driver.send_signal(signal.SIGINT)
    _, alive = psutil.wait_procs(processes, timeout=10)
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    assert not list(home.iterdir())


@pytest.mark.parametrize(("form", "advice"), [("http://127.0.0.1:{}", "outfit submit"), ("127.0.0.1:{}", "No Ray")])
def test_an_address_that_cannot_be_joined_fails_at_once(form, advice):
    with pytest.raises(ClusterError, match=advice), joined_ray(form.format(free_port()), {}):
        pass
