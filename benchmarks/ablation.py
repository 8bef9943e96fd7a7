"""The paper's Table 2 on a workspace: FITB with and without VSE and the style module, at three gammas.

python -m benchmarks.ablation WORK
"""

import torch

from jobs.command import WorkArgument, run_command
from outfit import Stylist
from outfit.core.console import console
from outfit.data.dataset import Dataset
from outfit.evaluation.evaluation import with_interval
from outfit.evaluation.intervals import mean_share
from outfit.evaluation.questions import load_questions
from outfit.evaluation.scorers import ModelScorer
from outfit.storage.workspace import Workspace
from outfit.training.build import build_model
from outfit.training.examples import OutfitExamples
from outfit.training.loop import Loop
from outfit.training.outfit_task import OutfitTask
from outfit.training.recipe_choice import resolve_recipe

VARIANTS = {
    "BiLSTM": {"lambda_e": 0, "lambda_s": 0},
    "BiLSTM + VSE": {"lambda_s": 0},
    "BiLSTM + SE": {"lambda_e": 0},
    "BiLSTM + VSE + SE": {},
}
GAMMAS = (0.0, 0.2, 0.5)


def main(work: WorkArgument) -> None:
    workspace = Workspace(work)
    dataset = Dataset.load(workspace.dataset)
    settings = dataset.project.evaluate
    questions = load_questions(dataset, workspace.dataset, "test", settings)
    data = OutfitExamples.load(workspace, resolve_recipe("paper", dataset.project, {}))
    console.print("| Model | gamma | FITB random | FITB hard |\n|---|---|---|---|")
    for name, changes in VARIANTS.items():
        # Every variant keeps its last epoch: the usual choice looks at styles, which two of them do not learn.
        recipe = resolve_recipe("paper", dataset.project, changes | {"keep": "last", "gamma": 0, "beta": 0})
        torch.manual_seed(recipe.seed)
        loop = Loop(OutfitTask(data, recipe, "cpu"), recipe)
        list(loop.epochs())
        stylist = Stylist(build_model(workspace, recipe, loop.best_weights, data.vocabulary))
        for gamma in GAMMAS if recipe.lambda_s else GAMMAS[:1]:
            credits = map(ModelScorer(stylist, gamma).fill_in, (questions.fitb_random, questions.fitb_hard))
            figures = [with_interval(estimate) for each in credits if (estimate := mean_share(each))]
            console.print(f"| {name} | {gamma if recipe.lambda_s else '-'} | {' | '.join(figures)} |")


if __name__ == "__main__":
    run_command(main)
