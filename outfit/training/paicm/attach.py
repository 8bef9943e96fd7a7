"""PAICM as a part of a model, so that the model directory can explain by itself."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from outfit.core.console import console
from outfit.core.recipes import PAICM, reader_of
from outfit.data.dataset import Dataset
from outfit.explain.explainer import Explainer
from outfit.explain.trained import TrainedPaicm
from outfit.features.encoder_names import portable_name
from outfit.model.model import Model
from outfit.model.repository import ModelRepository
from outfit.storage.files import absolute, filesystem
from outfit.storage.locks import folder_lock
from outfit.storage.versions import Stored, find_stored
from outfit.storage.workspace import Workspace
from outfit.training.lessons import explaining_lessons
from outfit.training.paicm.calibration import learn_verdict
from outfit.training.paicm.promotion import compare_explainers


@dataclass(frozen=True)
class Attachment:
    paicm: TrainedPaicm
    info: dict[str, Any]  # The manifest's `explainer` entry.


class _StoredExplainer(NamedTuple):
    stored: Stored  # The version that has its files.
    info: dict[str, Any]


def select_explainer(
    workspace: Workspace, model: Model, served: Stored | None, accept_worse: bool = False
) -> Attachment | None:
    """Return the explainer to store with `model`, calibrated for its weights. None if it has that one, or none fits.

    It is the workspace's PAICM, unless that reads other features or is worse than the explainer of `served`.
    """
    candidate, incumbent = _find_workspace_explainer(workspace, model), _find_served_explainer(served, model)
    selected = candidate or incumbent
    if candidate and incumbent:
        is_new = candidate.info["version"] != incumbent.info["version"]
        if not (is_new and (accept_worse or _passes_validation(workspace, candidate.stored, incumbent.stored, model))):
            selected = incumbent
    if selected is None or selected.info["version"] == model.info.get("explainer", {}).get("version"):
        return None
    stored, info = selected
    explainer = Explainer(model, TrainedPaicm.read(stored))
    dataset = explaining_lessons(workspace, info["encoder"] and model.encoder_name)
    verdict = learn_verdict(explainer.opinions, explainer.catalog, dataset)
    return Attachment(explainer.paicm, info | {"verdict": vars(verdict)})


def attach_explainer(workspace: Workspace, model_directory: str, accept_worse: bool = False) -> bool:
    """Give a stored model the workspace's PAICM. Return False, with nothing changed, if that is not selected."""
    if find_stored(model_directory, "model") is None:
        return False
    with folder_lock(absolute(model_directory)):
        model = Model.load(model_directory)
        if not (explainer := select_explainer(workspace, model, model.stored, accept_worse)):
            return False
        with ModelRepository(model.stored.folder).begin_transaction(model.stored, "a new explainer") as transaction:
            transaction.replace_explainer(explainer.paicm, explainer.info)
    return True


def attach_everywhere(workspace: Workspace, accept_worse: bool = False) -> list[str]:
    """Return the names of the models that changed."""
    paths = filesystem(workspace.root).ls(workspace.model(""), detail=False)
    names = sorted({path.rpartition("/")[2] for path in paths} - {PAICM})
    return [name for name in names if attach_explainer(workspace, workspace.model(name), accept_worse)]


def _find_workspace_explainer(workspace: Workspace, model: Model) -> _StoredExplainer | None:
    if not (stored := find_stored(workspace.model(PAICM), PAICM)):
        return None
    info = {"version": stored.version, "encoder": reader_of(stored.info["recipe"])}
    return _StoredExplainer(stored, info) if _reads_same_features(info, model) else None


def _find_served_explainer(served: Stored | None, model: Model) -> _StoredExplainer | None:
    if not served or "explainer" not in served.info:
        return None
    info = served.info["explainer"]
    return _StoredExplainer(served, info) if _reads_same_features(info, model) else None


def _reads_same_features(info: dict[str, Any], model: Model) -> bool:
    return not info["encoder"] or portable_name(info["encoder"]) == portable_name(model.encoder_name)


def _passes_validation(workspace: Workspace, candidate: Stored, served: Stored, model: Model) -> bool:
    dataset = Dataset.load(workspace.dataset)
    comparison = compare_explainers(TrainedPaicm.read(served), TrainedPaicm.read(candidate), model, dataset)
    if comparison is None or not comparison.is_candidate_worse:
        return True
    console.print(
        f"The served explainer is better, so it stays: its AUC on {comparison.question_count:,} validation pairs is "
        f"{comparison.served_auc:.3f}, and the new one's is {comparison.candidate_auc:.3f}. "
        "--accept-worse overrules this."
    )
    return False
