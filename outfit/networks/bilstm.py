"""The paper's model of an outfit: a sequence, read by one LSTM forwards and by another backwards (eq. 1 to 5)."""

import copy
import math
from functools import cached_property
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from outfit.core.slots import SLOTS
from outfit.networks.compatibility import Compatibility
from outfit.networks.prefixes import Prefixes, Reader, lstm_step, packed
from outfit.networks.tensors import PAD, Outfits, Readings, is_asynchronous

REFERENCE_ITEMS = 1024
PAPER_CANDIDATES = 4


class Direction(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(width, width)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, width))
        self.end = nn.Parameter(torch.zeros(width))

    def forward(self, vectors: Tensor, sequences: Tensor) -> Tensor:
        """h after each item of the left-aligned `sequences` (B, L), in the order of `sequences != PAD`.

        The cell is stepped by hand so that padding costs nothing, and so that an item which occurs many times has
        its input gates computed once.
        """
        mask = sequences != PAD
        order = mask.sum(1).argsort(descending=True, stable=True)
        place = (mask.flatten().cumsum(0) - 1).view_as(mask)[order].T[mask[order].T]
        used, steps = sequences[order].T[mask[order].T].unique(return_inverse=True)
        input_gates = F.linear(vectors[used], self.cell.weight_ih, self.cell.bias_ih + self.cell.bias_hh)
        states: list[Tensor] = []
        memory = input_gates.new_zeros(len(sequences), self.cell.hidden_size)
        for gates in F.embedding(steps, input_gates).split([count for count in mask.sum(0).tolist() if count] or [0]):
            if states:
                gates = gates + F.linear(states[-1][: len(gates)], self.cell.weight_hh)
            state, memory = lstm_step(gates, memory[: len(gates)])
            states.append(state)
        return self.output(F.embedding(place.argsort(), torch.cat(states)))

    def padded(self, vectors: Tensor, sequences: Tensor) -> Tensor:
        """(B, L, width): h at every place. No shape depends on the sequences' lengths."""
        input_gates = F.linear(vectors, self.cell.weight_ih, self.cell.bias_ih + self.cell.bias_hh)
        state = memory = input_gates.new_zeros(len(sequences), self.cell.hidden_size)
        states = []
        for gates in F.embedding(sequences.clamp(min=0), input_gates).unbind(1):
            state, memory = lstm_step(gates + F.linear(state, self.cell.weight_hh), memory)
            states.append(state)
        return self.output(torch.stack(states, dim=1))

    def reader(self, reference: Tensor, reference_weights: Tensor) -> Reader:
        cell, output = self.cell, self.output.get_submodule("1")
        return Reader(
            input_gates=packed(cell.weight_ih, cell.bias_ih + cell.bias_hh),
            state_gates=packed(cell.weight_hh),
            output=packed(*output.parameters()),
            rivals=packed(torch.vstack([reference, self.end]), F.pad(reference_weights, (0, 1))),
            width=cell.hidden_size,
        )

    def last_state(self, vectors: Tensor, sequences: Tensor) -> Tensor:
        """(B, width). An empty sequence predicts nothing, and gives zeros."""
        sizes = (sequences != PAD).sum(1)
        return F.pad(self(vectors, sequences), (0, 0, 1, 0))[sizes.cumsum(0)] * (sizes > 0).unsqueeze(1)


class BiLSTM(Compatibility):
    reference: Tensor
    reference_weights: Tensor
    prefixes: list[Prefixes] | None = None  # Of each direction, in a search.

    def __init__(self, feature_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(feature_width, width))
        self.forwards, self.backwards = Direction(width, dropout), Direction(width, dropout)
        # After training, a fixed sample of the catalog stands in for it in the denominator of eq. 2.
        self.register_buffer("reference", torch.zeros(REFERENCE_ITEMS, width))
        self.register_buffer("reference_weights", torch.zeros(REFERENCE_ITEMS))

    def embed(self, readings: Readings, rows: Tensor) -> Tensor:
        return self.project(readings.features.index_select(0, rows))

    def meet_catalog(self, vectors: Tensor) -> None:
        sample = torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))[:REFERENCE_ITEMS]
        self.reference[: len(sample)] = vectors[sample]
        self.reference_weights.fill_(-math.inf)[: len(sample)] = math.log(len(vectors) / len(sample))
        vars(self).pop("_readers", None)

    def for_search(self, vectors: Tensor) -> Self:
        if is_asynchronous(vectors.device):  # The tree is kept by the host, which would wait at each step.
            return self
        remembering = copy.copy(self)
        remembering.prefixes = [Prefixes(reader, vectors) for reader in self._readers]
        return remembering

    @cached_property
    def _readers(self) -> list[Reader]:
        return [each.reader(self.reference, self.reference_weights) for each in (self.forwards, self.backwards)]

    def queries(self, outfits: Outfits, slots: Tensor) -> Tensor:
        before, after = self._states_around(outfits, slots)
        return before + after

    def losses(self, outfits: Outfits, offsets: Tensor, kinds: Tensor | None) -> dict[str, Tensor]:
        """Eq. 3 and 5, averaged over the batch, whose outfits are left-aligned."""
        vectors, losses = outfits.items.vectors, {}
        offsets = F.pad(offsets, (0, 1), value=math.log(len(outfits.members)))
        places, is_real = outfits.places()
        weights = is_real / outfits.sizes[places // outfits.members.shape[1]] / len(outfits.members)
        for name, direction, (sequences, _) in self._readings(outfits):
            states = (
                direction.padded(vectors, sequences).flatten(0, 1)[places]
                if outfits.room
                else direction(vectors, sequences)
            )
            logits = states @ torch.cat([vectors, direction.end.unsqueeze(0)]).T
            following = _following(sequences).take(places)
            answers = following.masked_fill(following == PAD, len(vectors))
            losses[name] = (F.cross_entropy(logits.float() + offsets, answers, reduction="none") * weights).sum()
        return losses

    def likelihood(self, outfits: Outfits) -> Tensor:
        """-(E_f + E_b)."""
        forwards, backwards = (
            self.prefixes[side].log_likelihoods(sequences)
            if self.prefixes
            else self._log_next(direction, outfits, sequences).sum(1)
            for side, (_, direction, (sequences, _)) in enumerate(self._readings(outfits))
        )
        return (forwards + backwards) / outfits.sizes.clamp(min=1)

    def item_fits(self, outfits: Outfits) -> Tensor:
        """The mean log probability of an item, over the directions that predict it."""
        total = torch.zeros_like(outfits.members, dtype=torch.float)
        count = torch.zeros_like(total)
        for _, direction, (sequences, order) in self._readings(outfits):
            predicted = (sequences[:, 1:] != PAD).float()
            total.scatter_add_(1, order[:, 1:], self._log_next(direction, outfits, sequences)[:, :-1] * predicted)
            count.scatter_add_(1, order[:, 1:], predicted)
        return total / count.clamp(min=1)

    def fill_blank(self, outfit: Outfits, targets: Tensor, slots: Tensor, prior: Tensor) -> Tensor:
        """Eq. 17, with each candidate at its own slot's place in the sequence."""
        distinct, of_candidate = slots.unique(return_inverse=True)
        states = self._states_around(Outfits(outfit.items, outfit.members.expand(len(distinct), -1)), distinct)
        logits = torch.stack([(targets @ state.T).gather(1, of_candidate.unsqueeze(1))[:, 0] for state in states])
        # Probabilities shrink as candidates multiply. This keeps gamma's weight as it is among the paper's four.
        return (logits + prior).softmax(1).sum(0) * len(targets) / PAPER_CANDIDATES

    def _readings(self, outfits: Outfits) -> list[tuple[str, Direction, tuple[Tensor, Tensor]]]:
        return [
            ("forward", self.forwards, _sequences(outfits, backwards=False)),
            ("backward", self.backwards, _sequences(outfits, backwards=True)),
        ]

    def _states_around(self, outfits: Outfits, slots: Tensor) -> tuple[Tensor, Tensor]:
        """Order within a slot means nothing, so both directions read the items of the blank's own slot."""
        before = _sequences(outfits.keep(outfits.slots <= slots.unsqueeze(1)), backwards=False)[0]
        after = _sequences(outfits.keep(outfits.slots >= slots.unsqueeze(1)), backwards=True)[0]
        if self.prefixes:
            return self.prefixes[0].last_outputs(before), self.prefixes[1].last_outputs(after)
        vectors = outfits.items.vectors
        return self.forwards.last_state(vectors, before), self.backwards.last_state(vectors, after)

    def _log_next(self, direction: Direction, outfits: Outfits, sequences: Tensor) -> Tensor:
        """(B, L): log P of what follows each item, which after the last is the end token."""
        states, following = direction(outfits.items.vectors, sequences), _following(sequences)[sequences != PAD]
        answers = torch.where((following == PAD).unsqueeze(1), direction.end, outfits.items.vectors[following])
        catalog = (states @ self.reference.T + self.reference_weights).logsumexp(1)
        log_next = (states * answers).sum(1) - catalog.logaddexp(states @ direction.end)
        return log_next.new_zeros(sequences.shape).masked_scatter(sequences != PAD, log_next)


def _sequences(outfits: Outfits, backwards: bool) -> tuple[Tensor, Tensor]:
    """Members left-aligned in slot order or its reverse, and the positions that they came from."""
    length = outfits.members.shape[1]
    rank = outfits.slots * length + torch.arange(length, device=outfits.members.device)
    order = (-rank if backwards else rank).masked_fill(~outfits.mask, len(SLOTS) * length).argsort(dim=1)
    return outfits.members.gather(1, order), order


def _following(sequences: Tensor) -> Tensor:
    return F.pad(sequences[:, 1:], (0, 1), value=PAD)
