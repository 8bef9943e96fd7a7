"""Questions about held-out outfits: read from a folder, or made here from a seed."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from outfit.core.errors import OutfitError, describe_invalid, did_you_mean
from outfit.core.limits import MAX_ITEMS
from outfit.core.sections import EvaluationSettings
from outfit.data.dataset import Dataset, Split
from outfit.data.rivals import Rivals
from outfit.data.sheet import distinct
from outfit.data.tables import open_input
from outfit.model.audiences import AUDIENCE_COLUMNS
from outfit.storage.files import filesystem
from outfit.storage.versions import open_stored

WRONG_ANSWERS = 3
BLANK_KINDS = ("fitb_random", "fitb_hard")
KINDS = (*BLANK_KINDS, "compatibility")
# Ends the name of a question or a figure whose candidates are all in no training outfit.
NEW_ITEMS = "_new_items"


class Question(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    items: list[str] = Field(min_length=1)

    def item_ids(self) -> list[str]:
        return self.items


class Blank(Question):
    """Which of the candidates completes the items?"""

    candidates: list[str] = Field(min_length=2)
    answer: str

    @model_validator(mode="after")
    def _offers_its_answer(self) -> Self:
        if self.answer not in self.candidates:
            raise ValueError(f'the answer "{self.answer}" is not among the candidates')
        self.candidates = list(dict.fromkeys(self.candidates))
        return self

    def item_ids(self) -> list[str]:
        return self.items + self.candidates


class Judgement(Question):
    """Is this outfit real (1) or fake (0)?"""

    label: Literal[0, 1]


@dataclass
class Questions:
    fitb_random: list[Blank] = field(default_factory=list)
    fitb_random_new_items: list[Blank] = field(default_factory=list)
    fitb_hard: list[Blank] = field(default_factory=list)
    fitb_hard_new_items: list[Blank] = field(default_factory=list)
    compatibility: list[Judgement] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # By kind: a file, or "made".
    left_out: Counter[str] = field(default_factory=Counter)  # By reason.


def load_questions(dataset: Dataset, folder: str, split: Split, settings: EvaluationSettings) -> Questions:
    """The given questions, or the dataset's own official ones. A kind that has no file is made here."""
    if settings.questions:
        uris = {kind: f"{settings.questions}/{kind}_{split}.jsonl" for kind in KINDS}
        given = {kind: uri for kind, uri in uris.items() if filesystem(uri).exists(uri)}
        if not given:
            names = ", ".join(f"{kind}_{split}.jsonl" for kind in KINDS)
            raise OutfitError(f"{settings.questions} has no questions for the {split} split: expected any of {names}.")
    else:
        stored = open_stored(folder, "dataset")
        given = {kind: stored.uri(name) for kind in KINDS if (name := f"{kind}_{split}.jsonl") in stored.files}

    questions = Questions(sources={kind: given.get(kind, "made") for kind in KINDS})
    seen = set(chain.from_iterable(dataset.outfits_in("train")))
    if len(given) < len(KINDS):
        maker = QuestionMaker(dataset, split, settings, questions.left_out)
    for kind in BLANK_KINDS:
        if kind in given:
            blanks = _read(given[kind], Blank)
            # Among old rivals, a new answer could be told by its newness alone.
            new = [blank for blank in blanks if seen.isdisjoint(blank.candidates)]
        else:
            blanks, new = maker.blanks(kind), maker.blanks(kind, without=seen)
        setattr(questions, kind, blanks)
        setattr(questions, kind + NEW_ITEMS, new)
    uri = given.get("compatibility")
    questions.compatibility = _read(uri, Judgement) if uri else maker.compatibility()
    return questions


def _read[Q: Question](uri: str, form: type[Q]) -> list[Q]:
    questions = []
    with open_input(uri) as file:
        for number, line in enumerate(io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace"), 1):
            try:
                questions += [form.model_validate_json(line)] if line.strip() else []
            except ValidationError as error:
                raise OutfitError(f"{uri}, line {number}: {describe_invalid(error)}") from None
    return questions


class QuestionMaker:
    """Wrong answers are drawn by their occurrence in the same split, so that popularity scores near chance."""

    def __init__(self, dataset: Dataset, split: Split, settings: EvaluationSettings, left_out: Counter[str]) -> None:
        self.settings, self.left_out = settings, left_out
        outfits = dataset.outfits_in(split)
        self.ids = dataset.items["item_id"].to_pylist()
        rows = {item: row for row, item in enumerate(self.ids)}
        self.outfits = [[rows[item] for item in outfit] for outfit in outfits if 2 <= len(outfit) <= MAX_ITEMS]
        if outfits:
            left_out[f"outfits of fewer than 2 or more than {MAX_ITEMS} items"] += len(outfits) - len(self.outfits)
        audience = AUDIENCE_COLUMNS if settings.same_audience else ()
        self.audiences = _kinds(dataset, audience) if audience else None
        self.kinds = _kinds(dataset, ["slot", "category", *audience, *settings.match])

    def compatibility(self) -> list[Judgement]:
        """Each outfit beside a fake of it, in which every item is swapped for one of its kind."""
        random = self._random("compatibility")
        draw, judgements = self._wrong_answers(self.kinds, np.ones(len(self.ids), bool), random), []
        for number in random.permutation(len(self.outfits))[: (self.settings.max_questions + 1) // 2]:
            outfit = self.outfits[number]
            fake: list[int] = []
            for item in outfit:
                fake += draw(item, 1, {*outfit, *fake})
            if len(fake) == len(outfit):
                judgements += [Judgement(items=self._ids(outfit), label=1), Judgement(items=self._ids(fake), label=0)]
            else:
                self.left_out["compatibility: an item has no other of its kind"] += 1
        return judgements

    def blanks(self, kind: str, without: Set[str] | None = None) -> list[Blank]:
        """No candidate, right or wrong, is in `without`."""
        name, random = kind if without is None else kind + NEW_ITEMS, self._random(kind)
        offered = np.array([item not in (without or ()) for item in self.ids])
        draw, blanks = self._wrong_answers(self.kinds if kind == "fitb_hard" else self.audiences, offered, random), []
        places = [(outfit, answer) for outfit in self.outfits for answer in outfit if offered[answer]]
        for number in random.permutation(len(places))[: self.settings.max_questions]:
            outfit, answer = places[number]
            candidates = self._ids([answer, *draw(answer, WRONG_ANSWERS, set(outfit))])
            if len(candidates) <= WRONG_ANSWERS:
                self.left_out[f"{name}: fewer than {WRONG_ANSWERS} wrong answers exist"] += 1
                continue
            random.shuffle(candidates)
            rest = self._ids(item for item in outfit if item != answer)
            blanks.append(Blank(items=rest, candidates=candidates, answer=self.ids[answer]))
        return blanks

    def _wrong_answers(
        self, kinds: np.ndarray | None, offered: np.ndarray, random: np.random.Generator
    ) -> Callable[[int, int, set[int]], list[int]]:
        """Draws from the split's items, and from the whole catalog where those run short."""
        occurrences = np.fromiter(chain.from_iterable(self.outfits), int)
        worn = Rivals(occurrences[offered[occurrences]], kinds, random)
        stocked = Rivals(np.flatnonzero(offered), kinds, random)

        def draw(item: int, count: int, barred: set[int]) -> list[int]:
            drawn = worn.others(item, count, barred)
            return drawn + stocked.others(item, count - len(drawn), {*barred, *drawn}) if len(drawn) < count else drawn

        return draw

    def _random(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, KINDS.index(name)])

    def _ids(self, rows: Iterable[int]) -> list[str]:
        return [self.ids[row] for row in rows]


def _kinds(dataset: Dataset, columns: Sequence[str]) -> np.ndarray:
    """Equal for items that share every one of the columns."""
    names = dataset.items.column_names
    for column in columns:
        if column not in names:
            raise OutfitError(f'evaluate.match: the items have no column "{column}".{did_you_mean(column, names)}')
    codes = [distinct(dataset.items[column])[1] for column in columns]
    return np.unique(np.stack(codes, axis=1), axis=0, return_inverse=True)[1]
