"""Run a frozen encoder as fast as the hardware allows, with the features that fp32 would give."""

import copy
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from outfit.features.backbone import Backbone
from outfit.features.int8 import gains_from_int8, in_int8

# In bf16, the faint shading of a plain backdrop is lost in a CNN's first layers: Inception-V3's cosine to fp32 falls
# to 0.99. Keeping these few in fp32 costs 3% of the time.
EXACT_CONVOLUTIONS = 2

# A layer's name, its input and its output.
Call = tuple[str, Tensor, Tensor]


def fast_dtype(device: str) -> torch.dtype:
    """Half precision is slower than fp32 on a processor that has to emulate it."""
    if device != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class FastNetwork:
    """uint8 pixels (n, 3, height, width) to vectors (n, `width`).

    Once compiled, n is at most `compiled_batch`. With `rounded`, a CPU multiplies in int8 where that is faster.
    """

    @torch.no_grad()
    def __init__(self, backbone: Backbone, device: str, rounded: bool = False) -> None:
        self.dtype = fast_dtype(device)
        self.compiled_batch: int | None = None
        self.mean = 255 * torch.tensor(backbone.mean, device=device)[:, None, None]
        self.std = 255 * torch.tensor(backbone.std, device=device)[:, None, None]
        network = backbone.network.to(device)
        probe = torch.rand(1, 3, *backbone.size, generator=torch.Generator().manual_seed(0)).to(device)
        expected, calls = _trace(network, probe)
        self.width: int = expected.shape[1]

        if pairs := _conv_norm_pairs(network, calls):
            folded = _fold(copy.deepcopy(network), pairs)
            # Folding is wrong where a shortcut takes a convolution's output too.
            if F.cosine_similarity(folded(probe), expected).item() > 0.9999:
                network = folded
        network.to(memory_format=torch.channels_last)
        convolutions = [name for name, _, _ in calls if isinstance(network.get_submodule(name), nn.Conv2d)]
        is_bf16, self.rounded = self.dtype == torch.bfloat16, rounded and device == "cpu" and gains_from_int8()
        if self.rounded or is_bf16:
            # The two forms differ by less than bf16 can show, and only the exact one has a fast CPU kernel.
            for name in [name for name, layer in network.named_modules() if type(layer).__name__ == "GELUTanh"]:
                network.set_submodule(name, nn.GELU())
        self.mixed = is_bf16 and (self.rounded or len(convolutions) > EXACT_CONVOLUTIONS)
        if self.rounded:
            network = in_int8(network, backbone.size)
            if is_bf16:
                _rest_in_bf16(network)
        elif self.mixed:
            for name in convolutions[:EXACT_CONVOLUTIONS]:
                _keep_exact(network.get_submodule(name))
            for name in convolutions[EXACT_CONVOLUTIONS:]:
                network.get_submodule(name).to(self.dtype)
        else:
            network.to(self.dtype)
        self.network: Any = network

    def compile(self, batch: int) -> None:
        if not self.compiled_batch:
            self.network = torch.compile(self.network, dynamic=False)
        self.compiled_batch = batch

    def __call__(self, pixels: Tensor) -> Tensor:
        count = len(pixels)
        inputs = ((pixels - self.mean) / self.std).to(torch.float32 if self.mixed else self.dtype)
        if self.compiled_batch:
            # Each new shape would be compiled afresh.
            inputs = F.pad(inputs, (0, 0, 0, 0, 0, 0, 0, self.compiled_batch - count))
        with torch.autocast("cpu", torch.bfloat16, enabled=self.mixed):
            return self.network(inputs.contiguous(memory_format=torch.channels_last))[:count]


def _rest_in_bf16(network: Any) -> None:
    """The products that are not in int8. Norms and sums stay in fp32, which is no slower."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.MultiheadAttention):
            layer.bfloat16()
    # For so few patches, plain bf16 products take half the time of the fused kernel.
    network.model.set_attn_implementation("eager")


def _keep_exact(layer: nn.Module) -> None:
    forward = torch.autocast("cpu", enabled=False)(layer.forward)
    layer.forward = lambda inputs: forward(inputs.float())


def _trace(network: nn.Module, probe: Tensor) -> tuple[Tensor, list[Call]]:
    """The output, and each convolution and batch norm in the order that they ran."""
    calls: list[Call] = []
    hooks = [
        layer.register_forward_hook(lambda _, inputs, output, name=name: calls.append((name, inputs[0], output)))
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)
    ]
    output = network(probe)
    for hook in hooks:
        hook.remove()
    return output, calls


def _conv_norm_pairs(network: nn.Module, calls: list[Call]) -> list[tuple[str, str]]:
    return [
        (conv, norm)
        for (conv, _, output), (norm, received, _) in pairwise(calls)
        if output is received
        and isinstance(network.get_submodule(conv), nn.Conv2d)
        and isinstance(network.get_submodule(norm), nn.BatchNorm2d)
    ]


def _fold(network: Any, pairs: list[tuple[str, str]]) -> nn.Module:
    for conv, norm in pairs:
        network.set_submodule(conv, fuse_conv_bn_eval(network.get_submodule(conv), network.get_submodule(norm)))
        # timm keeps the activation inside its norm layers.
        network.set_submodule(norm, getattr(network.get_submodule(norm), "act", nn.Identity()))
    return network
