"""Photos decide open slots. The suite's encoder reads no text, so each phrase is given the mean photo of its slot."""

import numpy as np
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F

from outfit import OutfitError
from outfit.core.styling import built_in_rules, photo_prompt
from outfit.data.dataset import Dataset
from outfit.features.encoder_names import encoder_key
from outfit.features.store import FeatureStore
from outfit.storage.versions import open_stored
from outfit.wardrobe.planted import find_garments, garments
from tests.photo_files import ENCODER, READER

BOOTS = find_garments(shape="Boots")[0].item_id


def strip_words(shop):
    shop.edit("items.csv", lambda rows: [row.update(category="", title="Ines") for row in rows])


def teach_phrases(shop):
    store, rules = FeatureStore(shop.work, READER), built_in_rules()
    vectors = dict.fromkeys(rules.prompts(), torch.zeros(store.width))
    for slot, kinds in rules.slots.items():
        shapes = sorted({item.shape for item in find_garments(slot=slot)})
        for kind, shape in zip(kinds, shapes, strict=False):
            photos = store.load([item.item_id for item in find_garments(shape=shape)]).vectors
            vectors[photo_prompt(kind)] = F.normalize(torch.from_numpy(photos).float().mean(0), dim=0)
    file = f"{shop.work.runs}/prompts/{encoder_key(ENCODER)}.safetensors"
    safetensors.torch.save_file({prompt: vector.clone() for prompt, vector in vectors.items()}, file)


def test_photos_decide_once_and_for_an_update_too(shop):
    teach_phrases(shop)
    outfits = Dataset.load(shop.work.dataset).outfits
    strip_words(shop)
    shop.ingest()
    dataset = Dataset.load(shop.work.dataset)
    slots = dict(zip(dataset.items["item_id"].to_pylist(), dataset.items["slot"].to_pylist(), strict=True))
    assert np.mean([slot == garments()[item].slot for item, slot in slots.items()]) > 0.95
    assert (
        np.mean([one == other for one, other in zip(outfits["item_ids"], dataset.outfits["item_ids"], strict=True)])
        > 0.8
    )
    assert f"{BOOTS},Ines,shoes,none,shoes" in (shop.folder / "work/reports/slots.csv").read_text()

    shop.ingest()
    assert open_stored(shop.work.dataset, "dataset").version == dataset.version

    shop.train(settings={"epochs": 1}, accept_worse=True)
    shop.feed(f"id,title,image\nnew,Noa,images/{BOOTS}.jpg\n{BOOTS},Ines,images/{BOOTS}.jpg\n")
    assert [shop.items()[item]["slot"] for item in ("new", BOOTS)] == ["shoes", "shoes"]


def test_an_encoder_with_no_text_side_stops_at_a_catalog_with_no_slots(shop):
    strip_words(shop)
    with pytest.raises(OutfitError, match="cannot read one from a photo"):
        shop.ingest()
