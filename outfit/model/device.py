"""A fault of the device that a model is read onto. PyTorch raises the same error for it as for a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from outfit.core.errors import OutfitError


@contextmanager
def device_faults_named(device: str) -> Iterator[None]:
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:  # A build without CUDA asserts.
        raise _unusable(device, error) from None
    try:
        yield
    except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
        raise _unusable(device, error) from None


def _unusable(device: str, error: Exception) -> OutfitError:
    reason = str(error).partition("\n")[0]
    return OutfitError(f'The model cannot be loaded on the device "{device}": {reason}')
