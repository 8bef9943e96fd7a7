"""The tuning report: the study's history, and which settings mattered."""

import numpy as np
import optuna
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.trial import FrozenTrial, TrialState

from outfit.reports.page import MadeWith, chart_uri, render

COLOURS = {TrialState.COMPLETE: "#33506b", TrialState.PRUNED: "#b9b2a5"}
ACCENT = "#b4532a"
FEWEST_TRIALS = 4
SEED_NOISE = 0.005


def render_study(recipe: str, trials: list[FrozenTrial], best: FrozenTrial, made_with: MadeWith, is_live: bool) -> str:
    measured = [trial for trial in trials if trial.state in COLOURS and trial.intermediate_values]
    return render(
        "study.html",
        made_with=made_with,
        outcome=_outcome(trials, best),
        is_live=is_live,
        recipe=recipe,
        trials=trials,
        best=best.number,
        names=list(dict.fromkeys(name for trial in trials for name in trial.params)),
        history=chart_uri(_history(measured, best)),
        importance=chart_uri(_bars(*found)) if (found := _importance(measured)) else None,
    )


def _outcome(trials: list[FrozenTrial], best: FrozenTrial) -> str:
    """What won, and by how much."""

    def shown(value: object) -> str:
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    own, score = trials[0], best.value or 0
    if best.number == own.number:
        others = [trial.value for trial in trials[1:] if trial.state == TrialState.COMPLETE and trial.value is not None]
        lead = f" The next best that ran to its end scored {score - max(others):.4f} less." if others else ""
        return f"The recipe's own settings won, with an objective of {score:.4f}, among {len(trials)} trials.{lead}"
    changes = ", ".join(
        f"{name} {shown(value)}" + (f" in place of {shown(own.params[name])}" if name in own.params else "")
        for name, value in best.params.items()
        if value != own.params.get(name)
    )
    won = f"Trial {best.number} won among {len(trials)}, with {changes}. Its objective is {score:.4f}"
    if own.value is None:
        return f"{won}. The recipe's own settings failed to train."
    gain = score - own.value
    doubt = " Another seed can make that much difference." if gain < SEED_NOISE else ""
    return f"{won}, which is {gain:.4f} above the {own.value:.4f} of the recipe's own settings.{doubt}"


def _history(trials: list[FrozenTrial], best: FrozenTrial) -> Figure:
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    by_trial, by_epoch = figure.subplots(1, 2)
    for state, colour in COLOURS.items():
        own = [trial for trial in trials if trial.state == state]
        by_trial.scatter([t.number for t in own], [t.value for t in own], color=colour, label=state.name.lower())
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    record = np.maximum.accumulate(np.array([trial.value for trial in complete]))
    by_trial.step([trial.number for trial in complete], record, where="post", color=ACCENT, label="best so far")
    by_trial.legend(frameon=False)
    for trial in trials:
        colour = ACCENT if trial.number == best.number else COLOURS[trial.state]
        by_epoch.plot(
            list(trial.intermediate_values), list(trial.intermediate_values.values()), ".-", color=colour, ms=3
        )
    for axes, label in ((by_trial, "trial"), (by_epoch, "epoch")):
        axes.set(xlabel=label, ylabel="objective")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _importance(trials: list[FrozenTrial]) -> tuple[dict[str, float], int] | None:
    """Pruning leaves few whole trials, so all of them are compared at the last epoch that each one reached."""
    epoch = min((max(trial.intermediate_values) for trial in trials), default=0)
    names = {name for trial in trials for name in trial.params}
    trials = [trial for trial in trials if len(trial.params) == len(names)]
    if len({trial.intermediate_values[epoch] for trial in trials}) < FEWEST_TRIALS:
        return None
    study = optuna.create_study(direction="maximize")
    study.add_trials(
        optuna.create_trial(params=t.params, distributions=t.distributions, value=t.intermediate_values[epoch])
        for t in trials
    )
    # The default evaluator compares the best trials with the rest, and so misses a setting that the search settled on.
    evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
    return optuna.importance.get_param_importances(study, evaluator=evaluator), epoch


def _bars(importance: dict[str, float], epoch: int) -> Figure:
    figure = Figure(figsize=(7, 0.8 + 0.35 * len(importance)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(importance), list(importance.values()), color=ACCENT), fmt="%.2f", padding=3)
    axes.invert_yaxis()
    axes.set_xlabel(f"importance for the objective at epoch {epoch}, which every trial reached")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
