"""The shop's settings and style names. Retraining and rollback never replace them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from outfit.core.project import Project
from outfit.core.results import StyleSummary
from outfit.data.dataset import stored_project
from outfit.data.setting_changes import SECTIONS, ChangeTimes, merge_section
from outfit.storage.versions import Draft, Stored

MANIFEST_KEYS = frozenset({"project", "shop_state"})


@dataclass(frozen=True)
class ShopState:
    """The decisions belong to the shop's state too, but are large, so `Decisions` reads and writes them."""

    project: Project
    # By section of the project: when `update --project` last stated it, in nanoseconds since 1970.
    update_times: Mapping[str, int] = field(default_factory=dict)
    style_names: Mapping[int, str] = field(default_factory=dict)  # The shop's own, by style number.
    next_style_number: int = 0  # Every lower number has been assigned by some training, and is never reused.

    @classmethod
    def read(cls, stored: Stored) -> Self:
        with stored.damage_named():
            if (content := stored.info.get("shop_state")) is None:
                return cls._migrate_format_2(stored)
            style_names = {int(number): name for number, name in content["style_names"].items()}
            return cls(stored_project(stored), content["update_times"], style_names, content["next_style_number"])

    @classmethod
    def _migrate_format_2(cls, stored: Stored) -> Self:
        """Formats 1 and 2 do not record which settings an update stated, so all count as stated at publication."""
        style_names = {}
        if renamed_numbers := stored.info.get("renamed_styles"):
            with stored.open("model.json") as file:
                styles = json.load(file)["styles"]
            style_names = {style["index"]: style["label"] for style in styles if style["index"] in renamed_numbers}
        next_style_number = stored.info.get("styles_numbered", stored.info["recipe"]["styles"])
        return cls(stored_project(stored), dict.fromkeys(SECTIONS, stored.time), style_names, next_style_number)

    def write(self, draft: Draft) -> None:
        draft.info["project"] = self.project.to_dict()
        draft.info["shop_state"] = {
            "update_times": dict(self.update_times),
            "style_names": {str(number): name for number, name in self.style_names.items()},
            "next_style_number": self.next_style_number,
        }

    def apply_update(self, project: Project, timestamp: int) -> Self:
        """Take the shopper-facing sections that `project` sets, as `outfit update --project` does."""
        stated = {section: getattr(project, section) for section in SECTIONS if section in project.model_fields_set}
        update_times = {**self.update_times, **dict.fromkeys(stated, timestamp)}
        return replace(self, project=self.project.model_copy(update=stated), update_times=update_times)

    def apply_ingest(self, project: Project, change_times: ChangeTimes) -> Self:
        """Take a dataset's `project`, except for the settings that an update has stated more recently."""
        values = project.to_dict()
        for section, updated_at in self.update_times.items():
            values.pop(section, None)
            if merged := merge_section(self.project, updated_at, project, change_times, section):
                values[section] = merged
        return replace(self, project=Project.parse(values))

    def apply_style_names(self, styles: list[StyleSummary]) -> list[StyleSummary]:
        return [replace(style, label=self.style_names.get(style.index, style.label)) for style in styles]
