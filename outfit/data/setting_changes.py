"""When each shopper-facing setting of a dataset's project last changed, so that the most recent statement wins.

A setting is one public column or one storefront field. An ingest states only the settings that differ from those of
the previous ingest, so an unchanged project file never reverts `outfit update --project`.
"""

import json
from typing import Any

from outfit.core.project import Project
from outfit.data.sheet import name_key
from outfit.storage.versions import Draft, Stored

SECTIONS = ("public", "storefront")
MANIFEST_KEY = "setting_change_times"

type ChangeTimes = dict[str, dict[str, int]]  # Nanoseconds since 1970, by section and setting.


def get_section_settings(project: Project, section: str) -> dict[str, Any]:
    """Return the settings of `section` that have a value. A public column's key is its normalized name."""
    if section == "public":
        return {name_key(column): column for column in project.public}
    return project.storefront.model_dump(mode="json", exclude_defaults=True)


def read_change_times(dataset_version: Stored) -> ChangeTimes:
    return dataset_version.info.get(MANIFEST_KEY, {})


def write_change_times(draft: Draft, change_times: ChangeTimes) -> None:
    draft.info[MANIFEST_KEY] = change_times


def record_changes(change_times: ChangeTimes, previous: Project, current: Project, timestamp: int) -> ChangeTimes:
    """Return `change_times` with `timestamp` for each setting that differs between the two projects."""
    recorded = {}
    for section in SECTIONS:
        before, after = get_section_settings(previous, section), get_section_settings(current, section)
        changed = [key for key in before | after if before.get(key) != after.get(key)]
        recorded[section] = change_times.get(section, {}) | dict.fromkeys(changed, timestamp)
    return recorded


def merge_section(served: Project, updated_at: int, ingested: Project, change_times: ChangeTimes, section: str) -> Any:
    """Return the value of `section` in `served`, with the settings that an ingest changed after `updated_at`."""
    newer = {key for key, timestamp in change_times.get(section, {}).items() if timestamp > updated_at}
    if not newer:
        return served.to_dict().get(section)
    merged = {key: value for key, value in get_section_settings(served, section).items() if key not in newer}
    merged |= {key: value for key, value in get_section_settings(ingested, section).items() if key in newer}
    return list(merged.values()) if section == "public" else merged


def describe_setting_changes(before: Project, after: Project) -> list[str]:
    return [
        f"{section}: {_format_section(before, section)} becomes {_format_section(after, section)}"
        for section in _find_differing_sections(before, after)
    ]


def describe_overridden_settings(served: Project, ingested: Project) -> list[str]:
    """Return a line for each section in which the served model does not have the project file's settings."""
    return [
        f"{section}: the model keeps {_format_section(served, section)}, which is newer than the project file's "
        f"{_format_section(ingested, section)}. `outfit update MODEL --project FILE` replaces it."
        for section in _find_differing_sections(served, ingested)
    ]


def _find_differing_sections(one: Project, other: Project) -> list[str]:
    return [name for name in SECTIONS if get_section_settings(one, name) != get_section_settings(other, name)]


def _format_section(project: Project, section: str) -> str:
    settings = get_section_settings(project, section)
    return json.dumps(list(settings.values()) if section == "public" else settings, ensure_ascii=False)
