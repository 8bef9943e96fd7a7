"""Reading a project file, and making its paths absolute."""

import posixpath
from pathlib import Path
from typing import Any

from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.core.styling import StylingRules, built_in_rules
from outfit.core.yaml_input import MAX_YAML_BYTES, parse_yaml
from outfit.storage.files import absolute, filesystem


def load_project(file: str | Path, data_folder: str | Path | None = None) -> Project:
    """Relative paths start from `data_folder`, or else from the file's own folder."""
    uri, values = absolute(file), read_yaml_file(file, "project file")
    if not isinstance(values, dict):
        raise OutfitError(f"{file} is not a project file. To read a table without one, use --items.")
    # An empty section has its defaults, but an emptied `public:` still states that no column is public.
    sections = {key: value for key, value in values.items() if value is not None or key == "public"}
    project = Project.parse(sections, str(file))
    return starting_from(project, absolute(data_folder) if data_folder else posixpath.dirname(uri))


def load_rules(file: str) -> StylingRules:
    """A section that the file leaves out is the built-in one."""
    if not isinstance(values := read_yaml_file(file, "file of rules"), dict):
        raise OutfitError(f"{file} is not a file of styling rules. `outfit rules` prints one to start from.")
    return StylingRules.parse(built_in_rules().model_dump() | values, file)


def read_yaml_file(file: str | Path, description: str) -> Any:
    uri = absolute(file)
    if not filesystem(uri).isfile(uri):
        raise OutfitError(f"There is no {description} {file}.")
    with filesystem(uri).open(uri, "rb") as stream:
        return parse_yaml(stream.read(MAX_YAML_BYTES + 1), str(file))


def starting_from(project: Project, folder: str) -> Project:
    """The same project with absolute paths."""

    def resolve(path: str) -> str:
        path = path.replace("\\", "/")
        return absolute(path if "://" in path or path.startswith(("/", "~")) else f"{folder}/{path}")

    values = project.to_dict()
    if project.images:
        values["images"] = resolve(project.images)
    if isinstance(project.rules, str):
        values["rules"] = resolve(project.rules)
    for section, key in (
        ("items", "path"),
        ("outfits", "path"),
        ("orders", "path"),
        ("evaluate", "questions"),
        ("explain", "labels"),
    ):
        if path := (values.get(section) or {}).get(key):
            values[section][key] = resolve(path)
    return Project.parse(values)
