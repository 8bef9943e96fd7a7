"""There is no GPU here: the CPU plays one, with a planted fault."""

import numpy as np
import pytest
import torch
import torchvision.io

from outfit.core.errors import OutfitError
from outfit.features import pixels
from outfit.features.extraction import Extraction, PartWriter, read_pending
from outfit.features.photo_encoder import PhotoEncoder
from tests.photo_files import ENCODER, numbered_photo, workspace_with


@pytest.fixture
def write(tmp_path):
    """Writes a part of three batches as a GPU's actor would, with `fault` applied to the first batch's pixels."""
    images = {str(number): tmp_path / f"{number}.jpg" for number in range(20)}
    for number, path in enumerate(images.values()):
        path.write_bytes(numbered_photo(number) if number else b"junk")
    run = Extraction(workspace_with(tmp_path / "work", images), ENCODER)

    def write(fault):
        writer, faults = PartWriter(run.folder, ENCODER, "cuda"), [fault]
        writer.encoder = PhotoEncoder(ENCODER)
        writer.encoder.network.network.register_forward_pre_hook(lambda _, x: faults.pop()(*x) if faults else None)
        return writer(next(read_pending(run.pending, run.fetcher, run.known_hashes())))

    return write


def overwritten(inputs):
    inputs[:, :, :112] = inputs.flip(0, 2).transpose(2, 3)[:, :, :112]
    return inputs


@pytest.mark.parametrize("fault", [overwritten, lambda inputs: inputs * np.nan])
def test_wrong_features_are_not_stored(write, tmp_path, fault):
    with pytest.raises(OutfitError, match="differ from the CPU's"):
        write(fault)
    assert not list(tmp_path.glob("work/features/*/parts/*"))


def test_wrong_pixels_are_not_stored(write, monkeypatch):
    decodings = []

    def blanked_on_the_gpu(*arguments, **options):
        decodings.append(batch := pixels.prepare_photos(*arguments, **options))
        batch.pixels[:, :, :50] *= len(decodings) % 2 == 0
        return batch

    monkeypatch.setattr("outfit.features.cpu_check.prepare_photos", blanked_on_the_gpu)
    with pytest.raises(OutfitError, match="its pixels differ"):
        write(lambda inputs: inputs)


def test_a_devices_rounding_is_no_fault(write, tmp_path):
    write(lambda inputs: inputs.half().to(inputs.dtype) + 0.004)
    assert len(list(tmp_path.glob("work/features/*/parts/*"))) == 1


def test_the_gpu_is_idle_before_jpegs_are_decoded_and_after_a_failure(monkeypatch):
    calls = []

    def failing_decoder(*_):
        calls.append("decode")
        raise RuntimeError

    monkeypatch.setattr(torch.cuda, "synchronize", calls.append)
    monkeypatch.setattr(torchvision.io, "decode_jpeg", failing_decoder)
    with pytest.raises(RuntimeError):
        pixels._decode_jpegs([numbered_photo(1)], "cuda")
    assert calls == ["cuda", "decode", "cuda"]
