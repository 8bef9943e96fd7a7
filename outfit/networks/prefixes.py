"""An LSTM's states for the sequences that one search has met. A look that grows pays only for its new steps."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.networks.tensors import PAD

# About 50 MB of states in the paper's network. Past this they are forgotten, and worked out again as needed.
MOST_KEPT = 8192

Layer = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Reader:
    """One direction of a trained network."""

    input_gates: Layer
    state_gates: Layer
    output: Layer
    # From an output: the logits of the items that stand in for the catalog, and last of the end token.
    rivals: Layer
    width: int


def lstm_step(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """The next state and memory."""
    let_in, keep, content, let_out = gates.chunk(4, dim=1)
    memory = keep.sigmoid() * memory + let_in.sigmoid() * content.contiguous().tanh()
    return let_out.sigmoid() * memory.tanh(), memory


def packed(weight: Tensor, bias: Tensor | None = None) -> Layer:
    """A CPU would otherwise lay the matrix out anew for each product, which with few rows takes most of its time."""
    if not (weight.is_cpu and torch.backends.mkldnn.is_available()):
        return lambda rows: F.linear(rows, weight, bias)
    laid_out = torch.ops.mkldnn._reorder_linear_weight(weight, None)
    return lambda rows: torch.ops.mkldnn._linear_pointwise(rows, laid_out, bias, "none", [], "")


class Prefixes:
    """A tree, in which node 0 is the empty sequence and each other one adds an item to its parent."""

    def __init__(self, reader: Reader, vectors: Tensor) -> None:
        self.reader, self.vectors = reader, vectors
        self._nodes: dict[tuple[int, int], int] = {}
        self._make_room(0)

    def last_outputs(self, sequences: Tensor) -> Tensor:
        """(B, width) for left-aligned `sequences`. An empty one predicts nothing, and gives zeros."""
        nodes = self._paths(sequences).amax(1)
        return self.outputs[nodes]

    def log_likelihoods(self, sequences: Tensor) -> Tensor:
        """(B,): log P of each item but the first, and of the end token."""
        paths = self._paths(sequences)
        return self.log_items[paths].sum(1) + self.log_ends[paths.amax(1)]

    def _make_room(self, size: int) -> None:
        self._nodes.clear()
        self._input_gates: dict[int, Tensor] = {}  # By item.
        self.states, self.memories, self.outputs = kept = self.vectors.new_empty(3, size + 1, self.reader.width)
        kept[:, 0] = 0
        self.log_totals, self.log_items, self.log_ends = self.vectors.new_zeros(3, size + 1)

    def _paths(self, sequences: Tensor) -> Tensor:
        """(B, L): the node that each item leads to, and 0 for padding. A node's number is above its parent's."""
        if len(self._nodes) + sequences.numel() >= len(self.states):
            self._make_room(max(MOST_KEPT, sequences.numel()))
        known, paths = len(self._nodes), sequences.tolist()
        # Each wave holds (node, parent, item), and needs only the waves before it.
        waves: dict[int, list[tuple[int, int, int]]] = {}
        wave_of: dict[int, int] = {}
        for path in paths:
            parent = 0
            for place, item in enumerate(path):
                node = 0 if item == PAD else self._nodes.setdefault((parent, item), len(self._nodes) + 1)
                if node > known and node not in wave_of:
                    wave_of[node] = wave_of.get(parent, -1) + 1
                    waves.setdefault(wave_of[node], []).append((node, parent, item))
                path[place] = parent = node
        if waves:
            self._work_out(list(waves.values()))
        return sequences.new_tensor(paths)

    def _work_out(self, waves: list[list[tuple[int, int, int]]]) -> None:
        reader, new, tensor = self.reader, [each for wave in waves for each in wave], self.vectors.new_tensor
        if unread := list({item for _, _, item in new} - self._input_gates.keys()):
            self._input_gates.update(zip(unread, reader.input_gates(self.vectors[unread]), strict=True))
        nodes, parents, items = tensor(new, dtype=torch.long).T
        sizes = list(map(len, waves))
        for wave, own, before in zip(waves, nodes.split(sizes), parents.split(sizes), strict=True):
            gates = torch.stack([self._input_gates[item] for _, _, item in wave])
            if any(parent for _, parent, _ in wave):
                distinct, places = before.unique(return_inverse=True)
                gates += reader.state_gates(self.states.index_select(0, distinct)).index_select(0, places)
            states, memories = lstm_step(gates, self.memories.index_select(0, before))
            self.states.index_copy_(0, own, states)
            self.memories.index_copy_(0, own, memories)
        self.outputs.index_copy_(0, nodes, outputs := reader.output(self.states.index_select(0, nodes)))
        logits = reader.rivals(outputs)
        self.log_totals[nodes] = totals = logits.logsumexp(1)
        self.log_ends[nodes] = logits[:, -1] - totals
        fits = torch.linalg.vecdot(self.outputs.index_select(0, parents), self.vectors.index_select(0, items))
        self.log_items[nodes] = fits - self.log_totals[parents]
