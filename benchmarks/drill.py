"""Every stage through `outfit submit` on three loopback nodes with everything on S3, and then every fault.

python -m benchmarks.drill --weed "$(which weed)"
python -m benchmarks.drill 'train/*' '*/node'
"""

import fnmatch
import json
import shutil
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from ray.dashboard.modules.serve.sdk import ServeSubmissionClient

from benchmarks.drill_rig import (
    BUCKET,
    DrillFailure,
    Job,
    Line,
    expect,
    filled,
    kill_node_of,
    own_processes,
    s3_server,
    small_disk,
    wait_for,
)
from benchmarks.drill_stages import BASE, DATA, STAGES, Stage, copy_workspace, model_version, prepare_data
from benchmarks.loopback import LoopbackCluster, loopback_cluster
from cluster.connect import free_port
from jobs.command import run_command
from outfit.core.console import console
from outfit.core.errors import OutfitError
from outfit.storage.files import filesystem, write_bytes

CUT_SECONDS = 30
# What is written this soon after a fault was already on its way.
SETTLE_SECONDS = 2


class Drill:
    """Each case returns what it saw, or raises DrillFailure."""

    def __init__(self, cluster: LoopbackCluster, line: Line, logs: Path) -> None:
        self.cluster, self.line, self.logs = cluster, line, logs
        self.case, self.jobs = "", 0

    def submit(self, *words: str) -> Job:
        self.jobs += 1
        return Job(self.cluster, list(words), self.logs / f"{self.jobs:02}-{self.case.replace('/', '-')}.log")

    def ingest(self) -> str:
        self.submit("ingest", str(self.logs / "project.yaml"), "--data", DATA, "--out", BASE).succeed()
        return "ran"

    def run(self, *words: str) -> str:
        self.submit(*words).succeed()
        return "ran"

    def undisturbed(self, stage: Stage) -> str:
        work = self._workspace(stage)
        self.submit(*stage.words(work)).succeed()
        return stage.check(work)

    def serve(self) -> str:
        port = free_port()
        self.submit("serve", f"{BASE}/models/default", "--port", str(port), "--min-replicas", "2").succeed()
        try:
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/v1/generate", b'{"style": 0}', {"Content-Type": "application/json"}
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
                answer = json.load(response)
        finally:
            ServeSubmissionClient(self.cluster.url).delete_applications()
        expect(answer["model_version"] == model_version(BASE), "another model answered")
        return f"answered with {len(answer['outfits'])} looks after its job had ended"

    def faults(self, stage: Stage, names: set[str]) -> str:
        """Strike one piece of work with each fault in turn, since starting a job costs more than the job does."""
        work = self._workspace(stage)
        job, lines = self._underway(stage, work), []
        try:
            for name in sorted(names, key=list(STRIKES).index):
                if not job.running():  # A job that outlasts one fault may finish before the next.
                    job.succeed()
                    lines.append(stage.check(work))
                    work = self._workspace(stage, f"{BUCKET}/{self.case}-{name}")
                    job = self._underway(stage, work)
                STRIKES[name](self, stage)
                if name == "driver":
                    job.wait()
                self._await_results(job, stage, work)
                if job.running() or job.wait().code == 0:
                    lines.append(f"{name}: the job went on")
                else:
                    job = self._resume(stage, work)
                    lines.append(f"{name}: the job failed, and the same command resumed it")
            job.succeed()
        except DrillFailure as failure:
            raise DrillFailure("; ".join([*lines, str(failure)])) from None
        finally:
            self._replace_nodes()
        return "; ".join([*lines, stage.check(work)])

    def kill_actor(self, stage: Stage) -> None:
        stage.busy_actor().kill()

    def kill_node(self, stage: Stage) -> None:
        kill_node_of(self.cluster, stage.busy_actor())
        if stage.needs_every_node:
            self._replace_nodes()

    def kill_driver(self, stage: Stage) -> None:
        (driver,) = own_processes(f"-m jobs.cli {stage.name}")
        driver.kill()

    def cut_s3(self, _: Stage) -> None:
        self.line.cut = True
        time.sleep(CUT_SECONDS)
        self.line.cut = False

    def fill_disk(self, stage: Stage) -> str:
        with small_disk() as disk:
            work = self._workspace(stage, f"{disk}/work")
            job = self._underway(stage, work)
            with filled(disk):
                ending = job.wait()
                expect(ending.code and "No space left" in ending.log, "the job did not say that the disk is full")
            self._resume(stage, work).succeed()
            return f"the job failed, and the same command resumed it; {stage.check(work)}"

    def changed_settings(self) -> str:
        stage = STAGES["train"]
        job = self._underway(stage, work := self._workspace(stage))
        self.kill_driver(stage)
        job.wait()
        log = self.submit(*stage.words(work), "--set", "epochs=2").succeed()
        expect(stage.resumed not in log, "the stale run was resumed")
        return "the killed run was not resumed"

    def changed_data(self) -> str:
        stage = STAGES["train"]
        job = self._underway(stage, work := self._workspace(stage))
        self.kill_driver(stage)
        job.wait()
        self.submit("ingest", f"{DATA}/project.yaml", "--outfits", f"{DATA}/fewer_outfits.csv", "--out", work).succeed()
        expect(stage.resumed not in self.submit(*stage.words(work)).succeed(), "the stale run was resumed")
        return f"the killed run was not resumed; {stage.check(work)}"

    def two_runs(self) -> str:
        stage = STAGES["train"]
        work = self._workspace(stage)
        endings = [job.wait() for job in [self.submit(*stage.words(work)) for _ in range(2)]]
        first, second = sorted(endings, key=lambda ending: ending.code)
        expect(first.code == 0 and "Another run is writing" in second.log, "one run should finish and one be refused")
        return f"the second was refused; {stage.check(work)}"

    def newer_format(self) -> str:
        manifest = f"{self._workspace(STAGES['train'])}/models/default/manifest.json"
        write_bytes(manifest, json.dumps(json.loads(filesystem(manifest).cat_file(manifest)) | {"format": 99}).encode())
        ending = self.submit("styles", manifest.rpartition("/")[0]).wait()
        expect(ending.code and "format 99" in ending.log, "it was not refused by name")
        return "refused by name"

    def _workspace(self, stage: Stage, root: str | None = None) -> str:
        return copy_workspace(stage.start_from, root or f"{BUCKET}/{self.case}")

    def _underway(self, stage: Stage, work: str) -> Job:
        job = self.submit(*stage.words(work))
        self._await_results(job, stage, work)
        if not job.running():
            job.succeed()
            raise DrillFailure("the job finished before the fault")
        return job

    def _await_results(self, job: Job, stage: Stage, work: str) -> None:
        time.sleep(SETTLE_SECONDS)
        before = stage.results(work)
        wait_for(lambda: not job.running() or stage.results(work) - before, "new results")

    def _resume(self, stage: Stage, work: str) -> Job:
        expect(model_version(work) == model_version(stage.start_from), "the previous model is gone")
        job = self.submit(*stage.words(work))
        self._await_results(job, stage, work)
        expect(stage.resumed in job.log(), f"the rerun did not resume: {job.log().splitlines()[-1]}")
        return job

    def _replace_nodes(self) -> None:
        while len(self.cluster.nodes.worker_nodes) < 2:
            self.cluster.add_worker()


# The other cases start from what these leave, so they always run.
SETUP: dict[str, Callable[[Drill], str]] = {
    "submit/ingest": Drill.ingest,
    "submit/extract": lambda drill: drill.run("extract", BASE),
    "submit/train": lambda drill: drill.run("train", BASE, "--workers", "2", "--set", "epochs=3"),
}
STRIKES = {"driver": Drill.kill_driver, "s3": Drill.cut_s3, "actor": Drill.kill_actor, "node": Drill.kill_node}
FAULTS = [f"{stage}/{fault}" for stage in STAGES for fault in STRIKES]
CASES: dict[str, Callable[[Drill], str]] = {
    **{f"submit/{name}": partial(Drill.undisturbed, stage=STAGES[name]) for name in ("tune", "generate")},
    "submit/evaluate": lambda drill: drill.run("evaluate", BASE),
    "submit/serve": Drill.serve,
    **{f"{name}/disk": partial(Drill.fill_disk, stage=stage) for name, stage in STAGES.items()},
    "stale/settings": Drill.changed_settings,
    "stale/data": Drill.changed_data,
    "workspace/two-runs": Drill.two_runs,
    "workspace/newer-format": Drill.newer_format,
}
NAMES = [*SETUP, *FAULTS, *CASES]


def choose(patterns: list[str]) -> dict[str, Callable[[Drill], str]]:
    cases, faults = dict(SETUP), defaultdict(set)
    for pattern in patterns:
        if not (names := fnmatch.filter(NAMES, pattern)):
            raise typer.BadParameter(f'no case matches "{pattern}"')
        for name in names:
            if name in FAULTS:
                stage, fault = name.split("/")
                faults[stage].add(fault)
                cases[f"{stage}/faults"] = partial(Drill.faults, stage=STAGES[stage], names=faults[stage])
            else:
                cases[name] = (SETUP | CASES)[name]
    return cases


def main(
    patterns: Annotated[list[str] | None, typer.Argument(help=f"All unless given. Cases: {', '.join(NAMES)}.")] = None,
    weed: Annotated[Path | None, typer.Option(exists=True, help="SeaweedFS's program. moto unless given.")] = None,
    logs: Annotated[Path, typer.Option(help="Where each job's log goes.")] = Path("work/drill"),
) -> None:
    """Print what survived each fault, and exit with 1 if anything did not."""
    cases = choose(patterns or ["*"])
    logs.mkdir(parents=True, exist_ok=True)
    failures = 0
    with (
        tempfile.TemporaryDirectory() as scratch,
        s3_server(weed, Path(scratch)) as line,
        loopback_cluster(workers=2) as cluster,
    ):
        shutil.copy(prepare_data(Path(scratch, "wardrobe")), logs / "project.yaml")
        drill = Drill(cluster, line, logs.resolve())
        for drill.case, case in cases.items():
            started = time.monotonic()
            try:
                verdict = f"ok      {case(drill)}"
            except (DrillFailure, OutfitError, OSError) as failure:
                verdict, failures = f"FAILED  {failure}", failures + 1
                for driver in own_processes("-m jobs.cli"):
                    driver.kill()
            console.print(f"{drill.case:<24}{time.monotonic() - started:4.0f} s  {verdict}")
            if failures and drill.case in SETUP:
                break
    raise typer.Exit(min(failures, 1))


if __name__ == "__main__":
    run_command(main)
