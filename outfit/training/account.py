"""What a model has learnt from, and what is wrong with its styles, in words for the summary and the report."""

from outfit.model.audiences import count_guessed
from outfit.model.model import Model
from outfit.training.lessons import APPROVED, DRAWN, ORDERS, REJECTED, SHOP

NOUNS = {
    SHOP: "of your outfits",
    APPROVED: "approved looks",
    REJECTED: "rejected looks and banned pairs",
    ORDERS: "pairs from your orders",
    DRAWN: "made-up outfits, drawn by the styling rules",
}


def learnt_in_words(model: Model) -> list[str]:
    counts = model.info.get("lessons", {})
    parts = [f"{counts[source]:,} {noun}" for source, noun in NOUNS.items() if counts.get(source)]
    lines = [f"The model has learnt from: {'; '.join(parts)}."] if parts else []
    if DRAWN in counts:
        share = model.info["drawn_share"]
        advice = "Review its looks, or add outfits, to give it your taste."
        lines.append(
            f"The rules make {share:.0%} of its judgement. No accuracy is measured on made-up outfits. {advice}"
        )
    lines += [f"Your rejections share a rule: {rule}." for rule in model.styling.rules.learnt_in_words()]
    for column, words in (("gender", "gender"), ("age_group", "age group")):
        if guessed := count_guessed(model.catalog.items, column):
            lines.append(
                f"The catalog does not give the {words} of {guessed:,} items. It is model-labelled from their photos."
            )
    return lines + collapsed_in_words(model)


def collapsed_in_words(model: Model) -> list[str]:
    pairs = [(model.styles[one], model.styles[other]) for one, other in model.info.get("collapsed_styles", [])]
    lines = [
        f'Style {one.index}, "{one.label}", has collapsed into style {other.index}, "{other.label}".'
        for one, other in pairs
    ]
    return (
        [*lines, f"--set styles={max(2, len(model.styles) - len(lines))} may suit this catalog better."]
        if lines
        else []
    )
