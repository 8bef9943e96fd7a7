"""Decide which attributes each slot has, and what labels or predicts them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.sections import ExplainSettings
from outfit.core.settings import fingerprint
from outfit.core.slots import SLOTS
from outfit.core.styling import COLOUR_NAMES
from outfit.data.dataset import Dataset
from outfit.explain.attributes import Attribute, Attributes, concept, labels_in
from outfit.features.store import FeatureStore
from outfit.storage.workspace import Workspace
from outfit.training.heads import train_head
from outfit.training.paicm.predictors import auxiliary_attributes, cached, zero_shot_attributes

MAX_VALUES = 64  # Of a column in one slot. Rarer labels are shown, but the model sees the prediction.
MAX_SAMPLE = 50_000  # Items that decide a catalog's attributes.
MAX_CLASSIFIER_ITEMS = 6_000
HELD_OUT = 0.2
# Text, or whom a product is for: nothing that another item could mend.
NOT_ATTRIBUTES = {"title", "description", "category", "slot", "gender", "age_group"}


def learn_attributes(workspace: Workspace, dataset: Dataset, encoder: str | None) -> Attributes:
    """Each later source wins: the vocabulary, the auxiliary set, then the catalog's own columns."""
    settings = dataset.project.explain
    store = FeatureStore(workspace, encoder) if encoder else None
    predicted: list[Attribute] = []
    if encoder:
        predicted += [Attribute("colour", slot, list(COLOUR_NAMES), predictor="histogram") for slot in SLOTS]
        predicted += zero_shot_attributes(workspace, encoder, settings)
        predicted += auxiliary_attributes(workspace, encoder, settings)
    attributes = {(each.slot, concept(each.name)): each for each in predicted}

    key = fingerprint(dataset.version, settings.columns, encoder, store and store.version)
    for own in cached(workspace, "catalog", key, lambda: _catalog_attributes(dataset, settings, store)):
        fallback = attributes.get((own.slot, concept(own.name)))
        if fallback and fallback.column:  # The catalog has two columns of one meaning.
            attributes[own.slot, f"column {own.column}"] = own
            continue
        if fallback and not own.predictor:
            values = list(dict.fromkeys([*fallback.values, *own.values]))
            own = replace(fallback, name=own.name, column=own.column, values=values)
        attributes[own.slot, concept(own.name)] = own
    slots = set(dataset.items["slot"].unique().to_pylist())
    return Attributes(each for each in attributes.values() if each.slot in slots and len(each.values) > 1)


def _catalog_attributes(dataset: Dataset, settings: ExplainSettings, store: FeatureStore | None) -> Iterator[Attribute]:
    items = dataset.items.take(np.random.default_rng(0).permutation(len(dataset.items))[:MAX_SAMPLE])
    slots = items["slot"].to_pylist()
    for name, column in _attribute_columns(items, dataset.tag_columns, settings).items():
        labels = labels_in(items, column)
        counts: dict[str, Counter[str]] = {slot: Counter() for slot in SLOTS}
        for slot, label in zip(slots, labels, strict=True):
            if label:
                counts[slot][label] += 1
        own = [
            Attribute(name, slot, [value for value, _ in count.most_common(MAX_VALUES)], column)
            for slot, count in counts.items()
            if count
        ]
        # A category is always given, and a colour is read from the histogram.
        if store and concept(name) not in ("category", "colour"):
            own = _with_classifier(own, items, labels, store)
        yield from own


def _attribute_columns(items: pa.Table, tag_columns: list[str], settings: ExplainSettings) -> dict[str, str]:
    """Columns by attribute name."""
    given = settings.columns
    if given is None:
        given = ["colour", *(name for name in tag_columns if name not in NOT_ATTRIBUTES and _describes(items, name))]
    columns = given if isinstance(given, dict) else {column: column for column in given}
    for column in columns.values():
        if column not in items.column_names or not pa.types.is_string(items[column].type):
            hint = did_you_mean(column, set(items.column_names) - {column})
            raise OutfitError(f'explain.columns: the catalog has no text column "{column}".{hint}')
    return {"category": "category"} | columns


def _describes(items: pa.Table, column: str) -> bool:
    """Whether a few values cover most of a column, and it says more than the category does."""
    if not pa.types.is_string(items[column].type):
        return False
    pairs = Counter(
        pair for pair in zip(items["category"].to_pylist(), labels_in(items, column), strict=True) if pair[1]
    )
    common = Counter(label for _, label in pairs.elements()).most_common(MAX_VALUES)
    covered = sum(count for _, count in common if count > 1)
    usual = {category: count for (category, _), count in reversed(pairs.most_common())}
    return covered > 0.5 * pairs.total() and sum(usual.values()) < 0.98 * pairs.total()


def _with_classifier(
    attributes: list[Attribute], items: pa.Table, labels: list[str | None], store: FeatureStore
) -> list[Attribute]:
    """One classifier learns from every slot, and each slot keeps the values that occur in it."""
    kept = {value for attribute in attributes for value in attribute.values}
    rows = np.flatnonzero([label in kept for label in labels])[:MAX_CLASSIFIER_ITEMS]
    features = store.load(items["item_id"].take(rows).to_pylist())
    vectors, known = features.vectors[features.present], [labels[row] for row in rows[features.present]]
    held_out = int(HELD_OUT * len(known))
    head = train_head(vectors[held_out:], known[held_out:])
    if head is None:
        return attributes
    aucs = head.aucs(vectors[:held_out], known[:held_out])

    def predicting(attribute: Attribute) -> Attribute:
        learnt = [value for value in attribute.values if value in head.values]
        if len(learnt) < 2:
            return attribute
        measured = [aucs[value] for value in learnt if value in aucs]
        return replace(
            attribute,
            values=list(dict.fromkeys([*learnt, *attribute.values])),
            predictor="classifier",
            auc=float(np.mean(measured)) if measured else None,
            weights=head.weights[:, [head.values.index(value) for value in learnt]],
        )

    return [predicting(attribute) for attribute in attributes]
