"""AUC per attribute on DeepFashion's test rows: trained classifiers, and zero-shot.

python -m benchmarks.explain_attributes DEEPFASHION_FOLDER
"""

from statistics import fmean

from jobs.command import run_command
from outfit.core.recipes import Recipe
from outfit.explain.attributes import labels_in
from outfit.features.text_encoder import load_text_encoder
from outfit.storage.files import absolute
from outfit.training.heads import zero_shot_head
from outfit.training.paicm.predictors import encode_photos, held_out_rows, read_labels, train_heads

# Zero-shot phrases are the labels' own names, but for those that are not plain words.
PHRASES = {
    "solid": "plain solid colour {}",
    "lattice": "checked plaid {}",
    "no dress": "a top, trousers or shorts",
    "mini length": "a mini dress",
    "maxi length": "a maxi dress",
    "no neckline": "strappy or strapless {}, or trousers",
    "faux": "faux fur or faux leather {}",
    "conventional": "regular fit {}",
}


def main(folder: str, encoder: str = Recipe().encoder) -> None:
    uri = f"{absolute(folder)}/attributes.csv"
    table = read_labels(uri)
    vectors, test = encode_photos(uri, table, encoder), held_out_rows(table)
    text = load_text_encoder(encoder)
    trained, zero_shot = {}, {}
    for name, (head, aucs) in train_heads(table, vectors).items():
        trained[name] = list(aucs.values())
        if text:
            phrases = {value: PHRASES.get(value, f"{value} {{}}") for value in head.values}
            written = zero_shot_head(text.encode, phrases, "clothing")
            zero_shot[name] = list(written.aucs(vectors[test], labels_in(table.filter(test), name)).values())

    print(f"{test.sum()} test photos, {encoder}")
    for title, aucs_by_name in ("Classifier", trained), ("Zero-shot", zero_shot):
        if aucs_by_name:
            means = {name: fmean(aucs) for name, aucs in aucs_by_name.items()}
            means["mean over attributes"] = fmean(means.values())
            means["mean over values"] = fmean(auc for aucs in aucs_by_name.values() for auc in aucs)
            print(f"{title}: " + ", ".join(f"{name} {mean:.3f}" for name, mean in means.items()))


if __name__ == "__main__":
    run_command(main)
