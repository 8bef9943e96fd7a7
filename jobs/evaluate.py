"""`outfit evaluate`: measure a model beside the baselines, and write a report. It starts no Ray."""

import json
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich import box
from rich.table import Table

from jobs.command import RecipeOption, WorkArgument, parse_overrides, run_command
from outfit.core.console import console, working
from outfit.core.sections import EvaluationSettings
from outfit.core.settings import fingerprint
from outfit.storage.files import absolute, filesystem
from outfit.storage.versions import open_stored
from outfit.storage.workspace import Workspace

if TYPE_CHECKING:
    from outfit.evaluation.evaluation import Evaluation
    from outfit.evaluation.intervals import Estimate


def evaluate(
    work: WorkArgument,
    recipe: RecipeOption = "default",
    split: Annotated[Literal["valid", "test"], typer.Option(help="Choose on valid, and report test.")] = "test",
    questions: Annotated[str | None, typer.Option(metavar="FOLDER", help="Given questions, as JSON Lines.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help=f"Any of: {', '.join(EvaluationSettings.model_fields)}."),
    ] = None,
) -> None:
    """Measure a model beside the baselines, and write the figures as JSON and as an HTML report."""
    overrides = parse_overrides(changes) | ({"questions": questions} if questions else {})
    evaluate_model(Workspace(work), recipe, split, overrides)


def evaluate_model(
    workspace: Workspace,
    recipe_name: str,
    split: Literal["valid", "test"] = "test",
    overrides: dict[str, Any] | None = None,
) -> Evaluation:
    from pydantic import TypeAdapter

    from outfit.data.dataset import Dataset
    from outfit.evaluation.evaluation import Evaluation, evaluate_stylist
    from outfit.evaluation.questions import load_questions

    stored = open_stored(workspace.model(recipe_name), "model")
    dataset = Dataset.load(workspace.dataset)
    settings = EvaluationSettings.parse(dataset.project.evaluate.model_dump() | (overrides or {}), "--set")
    if settings.questions:
        settings = settings.model_copy(update={"questions": absolute(settings.questions)})
    questions = load_questions(dataset, workspace.dataset, split, settings)

    trained_on = fingerprint(sorted(dataset.outfits_in("train")))
    inputs = fingerprint(stored.base_version, stored.info.get("shop_state"), dataset.version, settings, vars(questions))
    report = f"{workspace.reports}/{'-'.join([recipe_name, split, *_differences(settings, dataset.project.evaluate)])}"
    adapter = TypeAdapter(Evaluation)
    if earlier := _earlier_figures(report, inputs):
        console.print(f"Evaluate: skipped, {recipe_name} and its questions are unchanged.")
        evaluation = adapter.validate_python(earlier)
    else:
        from outfit.evaluation.leakage import drop_leaked_questions, find_leaked_outfits, move_to_training_split
        from outfit.model.decisions import Decisions
        from outfit.model.model import Model
        from outfit.reports.evaluation_page import render_evaluation
        from outfit.reports.explain_section import report_section
        from outfit.reports.keeping import write_report
        from outfit.reports.page import MadeWith
        from outfit.stylist import Stylist

        with working(f"Evaluating {recipe_name} on the {split} split"):
            # Decisions would take answers out of the questions, and measure the merchandiser with the model.
            stylist = Stylist(replace(Model.from_stored(stored), decisions=Decisions()))
            if (is_leaked := find_leaked_outfits(stylist.model, dataset, split)).any():
                leaked_outfits = list(compress(dataset.outfits_in(split), is_leaked))
                dataset = move_to_training_split(dataset, split, is_leaked)
                questions = load_questions(dataset, workspace.dataset, split, settings)
                questions = drop_leaked_questions(questions, leaked_outfits)
            evaluation = evaluate_stylist(stylist, recipe_name, dataset, questions, split, settings)
            explained = "explainer" in stored.info and dataset.outfits_in(split) and dataset.outfits_in("train")
            explain_figures, explain_html = (
                report_section(workspace, dataset, stylist, split) if explained else (None, None)
            )
            used = {"recipe": recipe_name, "split": split, **stored.info["recipe"]}
            used |= {f"evaluate.{name}": value for name, value in settings.model_dump().items()}
            page = render_evaluation(evaluation, stylist, dataset, explain_html, MadeWith(stored.version, used, inputs))
        figures = adapter.dump_python(evaluation, mode="json") | {"explain": explain_figures, "inputs": inputs}
        write_report(
            report, {".html": page.encode(), ".json": json.dumps(figures, indent=1).encode()}, workspace.earlier_reports
        )
    _print(evaluation)
    if stored.info.get("dataset") != dataset.version and stored.info.get("outfits") != trained_on:
        console.print("The outfits have changed since this model was trained. Those that it learnt from are left out.")
    console.print(f"Report: {report}.html\nFigures: {report}.json")
    return evaluation


def _differences(settings: EvaluationSettings, usual: EvaluationSettings) -> list[str]:
    """For the report's name, so that the usual report stays."""
    weights = {name: value for name in ("gamma", "beta") if (value := getattr(settings, name)) is not None}
    others = {name: value for name, value in settings if name not in weights and value != getattr(usual, name)}
    return [*(f"{name}{value:g}" for name, value in weights.items()), *([fingerprint(others)[:8]] if others else [])]


def _earlier_figures(report: str, inputs: str) -> dict[str, Any] | None:
    files = filesystem(report)
    try:
        figures = json.loads(files.cat_file(f"{report}.json"))
    except FileNotFoundError, json.JSONDecodeError:
        return None
    return figures if figures.get("inputs") == inputs and files.exists(f"{report}.html") else None


def _print(evaluation: Evaluation) -> None:
    from outfit.evaluation.wording import SOURCES, wording

    accuracy = {
        wording(name).title: {scorer: _cell(estimate) for scorer, estimate in estimates.items()}
        | {"chance": f"{evaluation.chance[name]:.3f}"}
        for name, estimates in evaluation.figures.items()
    }
    if not accuracy:
        console.print(f"No accuracy is measured, since there are no real {evaluation.split} outfits to measure it on.")
    _print_table(f"{evaluation.recipe}, {evaluation.split} split", accuracy)
    misses = {
        slot: {wording(name).title: _cell(miss.share) for name, miss in by_figure.items()}
        for slot, by_figure in evaluation.misses.items()
    }
    _print_table("Share missed, by slot", misses)
    if audit := evaluation.audit:
        looks = {
            wording(name).title: {source: _cell(estimates.get(source)) for source in SOURCES}
            for name, estimates in audit.figures.items()
        }
        _print_table(f"Looks for {audit.queries:,} held-out outfits", looks)
    for words, value in evaluation.generation_rows():
        console.print(f" {words.title}: {value}")
    for line in evaluation.left_out_lines():
        console.print(line)


def _print_table(heading: str, rows: dict[str, dict[str, str]]) -> None:
    table = Table(heading, box=box.SIMPLE_HEAD, pad_edge=False, padding=0)
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    for column in columns:
        table.add_column(column, justify="right", no_wrap=True)
    for title, cells in rows.items():
        table.add_row(title, *(cells.get(column, "-") for column in columns))
    if rows:
        console.print(table)


def _cell(estimate: Estimate | None) -> str:
    if not estimate:
        return "-"
    return f"{estimate.value:.3f} ±{max(estimate.high - estimate.value, estimate.value - estimate.low):.3f}"


if __name__ == "__main__":
    run_command(evaluate)
