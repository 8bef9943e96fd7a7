"""Telling the user what a training or a study has put live."""

from outfit.core.console import console
from outfit.features.extraction import Outcome
from outfit.storage.workspace import Workspace
from outfit.training.history import History, kept_epoch
from outfit.training.release import Release

SHOWN_REASONS = 5


def print_release(workspace: Workspace, name: str, release: Release) -> None:
    if comparison := release.comparison:
        console.print(
            f"On {comparison.outfits:,} validation outfits, the new weights' objective is {comparison.new:.4f}, "
            f"and the served ones' is {comparison.served:.4f}."
        )
    elif release.has_new_habits:
        console.print("There are no validation outfits to compare the new weights with the served ones on.")
    if not release.accepted:
        habits = ", with what today's outfits wear together" * release.has_new_habits
        console.print(f"The served weights are better, so they stay{habits}. --accept-worse overrules this.")
    for line in (*release.learnt, *release.notes):
        console.print(line)
    if release.looks_kept is not None:
        console.print(f"{release.looks_kept:.0%} of a sample of items keep their best look.")
    for style in release.retired_styles:
        console.print(f'Style {style.index}, "{style.label}", has no match in the new model. Requests for it now fail.')
    for style in release.new_styles:
        console.print(f'Style {style.index}, "{style.label}", is new.')
    if release.difference:
        console.print("\n".join(["Changes to the served catalog:", *release.difference.lines()]))
    console.print(
        f"Model: {workspace.model(name)}, {'now' if release.is_new else 'still'} at version {release.version}"
    )


def describe_history(history: History) -> str:
    kept = kept_epoch(history)
    figures = [f"{name.removeprefix('valid/')} {x:.3f}" for name, x in history[kept - 1].items() if "valid/" in name]
    if not figures:
        return f"Kept the last of {kept} epochs, since there are too few real validation outfits to choose on."
    return f"Kept epoch {kept} of {len(history)}, with validation {', '.join(figures)}."


def print_extraction(outcome: Outcome) -> None:
    if outcome.unconfirmed:
        console.print(f"{outcome.unconfirmed:,} photos could not be checked at their URLs, and stay as they are.")
    if not outcome.failures:
        return
    total = outcome.usable + len(outcome.failures)
    console.print(f"{len(outcome.failures):,} of {total:,} items have no usable photo ({outcome.failures_uri}):")
    reasons = outcome.failures.group_by("error", use_threads=False).aggregate([("item_id", "first"), ([], "count_all")])
    for reason in reasons.sort_by([("count_all", "descending")]).slice(0, SHOWN_REASONS).to_pylist():
        console.print(f'  {reason["count_all"]:,}, such as "{reason["item_id_first"]}": the photo {reason["error"]}')
