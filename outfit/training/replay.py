"""Replay a training step from a CUDA graph. Its kernels are so small that launching them takes longer than they do."""

import gc
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Step = Callable[[Tensor], dict[str, Tensor]]


@dataclass(frozen=True)
class Recording:
    graph: torch.cuda.CUDAGraph
    examples: Tensor
    losses: dict[str, Tensor]


class ReplayedStep:
    """`step` must never make the host wait, and its shapes may depend only on the number of examples.

    The losses that a call gives are overwritten by a later one.
    """

    def __init__(self, step: Step) -> None:
        gc.collect()  # An earlier trial's graph must not be freed while this one records.
        self.step, self.stream = step, torch.cuda.Stream()
        self.recordings: dict[int, Recording] = {}

    def __call__(self, examples: Tensor) -> dict[str, Tensor]:
        if recording := self.recordings.get(len(examples)):
            recording.examples.copy_(examples)
            recording.graph.replay()
            return recording.losses
        # A real step comes first, on the stream that will record: it makes the optimiser's state and the workspaces.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            losses = self.step(examples)
        graph, recorded_examples = torch.cuda.CUDAGraph(), examples.clone()
        with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
            self.recordings[len(examples)] = Recording(graph, recorded_examples, self.step(recorded_examples))
        return losses
