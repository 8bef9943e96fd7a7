"""Load a pretrained image encoder from timm or transformers, behind one interface."""

import inspect
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from outfit.core.errors import OutfitError
from outfit.features.arrays import DETAIL_DEPTHS
from outfit.features.encoder_names import is_folder, loadable_name, split_name

# A cropped garment fills its photo, so it needs fewer patches: 160 pixels in place of 224, and half the time.
CROP_SCALE = 5 / 7


@dataclass(frozen=True)
class Backbone:
    network: nn.Module  # Normalised pixels (n, 3, height, width) to pooled vectors, then details, in fp32.
    size: tuple[int, int]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    detail_width: int = 0


def load_backbone(name: str) -> Backbone:
    with loading_encoder(name):
        source = loadable_name(name)
        return _from_timm(source) if is_timm(source) else _from_transformers(source, bool(split_name(name)[1]))


@contextmanager
def loading_encoder(name: str) -> Iterator[None]:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except (OSError, ValueError, RuntimeError, KeyError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise OutfitError(
            f'The encoder "{name}" cannot be loaded: {reason}\n'
            "Name a timm or Hugging Face image model, or a folder that holds one."
        ) from None


def is_timm(source: str) -> bool:
    if is_folder(source):
        config = Path(source, "config.json")
    elif source.startswith("timm/") or "/" not in source:
        return True
    else:
        from huggingface_hub import hf_hub_download

        config = Path(hf_hub_download(source, "config.json"))
    return "model_type" not in json.loads(config.read_bytes())


def quiet_transformers() -> Any:
    """The library, without its reports on the weights of whichever tower is not in use."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


# timm and transformers each take seconds to import, and a request by id needs neither.
def _from_timm(source: str) -> Backbone:
    import timm

    prefix = "local-dir:" if is_folder(source) else "hf-hub:" if "/" in source else ""
    network = timm.create_model(prefix + source, pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(network)
    return Backbone(network, tuple(config["input_size"][1:]), config["mean"], config["std"])


def _from_transformers(source: str, crop: bool) -> Backbone:
    transformers = quiet_transformers()
    processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
    model, report = transformers.AutoModel.from_pretrained(
        source, dtype="float32", output_loading_info=True, trust_remote_code=False
    )
    if hasattr(model, "text_model"):
        del model.text_model
    # A classifier's checkpoint has no weights for the pooling layer, which would be left random.
    has_pooler = not any("pooler" in key for key in report["missing_keys"])
    sides = dict(processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size)
    size = (sides["height"], sides["width"]) if sides.get("height") else (sides["shortest_edge"],) * 2
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ((0.0,) * 3, (1.0,) * 3)
    config = getattr(model.config, "vision_config", model.config)
    is_plain_transformer = hasattr(config, "num_attention_heads") and not hasattr(config, "depths")
    detail_width = len(DETAIL_DEPTHS) * config.hidden_size if is_plain_transformer else 0
    encode = getattr(model, "get_image_features", model.forward)
    smaller = crop and is_plain_transformer and "interpolate_pos_encoding" in inspect.signature(encode).parameters
    if smaller:
        size = tuple(round(side * CROP_SCALE / config.patch_size) * config.patch_size for side in size)
    options = {"interpolate_pos_encoding": True} if smaller else {}
    layers = [round(depth * config.num_hidden_layers) for depth in DETAIL_DEPTHS] if is_plain_transformer else []
    network = _Pooled(model, has_pooler, layers, options).eval()
    return Backbone(network, size, tuple(mean), tuple(std), detail_width)


class _Pooled(nn.Module):
    def __init__(self, model: Any, has_pooler: bool, detail_layers: list[int], options: dict[str, bool]) -> None:
        super().__init__()
        self.model, self.options = model, options
        self.has_pooler, self.detail_layers = has_pooler, detail_layers

    def forward(self, pixels: Tensor) -> Tensor:
        # In a model with a text side, `get_image_features` also projects into the space that the two share.
        encode = getattr(self.model, "get_image_features", self.model)
        output = encode(pixel_values=pixels, output_hidden_states=self.detail_layers or False, **self.options)
        pooled = getattr(output, "pooler_output", None) if self.has_pooler else None
        pooled = output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
        if not self.detail_layers:
            return pooled
        layers = [output.hidden_states[number] for number in self.detail_layers]
        return torch.cat([pooled.float(), *(layer.mean(1, dtype=torch.float) for layer in layers)], dim=1)
