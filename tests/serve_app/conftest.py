import shutil
import time
from dataclasses import dataclass

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from ray import serve

from cluster.connect import free_port
from cluster.haproxy import controller_options
from cluster.serve_startup import run_application, start_serve
from outfit.model.repository import ModelRepository
from outfit.storage.workspace import Workspace
from outfit.stylist import Stylist
from tests.planted import train_in_process
from tests.serve_app.browser import SIZES, Page, chromium

API_KEY, ADMIN_KEY = "test-api-key", "test-admin-key"


@dataclass
class Server:
    url: str
    folder: str
    app: object
    shop_port: int  # Pages from this port may read an item's looks.
    api_key: str = API_KEY
    admin_key: str = ADMIN_KEY

    def send(self, method, path, key=API_KEY, headers=(), **options):
        headers = dict(headers) | ({"Authorization": f"Bearer {key}"} if key else {})
        return requests.request(method, self.url + path, headers=headers, timeout=90, **options)

    def get(self, path, **query):
        return self.send("GET", path, params=query)

    def ask(self, verb, **body):
        return self.send("POST", f"/v1/{verb}", json=body)

    def change(self, **body):
        return self.send("POST", "/v1/catalog", ADMIN_KEY, json=body)

    def decide(self, **body):
        return self.send("POST", "/v1/curate", ADMIN_KEY, json=body)

    def decisions(self):
        return [(each.decision, set(each.item_ids)) for each in Stylist.load(self.folder).decisions()]

    def stop(self):
        serve.delete("outfit")

    def start(self):
        serve.run(self.app, name="outfit")

    def samples(self, name):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return [sample for family in families for sample in family.samples if sample.name == name]

    def wait_until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the server did not get there in time"
            time.sleep(0.1)

    def wait_for_version(self, version):
        """Twenty answers in a row all but surely include every replica's."""
        self.wait_until(lambda: all(self.get("/healthz").json()["model_version"] == version for _ in range(20)))

    def serve(self, model):
        self.wait_for_version(ModelRepository(self.folder).commit_model(model))


@pytest.fixture(scope="session")
def server(ray_cluster, workspace, stylist, tmp_path_factory):
    """Two replicas of a copy of the model. Tests put back what they change in it."""
    from outfit.training.paicm.attach import attach_explainer
    from serve_app.deployments import build

    own = Workspace(shutil.copytree(workspace.root, tmp_path_factory.mktemp("served") / "work"))
    folder = own.model("default")
    train_in_process(own, "paicm", encoder=stylist.model.recipe.encoder)
    attach_explainer(own, folder)

    sizes = {"min_replicas": 2, "max_replicas": 2, "max_encoder_replicas": 1, "max_queued_requests": 32}
    shop_port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OUTFIT_API_KEY", API_KEY)
        patch.setenv("OUTFIT_ADMIN_KEY", ADMIN_KEY)
        # It reserves no CPU, so that later tests find the cluster free.
        app = build(
            {
                "model": folder,
                "cpus_per_replica": 0,
                "poll_seconds": 0.2,
                "allow_origins": [f"http://127.0.0.1:{shop_port}/"],
                **sizes,
            }
        )
    port = free_port()
    with controller_options() as controller:
        start_serve("127.0.0.1", port, controller)
        run_application(app, "outfit")
        yield Server(f"http://127.0.0.1:{port}", folder, app, shop_port)
        serve.shutdown()


@pytest.fixture
def undecided(server):
    """Takes back whatever the test decides."""
    yield
    if made := Stylist.load(server.folder).model.decisions.log["decision_id"].to_pylist():
        server.wait_for_version(server.decide(undo=[[each] for each in made]).json()["model_version"])


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return tmp_path_factory.mktemp("chromium")


@pytest.fixture(scope="module")
def browser(server, profile):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    with chromium(profile) as driver:
        yield driver


@pytest.fixture
def page(browser, server, undecided, request):
    page = Page(browser, getattr(request, "param", "desktop"))
    page.open(f"{server.url}/healthz")
    browser.execute_script("sessionStorage.serverKey = arguments[0]", server.admin_key)
    page.open(server.url)
    page.one("#catalog figure")
    page.settle()
    yield page
    assert browser.execute_script("return document.documentElement.scrollWidth") <= SIZES[page.size][0]
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert all(address.startswith("http://127.0.0.1:") for address in loaded)
    assert [entry for entry in browser.get_log("browser") if entry["source"] in ("javascript", "security")] == []
