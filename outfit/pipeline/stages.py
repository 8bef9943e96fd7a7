"""The stages after ingest. Each skips what is done already."""

import time
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import torch

from outfit.core.console import console, counting_progress, working
from outfit.core.errors import OutfitError
from outfit.core.recipes import PAICM, AnyRecipe
from outfit.data.dataset import Dataset
from outfit.features.extraction import Extraction, Outcome, PartWriter, read_pending
from outfit.pipeline.outcome import describe_history, print_extraction, print_release
from outfit.pipeline.slotting import settle_slots
from outfit.storage.locks import folder_lock
from outfit.storage.versions import open_stored
from outfit.storage.workspace import Workspace
from outfit.training.fit import Fit
from outfit.training.lessons import needs_prior
from outfit.training.paicm.attach import attach_everywhere
from outfit.training.paicm.worn_items import why_untrainable
from outfit.training.recipe_choice import resolve_recipe, workspace_project
from outfit.training.release import release_catalog
from outfit.training.retraining import Retraining
from outfit.training.stage import Examples, make_task, served_version, store


@dataclass
class Stages:
    """It does the heavy work in this process. The commands' subclass gives that to Ray."""

    workspace: Workspace
    device: str = "auto"

    def encode(self, extraction: Extraction) -> list[pa.Table]:
        console.print(f"Extract: {len(extraction.pending):,} new photos for {extraction.encoder_name}.")
        writer, receipts = PartWriter(extraction.folder, extraction.encoder_name, self._device()), []
        with counting_progress() as progress:
            bar = progress.add_task("Encoding photos", total=len(extraction.pending))
            for photos in read_pending(extraction.pending, extraction.fetcher, extraction.known_hashes()):
                receipts.append(writer(photos))
                extraction.check_start(receipts)
                progress.advance(bar, len(photos))
        return receipts

    def learn(self, name: str, fit: Fit, examples: Examples) -> None:
        with counting_progress() as progress:
            bar = progress.add_task(f"Training {name}", total=fit.recipe.epochs)
            for history in fit.train(examples, torch.device(self._device())):
                progress.update(bar, completed=len(history))

    def check(self, name: str, overrides: dict[str, Any]) -> AnyRecipe:
        """Catch mistakes before the long work."""
        dataset = Dataset.load(self.workspace.dataset)
        recipe = resolve_recipe(name, dataset.project, overrides)
        if not dataset.outfits_in("train") and not (recipe.reader and needs_prior(dataset, recipe)):
            raise OutfitError(f'The recipe "{name}" needs outfits to learn from. Give a file of them with --outfits.')
        return recipe

    def run(self, name: str, overrides: dict[str, Any]) -> None:
        """Extract, and train a model with its explainer."""
        recipe = self.check(name, overrides)
        if recipe.reader:
            self.extract(recipe.reader)
        # The explainer comes first, so that the model goes live with it, as one version.
        if name != PAICM:
            if reason := why_untrainable(self.workspace, recipe.reader):
                console.print(f"The model will not explain clashes: {reason}.")
            else:
                self.train(PAICM, {"encoder": recipe.encoder, "crop": recipe.crop}, share=False)
        self.train(name, overrides)

    def extract(self, encoder_name: str) -> Outcome:
        open_stored(self.workspace.dataset, "dataset")  # Locking would create a mistyped workspace.
        with folder_lock(self.workspace.root, wait=0):
            with working("Looking for new photos"):
                extraction = Extraction(self.workspace, encoder_name)
            if not extraction.pending:
                console.print(f"Extract: skipped, since no photo is new to {encoder_name}.")
            outcome = extraction.publish(self.encode(extraction) if extraction.pending else [])
            print_extraction(outcome)
            with working("Reading slots from photos"):
                settle_slots(self.workspace, encoder_name)
        return outcome

    def train(
        self,
        name: str,
        overrides: dict[str, Any],
        force: bool = False,
        fresh: bool = False,
        accept_worse: bool = False,
        share: bool = True,
    ) -> None:
        """Unless `share`, a new explainer waits in the workspace for the next model that is published."""
        workspace = self.workspace
        workspace_project(workspace)  # Locking would create a mistyped workspace.
        with folder_lock(workspace.root, wait=0):
            plan = Retraining(workspace, name, overrides)
            if plan.tuned:
                console.print(f"Train: keeping the tuned {', '.join(plan.tuned)}.")
            self.keep_explaining(name, plan.recipe)
            if (reason := plan.why_needless(accept_worse)) and not (force or fresh):
                console.print(f"Train: skipped, since {reason}.")
                if name != PAICM and plan.can_take_catalog:
                    with working("Storing the catalog"):
                        print_release(workspace, name, release_catalog(workspace, name, accept_worse))
            else:
                self._train(name, plan, force, fresh, accept_worse)
            for model in attach_everywhere(workspace, accept_worse) if name == PAICM and share else ():
                console.print(f"The model {model} has the new explainer.")

    def keep_explaining(self, name: str, recipe: AnyRecipe) -> None:
        """A model that explains today must not lose that by moving to another encoder."""
        served = served_version(self.workspace, name)
        if served and served.info.get("explainer", {}).get("encoder") not in (None, recipe.reader):
            self.train(PAICM, {"encoder": recipe.encoder, "crop": recipe.crop}, share=False)

    def _train(self, name: str, plan: Retraining, force: bool, fresh: bool, accept_worse: bool) -> None:
        began = time.perf_counter()
        with working("Preparing the examples"):
            examples, schedule, key = plan.start(fresh)
        fit = Fit(f"{plan.folder}/{key}", schedule, make_task)
        if plan.has_the_weights and not (force or fresh):
            console.print("Train: the served weights stay, since no setting that training reads has changed.")
            weights, history = plan.served_weights()
        else:
            if not fit.finished():
                self.learn(name, fit, examples)
            weights, history = fit.weights(), fit.history()
            console.print(f"Train: done in {time.perf_counter() - began:.0f} s. {describe_history(history)}")
        with working("Calibrating, and storing the model"):
            info = {"history": history, "tuned": plan.tuned}
            release = store(plan.workspace, name, plan.recipe, examples, weights, info, accept_worse)
        plan.settle(keep_fit=not release.accepted and not release.has_new_habits)
        print_release(self.workspace, name, release)

    def _device(self) -> str:
        return self.device if self.device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
