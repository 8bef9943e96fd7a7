"""`outfit tune`: search a recipe's settings with Optuna on Ray Tune, and store the best model."""

from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

import typer
import yaml

from jobs.command import RecipeOption, SetOption, WorkArgument, parse_overrides, run_command
from jobs.session import locked, ray_session
from jobs.train import AcceptWorseOption
from jobs.training.allocation import Device, DeviceOption, trial_workers
from outfit.core.console import console, counting_progress, working
from outfit.core.errors import OutfitError
from outfit.core.recipes import PAICM, AnyRecipe
from outfit.core.settings import fingerprint
from outfit.storage.files import filesystem, remove_tree, write_bytes
from outfit.storage.workspace import Workspace
from outfit.training.recipe_choice import resolve_recipe, workspace_project

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

    from jobs.tuning.study import Study
    from outfit.training.fit import Fit


def tune(
    work: WorkArgument,
    recipe: RecipeOption = "default",
    overrides: SetOption = None,
    trials: Annotated[int | None, typer.Option(min=1, help="In all, earlier runs' included.  [default: 20]")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Data-parallel workers in each trial.")] = 1,
    parallel: Annotated[int | None, typer.Option(min=1, help="Trials at once; sized from the cluster.")] = None,
    device: DeviceOption = "auto",
    accept_worse: AcceptWorseOption = False,
) -> None:
    """Search for the best settings, and store the best model. --set fixes a setting. A killed study resumes."""
    workspace = Workspace(work)
    workspace_project(workspace)  # Locking would create a mistyped workspace.
    with locked(workspace):
        tuning = Tuning(workspace, recipe, parse_overrides(overrides))
        tuning.search(trials, workers, parallel, device)
        tuning.store_best(accept_worse)


class Tuning:
    """A recipe's study in a workspace. Other settings, another space or other data make it another study."""

    def __init__(self, workspace: Workspace, name: str, overrides: dict[str, Any]) -> None:
        from jobs.tuning.space import search_space
        from outfit.training.inputs import fit_key
        from outfit.training.lessons import snapshot_decisions

        self.workspace, self.name, self.overrides = workspace, name, overrides
        self.project = workspace_project(workspace)
        # A study that was cut short keeps its decisions, or it could never resume while someone is reviewing.
        self.unfinished = f"{workspace.runs}/{name}/tune/unfinished"
        if name != PAICM:
            is_resuming = filesystem(self.unfinished).exists(self.unfinished)
            self.workspace = snapshot_decisions(workspace, name, "tune", keep_existing=is_resuming)
        self.recipe = self.recipe_with({})
        self.space = search_space(self.recipe.search_space, self.project.tune, overrides, self.recipe_with)
        readings = {name: self.space[name].extremes() for name in ("encoder", "crop") if name in self.space}
        points = (dict(zip(readings, values, strict=True)) for values in product(*readings.values()))
        recipes = [*map(self.recipe_with, points), self.recipe]
        self.recipe_by_encoder = {recipe.reader: recipe for recipe in recipes}
        self.key = fingerprint([fit_key(self.workspace, each) for each in self.recipe_by_encoder.values()], self.space)
        self.folder = f"{workspace.runs}/{name}/tune/{self.key}"

    def recipe_with(self, point: dict[str, Any]) -> AnyRecipe:
        return resolve_recipe(self.name, self.project, self.overrides | point)

    @cached_property
    def study(self) -> Study:
        from jobs.tuning.study import Study

        return Study(self.folder, self.space, self.recipe)

    def search(self, trials: int | None, count: int = 1, parallel: int | None = None, device: Device = "auto") -> None:
        study, trials = self.study, trials or self.project.tune.trials
        done = len(study.finished())
        if done >= trials:
            console.print(f"Tune: no trial to run, since the study has {done}. A larger --trials extends it.")
            return
        import ray

        from jobs.tuning.trials import StudySearch, run_trials
        from outfit.training.lessons import LEAST_VALID
        from outfit.training.stage import load_examples

        loaded = {name: load_examples(self.workspace, r) for name, r in self.recipe_by_encoder.items()}
        if not all(examples.can_choose for examples in loaded.values()):
            raise OutfitError(
                f"Tuning chooses on real validation outfits, and needs {LEAST_VALID}. That takes about "
                f"{10 * LEAST_VALID} outfits or approved looks in all."
            )
        write_bytes(self.unfinished, b"")
        with (
            ray_session(self.workspace.logs),
            counting_progress() as progress,
        ):
            data = {name: ray.put(each) for name, each in loaded.items()}
            workers, parallel = trial_workers(self.recipe.batch_size, trials, count, parallel, device)
            resumed = f", resuming after {done}" if study.trials() else ""
            console.print(
                f"Tune: {trials} trials of {', '.join(self.space)}{resumed}; {parallel} at once, each on {workers}."
            )
            bar = progress.add_task("Trials", total=trials, completed=done)

            def configure(trial: Any) -> dict[str, Any]:
                fit = self._fit(trial)
                return {"fit": fit, "data": data[fit.recipe.reader], "workers": workers}

            def on_finish(trial: FrozenTrial) -> None:
                console.print(f"  {_describe(trial)}")
                progress.advance(bar)

            run_trials(StudySearch(study, configure, on_finish), trials - done, workers, parallel)
        remove_tree(self.unfinished)
        if crashed := len(study.trials()) - len(study.finished()) - len(study.interrupted):
            console.print(
                f"Tune: {crashed} trial(s) crashed; Ray's log has the cause. The same command tries them again."
            )
        elif len(study.finished()) < trials:
            console.print(f"Tune: every point of the space has been tried, in {len(study.finished())} trials.")

    def store_best(self, accept_worse: bool = False) -> None:
        from outfit.reports.keeping import write_report
        from outfit.reports.page import MadeWith
        from outfit.reports.study_page import render_study
        from outfit.training.stage import served_version

        trials = self.study.finished()
        if not (best := self.study.best()):
            raise OutfitError(f"No trial trained to its end.{f' The last: {_describe(trials[-1])}' if trials else ''}")
        for trial in trials:
            if trial.number != best.number:
                self._fit(trial).remove()
        self._fit(best).remove("checkpoint.safetensors")
        report = f"{self.workspace.reports}/{self.name}-tuning"
        heading = f"# For `outfit train --settings`, or to put under recipes.{self.name} in the project file.\n"
        own = f" The recipe's own settings gave {trials[0].value:.4f}." if trials[0].value and best.number else ""
        console.print(f"Tune: the best is {_describe(best)}.{own}")
        is_live = self._publish(best, accept_worse)
        served = served_version(self.workspace, self.name)
        used = self.recipe_with(best.params).model_dump(mode="json") | {"trials": len(trials)}
        page = render_study(
            self.name, trials, best, MadeWith(served.base_version if served else None, used, self.key), is_live
        )
        files = {".html": page.encode(), ".yaml": (heading + yaml.safe_dump(self.overrides | best.params)).encode()}
        write_report(report, files, self.workspace.earlier_reports)
        console.print(f"Settings: {report}.yaml\nPlots: {report}.html")

    def _publish(self, best: FrozenTrial, accept_worse: bool) -> bool:
        """Returns whether the served model has this trial's weights."""
        from jobs.stages import RayStages
        from jobs.training.curves import log_epochs
        from outfit.pipeline.outcome import print_release
        from outfit.training.paicm.attach import attach_everywhere
        from outfit.training.stage import load_examples, served_version, store

        workspace, fit, trial = self.workspace, self._fit(best), f"{self.key}-{best.number}"
        if (served := served_version(workspace, self.name)) and served.info.get("trial") == trial:
            console.print(f"Model: {workspace.model(self.name)} has this trial already.")
            return True
        RayStages(workspace).keep_explaining(self.name, fit.recipe)
        tuned = {name: [value, getattr(self.recipe, name)] for name, value in best.params.items()}
        info = {"history": fit.history(), "trial": trial, "tuned": tuned}
        with working("Calibrating on the validation outfits, and storing the model"):
            examples = load_examples(workspace, fit.recipe)
            release = store(workspace, self.name, fit.recipe, examples, fit.weights(), info, accept_worse)
        log_epochs(f"{workspace.root}/tensorboard/{self.name}/{trial}", fit.history())
        print_release(workspace, self.name, release)
        if self.name == PAICM:
            attach_everywhere(workspace, accept_worse)
        return release.accepted

    def _fit(self, trial: Any) -> Fit:
        from outfit.training.fit import Fit
        from outfit.training.stage import make_task

        return Fit(f"{self.folder}/{trial.number}", self.recipe_with(trial.params), make_task)


def _describe(trial: FrozenTrial) -> str:
    point = " ".join(
        f"{k}={value:.3g}" if isinstance(value, float) else f"{k}={value}" for k, value in trial.params.items()
    )
    if trial.value is None:
        return f"trial {trial.number} ({point}) failed: {trial.user_attrs['error']}"
    ending = "pruned at epoch" if trial.state.name == "PRUNED" else "after epoch"
    return f"trial {trial.number} ({point}): {trial.value:.4f}, {ending} {trial.last_step}"


if __name__ == "__main__":
    run_command(tune)
