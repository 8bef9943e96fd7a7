import json
from itertools import product

import pyarrow as pa
import pytest

from outfit.core.errors import OutfitError
from outfit.core.sections import EvaluationSettings
from outfit.data.dataset import ITEM_SCHEMA, OUTFIT_SCHEMA, Dataset
from outfit.evaluation.questions import KINDS, load_questions

FIRST_NEW = 6


@pytest.fixture
def load(workspace):
    dataset = Dataset.load(workspace.dataset)
    return lambda **settings: load_questions(dataset, workspace.dataset, "test", EvaluationSettings(**settings))


@pytest.fixture
def load_planted(tmp_path):
    """Four audiences, each with 12 outfits of a top and a bottom. Ids are "gender age_group number slot"."""
    audiences = [(gender, age_group) for gender in ("female", "male") for age_group in ("adult", "kids")]
    items, outfits = [], []
    for (gender, age_group), number in product(audiences, range(12)):
        ids = {slot: f"{gender} {age_group} {number} {slot}" for slot in ("top", "bottom")}
        items += [{"item_id": ids[slot], "slot": slot, "gender": gender, "age_group": age_group} for slot in ids]
        splits = ["test", "train"] if number < FIRST_NEW else ["test"]
        outfits += [{"split": split, "item_ids": list(ids.values())} for split in splits]
    dataset = Dataset(pa.Table.from_pylist(items, ITEM_SCHEMA), pa.Table.from_pylist(outfits, OUTFIT_SCHEMA))

    def load(given="compatibility", lines=(), **settings):
        folder = tmp_path / given
        folder.mkdir(exist_ok=True)
        (folder / f"{given}_test.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return load_questions(dataset, "", "test", EvaluationSettings(questions=str(folder), **settings))

    return load


def audiences_of(item_ids):
    return {tuple(item.split()[:2]) for item in item_ids}


@pytest.mark.parametrize("kind", KINDS)
def test_wrong_answers_share_the_gender_and_age_group(load_planted, kind):
    other = "fitb_hard" if kind == "compatibility" else "compatibility"
    fair, loose = (getattr(load_planted(other, same_audience=same), kind) for same in (True, False))
    assert {len(audiences_of(question.item_ids())) for question in fair} == {1}
    assert max(len(audiences_of(question.item_ids())) for question in loose) > 1


def test_a_question_about_new_items_has_only_new_candidates(load_planted):
    made = load_planted()
    for blanks in made.fitb_random_new_items, made.fitb_hard_new_items:
        assert len(blanks) == 4 * 2 * (12 - FIRST_NEW)
        assert min(int(item.split()[2]) for blank in blanks for item in blank.candidates) == FIRST_NEW

    old, new, newer = (f"male kids {number} top" for number in (0, 10, 11))
    lines = [{"items": ["male kids 0 bottom"], "candidates": [new, rival], "answer": new} for rival in (old, newer)]
    assert [blank.candidates for blank in load_planted("fitb_hard", lines).fitb_hard_new_items] == [[new, newer]]


def test_made_questions_follow_the_seed(load):
    assert load(seed=1) == load(seed=1) != load(seed=2)


def test_wrong_answers_share_the_category_and_the_matched_columns(load, workspace):
    dataset, questions = Dataset.load(workspace.dataset), load(match=["pattern"])
    kinds = {item["item_id"]: (item["category"], item["pattern"]) for item in dataset.items.to_pylist()}
    outfits = set(map(frozenset, dataset.outfits_in("test")))
    assert {blank.candidates.index(blank.answer) for blank in questions.fitb_hard} == {0, 1, 2, 3}
    for blank in questions.fitb_hard:
        assert frozenset([*blank.items, blank.answer]) in outfits
        assert len(set(blank.candidates) - set(blank.items)) == 4
        assert {kinds[item] for item in blank.candidates} == {kinds[blank.answer]}
    assert questions.compatibility
    for real, fake in zip(questions.compatibility[::2], questions.compatibility[1::2], strict=True):
        assert [kinds[item] for item in real.items] == [kinds[item] for item in fake.items]
        assert not set(real.items) & set(fake.items)
    skipped = questions.left_out["fitb_hard: fewer than 3 wrong answers exist"]
    assert len(questions.fitb_hard) + skipped == sum(map(len, dataset.outfits_in("test")))


def test_given_questions_are_used_and_the_other_kinds_made(load, tmp_path):
    line = json.dumps({"items": [1], "candidates": ["a", "b", "a"], "answer": "b"})
    (tmp_path / "fitb_hard_test.jsonl").write_text(f"\ufeff{line}\r\n\r\n")
    questions = load(questions=str(tmp_path))
    assert [(blank.items, blank.candidates) for blank in questions.fitb_hard] == [(["1"], ["a", "b"])]
    assert questions.sources["fitb_random"] == "made" and questions.fitb_random


def test_faults_are_named(load, tmp_path):
    with pytest.raises(OutfitError, match="has no questions for the test split"):
        load(questions=str(tmp_path))
    (tmp_path / "fitb_hard_test.jsonl").write_text('\n{"items": ["x"], "candidates": ["a", "b"], "answer": "c"}')
    with pytest.raises(OutfitError, match=r'fitb_hard_test.jsonl, line 2: the answer "c" is not among'):
        load(questions=str(tmp_path))
    with pytest.raises(OutfitError, match='Did you mean "pattern"'):
        load(match=["patern"])
