"""What `outfit train` has to do, given the model that is served."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from torch import Tensor

from outfit.core.console import console
from outfit.core.recipes import PAICM, AnyRecipe, Recipe, reader_of
from outfit.core.settings import fingerprint
from outfit.data.dataset import Dataset
from outfit.model.model import Model
from outfit.storage.files import filesystem, remove_tree, write_bytes
from outfit.storage.versions import WEIGHTS, DamagedError, Stored, open_stored
from outfit.storage.workspace import Workspace
from outfit.training.examples import OutfitExamples
from outfit.training.history import History
from outfit.training.inputs import fit_key, inputs_key
from outfit.training.lessons import snapshot_decisions
from outfit.training.prior.share import catalog_sketch
from outfit.training.recipe_choice import resolve_recipe, tuned_settings, workspace_project
from outfit.training.stage import Examples, load_examples, served_version
from outfit.training.warm_start import WarmStartError, prepare_warm_start


class Retraining:
    """Make it, and use it, under the workspace's lock."""

    def __init__(self, workspace: Workspace, name: str, overrides: Mapping[str, Any]) -> None:
        self.workspace, self.folder = workspace, f"{workspace.runs}/{name}/train"
        self._tried = f"{workspace.runs}/{name}/last-trained"
        self.served, project = served_version(workspace, name), workspace_project(workspace)
        self.tuned = tuned_settings(self.served, resolve_recipe(name, project, overrides), overrides)
        self.recipe = resolve_recipe(
            name, project, {key: pair[0] for key, pair in self.tuned.items()} | dict(overrides)
        )
        try:
            if self.served:
                self.served.verify()
        except DamagedError as error:
            if name != PAICM:
                raise DamagedError(
                    f"{error} Go back with `outfit rollback`, or remove that folder to start anew without its updates "
                    "and decisions."
                ) from None
            self.served = None  # It holds nothing that training cannot make again.
        if name != PAICM:
            self.workspace = snapshot_decisions(workspace, name, "train")
        self.key = inputs_key(self.workspace, self.recipe)
        if self.served and self._has_outgrown(self.served):
            self.key = fingerprint(self.key, self.served.origin(WEIGHTS))

    @property
    def has_the_weights(self) -> bool:
        """Whether the served weights were trained from these very inputs."""
        return self.served is not None and self.served.info.get("inputs", self._format_1_inputs()) == self.key

    @property
    def can_take_catalog(self) -> bool:
        return self.served is not None and reader_of(self.served.info["recipe"]) == self.recipe.reader

    def why_needless(self, accept_worse: bool) -> str | None:
        if self.served is None:
            return None
        asked = self.recipe.model_dump(mode="json")
        if self.has_the_weights:
            return "nothing that training reads has changed" if self.served.info.get("asked", asked) == asked else None
        # Otherwise the next hourly `run` would undo a rollback, or train a refused model again.
        files = filesystem(self._tried)
        if not accept_worse and files.exists(self._tried) and files.cat_file(self._tried).decode() == self.key:
            return "a model from these inputs was refused or rolled back; --force trains it again"
        return None

    def start(self, fresh: bool) -> tuple[Examples, AnyRecipe, str]:
        """The examples, the schedule to train them by, and a name for that fit."""
        key = fit_key(self.workspace, self.recipe)
        if self.served and isinstance(self.recipe, Recipe) and not fresh:
            is_outgrown = self._has_outgrown(self.served)
            try:
                if is_outgrown:
                    raise WarmStartError("most items are new since its synthetic outfits were sampled")
                warm = prepare_warm_start(self.workspace, self.recipe, self._model)
                return *warm, fingerprint(key, self.served.origin(WEIGHTS))
            except WarmStartError as reason:
                if self.has_the_weights and not is_outgrown:
                    return OutfitExamples.load(self.workspace, self.recipe, self._model.vocabulary), self.recipe, key
                console.print(f"Train: starting from random weights, because {reason}. Most looks will change.")
        return load_examples(self.workspace, self.recipe), self.recipe, key

    def served_weights(self) -> tuple[dict[str, Tensor], History]:
        return self._model.network.state_dict(), self._model.history

    def settle(self, keep_fit: bool) -> None:
        """A fit that is kept can be put live later, without training it again."""
        write_bytes(self._tried, self.key.encode())
        if not keep_fit:
            remove_tree(self.folder)

    def _has_outgrown(self, served: Stored) -> bool:
        """Whether most of today's items are not among those that its outfits were drawn from."""
        drawn_from = set(served.info.get("drawn_from", []))
        today = catalog_sketch(Dataset.load(self.workspace.dataset)) if drawn_from else []
        return 2 * len(drawn_from.intersection(today)) < len(today)

    @cached_property
    def _model(self) -> Model:
        assert self.served is not None
        return Model.from_stored(self.served)

    def _format_1_inputs(self) -> str | None:
        """Format 1 recorded only the dataset's version, so that is all that can show its inputs to be unchanged."""
        assert self.served is not None
        dataset = open_stored(self.workspace.dataset, "dataset")
        same_recipe = type(self.recipe).parse(self.served.info["recipe"]).for_training() == self.recipe.for_training()
        return (
            self.key
            if same_recipe
            and self.served.time >= dataset.time
            and self.served.info.get("dataset", dataset.version) == dataset.version
            else None
        )
