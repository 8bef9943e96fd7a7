from itertools import islice
from pathlib import Path

import optuna
import pytest
import ray
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from jobs.training.allocation import Workers
from jobs.tuning.space import search_space
from jobs.tuning.study import Study
from jobs.tuning.trials import StudySearch, run_trials
from outfit.core.errors import OutfitError
from outfit.core.sections import Dimension, TuneSettings
from outfit.training.fit import Fit
from tests.jobs.toy import DATA, FitThatDiesAfterwards, ToyRecipe, ToyTask

SPACE = {"handicap": Dimension(low=0, high=1)}


def search(folder, recipe, space, count, workers, parallel, kind=Fit):
    study, data = Study(folder, space, recipe), ray.put(DATA)

    def configure(trial):
        fit = kind(f"{folder}/{trial.number}", recipe.model_copy(update=trial.params), ToyTask)
        return {"fit": fit, "data": data, "workers": workers}

    run_trials(StudySearch(study, configure, lambda trial: None), count - len(study.finished()), workers, parallel)
    return study


def test_a_study_on_s3_prunes_reuses_its_actors_and_resumes(ray_cluster, s3_bucket, tmp_path, capsys):
    recipe = ToyRecipe(handicap=0.5, diary=str(tmp_path))
    # What a kill leaves: a finished trial, and one that is two epochs in.
    killed = Study(s3_bucket, SPACE, recipe)
    for epochs in (recipe.epochs, 2):
        trial = killed.start_trial()
        fit = Fit(f"{s3_bucket}/{trial.number}", ToyRecipe(**trial.params), ToyTask)
        *_, history = islice(fit.train(DATA, "cpu"), epochs)
        if fit.finished():
            killed.should_prune(trial, [epoch["best_objective"] for epoch in history])
            killed.finish(trial, TrialState.COMPLETE, history[-1]["best_objective"])
    before = killed.trials()

    study = search(s3_bucket, recipe, SPACE, 14, Workers(1, 1, 1), 2)

    trials = study.trials()
    assert len(trials) == len(study.finished()) == len({trial.params["handicap"] for trial in trials}) == 14
    assert [trial.params for trial in trials[: len(before)]] == [trial.params for trial in before]
    assert (trials[0].params, trials[0].state) == ({"handicap": 0.5}, TrialState.COMPLETE)
    assert study.best().params["handicap"] == min(trial.params["handicap"] for trial in trials)
    assert sum(trial.last_step for trial in trials) < 0.75 * 14 * recipe.epochs
    assert len(list(tmp_path.glob("*.epochs"))) <= 3
    assert not capsys.readouterr().out
    environments = Path(ray._private.worker._global_node.get_logs_dir_path(), "runtime_env_agent.log").read_text()
    assert ("PL_DISABLE_FORK" in environments, "AWS_SECRET_ACCESS_KEY" in environments) == (True, False)


def test_a_pruned_trial_on_ray_train_stops_its_workers(ray_cluster, tmp_path):
    recipe, space = ToyRecipe(epochs=15, seconds=0.3), {"handicap": Dimension(choices=[0.0, 100.0])}
    study = Study(str(tmp_path), space, recipe)
    first = study.start_trial()
    study.should_prune(first, [0.0] * 15)
    study.finish(first, TrialState.COMPLETE, 0.0)

    _, second = search(str(tmp_path), recipe, space, 2, Workers(2, 1, 1), 1).trials()
    assert second.state == TrialState.PRUNED
    assert 1 <= len(Fit(f"{tmp_path}/{second.number}", recipe, ToyTask).history()) < 15
    assert ray.get(ray.remote(num_cpus=2)(lambda: "free").remote(), timeout=60) == "free"


def test_an_actor_that_dies_between_two_trials_costs_neither(ray_cluster, tmp_path):
    study = search(str(tmp_path), ToyRecipe(), SPACE, 2, Workers(1, 1, 1), 1, FitThatDiesAfterwards)
    assert (tmp_path / "died").exists()
    assert len(study.finished()) == len(study.trials()) == 2


def test_a_trial_must_rank_higher_at_each_rung(tmp_path):
    study = Study(str(tmp_path), SPACE, ToyRecipe(epochs=16))

    def last_epoch(objective):
        trial = study.start_trial()
        return next((epoch for epoch in range(1, 17) if study.should_prune(trial, [objective] * epoch)), 16)

    assert [last_epoch(each) for each in (5, 1, 1, 1, 1, 1, 1, 4, 3, 6)] == [16, 2, 2, 2, 2, 2, 2, 4, 2, 16]


def test_no_point_is_tried_twice_and_optuna_reads_the_file(tmp_path):
    study = Study(str(tmp_path), {"seed": Dimension(choices=[0, 1, 2])}, ToyRecipe())
    while trial := study.start_trial():
        study.finish(trial, TrialState.COMPLETE, trial.params["seed"])
    assert sorted(trial.params["seed"] for trial in study.trials()) == [0, 1, 2]
    storage = optuna.storages.JournalStorage(JournalFileBackend(f"{tmp_path}/study.log"))
    assert optuna.load_study(study_name="outfit", storage=storage).best_params == {"seed": 2}


def test_the_first_trial_keeps_a_value_that_is_outside_the_space(tmp_path):
    space = {"handicap": Dimension(low=0.1, high=1, log=True), "batch_size": Dimension(low=16, high=256)}
    study = Study(str(tmp_path), space, ToyRecipe())
    assert study.start_trial().params == {"batch_size": 128}
    assert {name: type(value) for name, value in study.start_trial().params.items()} == {
        "handicap": float,
        "batch_size": int,
    }


def space_of(section, fixed=()):
    default = {"handicap": {"low": 0, "high": 1}, "seed": {"choices": [1, 2]}}
    return search_space(default, TuneSettings.parse({"space": section}), fixed, ToyRecipe.parse)


def test_the_project_adds_and_removes_settings_and_set_fixes_them():
    assert list(space_of({"batch_size": [32, 64]})) == ["handicap", "seed", "batch_size"]
    assert list(space_of({"seed": None, "epochs": [1, 2]}, fixed={"handicap": 0})) == ["epochs"]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"handcap": [1]}, 'Did you mean "handicap"'),
        ({"weight_decay": {"low": -1, "high": 1}}, "weight_decay cannot be -1"),
        ({"learning_rate": {"low": 0, "high": 1, "log": True}}, "above 0 on a log scale"),
        ({"learning_rate": {"low": 1}}, "either low and high, or choices"),
        ({"seed": None, "handicap": None}, "nothing to search"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(section, message):
    with pytest.raises(OutfitError, match=message):
        space_of(section)
