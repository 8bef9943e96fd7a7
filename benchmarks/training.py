"""The training loop beside an eager fp32 loop over padded batches from a DataLoader, at the same batch size.

python -m benchmarks.training WORK [--recipe paper] [--device cuda]
"""

import timeit
from collections.abc import Callable
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from benchmarks.targets import record
from jobs.command import WorkArgument, run_command
from outfit.core.console import console
from outfit.core.recipes import Recipe
from outfit.data.dataset import Dataset
from outfit.networks.network import Network
from outfit.networks.tensors import PAD, Inputs, Outfits
from outfit.storage.workspace import Workspace
from outfit.training.examples import OutfitExamples
from outfit.training.loop import Loop
from outfit.training.outfit_task import OutfitTask
from outfit.training.recipe_choice import resolve_recipe


class PaddedLSTMs(nn.Module):
    """Eq. 3 and 5 as the PyTorch guides would have them: `nn.LSTM` over the padded batch."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        width = recipe.width
        self.lstms = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.outputs = nn.ModuleList(
            nn.Sequential(nn.Dropout(recipe.dropout), nn.Linear(width, width)) for _ in range(2)
        )
        self.ends = nn.Parameter(torch.zeros(2, 1, width))

    def forward(self, outfits: Outfits, *_: Tensor | None) -> dict[str, Tensor]:
        vectors, mask, losses = outfits.items.vectors, outfits.mask, {}
        flipped = (outfits.sizes[:, None] - 1 - torch.arange(mask.shape[1], device=mask.device)) % mask.shape[1]
        for side, members in enumerate([outfits.members, outfits.members.gather(1, flipped)]):
            states = self.outputs[side](self.lstms[side](vectors[members])[0])[mask]
            following = F.pad(members[:, 1:], (0, 1), value=PAD)[mask] % (len(vectors) + 1)
            losses[str(side)] = F.cross_entropy(states @ torch.cat([vectors, self.ends[side]]).T, following)
        return losses


def stock_network(data: OutfitExamples, recipe: Recipe, device: str) -> Network:
    network = OutfitTask(data, recipe, device).network
    if recipe.network == "bilstm":
        lstm = network.compatibility
        lstm.forwards = lstm.backwards = None
        lstm.padded = PaddedLSTMs(recipe).to(device)
        lstm.losses = lstm.padded.forward
    return network


def eager_epoch(network: Network, data: OutfitExamples, recipe: Recipe, device: str) -> float:
    def collate(outfits: list[Tensor]) -> tuple[Inputs, Tensor]:
        rows = [outfit[outfit != PAD] for outfit in outfits]
        places = torch.arange(sum(map(len, rows))).split([len(each) for each in rows])
        inputs = data.inputs[torch.cat(rows)]
        return replace(inputs, features=inputs.features.float()), pad_sequence(list(places), True, PAD)

    parameters = list(network.parameters())
    optimizer = torch.optim.AdamW(parameters, recipe.learning_rate)
    for inputs, members in DataLoader(list(data.train), recipe.batch_size, shuffle=True, collate_fn=collate):  # type: ignore[arg-type]
        optimizer.zero_grad()
        rows = torch.arange(len(inputs.slots), device=device)
        readings = network.read(inputs.to(device))
        outfits = Outfits(network.embed_rows(readings, rows), members.to(device))
        loss = network.losses(readings, rows, outfits, 0.0 * rows, 0 * rows)["total"]
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 5)
        optimizer.step()
    return loss.item()


def compare(workspace: Workspace, name: str, device: str, rounds: int) -> None:
    recipe = resolve_recipe(name, Dataset.load(workspace.dataset).project, {})
    data = OutfitExamples.load(workspace, recipe)
    loop, eager = Loop(OutfitTask(data, recipe, device), recipe), stock_network(data, recipe, device)
    ours = fastest(loop.train_epoch, rounds)
    stock = fastest(lambda: eager_epoch(eager, data, recipe, device), rounds)
    tenfold = Loop(OutfitTask(replace(data, train=data.train.repeat(10, 1)), recipe, device), recipe)
    # Ten epochs against one, so that both take as long and meet as much noise.
    growth = 10 * fastest(tenfold.train_epoch, 1) / fastest(lambda: [loop.train_epoch() for _ in range(10)], 1)
    outfits = len(data.train)
    console.print(
        f"| {name} | {recipe.batch_size} | {outfits / ours:,.0f} | {outfits / stock:,.0f} | {stock / ours:.1f}x "
        f"| {growth:.1f}x |"
    )
    record(f"Training, {name}", "times the eager loop", stock / ours, 2 if device == "cpu" else 5)
    record(f"Training, {name}", "an epoch's time with ten times the outfits", growth, 10, at_most=True)
    if device != "cpu":
        record(f"Training, {name}", "outfits/s", outfits / ours, 60_000 if name == "paper" else None)


def fastest(epoch: Callable[[], object], rounds: int) -> float:
    return min(timeit.repeat(epoch, "gc.enable()", repeat=rounds, number=1))


def main(work: WorkArgument, recipe: list[str] = ["paper", "default"], device: str = "cpu", rounds: int = 2) -> None:  # noqa: B006
    console.print("| Recipe | Batch | Outfits/s | Eager loop | Ratio | Ten times the outfits |\n" + "|---" * 6 + "|")
    for name in recipe:
        compare(Workspace(work), name, device, rounds)


if __name__ == "__main__":
    run_command(main)
