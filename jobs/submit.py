"""`outfit submit`: run any command on a cluster, with this copy of the code."""

import importlib
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from cluster.job_client import JobClient
from cluster.visibility import UNSEEN
from jobs.cli import COMMANDS
from jobs.command import parse_overrides, run_command
from jobs.session import code_environment
from jobs.shipped import SHIPPED_PROJECT, pack_project
from outfit.core.console import console
from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.project import Project
from outfit.core.slots import SLOTS
from outfit.data.project_file import load_project
from outfit.features.encoder_names import is_folder
from outfit.storage.files import absolute

# A command marks the parameters that are paths by their metavars.
PATH_METAVARS = {"WORK", "MODEL", "FILE", "FILE.csv", "TABLE", "DIR", "FOLDER", "URI"}
OUTPUT_PARAMETERS = {"out", "export"}
PROJECT_METAVAR = "PROJECT.yaml"
IN_DATA_FOLDER = {"items", "outfits", "orders", "images", "rules"}


@dataclass(frozen=True)
class Submission:
    arguments: list[str]  # With paths made absolute.
    project: Project | None  # Likewise. The arguments call it SHIPPED_PROJECT.
    reads: list[str]  # Local paths, as are `writes`.
    writes: list[str]


def build_command(name: str) -> Any:
    module, function, _ = COMMANDS[name]
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(getattr(importlib.import_module(f"jobs.{module}"), function))
    return typer.main.get_command(app)


def prepare(words: list[str]) -> Submission:
    """Parse the command as the cluster will, so that a mistake shows here."""
    name, *rest = words[1:] if words[0] == "outfit" and words[1:] else words
    known = [command for command in COMMANDS if command != "submit"]
    if name not in known:
        raise OutfitError(f'There is no command "{name}" to submit.{did_you_mean(name, known)}')
    context = build_command(name).make_context(f"outfit {name}", rest)

    project, options, positional, reads = None, [], [], []
    writes: list[str] = []
    data = context.params.get("data")
    for parameter, value in _given(context):
        metavar = (parameter.metavar or "").strip("[]")
        if metavar == PROJECT_METAVAR:
            project, value = _resolve_encoder_paths(load_project(value, data)), SHIPPED_PROJECT
            # `update` takes settings from a project, and no paths.
            reads += _project_paths(project) if name != "update" else []
        elif parameter.name == "photos":
            slot, equals, path = value.partition("=") if value.partition("=")[0] in SLOTS else ("", "", value)
            reads.append(absolute(path))
            value = f"{slot}{equals}{reads[-1]}"
        elif metavar == "KEY=VALUE":
            for key, setting in parse_overrides([value]).items():
                if path := _resolve_setting_path(key, setting):
                    value = f"{key}={json.dumps(path, ensure_ascii=False)}"
                    reads.append(path)
        elif metavar in PATH_METAVARS:
            from_data = data and parameter.name in IN_DATA_FOLDER and not re.match(r"[/~]|\w+://", value)
            value = absolute(f"{data}/{value}" if from_data else value)
            (writes if metavar == "WORK" or parameter.name in OUTPUT_PARAMETERS else reads).append(value)
        if parameter.param_type_name == "argument":
            positional.append(value)
        elif parameter.is_flag:
            options.append((parameter.opts if value or not parameter.secondary_opts else parameter.secondary_opts)[0])
        else:
            options.append(f"{max(parameter.opts, key=len)}={value}")
    reads, writes = ([path for path in paths if "://" not in path] for paths in (reads, writes))
    return Submission([name, *options, "--", *map(str, positional)], project, reads, writes)


def _given(context: Any) -> Iterator[tuple[Any, Any]]:
    for parameter in context.command.params:
        if context.get_parameter_source(parameter.name).name == "COMMANDLINE":
            value = context.params[parameter.name]
            for each in value if isinstance(value, tuple | list) else [value]:
                yield parameter, each


def _resolve_setting_path(key: str, setting: Any) -> str | None:
    """Return the absolute path that a recipe or evaluation setting names, if it names one."""
    is_path = isinstance(setting, str) and (key == "questions" or (key == "encoder" and is_folder(setting)))
    return absolute(setting) if is_path else None


def _resolve_encoder_paths(project: Project) -> Project:
    recipes = {
        name: {key: _resolve_setting_path(key, setting) or setting for key, setting in settings.items()}
        for name, settings in project.recipes.items()
    }
    return project.model_copy(update={"recipes": recipes}) if recipes else project


def _project_paths(project: Project) -> list[str]:
    paths = (
        project.items.path,
        project.outfits and project.outfits.path,
        project.orders and project.orders.path,
        project.images,
        project.rules,
        project.evaluate.questions,
        project.explain.labels,
        *(_resolve_setting_path("encoder", settings.get("encoder")) for settings in project.recipes.values()),
    )
    return [path for path in paths if isinstance(path, str)]


def _list_output_probes(path: str, markers: ExitStack) -> list[str]:
    """Return paths of which any one, if every node sees it, shows that the nodes can create the output `path`."""
    directory = next(each for each in (Path(path), *Path(path).parents) if each.is_dir())
    # A directory that this machine lacks may be the mount point of a disk that only the nodes share.
    missing = Path(path).relative_to(directory).parts[:-1]
    probes = [str(directory / missing[0])] if missing else []
    try:
        # A directory of the same name on the nodes is not enough, so mark this machine's with a file.
        return [*probes, markers.enter_context(tempfile.NamedTemporaryFile(dir=directory, prefix=".outfit-")).name]
    except OSError:
        return probes or [str(directory)]


def _refuse_unseen(client: JobClient, submission: Submission) -> None:
    """Ask every node about each local path."""
    with ExitStack() as markers:
        probes_by_path = {path: [path] for path in submission.reads}
        probes_by_path |= {path: _list_output_probes(path, markers) for path in submission.writes}
        probes = [probe for each in probes_by_path.values() for probe in each]
        log: list[str] = []
        if client.follow(client.submit("cluster.visibility", probes, code_environment()), log.append):
            raise OutfitError(f"The cluster cannot run this code:\n{''.join(log)}")
    unseen = {probes[int(index)] for index in re.findall(rf"{UNSEEN}(\d+)", "".join(log))}
    for path, path_probes in probes_by_path.items():
        if unseen.issuperset(path_probes):
            raise OutfitError(f"The cluster cannot see {path}. Use s3://, or a disk that every node has at this path.")


def submit(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND ...", help="Such as: -- train s3://shop/work")],
    address: Annotated[
        str, typer.Option(metavar="URL", envvar=["RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"], help="http://HEAD:8265")
    ],
    detach: Annotated[bool, typer.Option("--detach", help="Return as soon as the job is submitted.")] = False,
) -> None:
    """Run a command on a Ray cluster, show its log, and exit with its code. RAY_AUTH_TOKEN holds the token."""
    submission = prepare(command)
    client = JobClient(address)
    if submission.reads or submission.writes:
        _refuse_unseen(client, submission)
    with tempfile.TemporaryDirectory() as folder:
        # No variable is passed on: Ray shows a job's environment in its records and its workers' command lines.
        environment = code_environment()
        if submission.project:
            text = yaml.safe_dump(submission.project.to_dict(), sort_keys=False)
            environment["py_modules"].append(pack_project(text, folder))
        job_id = client.submit("jobs.shipped" if submission.project else "jobs.cli", submission.arguments, environment)

    console.print(f"Submitted the job {job_id}.")
    if not detach:
        with suppress(KeyboardInterrupt):
            raise typer.Exit(client.follow(job_id, lambda text: print(text, end="", flush=True)))
    for verb, action in (("Follow", "logs --follow"), ("Stop", "stop")):
        console.print(f"{verb} it with: ray job {action} --address {client.address} {job_id}")
    raise typer.Exit(0 if detach else 130)


if __name__ == "__main__":
    run_command(submit)
