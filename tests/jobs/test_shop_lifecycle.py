"""Random interleavings of everything that changes a model, checked against a reference model after each step."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from itertools import count

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from jobs.update import update_model
from outfit import Stylist
from outfit.model.public import public_view
from outfit.storage.versions import WEIGHTS, model_versions, open_stored
from outfit.updates.rollback import roll_back
from outfit.updates.style_names import rename_styles

TRACKED_ITEM_COUNT = 6
item_indices = st.integers(0, TRACKED_ITEM_COUNT - 1)
prices = st.integers(20, 90).map(float)
# The methods of ShopLifecycle that change the model, with strategies for their arguments.
OPERATIONS = {
    "feed_price": (item_indices, prices),
    "feed_status": (item_indices, st.sampled_from(["draft", "archived", "active"])),
    "feed_full_stock": (st.sets(item_indices, max_size=2), st.booleans()),
    "remove_item": (item_indices,),
    "change_settings": (st.booleans(), st.sampled_from(["CHF", "GBP"]), st.sampled_from("ABC")),
    "decide_or_undo": (st.integers(0, 2), st.sampled_from(["approve", "reject", "ban"])),
    "export_and_retrain": (item_indices, prices),
    "roll_back_to_kept_version": (st.integers(0, 5), st.booleans()),
}


@dataclass
class ReferenceCatalog:
    """For each (item id, field), the latest value with its logical timestamp."""

    cells: dict
    removed: frozenset = field(default_factory=frozenset)

    def copy(self):
        return ReferenceCatalog(dict(self.cells), self.removed)

    def get_value(self, item_id, name):
        return self.cells[item_id, name][0]


class ShopLifecycle(RuleBasedStateMachine):
    def __init__(self, shop):
        super().__init__()
        shutil.rmtree(shop.folder)
        shutil.copytree(shop.folder.with_name("opening"), shop.folder)
        self.shop, self.clock = shop, count(1)
        self.initial_items = shop.items()
        # The items of one page's looks, so that most changes affect that page.
        self.anchor, self.looks = "sku10", [look.item_ids for look in shop.stylist().looks("sku10")]
        in_looks = dict.fromkeys(item_id for look in self.looks for item_id in look if item_id != self.anchor)
        self.item_ids = list(in_looks)[:TRACKED_ITEM_COUNT]
        rows = {item_id: self.initial_items[item_id] | {"published": True} for item_id in self.item_ids}
        fields = ("price", "in_stock", "published")
        self.catalog = ReferenceCatalog({(key, name): (row[name], 0) for key, row in rows.items() for name in fields})
        self.export = self.catalog.copy()
        self.snapshots, self.decisions, self.style_names = {}, {}, {}
        self.is_pattern_public, self.currency = False, None
        self.check_model_against_reference()

    # With a rule for each operation, Hypothesis would disable some of them in each of the few examples.
    @rule(names=st.permutations(list(OPERATIONS)), data=st.data())
    def apply_each_operation(self, names, data):
        for name in names:
            getattr(self, name)(*data.draw(st.tuples(*OPERATIONS[name]), label=name))
            self.check_model_against_reference()

    def state_cells(self, item_id, **values):
        if item_id not in self.catalog.removed:
            timestamp = next(self.clock)
            self.catalog.cells |= {(item_id, name): (value, timestamp) for name, value in values.items()}

    def send_feed(self, item_id, column, cell):
        """The anchor's row keeps the file from being one of only unknown items."""
        self.shop.feed(f"id,{column},colour\n{item_id},{cell},\n{self.anchor},,{self.get_anchor_colour()}\n")

    def get_anchor_colour(self):
        return self.initial_items[self.anchor]["colour"]

    def feed_price(self, index, price):
        self.send_feed(self.item_ids[index], "price", price)
        self.state_cells(self.item_ids[index], price=price)

    def feed_status(self, index, status):
        self.send_feed(self.item_ids[index], "status", status)
        self.state_cells(self.item_ids[index], published=status == "active")

    def feed_full_stock(self, sold_out, with_photos):
        sold_out_ids = {self.item_ids[index] for index in sold_out}
        rows = [
            [item_id, "0" if item_id in sold_out_ids else "5", *[row["image"], row["category"]] * with_photos]
            for item_id, row in self.initial_items.items()
        ]
        header = ["id", "stock", *["image", "category"] * with_photos]
        self.shop.feed("\n".join(map(",".join, [header, *rows])), full=True)
        for item_id in self.item_ids:
            self.state_cells(item_id, in_stock=item_id not in sold_out_ids)

    def remove_item(self, index):
        if (item_id := self.item_ids[index]) not in self.catalog.removed and len(self.catalog.removed) < 2:
            update_model(self.shop.model, remove=[item_id])
            self.catalog.removed |= {item_id}

    def change_settings(self, is_pattern_public, currency, name):
        project = {"items": "x", "public": ["pattern"] * is_pattern_public, "storefront": {"currency": currency}}
        (path := self.shop.folder / "settings.yaml").write_text(json.dumps(project))
        update_model(self.shop.model, project_file=str(path))
        number = self.shop.stylist().styles()[0].index
        rename_styles(self.shop.model, {number: f"{name} {number}"})
        self.is_pattern_public, self.currency = is_pattern_public, currency
        self.style_names[number] = f"{name} {number}"

    def decide_or_undo(self, index, decision):
        item_ids = frozenset([self.item_ids[index]] if decision == "ban" else self.looks[index])
        if item_ids in self.decisions:
            self.shop.stylist().curate(undo=[[self.decisions.pop(item_ids)[1]]])
        elif item_ids.isdisjoint(self.catalog.removed):
            (decided,) = self.shop.stylist().curate(**{decision: [sorted(item_ids)]}).decided
            self.decisions[item_ids] = decision, decided.decision_id

    def export_and_retrain(self, index, price):
        if price != self.export.get_value(item_id := self.item_ids[index], "price"):
            self.export.cells[item_id, "price"] = price, next(self.clock)
        self.shop.edit_item(item_id, price=price)
        self.shop.ingest()
        self.shop.train(settings={"epochs": 1, "seed": index % 2}, accept_worse=True)
        for key, cell in self.export.cells.items():
            self.catalog.cells[key] = max(self.catalog.cells[key], cell, key=lambda pair: pair[1])

    def roll_back_to_kept_version(self, index, whole):
        current, kept = model_versions(self.shop.model)
        if earlier := [stored for stored in kept if stored != current and stored.version in self.snapshots]:
            target = earlier[index % len(earlier)]
            roll_back(self.shop.model, target.version, whole)
            assert open_stored(self.shop.model, "model").origin(WEIGHTS) == target.origin(WEIGHTS)
            if whole or target.origin(WEIGHTS) == current.origin(WEIGHTS):
                self.catalog = self.snapshots[target.version].copy()

    def check_model_against_reference(self):
        owner = self.shop.stylist()
        self.snapshots[owner.version] = self.catalog.copy()
        self.check_nothing_is_lost(owner)
        self.check_nothing_private_is_shown(Stylist(public_view(owner.model)))

    def check_nothing_is_lost(self, owner):
        catalog = owner.model.catalog
        assert set(catalog.ids) == self.initial_items.keys() - self.catalog.removed
        for item_id in set(self.item_ids) - self.catalog.removed:
            (row,) = catalog.rows([item_id])
            actual = [catalog.prices[row], catalog.items["in_stock"][row].as_py(), catalog.is_published[row]]
            assert actual == [self.catalog.get_value(item_id, name) for name in ("price", "in_stock", "published")]
        decisions = {frozenset(each.item_ids): (each.decision, each.decision_id) for each in owner.decisions()}
        assert decisions == self.decisions
        assert all(style.label == self.style_names.get(style.index, style.label) for style in owner.styles())

    def check_nothing_private_is_shown(self, shopper):
        drafts = {item_id for item_id in self.item_ids if not self.catalog.get_value(item_id, "published")}
        page = shopper.looks(self.anchor)
        results = [*page, *shopper.styles(), *shopper.complete([self.anchor], n=300, in_stock=False)]
        shown = json.dumps([asdict(result) for result in results])
        for item_id in drafts | self.catalog.removed:
            assert f'"{item_id}"' not in shown and item_id not in shopper.model.catalog
        assert ("pattern" in shopper.model.catalog.public) == self.is_pattern_public
        assert {look.currency for look in page} == {self.currency}
        for look in page:
            tracked = set(look.item_ids).intersection(self.item_ids)
            assert all(self.catalog.get_value(item_id, "in_stock") for item_id in tracked)
            subjects = [frozenset(look.item_ids), *(frozenset([item_id]) for item_id in tracked)]
            assert {self.decisions[each][0] for each in subjects if each in self.decisions} <= {"approve"}


def test_interleaved_changes_lose_nothing_and_show_nothing_unpublished(shop):
    run_state_machine_as_test(
        seed(0)(lambda: ShopLifecycle(shop)),
        settings=settings(
            max_examples=3,
            stateful_step_count=3,
            deadline=None,
            database=None,
            phases=[Phase.generate],  # Shrinking would retrain for hours.
            suppress_health_check=list(HealthCheck),
        ),
    )
