"""The joint model as a task for the training loop."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.recipes import Recipe
from outfit.features.accelerate import fast_dtype
from outfit.networks.losses import rejection_loss, sampling_offsets
from outfit.networks.network import Network
from outfit.networks.tensors import PAD, Outfits, Readings, is_asynchronous, stacked
from outfit.training.examples import OutfitExamples
from outfit.training.validation import validation_figures

PREPARED_OUTFITS, PREPARED_DRAWN = 20_000, 8_000
READ_TOGETHER = 4096
# An outfit teaches once for each of its items, and so should a rejected look.
REJECTION_WEIGHT = 4.0
# In an epoch with drawn outfits, which teach the styles and the slots of a look.
LEAST_STEPS = 2


def distinct_items(members: Tensor, room: int | None = None) -> tuple[Tensor, Tensor]:
    """The rows that occur in `members`, filled up to `room` with row 0, and `members` as places among them."""
    rows, order = members.flatten().sort()
    is_first = rows != F.pad(rows, (1, -1), value=PAD)
    numbers = is_first.cumsum(0) - 1
    distinct = rows.new_zeros(room or int(is_first.sum()) or 1).scatter_add_(0, numbers.clamp(min=0), rows * is_first)
    return distinct, torch.empty_like(rows).scatter_(0, order, numbers).view_as(members)


class OutfitTask:
    def __init__(self, data: OutfitExamples, recipe: Recipe, device: torch.device | str) -> None:
        widths = data.inputs.features.shape[1], data.inputs.details.shape[1], len(data.vocabulary.words)
        self.network = Network(recipe, *widths, prior=data.likeness is not None)
        if data.start:
            self.network.load_state_dict(data.start)
        else:
            typical = data.typical(PREPARED_DRAWN)
            rows, members = distinct_items(typical[:: math.ceil(len(typical) / PREPARED_OUTFITS)])
            self.network.prepare(data.inputs[rows], members)
        self.network.to(device)
        self.device = torch.device(device)
        # bfloat16 has float32's range, so gradients need no scaling.
        self.dtype = torch.bfloat16 if _has_bfloat16(self.device) else torch.float
        self.counts, self.can_choose = data.counts.to(device), data.can_choose
        self.train, self.real_count, self.epoch_size = (
            stacked(data.train, data.bought).to(device),
            len(data.train),
            data.epoch_size,
        )
        self.drawn, self.drawn_weight = data.drawn.to(device), data.drawn_weight
        self.least_size = LEAST_STEPS * recipe.batch_size * bool(len(data.drawn))
        parts = (data.inputs[start : start + READ_TOGETHER] for start in range(0, len(self.counts), READ_TOGETHER))
        self.readings = Readings.concat([self.network.read(part.to(device), self.dtype) for part in parts])
        if (prior := self.network.prior) and data.likeness is not None:
            prior.shares.copy_(torch.tensor(data.opinion_shares))
            if not data.start:
                prior.fit(self.readings, data.likeness.to(device))
        self.rejected = data.rejected.to(device)
        self.valid_rows, held_out = distinct_items(stacked(data.valid, data.rejected_valid).to(device))
        self.valid, self.rejected_valid = held_out.split([len(data.valid), len(data.rejected_valid)])
        self.kinds = data.categories.to(device)
        # The BiLSTM scores rejected looks step by step, without their padding.
        self.is_replayable = recipe.network != "bilstm" or not len(self.rejected)
        # With room for the most items that a batch can hold, a step has fixed shapes and never waits for the device.
        self.room = None
        if is_asynchronous(self.device):
            self.room = max(
                _most_items(outfits, recipe.batch_size, repeats)
                for outfits, repeats in (
                    (self.train, len(self) > len(data.train)),
                    (self.drawn, True),
                    (self.rejected, True),
                )
            )

    def __len__(self) -> int:
        return max(self.epoch_size, self.least_size)

    def losses(self, examples: Tensor) -> dict[str, Tensor]:
        parts = []
        if self.epoch_size:
            parts.append(
                (1 - self.drawn_weight, self._outfit_losses(self.train[self._rows_of(examples)], is_real=True))
            )
        if len(self.drawn):
            drawn = self.drawn[torch.randint(len(self.drawn), examples.shape, device=self.device)]
            parts.append((self.drawn_weight, self._outfit_losses(drawn, is_real=False)))
        losses = parts[0][1]
        if len(parts) > 1:
            losses = losses | {"total": torch.stack([weight * each["total"] for weight, each in parts]).sum()}
        if len(self.rejected):
            with self._autocast():
                losses["rejected"] = self._rejection_loss(len(examples))
        return losses | {"total": losses["total"] + losses.get("rejected", 0)}

    def _rows_of(self, examples: Tensor) -> Tensor:
        """An example is one of the shop's outfits, or else any bought pair."""
        rows, bought = examples % self.epoch_size, len(self.train) - self.real_count
        if bought:
            rows = rows.where(rows < self.real_count, self.real_count + torch.randint_like(rows, bought))
        return rows

    def _outfit_losses(self, members: Tensor, is_real: bool) -> dict[str, Tensor]:
        # Shuffled, since order within a slot means nothing, then left-aligned so that padding can be cut off.
        order = torch.rand(members.shape, device=self.device).masked_fill(members == PAD, 2).argsort(dim=1)
        order = order if self.room else order[:, : int((members != PAD).sum(1).max())]
        rows, members = distinct_items(members.gather(1, order), self.room)
        counts = self.counts[rows]
        offsets = sampling_offsets(counts, self.epoch_size, len(members)) if is_real else torch.zeros_like(counts)
        offsets = offsets.masked_fill(torch.arange(len(rows), device=self.device) > members.amax(), -math.inf)
        with self._autocast():
            outfits = Outfits(self.network.embed_rows(self.readings, rows), members, self.room)
            return self.network.losses(self.readings, rows, outfits, offsets, self.kinds[rows] if is_real else None)

    def _rejection_loss(self, outfits: int) -> Tensor:
        """For a batch of this many outfits. All rejections together never outweigh all outfits."""
        drawn = torch.randint(len(self.rejected), (min(outfits, len(self.rejected)),), device=self.device)
        rows, members = distinct_items(self.rejected[drawn], self.room)
        looks = Outfits(self.network.embed_rows(self.readings, rows), members)
        weight = min(1.0, REJECTION_WEIGHT * len(self.rejected) / len(self))
        return weight * rejection_loss(self.network.compatibility.item_fits(looks).float(), looks.mask)

    def validate(self) -> dict[str, float]:
        if not self.can_choose:
            return {}
        with self._autocast():
            outfits = Outfits(self.network.embed_rows(self.readings, self.valid_rows), self.valid)
        return validation_figures(self.network, outfits, self.kinds[self.valid_rows], self.rejected_valid)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


def _most_items(outfits: Tensor, batch_size: int, repeats: bool) -> int:
    sizes = sorted((outfits != PAD).sum(1).tolist(), reverse=True)
    return batch_size * max(sizes, default=0) if repeats else sum(sizes[:batch_size])


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return fast_dtype(device.type) == torch.bfloat16
