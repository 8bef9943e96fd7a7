"""A transformer's large products in 8-bit integers, which take half the time of bf16 ones on an x86 processor.

Each patch is scaled by itself, so a photo's features do not depend on the others in its batch.
"""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LARGEST_INPUT = 255
# In a narrower layer, scaling the inputs costs what the product saves.
LEAST_WIDTH = 384
# Rounding changes most layers' outputs by 1 to 3%. A few have far larger inputs in some channels, and are left alone.
MOST_LAYER_ERROR = 0.04
LEAST_COSINE = 0.98
# Every patch of a plain backdrop is alike in the first block, so their rounding errors add up.
EXACT_LAYERS = 6


def gains_from_int8() -> bool:
    """On x86, unless it has AMX: there bf16 products cost little more than scaling their inputs would."""
    is_x86 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and not torch.cpu._is_amx_tile_supported()


def largest_weight() -> int:
    """Without VNNI, a processor adds pairs of products in 16 bits, which full 8-bit weights would overflow."""
    return 127 if torch.cpu._is_vnni_supported() else 63


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear, typical: Tensor, is_normalised: bool) -> None:
        """After a norm, each channel has a steady mean and spread. `typical` rows show them, to be evened out."""
        super().__init__()
        weight, mean = layer.weight, typical.mean(0)
        self.evening: tuple[Tensor, Tensor] | None = None
        if is_normalised:
            gains = (weight.square().mean(0).sqrt().clamp(min=1e-8) / typical.std(0).clamp(min=1e-4)).sqrt()
            weight, self.evening = weight / gains, (gains, -mean * gains)
        self.steps = weight.abs().amax(1).clamp(min=1e-12) / largest_weight()
        whole = (weight / self.steps.unsqueeze(1)).round_()
        self.packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.sums, self.constant = whole.sum(1) * self.steps, F.linear(mean * is_normalised, layer.weight, layer.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).float()
        if self.evening:
            rows = self.evening[1].addcmul(rows, self.evening[0])
        low = rows.amin(1, keepdim=True)
        step = (rows.amax(1, keepdim=True) - low).clamp_(min=1e-6) / LARGEST_INPUT
        # Straight to uint8 has no vectorised kernel.
        whole = (rows - (low - step / 2)).mul_(1 / step).short().byte()
        products = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float, "none", [], ""
        )
        return products.mul_(step).addcmul_(low, self.sums).add_(self.constant).unflatten(0, inputs.shape[:-1])


def in_int8(network: nn.Module, size: tuple[int, int]) -> nn.Module:
    """A network with nearly the same outputs, or else this one."""
    normalised: list[Tensor] = []
    tried: list[tuple[str, Int8Linear, float]] = []

    def try_rounding(name: str, layer: nn.Linear, inputs: Tensor, outputs: Tensor) -> None:
        if inputs.dim() == 3 and inputs.shape[1] > 1:  # What follows the pooling is a small share of the work.
            rounded = Int8Linear(layer, inputs.flatten(0, 1), inputs is normalised[-1])
            tried.append((name, rounded, _relative_error(rounded(inputs), outputs)))

    hooks = []
    for name, layer in network.named_modules():
        if isinstance(layer, nn.LayerNorm):
            hooks.append(layer.register_forward_hook(lambda _, __, output: normalised.append(output)))
        elif isinstance(layer, nn.Linear) and layer.in_features >= LEAST_WIDTH:
            hooks.append(
                layer.register_forward_hook(
                    lambda layer, inputs, outputs, name=name: try_rounding(name, layer, inputs[0], outputs)
                )
            )
    normalised.append(probes := _shapes_on_white(size))
    expected = network(probes)
    for hook in hooks:
        hook.remove()
    # The copy shares the weights.
    rounded = copy.deepcopy(network, {id(weight): weight for weight in network.parameters()})
    for name, layer, error in tried[EXACT_LAYERS:]:
        if error <= MOST_LAYER_ERROR:
            rounded.set_submodule(name, layer)
    return rounded if F.cosine_similarity(rounded(probes), expected).min() >= LEAST_COSINE else network


def _relative_error(found: Tensor, expected: Tensor) -> float:
    """Against what tells one patch from another, since some channels are large and the same in all of them."""
    typical = expected.flatten(0, 1).median(0).values
    return ((found - expected).norm(dim=2) / (expected - typical).norm(dim=2)).mean().item()


def _shapes_on_white(size: tuple[int, int]) -> Tensor:
    """A smooth and a patterned one, always the same, so that every process rounds alike."""
    random = torch.Generator().manual_seed(0)

    def blur(channels: int, side: int) -> Tensor:
        return F.interpolate(torch.rand(1, channels, side, side, generator=random), size, mode="bicubic")

    return torch.cat([torch.where(blur(1, 4) > 0.5, 2 * blur(3, side) - 1, 0.9) for side in (4, 32)])
