"""The two Polyvore research sets as they are downloaded, with their splits and official questions."""

import csv
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from outfit.core.errors import OutfitError
from outfit.data.categories import slot_of_category
from outfit.data.formats.cells import as_text
from outfit.data.lexicon import SKIP
from outfit.data.sheet import Findings, Sheet
from outfit.data.tables import open_input
from outfit.storage.files import filesystem

SPLITS = ("train", "valid", "test")
VERSIONS = ("disjoint", "nondisjoint")
METADATA = "polyvore_item_metadata.json"
SEMANTIC_SLOTS = {
    "outerwear": "outerwear",
    "tops": "top",
    "all-body": "one-piece",
    "bottoms": "bottom",
    "shoes": "shoes",
    "bags": "bag",
    "jewellery": "jewellery",
    **dict.fromkeys(["accessories", "hats", "scarves", "sunglasses"], "accessory"),
}
# Maryland's categories that are clothes without saying which. Any other that names no garment is not worn.
ANY_CLOTHES = re.compile(r"(Men's )?(Clothing|Fashion|Activewear)|Maternity|Baby|Kids|Juniors|Boys|Girls")

Question = dict[str, Any]


@dataclass(frozen=True)
class ResearchSet:
    root: str
    items: Sheet
    members: Sheet  # As from `read_memberships`.
    slots: dict[str, str]
    questions: dict[str, list[Question]]  # By the name of the file to store them in.


def read_research_set(path: str) -> ResearchSet | None:
    """The set that `path` is the folder of, or an outfit file of. None if it is neither."""
    files = filesystem(path)
    folder, name = posixpath.split(path)
    if files.isdir(path):
        folder = path
    elif not (name.endswith("_no_dup.json") or (name.endswith(".json") and posixpath.basename(folder) in VERSIONS)):
        return None
    if found := _split_files(folder, "{}_no_dup.json"):
        return _read_maryland(folder, found)
    versions = [version for version in VERSIONS if _split_files(f"{folder}/{version}", "{}.json")]
    if len(versions) > 1:
        raise OutfitError(
            f"{folder} has both versions of Polyvore Outfits. Name one: {folder}/disjoint or nondisjoint."
        )
    folder = f"{folder}/{versions[0]}" if versions else folder
    if found := _split_files(folder, "{}.json"):
        return _read_outfits(folder, found)
    raise OutfitError(f"{path} is a folder, and holds neither Polyvore set. Name the file of items in it.")


def _read_maryland(root: str, split_files: dict[str, str]) -> ResearchSet:
    with open_input(f"{root}/category_id.txt") as file:
        lines = file.read().decode("utf-8-sig").splitlines()
    categories = {number: name.strip() for number, _, name in (line.partition(" ") for line in lines)}
    items, members = [], []
    for split, uri in split_files.items():
        with _json(uri) as outfits:
            for outfit in outfits:
                for item in outfit["items"]:
                    name = f"{outfit['set_id']}_{item['index']}"
                    product = re.search(r"tid=(\d+)", item.get("image") or "")
                    price = as_text(item.get("price"))
                    members.append({"outfit_id": outfit["set_id"], "item": name, "split": split})
                    items.append(
                        {
                            "id": name,
                            "image": f"{outfit['set_id']}/{item['index']}.jpg",
                            "category": categories.get(str(item["categoryid"])),
                            "title": item.get("name"),
                            "price": None if price.startswith("-") else price,
                            "product_id": product[1] if product else name,
                        }
                    )
    questions = {}
    if _exists(uri := f"{root}/fill_in_blank_test.json"):
        questions["fitb_random_test.jsonl"] = read_blanks(uri)
    if _exists(uri := f"{root}/fashion_compatibility_prediction.txt"):
        questions["compatibility_test.jsonl"] = read_judgements(uri)
    slots = {
        name: SKIP
        for name in categories.values()
        if slot_of_category(name) in (None, SKIP) and not ANY_CLOTHES.fullmatch(name)
    }
    return ResearchSet(root, _sheet("*_no_dup.json", items), _sheet("*_no_dup.json", members), slots, questions)


def _read_outfits(folder: str, split_files: dict[str, str]) -> ResearchSet:
    root = posixpath.dirname(folder)
    members, questions, ids = [], {}, {}
    for split, uri in split_files.items():
        with _json(uri) as outfits:
            for outfit in outfits:
                for item in outfit["items"]:
                    ids[f"{outfit['set_id']}_{item['index']}"] = str(item["item_id"])
                    members.append({"outfit_id": outfit["set_id"], "item": item["item_id"], "split": split})
        # The wrong answers have the right one's category.
        if _exists(uri := f"{folder}/fill_in_blank_{split}.json"):
            questions[f"fitb_hard_{split}.jsonl"] = read_blanks(uri, ids)
        if _exists(uri := f"{folder}/compatibility_{split}.txt"):
            questions[f"compatibility_{split}.jsonl"] = read_judgements(uri, ids)

    categories: dict[str, str] = {}
    if _exists(uri := f"{root}/categories.csv"):
        with open_input(uri) as file:
            rows = list(csv.reader(file.read().decode("utf-8-sig").splitlines()))
        categories = {row[0]: row[1] for row in reversed(rows) if len(row) > 1}
    with _json(f"{root}/{METADATA}") as metadata:
        items = [
            {
                "id": item,
                "image": f"{item}.jpg",
                "subcategory": categories.get(str((about := metadata.get(item, {})).get("category_id"))),
                "product_category": about.get("semantic_category"),
                "title": about.get("title") or about.get("url_name"),
            }
            for item in dict.fromkeys(str(member["item"]) for member in members)
        ]
    return ResearchSet(root, _sheet(METADATA, items), _sheet("*.json", members), SEMANTIC_SLOTS, questions)


def read_blanks(uri: str, ids: Mapping[str, str] | None = None) -> list[Question]:
    """Fill-in-the-blank questions. `ids` maps their `<set>_<index>` names to item ids, where the two differ."""
    questions = []
    with _json(uri) as entries:
        for entry in entries:
            # Maryland's right answer is the first. Polyvore Outfits' is the one from the question's own set.
            own_set = entry["question"][0].partition("_")[0]
            answer = next((name for name in entry["answers"] if name.partition("_")[0] == own_set), entry["answers"][0])
            # Sorted, so that a tie cannot favour the right answer by its place.
            candidates = sorted(_item_ids(entry["answers"], ids))
            items = _item_ids(entry["question"], ids)
            questions.append({"items": items, "candidates": candidates, "answer": _item_ids([answer], ids)[0]})
    return questions


def read_judgements(uri: str, ids: Mapping[str, str] | None = None) -> list[Question]:
    """Compatibility questions: on each line 1 for a real outfit or 0 for a fake, and then its items."""
    with open_input(uri) as file:
        lines = [line.split() for line in file.read().decode("utf-8-sig").splitlines()]
    for number, words in enumerate(lines, 1):
        if words and words[0] not in ("0", "1"):
            raise OutfitError(f'{uri}, line {number}: the label "{words[0]}" is not 0 or 1.')
    return [{"items": _item_ids(words[1:], ids), "label": int(words[0])} for words in lines if words]


def question_files(questions: Mapping[str, list[Question]], items: set[str], findings: Findings) -> dict[str, bytes]:
    """The questions whose items are all in the catalog, as JSON Lines."""
    files = {}
    for name, asked in questions.items():
        kept = [question for question in asked if items.issuperset(question["items"] + question.get("candidates", []))]
        left_out = f"; {len(asked) - len(kept):,} name items that are not in the catalog" if kept != asked else ""
        findings.notes.append(f"Official questions in {name}: {len(kept):,}{left_out}.")
        if kept:
            files[name] = "".join(json.dumps(question) + "\n" for question in kept).encode()
    return files


def _item_ids(names: list[str], ids: Mapping[str, str] | None) -> list[str]:
    return list(dict.fromkeys((ids or {}).get(name, name) for name in names))


def _split_files(folder: str, pattern: str) -> dict[str, str]:
    return {split: uri for split in SPLITS if _exists(uri := f"{folder}/{pattern.format(split)}")}


def _exists(uri: str) -> bool:
    return filesystem(uri).isfile(uri)


def _sheet(name: str, rows: list[dict[str, Any]]) -> Sheet:
    """A record's position stands for its line."""
    if not rows:
        raise OutfitError(f"{name} has no outfits.")
    table = pa.table(
        {key: pa.array([as_text(row[key]).strip() or None for row in rows], pa.string()) for key in rows[0]}
    )
    return Sheet(name, table, np.arange(1, len(rows) + 1))


@contextmanager
def _json(uri: str) -> Iterator[Any]:
    """A JSON file's content. A field that the body finds missing is reported against this file."""
    with open_input(uri) as file:
        try:
            yield json.load(file)
        except json.JSONDecodeError as error:
            raise OutfitError(f"{uri}, line {error.lineno}: this is not valid JSON: {error.msg}.") from None
        except (LookupError, TypeError, AttributeError) as error:
            raise OutfitError(f"{uri} is not laid out as the published file is ({error!r}).") from None
