"""No verb offers what has been rejected or banned, and what is allowed is still found."""

import itertools
import random

import pytest

from outfit import NothingFitsError
from outfit.requests import GenerateRequest
from outfit.wardrobe.planted import find_garments
from tests.planted import deciding, random_stylist

SLOTS = ["top", "bottom", "shoes", "bag"]


@pytest.mark.parametrize("seed", range(12))
def test_a_look_is_found_exactly_when_the_decisions_leave_one(seed):
    plain, chance = random_stylist(seed, per_slot=4, slots=SLOTS), random.Random(seed)
    items = [[f"{slot}-{number}" for number in range(4)] for slot in SLOTS]
    looks = {frozenset(look) - {None} for look in itertools.product(*items[:3], [*items[3], None])}
    pairs = [pair for one, other in itertools.combinations(items, 2) for pair in itertools.product(one, other)]
    bans = [*chance.sample(pairs, 3 * seed), [chance.choice(items[2])]]
    rejected = chance.sample(sorted(looks, key=sorted), int(len(looks) * chance.choice([0.5, 0.9, 0.97])))
    allowed = {look for look in looks - set(rejected) if not any(look.issuperset(ban) for ban in bans)}

    tops, lifted = items[0], {"in_stock": False, "where": {"gender": None}}
    answers = deciding(plain, reject=rejected, ban=bans).answer(
        [GenerateRequest(items=[top], **lifted) for top in tops]
    )
    for top, answer in zip(tops, answers, strict=True):
        if any(top in look for look in allowed):
            assert answer and {frozenset(look.item_ids) for look in answer} <= allowed
        else:
            assert isinstance(answer, NothingFitsError)


def test_after_a_rejection_comes_another_look_and_not_the_same_with_other_earrings(stylist):
    first, *_ = stylist.generate(["sku20"])
    for look in deciding(stylist, reject=[first.item_ids]).generate(["sku20"]):
        assert len(set(look.item_ids) & set(first.item_ids)) <= 2


def test_no_verb_offers_what_is_rejected_or_banned(own, wardrobe):
    top, bottom = (
        find_garments(style=style, slot=slot, pattern="solid")[0].item_id
        for style, slot in [("sporty", "top"), ("bohemian", "bottom")]
    )
    look = own.generate([top], n=1)[0].item_ids
    rest, photo = look[:-1], wardrobe / "images" / f"{top}.jpg"
    offers = {
        "complete": lambda: own.complete(rest, slot=own.look(look).slots[-1], n=1)[0].item_id,
        "replace": lambda: own.replace(look, look[-1], n=1)[0].item_ids[-1],
    }
    for offer in offers.values():
        first = offer()
        own.curate(reject=[*rest, first])
        assert offer() != first

    blamed = own.explain([top, bottom])
    partner = ({top, bottom} - {blamed.item_id}).pop()
    paired = {
        "explain": (partner, lambda: own.explain([top, bottom]).replacements[0].item_id),
        "candidates": (top, lambda: own.complete([top], candidates=["sku200", "sku201", "sku202"])[0].item_id),
        "photo": (top, lambda: own.generate(photos=[photo], n=1)[0].item_ids[-1]),
    }
    for item, offer in paired.values():
        own.curate(ban=[item, first := offer()])
        assert offer() != first

    for offer in (
        lambda: own.similar(top, n=1)[0].item_id,
        lambda: own.recommend([top]).items[0].item_id,
        lambda: own.recommend([top]).outfits[0].item_ids[-1],
        lambda: own.styles()[0].outfits[0][0],
    ):
        own.curate(ban=[first := offer()])
        assert offer() != first
    assert own.looks(first) == []
