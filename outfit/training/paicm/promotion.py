"""Whether a newly trained explainer may replace the served one."""

from dataclasses import dataclass

import numpy as np
import torch

from outfit.data.dataset import Dataset
from outfit.explain.pairs import pairs_in, retrieval_questions
from outfit.explain.trained import TrainedPaicm
from outfit.model.catalog import GONE
from outfit.model.model import Model
from outfit.model.photos import take_features
from outfit.training.paicm.task import score_questions

MIN_QUESTIONS = 20
# Retraining moves the AUC a little either way, and a rejection for noise would also withhold new attributes.
MAX_STANDARD_ERRORS = 2.0
CHANCE_AUC = 0.5


@dataclass(frozen=True)
class ExplainerComparison:
    """Triplet AUC on the pairs of the validation outfits."""

    question_count: int
    served_auc: float
    candidate_auc: float
    standard_error: float  # Of the paired difference.

    @property
    def is_candidate_worse(self) -> bool:
        return self.served_auc - self.candidate_auc > MAX_STANDARD_ERRORS * self.standard_error


def compare_explainers(
    served: TrainedPaicm, candidate: TrainedPaicm, model: Model, dataset: Dataset
) -> ExplainerComparison | None:
    """Ask both the same questions about the items of `model`. Return None if there are too few questions."""
    outfits = [model.catalog.find(outfit) for outfit in dataset.outfits_in("valid")]
    outfits = [np.sort(outfit[outfit != GONE]) for outfit in outfits]
    if not outfits:
        return None
    rows = np.unique(np.concatenate(outfits))
    pairs = pairs_in((rows.searchsorted(outfit).tolist() for outfit in outfits), model.catalog.slots[rows])
    questions = {slot_pair: retrieval_questions(each) for slot_pair, each in pairs.items()}
    if sum(map(len, questions.values())) < MIN_QUESTIONS:
        return None

    def compute_question_aucs(paicm: TrainedPaicm) -> np.ndarray:
        vectors = paicm.attributes.describe(model.catalog.items.take(rows), take_features(model.features, rows))
        aucs = []
        for slot_pair, asked in questions.items():
            if slot_pair in paicm.prototypes and len(asked):
                scores = score_questions(paicm.network, torch.from_numpy(vectors), slot_pair, asked)
                aucs.append(CHANCE_AUC + np.sign(scores[:, :1] - scores[:, 1:]).mean(1) / 2)
            else:
                aucs.append(np.full(len(asked), CHANCE_AUC))
        return np.concatenate(aucs)

    served_aucs, candidate_aucs = compute_question_aucs(served), compute_question_aucs(candidate)
    standard_error = (served_aucs - candidate_aucs).std(ddof=1) / np.sqrt(len(served_aucs))
    return ExplainerComparison(len(served_aucs), served_aucs.mean(), candidate_aucs.mean(), standard_error)
