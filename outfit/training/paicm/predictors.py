"""Attributes that the catalog does not label: from an auxiliary labelled set, or zero-shot from the vocabulary."""

from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from posixpath import dirname

import numpy as np
import pyarrow as pa
import yaml

from outfit.core.errors import OutfitError
from outfit.core.sections import GARMENT_SLOTS, ExplainSettings, Term
from outfit.core.settings import fingerprint
from outfit.core.styling import NOUNS
from outfit.data.tables import read_table
from outfit.explain.attributes import Attribute, Attributes, concept, labels_in
from outfit.features.photo_encoder import PhotoEncoder
from outfit.features.text_encoder import load_text_encoder
from outfit.storage.files import filesystem
from outfit.storage.versions import find_stored, publish
from outfit.storage.workspace import Workspace
from outfit.training.heads import Head, train_head, zero_shot_head

PHOTOS_AT_ONCE = 64
HELD_OUT_EVERY = 5


def cached(workspace: Workspace, source: str, key: str, learn: Callable[[], Iterable[Attribute]]) -> Attributes:
    """Attributes are learnt once for each `key`, not by every run, trial and publication."""
    folder = f"{workspace.runs}/attributes/{source}-{key}"
    if stored := find_stored(folder, "attributes"):
        return Attributes.read(stored)
    attributes = Attributes(learn())
    with publish(folder, "attributes") as draft:
        attributes.write(draft)
    return attributes


def zero_shot_attributes(workspace: Workspace, encoder: str, settings: ExplainSettings) -> Attributes:
    """None where the encoder has no text side."""
    terms = _terms(settings)

    def learn() -> Iterator[Attribute]:
        if terms and (text := load_text_encoder(encoder)):
            for name, term in terms.items():
                for slot in term.slots:
                    head = zero_shot_head(text.encode, term.phrases(), NOUNS[slot])
                    yield Attribute(name, slot, head.values, predictor="zero-shot", weights=head.weights)

    return cached(workspace, "vocabulary", fingerprint(encoder, terms), learn)


def auxiliary_attributes(workspace: Workspace, encoder: str, settings: ExplainSettings) -> Iterable[Attribute]:
    """An attribute applies to the slots of its namesake in the vocabulary, or else to garments."""
    if (uri := settings.labels) is None:
        return []
    table = read_labels(uri)
    slots = {name: term.slots for name, term in _terms(settings).items()}

    def learn() -> Iterator[Attribute]:
        for name, (head, aucs) in train_heads(table, encode_photos(uri, table, encoder)).items():
            auc = float(np.mean(list(aucs.values()))) if aucs else None
            for slot in slots.get(concept(name), GARMENT_SLOTS):
                yield Attribute(name, slot, head.values, None, "auxiliary classifier", auc, head.weights)

    return cached(workspace, "auxiliary", fingerprint(encoder, uri, table.to_pydict(), slots), learn)


def read_labels(uri: str) -> pa.Table:
    table = read_table(uri)
    table = table.rename_columns([name.strip().lower() for name in table.column_names])
    if "image" not in table.column_names or not set(table.column_names) - {"image", "split"}:
        raise OutfitError(f'explain.labels: {uri} needs a column "image", and a column for each attribute.')
    return table


def encode_photos(uri: str, table: pa.Table, encoder_name: str) -> np.ndarray:
    """The table's photos, whose paths start from its folder."""
    encoder, vectors = PhotoEncoder(encoder_name), []
    for start in range(0, len(table), PHOTOS_AT_ONCE):
        images = table["image"][start : start + PHOTOS_AT_ONCE].to_pylist()
        try:
            encoded = encoder.encode([filesystem(uri).cat_file(f"{dirname(uri)}/{image}") for image in images])
        except OSError as error:
            raise OutfitError(f"explain.labels: {uri} names a photo that cannot be read: {error}") from None
        for image, problem in zip(images, encoded.errors, strict=True):
            if problem:
                raise OutfitError(f'explain.labels: {uri}, photo "{image}": {problem}')
        vectors.append(encoded.features.vectors)
    return np.concatenate(vectors)


def held_out_rows(table: pa.Table) -> np.ndarray:
    if "split" in table.column_names:
        return np.array([split not in (None, "train") for split in labels_in(table, "split")])
    return np.random.default_rng(0).permutation(len(table)) % HELD_OUT_EVERY == 0


def train_heads(table: pa.Table, vectors: np.ndarray) -> dict[str, tuple[Head, dict[str, float]]]:
    """For each attribute column, its head and each value's AUC on the held-out rows."""
    held_out, heads = held_out_rows(table), {}
    for name in table.column_names:
        if name not in ("image", "split"):
            head = train_head(vectors[~held_out], labels_in(table.filter(~held_out), name))
            if head is None:
                raise OutfitError(f'explain.labels: column "{name}" has too few training rows of two or more values.')
            heads[name] = head, head.aucs(vectors[held_out], labels_in(table.filter(held_out), name))
    return heads


def _terms(settings: ExplainSettings) -> dict[str, Term]:
    """The built-in vocabulary, with the project's changes."""
    built_in = yaml.safe_load((files(__package__) / "vocabulary.yaml").read_text(encoding="utf-8"))
    terms = {name: Term.parse(term) for name, term in built_in.items()} | settings.vocabulary
    return {name: term for name, term in terms.items() if term}
