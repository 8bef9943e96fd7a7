"""Each figure's and baseline's title and plain meaning, for the terminal and the report."""

from typing import NamedTuple

from outfit.evaluation.questions import NEW_ITEMS


class Wording(NamedTuple):
    title: str
    meaning: str


BASELINES = {
    "popularity": Wording("Popularity", "Picks the item that is in the most training outfits."),
    "co-occurrence": Wording("Co-occurrence", "Picks the item that training outfits paired most with the given ones."),
    "cosine": Wording("Cosine", "Picks the item whose photo is most like the given ones, with no training."),
    "chance": Wording("Chance", "What guessing scores. The black tick on each bar marks it."),
}
# Of the looks that the audit compares.
SOURCES = {
    "model": Wording("Model", "The model's three looks for each query."),
    "copying": Wording(
        "Copying",
        "A baseline: the query is put into three training outfits that hold it. Failing that, they hold an item of "
        "its category and colour, or else of its category.",
    ),
    "real": Wording("Real outfits", "The held-out outfits that the queries are from."),
}
_FIGURES = {
    "fitb_random": Wording("FITB random", "Picks the hidden item among a few candidates of any category."),
    "fitb_hard": Wording("FITB hard", "Picks the hidden item among a few candidates of its own category."),
    "compatibility_auc": Wording(
        "Compatibility AUC",
        "How often a real outfit outscores a fake, in which the items are swapped for others of their categories.",
    ),
    "same_items": Wording(
        "Real items offered", "Of the real outfit's other items, the share that the three looks hold. Higher is better."
    ),
    "same_kinds": Wording(
        "Real kinds offered", "The same, but any item of the same category and colour counts. Higher is better."
    ),
    "top_20_items_share": Wording(
        "Top-20 share",
        "Of all that the queries' first looks add, the share that is the 20 most used items. High means repetitive.",
    ),
    "one_colour": Wording("One colour throughout", "Looks whose clothes, shoes and bag all have the same colour."),
    "top_matches_bottom": Wording(
        "Top matches bottom", "Of looks with a top and a bottom, those in which the two have the same colour."
    ),
    "print_on_print": Wording(
        "Print on print",
        "Of looks with a print on the top or the bottom, those with one on both. Prints are model-labelled.",
    ),
    "called_a_clash": Wording("Called a clash", "Looks in which the model's own explain finds a clash."),
    "mean_score": Wording("Mean score", "The model's own opinion of the looks, so no proof that they are good."),
    "answered": Wording("Items that get a look", "The share of requests that are not refused."),
    "valid": Wording("Valid looks", "Looks that keep the item, repeat nothing and fill the slots that they must."),
    "style_hit_rate": Wording("Requested style leads the look", "The style asked for has the look's largest share."),
    "diversity": Wording("Diversity", "The share of added items that two looks for one item do not have in common."),
    "steering_cost": Wording(
        "Score with a style, against without", "The mean score of the best looks. The gap is what a style costs."
    ),
    "least_share_led": Wording(
        "Rarest style's share", "The share of training outfits that the rarest style leads. Near 0, a style is unused."
    ),
    "coverage": Wording(
        "Catalog covered by this sample", "The share of the catalog that the looks add. It grows with the sample."
    ),
}


def wording(figure: str) -> Wording:
    if (whole := figure.removesuffix(NEW_ITEMS)) != figure:
        return Wording(f"{wording(whole).title}, new", "The same, where no candidate is in any training outfit.")
    if (cutoff := figure.removeprefix("recall_at_")) != figure:
        return Wording(f"Recall@{cutoff}", f"Ranks the hidden item in the top {cutoff} of all items in its slot.")
    if (slot := figure.removeprefix("has_")) != figure:
        return Wording(f"Has {slot}", f"Looks that fill the optional slot “{slot}”.")
    return _FIGURES[figure]
