"""Training learns from decisions."""

import random
from unittest import mock

from benchmarks.learnt_rule import looks_among, pumps_with_trousers, review, share_broken, split_items
from outfit.data.dataset import Dataset
from outfit.model.photos import take_features
from outfit.pipeline.stages import Stages
from outfit.training.lessons import with_decisions
from outfit.training.objections import with_objections
from outfit.wardrobe.planted import garments
from tests.planted import deciding


def test_a_rule_that_only_decisions_express_carries_over_and_they_outlast_the_training(shop):
    (reviewed, unseen), stylist = split_items(), shop.stylist()
    review(stylist, reviewed, pumps_with_trousers)
    before = share_broken(stylist, unseen, pumps_with_trousers)
    decided, history = len(stylist.decisions()), []

    def learn_while_someone_decides(stages, name, fit, examples, learn=Stages.learn):
        stylist.curate(ban=["sku1", "sku2"])
        learn(stages, name, fit, examples)
        history.extend(fit.history())

    with mock.patch.object(Stages, "learn", learn_while_someone_decides):
        assert shop.train()
    after = shop.stylist()
    assert len(after.decisions()) == decided + 1
    assert after.model.info["lessons"]["approved"] > 50 and "loss/rejected" in history[0]
    # Rounding decides whether the new weights or the served ones win. The rule must hold with either.
    assert share_broken(after, unseen, pumps_with_trousers) < before / 5
    broken = next(filter(pumps_with_trousers, looks_among(stylist, unseen)))
    assert after.score(broken) < 0.5
    assert shop.train() and not shop.train()


def test_rejections_that_share_nothing_make_no_rule(stylist, workspace):
    dataset, looks = Dataset.load(workspace.dataset), looks_among(stylist, stylist.model.catalog.ids)
    features = take_features(stylist.model.features, stylist.model.catalog.rows(dataset.items["item_id"].to_pylist()))
    dresses = [look for look in looks if any(garments()[item].slot == "one-piece" for item in look)]
    for seed, (pool, approved) in enumerate([(looks, 0), (looks, 200), (dresses, 0), (dresses, 60)]):
        shuffled = random.Random(seed).sample(pool, len(pool))
        decisions = deciding(stylist, reject=shuffled[:60], approve=shuffled[60 : 60 + approved]).model.decisions
        assert (
            with_objections(stylist.model.styling, with_decisions(dataset, decisions), features).rules.learnt_in_words()
            == []
        )


def test_the_shops_outfits_that_a_decision_overrules_are_not_learnt(stylist, workspace):
    dataset = Dataset.load(workspace.dataset)
    first, second, *_ = dataset.outfits_in("train")
    decisions = deciding(
        stylist, reject=[first], ban=[second[:2]], approve=[dataset.outfits_in("test")[0]]
    ).model.decisions
    lessons = with_decisions(dataset, decisions)
    assert lessons.outfits_in("train") == [
        each for each in dataset.outfits_in("train") if each != first and not {*second[:2]} <= {*each}
    ]
    assert lessons.outfits_in("rejected") == [first, second[:2]]
