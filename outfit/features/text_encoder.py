"""Words to vectors in the photos' space, for encoders that were trained on both."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from outfit.features.accelerate import fast_dtype
from outfit.features.backbone import is_timm, loading_encoder, quiet_transformers
from outfit.features.encoder_names import loadable_name

BATCH_SIZE = 32


class TextEncoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        del model.vision_model
        self.model = model.to(fast_dtype("cpu")).eval()
        self.tokenizer = tokenizer

    @torch.inference_mode()
    def encode(self, texts: list[str]) -> np.ndarray:
        """Unit rows, float32."""
        vectors = []
        for start in range(0, len(texts), BATCH_SIZE):
            # SigLIP pools its last position, so it must be padded to the length that it was trained with.
            tokens = self.tokenizer(
                texts[start : start + BATCH_SIZE],
                padding="max_length",
                max_length=self.model.config.text_config.max_position_embeddings,
                truncation=True,
                return_tensors="pt",
            )
            vectors.append(self.model.get_text_features(**tokens).pooler_output.float())
        return F.normalize(torch.cat(vectors)).numpy()


def load_text_encoder(name: str) -> TextEncoder | None:
    """None if the encoder has no text side."""
    with loading_encoder(name):
        source = loadable_name(name)
        if is_timm(source):
            return None
        transformers = quiet_transformers()
        model = transformers.AutoModel.from_pretrained(source, trust_remote_code=False)
        if not hasattr(model, "get_text_features"):
            return None
        return TextEncoder(model, transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False))
