"""An Optuna study that lives in the workspace, and goes on from where a killed one stopped."""

import json
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend
from optuna.trial import FrozenTrial, TrialState

from jobs.tuning.space import distribution
from outfit.core.sections import Dimension
from outfit.storage.files import filesystem, write_bytes

# At each share of the epochs, the share of all trials so far that may go on.
RUNGS = {1 / 8: 1 / 4, 1 / 4: 1 / 16, 1 / 2: 1 / 16}
RANDOM_TRIALS = 6
# After this many draws of points that were already tried, a space of choices counts as used up.
MAX_REPEATS = 100


class Journal(BaseJournalBackend):
    """Optuna's journal file, replaced whole on `save`, since S3 can neither append nor hold SQLite."""

    def __init__(self, uri: str) -> None:
        self.uri = uri
        self.lines = filesystem(uri).cat_file(uri).decode().splitlines() if filesystem(uri).exists(uri) else []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.lines[log_number_from:]]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.lines.extend(map(json.dumps, logs))

    def save(self) -> None:
        write_bytes(self.uri, "".join(f"{line}\n" for line in self.lines).encode())


class RungPruner(optuna.pruners.BasePruner):
    """Successive halving by rank among all trials. Optuna's ranks among survivors, and lets a third run to the end."""

    def __init__(self, epochs: int) -> None:
        self.shares = {max(1, int(epochs * rung)): share for rung, share in reversed(RUNGS.items())}

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        if (epoch := trial.last_step) not in self.shares:
            return False
        trials, own = study.get_trials(False), trial.intermediate_values[epoch]
        ahead = sum(other.intermediate_values.get(epoch, own) > own for other in trials)
        return ahead >= max(1, int(len(trials) * self.shares[epoch]))


class Study:
    def __init__(self, folder: str, space: dict[str, Dimension], recipe: Any) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.journal = Journal(f"{folder}/study.log")
        storage = JournalStorage(self.journal)
        self.optuna = optuna.create_study(
            storage=storage,
            study_name="outfit",
            direction="maximize",
            load_if_exists=True,
            # With the first run's seed, a resumed study would draw the first run's points again.
            sampler=optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_TRIALS, constant_liar=True, seed=(recipe.seed + len(self.journal.lines)) % 2**32
            ),
            pruner=RungPruner(recipe.epochs),
        )
        own = {name: getattr(recipe, name) for name in space}
        self.distributions = {name: distribution(space[name], whole=type(own[name]) is int) for name in space}
        # The first trial keeps the recipe's other values too, but Optuna cannot record those outside the space.
        self.first_point = {name: value for name, value in own.items() if space[name].holds(value)}
        study_id = storage.get_study_id_from_name("outfit")
        self.interrupted = [
            optuna.Trial(self.optuna, storage.get_trial_id_from_study_id_trial_number(study_id, trial.number))
            for trial in self.trials(TrialState.RUNNING)
        ]

    def trials(self, *states: TrialState) -> list[FrozenTrial]:
        return [t for t in self.optuna.get_trials(False, states or None) if "repeat" not in t.user_attrs]

    def finished(self) -> list[FrozenTrial]:
        return self.trials(TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)

    def best(self) -> FrozenTrial | None:
        return self.optuna.best_trial if self.trials(TrialState.COMPLETE) else None

    def start_trial(self) -> optuna.Trial | None:
        """An interrupted trial, else one at a new point, else None."""
        if self.interrupted:
            return self.interrupted.pop(0)
        tried = [trial.params for trial in self.trials()]
        if not tried:
            self.optuna.enqueue_trial(self.first_point)
        names = self.distributions if tried else self.first_point
        for _ in range(MAX_REPEATS):
            trial = self.optuna.ask({name: self.distributions[name] for name in names})
            if trial.params not in tried:
                self.journal.save()
                return trial
            trial.set_user_attr("repeat", True)
            self.optuna.tell(trial, state=TrialState.FAIL)
        return None

    def should_prune(self, trial: optuna.Trial, objectives: Sequence[float]) -> bool:
        """Record the kept objective at each epoch. The first trial runs to its end, as the one to beat."""
        recorded = self.optuna.get_trials(False)[trial.number].last_step or 0
        behind = False
        for epoch, objective in enumerate(objectives[recorded:], recorded + 1):
            trial.report(objective, epoch)
            behind = behind or trial.should_prune()
        return behind and trial.number > 0

    def finish(self, trial: optuna.Trial, state: TrialState, value: float | None = None) -> FrozenTrial:
        finished = self.optuna.tell(trial, value, state)
        self.journal.save()
        return finished
