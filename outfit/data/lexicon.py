"""What a category or a title says of an item's slot, by the retail words of slot_words.yaml."""

import re
from collections import ChainMap
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.sheet import Column, map_distinct
from outfit.data.words import spelt_plainly, word_lists, words_in

SKIP = "skip"
LONGEST_PHRASE = 3
# A shorter noun ends too many other words, so it ends a compound only in a catalog that is in its language.
SHORTEST_ENDING = 5
# A catalog is in a language if this share of its names have a word of it.
LEAST_SHARE = 0.2
SETS = ("set", "sets")
UNKNOWN_WORD, BREAK, AND = "_", ",", "and"
UPPER_SLOTS = ("outerwear", "top")
GARMENT_SLOTS = (*UPPER_SLOTS, "one-piece", "bottom")


class Named(NamedTuple):
    slots: tuple[str, ...] = ()  # The likeliest first.
    sure: bool = False
    is_department: bool = False


@cache
def _languages() -> dict[str, dict[str, Any]]:
    return word_lists("slot_words.yaml")


def _listed(text: str) -> list[str]:
    return [word for word in text.split(", ") if word]


def _with_plurals(meanings: Mapping[str, Any]) -> dict[str, Any]:
    plurals = {re.sub("y$", "ies", word): meaning for word, meaning in meanings.items()}
    for word, meaning in meanings.items():
        plurals[word + ("es" if word.endswith(("s", "ch", "x")) else "s")] = meaning
    return plurals | dict(meanings)


def _by_word(language: Mapping[str, Any], section: str, with_homonyms: bool) -> dict[str, str]:
    left_out = [] if with_homonyms else _listed(language.get("homonyms", ""))
    lists = language[section].items()
    return _with_plurals({word: slot for slot, text in lists for word in _listed(text) if word not in left_out})


class Lexicon:
    """The words of every language. Where two differ, `lead` wins, and then English."""

    def __init__(self, lead: str) -> None:
        languages = _languages()
        self.nouns: dict[str, str] = {}
        self.departments: dict[str, str] = {}
        endings: list[str] = []
        for name in [*(name for name in languages if name not in ("en", lead)), "en", lead]:
            nouns, departments = (_by_word(languages[name], part, name == lead) for part in ("nouns", "departments"))
            self.nouns, self.departments = self.nouns | nouns, self.departments | departments
            if languages[name].get("compounds"):
                endings += [word for word in nouns | departments if name == lead or len(word) >= SHORTEST_ENDING]
        self.doubtful = _with_plurals({word: tuple(text.split()) for word, text in languages["en"]["doubtful"].items()})
        self.breaks = {BREAK, *_listed(languages["en"]["breaks"]), *_listed(languages[lead]["breaks"])}
        self.noun_first = languages[lead].get("noun_first", False)
        self.ensembles = _with_plurals(dict.fromkeys(_listed(languages["en"]["ensembles"]), True))
        self._modifiers = {
            role: _with_plurals(dict.fromkeys(_listed(text), True))
            for role, text in languages["en"]["modifiers"].items()
        }
        modifiers = chain.from_iterable(self._modifiers.values())
        phrases = (*self.nouns, *self.departments, *self.doubtful, *self.breaks, *modifiers, *SETS, AND)
        self._words = {word for phrase in phrases for word in phrase.split()}
        self._ending = re.compile(f"(?<=...)(?:{'|'.join(word for word in endings if len(word) > 2)})$")
        self.title = lru_cache(maxsize=1 << 16)(self._title)

    def name(self, text: str) -> Named:
        """Of one name, such as a step of a category's path."""
        words = [self._known(word) for word in words_in(text)]
        # "Boot Cut" under "Jeans" names no slot, but "Co-ords" does.
        return self._named(words if self.is_ensemble(text) else self._mask_modifiers(words))

    def is_ensemble(self, text: str) -> bool:
        """Return whether the main noun of `text` stands for several garments, as in "Suits"."""
        words = [self._known(word) for word in words_in(text)]
        slot, end = self._head(words, self.nouns)
        return bool(slot) and self._head(words, self.ensembles) == (True, end)

    def department(self, text: str) -> str | None:
        return self._head([self._known(word) for word in words_in(text)], self.departments)[0]

    def outlines(self, titles: Column) -> Column:
        """Each title with only the words that matter, for `title`. A million titles have few outlines."""
        parted = pc.replace_substring_regex(titles, " [-\u2013\u2014] |[,|(]", f" {BREAK} ")
        parted = pc.replace_substring_regex(parted, "[&+]", f" {AND} ")
        whole = parted.combine_chunks() if isinstance(parted, pa.ChunkedArray) else parted
        words = pc.split_pattern(spelt_plainly(whole.fill_null(""), BREAK), " ")
        known = pa.ListArray.from_arrays(words.offsets, map_distinct(words.flatten(), self._known, pa.string()))
        return pc.replace_substring_regex(pc.binary_join(known, " "), f"({UNKNOWN_WORD} ?)+", f"{UNKNOWN_WORD} ")

    def _title(self, outline: str) -> Named:
        """Prefer the nouns that are not modifiers. If there are none, a modifier is weak evidence."""
        words = outline.split()
        masked = self._mask_modifiers(words)
        named = self._read_title_parts(masked)
        if masked == words or (named.sure and named.slots != (SKIP,)):
            return named
        unmasked = self._read_title_parts(words)
        if named.sure or self._head(words, self.ensembles)[0]:
            return unmasked
        return Named(tuple(dict.fromkeys(named.slots + unmasked.slots)))

    def _mask_modifiers(self, words: list[str]) -> list[str]:
        """Replace the nouns that describe another garment with UNKNOWN_WORD. slot_words.yaml has examples."""
        masked, modifiers = list(words), self._modifiers
        for start, end in self._find_spans(words, modifiers["phrases"]):
            if not set(SETS) & set(words[end : end + 1]):
                masked[start:end] = [UNKNOWN_WORD] * (end - start)
        meanings = ChainMap(self.nouns, self.departments)
        slots = {span: meanings[" ".join(masked[slice(*span)])] for span in self._find_spans(masked, meanings)}
        garment_starts = [start for (start, _), slot in slots.items() if slot in GARMENT_SLOTS]
        first_garment_end = min((end for (_, end), slot in slots.items() if slot in GARMENT_SLOTS), default=len(words))
        for (start, end), slot in slots.items():
            before, after = " ".join(words[start - 1 : start]), " ".join(words[end : end + 1])
            if slot in UPPER_SLOTS:
                has_other_garment = any(not start <= other < end for other in garment_starts)
                is_modifier = after in modifiers["garment_parts"] and has_other_garment
            else:
                is_attached = slot == "accessory" and before in modifiers["attachments"] and first_garment_end < start
                is_described = after in modifiers["garment_parts"] or after in modifiers["details"]
                is_modifier = slot not in (*GARMENT_SLOTS, "shoes", "bag") and (is_attached or is_described)
            if is_modifier:
                masked[start:end] = [UNKNOWN_WORD] * (end - start)
        return masked

    def _read_title_parts(self, words: list[str]) -> Named:
        """The garment of "Linen dress with belt - Navy" is in its first part that names one."""
        # "Sac à dos" and "traje de baño" hold a break, and with the noun first, what follows it does no harm.
        breaks = [place for place, word in enumerate(words) if word in self.breaks and not self.noun_first]
        parts = [words[start + 1 : end] for start, end in zip([-1, *breaks], [*breaks, len(words)], strict=True)]
        for part, named in sorted(((part, self._named(part)) for part in parts), key=lambda pair: not pair[1].slots):
            # An unworn department's word is often a name in a title: "Sleeping Beauty tee".
            if named.slots != (SKIP,) and self._head(part, self.departments)[0] == "other":
                return Named(("other",), sure=True, is_department=True)
            if named.slots:
                return Named(("one-piece",), sure=True) if self._joins_top_and_bottom(part) else named
        department = self._head(words, self.departments)[0]
        return Named((department,), sure=True) if department else Named()

    def _joins_top_and_bottom(self, words: list[str]) -> bool:
        """Return whether `words` name a set, as in "Shirt and shorts"."""
        for index in (index for index, word in enumerate(words) if word == AND):
            (left, left_end), (right, _) = self._head(words[:index], self.nouns), self._head(words[index:], self.nouns)
            if left_end == index and "bottom" in (left, right) and {left, right} & set(UPPER_SLOTS):
                return True
        return False

    def _named(self, words: list[str]) -> Named:
        slot, end = self._head(words, self.nouns)
        if slot in ("top", "bottom") and set(SETS) & set(words[end : end + 1]):
            slot = "one-piece"
        return Named((slot,), sure=True) if slot else Named(self._head(words, self.doubtful)[0] or ())

    def _head(self, words: Sequence[str], meanings: Mapping[str, Any]) -> tuple[Any, int]:
        """The meaning of the main phrase, which is the longest at that place, and where it ends."""
        if not (spans := self._find_spans(words, meanings)):
            return None, 0
        start, end = max(spans, key=lambda span: (-span[0], span[1]) if self.noun_first else (span[1], -span[0]))
        return meanings[" ".join(words[start:end])], end

    @staticmethod
    def _find_spans(words: Sequence[str], phrases: Container[str]) -> list[tuple[int, int]]:
        return [
            (start, end)
            for start in range(len(words))
            for end in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1)
            if " ".join(words[start:end]) in phrases
        ]

    def _known(self, word: str) -> str:
        if word in self._words:
            return word
        return ending[0] if (ending := self._ending.search(word)) else UNKNOWN_WORD


lexicon = cache(Lexicon)


def lexicon_for(names: Iterable[str]) -> Lexicon:
    """For the language of these categories and titles."""
    texts, english = [" ".join(words_in(name)) for name in names], _by_word(_languages()["en"], "nouns", True)
    counts = {"en": LEAST_SHARE * len(texts)}
    for name, language in _languages().items():
        if name != "en":
            nouns = [word for word in _by_word(language, "nouns", False) if word not in english]
            endings = [word for word in nouns if language.get("compounds") and len(word) >= SHORTEST_ENDING]
            words = "|".join([*nouns, *_listed(language["markers"])])
            pattern = "|".join([rf"\b({words})\b", *(rf"{word}\b" for word in endings)])
            counts[name] = pc.match_substring_regex(pa.array(texts, pa.string()), pattern).true_count
    return lexicon(max(counts, key=lambda name: counts[name]))
