"""A model as a shopper may see it. Its scores are the same, and nothing that it says names a private column's value."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.results import StyleSummary
from outfit.core.styling import COLOUR_NAMES
from outfit.data.public import public_columns
from outfit.model.catalog import Catalog
from outfit.model.label_text import distinct_label, format_1_terms
from outfit.model.model import Model
from outfit.networks.vocabulary import Vocabulary, item_texts


def public_columns_of(model: Model) -> list[str]:
    return public_columns(model.shop_state.project, model.catalog.items.column_names)


def public_view(model: Model) -> Model:
    columns = public_columns_of(model)
    shown = model.catalog.items.select(columns)
    return replace(
        model,
        catalog=Catalog(model.catalog.items, model.catalog.has_photo, public=columns),
        styles=_public_styles(model, shown),
        vocabulary=_public_vocabulary(model, shown),
    )


def _public_styles(model: Model, shown: pa.Table) -> list[StyleSummary]:
    """A label of format 1 may quote any column, so it keeps only the terms that are public."""
    older = {
        style.index: format_1_terms(style.label)
        for style in model.styles
        if style.index not in model.shop_state.style_names
    }
    public_terms = set(COLOUR_NAMES)
    terms = pa.array([term for groups in older.values() for group in groups or [] for term in group], "string")
    for column in shown.drop_columns(["item_id", "title", "price"]).columns if len(terms) else ():
        values = pc.utf8_lower(column.unique().cast(pa.string()))
        public_terms.update(values.filter(pc.is_in(values, terms)).to_pylist())
    labels = {style.index: style.label for style in model.styles if not older.get(style.index)}
    for number, groups in older.items():
        if groups:
            kept = (", ".join(term for term in group if term in public_terms) for group in groups)
            labels[number] = distinct_label(": ".join(filter(None, kept)) or f"style {number}", number, labels.values())
    return [replace(style, label=labels[style.index]) for style in model.styles]


def _public_vocabulary(model: Model, shown: pa.Table) -> Vocabulary:
    """Words that were learnt from private columns alone keep their places, under a name that no text can have."""
    learnt_from = model.info["text_columns"]
    if set(learnt_from) <= set(shown.column_names):
        return model.vocabulary
    public = set(Vocabulary.of(item_texts(shown, learnt_from)).words)
    return Vocabulary([word if word in public else "#" for word in model.vocabulary.words])
