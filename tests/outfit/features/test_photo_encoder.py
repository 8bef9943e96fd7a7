import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from outfit.core.errors import OutfitError
from outfit.features import int8
from outfit.features.accelerate import FastNetwork
from outfit.features.backbone import Backbone, load_backbone, quiet_transformers
from outfit.features.int8 import Int8Linear, gains_from_int8
from outfit.features.photo_encoder import PhotoEncoder, gpu_batch
from outfit.features.pixels import prepare_photos
from outfit.features.text_encoder import load_text_encoder
from tests.photo_files import ENCODER, garment, saved

PHOTOS = [saved(garment("red", (244, 242, 238))), saved(garment("blue")), saved(garment((250, 250, 250), "ivory"))]
SIGLIP = "google/siglip-base-patch16-224"


@torch.inference_mode()
def cosine_to_fp32(backbone):
    pixels = prepare_photos(PHOTOS, backbone.size).pixels
    mean, std = (torch.tensor(values)[:, None, None] for values in (backbone.mean, backbone.std))
    expected = backbone.network((pixels / 255 - mean) / std)
    return F.cosine_similarity(FastNetwork(backbone, "cpu")(pixels).float(), expected).min()


@pytest.mark.parametrize("name", [ENCODER, "timm/inception_v3.tv_in1k", SIGLIP])
def test_the_fast_path_gives_the_features_of_fp32(name):
    assert cosine_to_fp32(load_backbone(name)) >= 0.995


def test_a_norm_is_not_folded_into_a_convolution_that_a_shortcut_reads():
    class PreActivated(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8)
            nn.init.normal_(self.norm.weight, std=5)

        def forward(self, pixels):
            shortcut = self.conv(pixels)
            return (self.norm(shortcut) + 3 * shortcut).mean((2, 3))

    torch.manual_seed(0)
    assert cosine_to_fp32(Backbone(PreActivated().eval(), (16, 16), (0, 0, 0), (1, 1, 1))) >= 0.995


def test_words_find_their_photos():
    vectors = PhotoEncoder(SIGLIP).encode(PHOTOS[:2]).features.vectors.astype(np.float32)
    words = load_text_encoder(SIGLIP).encode(["a red letter L", "a blue letter L"])
    assert np.linalg.norm(words, axis=1) == pytest.approx(1)
    assert (vectors @ words.T).argmax(1).tolist() == [0, 1]
    assert load_text_encoder(ENCODER) is None


def test_a_classifier_in_a_folder_gives_the_same_features_each_time(tmp_path):
    transformers = quiet_transformers()
    config = transformers.ViTConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=32)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path)
    first, second = (PhotoEncoder(str(tmp_path)).encode(PHOTOS).features.vectors for _ in range(2))
    assert first.shape == (3, 16)
    np.testing.assert_array_equal(first, second)
    assert load_text_encoder(str(tmp_path)) is None


def test_an_unknown_encoder_is_named(tmp_path):
    for name in ("resnet_1800", str(tmp_path)):
        with pytest.raises(OutfitError, match=f'"{name}" cannot be loaded'):
            PhotoEncoder(name)


@pytest.mark.skipif(not gains_from_int8(), reason="needs an x86 processor without AMX")
@pytest.mark.parametrize("is_older", [False, True], ids=["this processor", "one without bf16 or VNNI"])
def test_int8_keeps_the_features_and_reads_each_photo_by_itself(monkeypatch, is_older):
    if is_older:
        monkeypatch.setattr("outfit.features.accelerate.fast_dtype", lambda device: torch.float32)
        monkeypatch.setattr("outfit.features.int8.largest_weight", lambda: 63)
    rounded, exact = (PhotoEncoder(f"{SIGLIP}+crop", exact=exact) for exact in (False, True))
    assert any(isinstance(layer, Int8Linear) for layer in rounded.network.network.modules())
    together, wanted = rounded.encode(PHOTOS).features, exact.encode(PHOTOS).features
    for name in ("vectors", "details"):
        found, expected = (torch.tensor(getattr(each, name)).float() for each in (together, wanted))
        assert F.cosine_similarity(found, expected).min() >= (0.995 if int8.largest_weight() == 127 else 0.99)
    alone = torch.tensor(rounded.encode(PHOTOS[:1]).features.vectors).float()
    assert F.cosine_similarity(alone, torch.tensor(together.vectors[:1]).float()) >= 0.999


@pytest.mark.parametrize(("gigabytes", "batch"), [(80, 256), (15, 128), (4, 32), (0.01, 1)])
def test_a_gpus_batch_fits_its_memory(gigabytes, batch):
    assert gpu_batch(int(gigabytes * 10**9)) == batch


def test_the_batch_shrinks_until_it_fits_in_memory():
    encoder = PhotoEncoder(ENCODER)
    expected, network, room = encoder.encode(3 * PHOTOS).features.vectors, encoder.network.network, 2

    def cramped(pixels):
        if len(pixels) > room:
            raise torch.OutOfMemoryError
        return network(pixels)

    encoder.network.network = cramped
    assert encoder.encode(3 * PHOTOS).features.vectors == pytest.approx(expected, abs=0.05)
    assert encoder.batch_size == 2
    room = 0
    with pytest.raises(OutfitError, match="no memory left"):
        encoder.encode(PHOTOS)
