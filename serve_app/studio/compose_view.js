// Drawing the locked items and the looks. A look that has not changed keeps its elements.

import { call } from "./api.js";
import { debounceDecision } from "./deciding.js";
import { $, box, button, count, element, hint, refill } from "./dom.js";
import { asItems, asUploads } from "./photos.js";
import { knownItem, loadItems, shop } from "./shop.js";
import { requestedShares } from "./steering.js";
import { facts, mixture, tile, tileButton } from "./tiles.js";
import { inTurn } from "./work.js";

const START = "Pick an item, drop a photo, type some words or move a style slider.";
const answers = new Map();
let [drawn, drawings] = [new Map(), 0];

const keyOf = (items, { photos }) => JSON.stringify([items.toSorted(), photos]);

/** Keep what an answer says of its looks. Returns each one's catalog items. */
export function recordLooks(outfits, state) {
  const photoIds = asItems(state.photos).map((photo) => photo.item_id);
  return outfits.map((look) => {
    const items = look.item_ids.filter((id) => !photoIds.includes(id));
    // Only /v1/look says what has been decided, but a look with a photo cannot be decided on.
    answers.set(keyOf(items, state), { look, note: look.note, version: photoIds.length ? versionNow() : null });
    return items;
  });
}

const versionNow = () => shop.model.model_version + shop.model.catalog_version;

async function describe(items, state, recheck) {
  const key = keyOf(items, state);
  if (recheck || answers.get(key)?.version !== versionNow()) {
    const look = await call("look", { items, photos: asUploads(state.photos) }).catch((error) => {
      if (![404, 422].includes(error.status)) throw error;
      return { problem: error.message };
    });
    answers.set(key, { ...answers.get(key), look, version: versionNow() });
  }
  return { ...answers.get(key).look, model_version: null, note: answers.get(key).note };
}

export async function drawCompose(state, actions, problem, { recheck = false } = {}) {
  const turn = ++drawings;
  const [looks] = await Promise.all([
    Promise.all(state.looks.map(({ items }) => describe(items, state, recheck))),
    loadItems([...state.locked, ...state.looks.flatMap(({ items }) => items)]),
  ]);
  if (turn !== drawings) return;

  const [before, shared] = [drawn, [state.locked, state.photos, state.style, state.budget, shop.model.catalog_version]];
  drawn = new Map();
  const reused = (own, make) => {
    const key = JSON.stringify([shared, own]);
    return drawn.set(key, before.get(key) ?? make()).get(key);
  };
  const cards = looks.map((look, place) => reused([place, look, state.looks[place]], () => card(look, place, state, actions)));
  const message = problem ? element("p", { className: "clash" }, problem) : !cards.length && hint(START);
  refill($("#looks"), message, ...cards);
  refill($("#locked"), ...reused("locked", () => lockedTiles(state, actions)));
  refill($("#verdict"), reused("verdict", () => lockedVerdict(state, actions)));
  $("#tools").hidden = !cards.length && !problem;
  $("#bring-back").hidden = !state.out.length;
  $("#bring-back").textContent = `Allow the ${count(state.out.length, "item")} that you swapped out`;
}

/** A click handler. Its tile shows that it is waiting. */
const later = (action, ...values) => async ({ currentTarget }) => {
  const own = currentTarget.closest("figure");
  own?.classList.add("busy");
  await inTurn(() => action(...values));
  own?.classList.remove("busy");
};

function lockedTiles(state, actions) {
  const photos = asItems(state.photos).map((photo, place) => {
    const slots = shop.model.slots.map((slot) => element("option", { selected: slot === photo.slot }, slot));
    const onchange = ({ target }) => inTurn(() => actions.setPhotoSlot(place, target.value));
    const slot = element("select", { ariaLabel: `What ${photo.title} is`, onchange }, ...slots);
    return tile(photo, slot, tileButton("Remove", photo, later(actions.removePhoto, place)));
  });
  const items = state.locked.map(knownItem).map((item) => tile(item, tileButton("Unlock", item, later(actions.unlockAndRenew, item.item_id))));
  return photos.length + items.length ? [...photos, ...items] : [hint("Nothing yet.")];
}

function lockedVerdict(state, actions) {
  const verdict = box("verdict");
  if (state.locked.length + state.photos.length > 1) {
    return box("", button("Do these go together?", later(actions.explainLocked, verdict), "plain why"), verdict);
  }
  return box("", state.locked.length && button("Review its product page", () => actions.reviewPage(state.locked[0]), "quiet page-link"));
}

function card(look, place, state, actions) {
  const { items, from } = state.looks[place];
  const photos = asItems(state.photos);
  const tiles = (look.item_ids ?? items).map((id) => {
    const photo = photos.find((each) => each.item_id === id);
    if (photo) return Object.assign(tile(photo), { className: "locked" });
    const [item, position] = [knownItem(id), items.indexOf(id)];
    if (state.locked.includes(id)) {
      return Object.assign(tile(item, tileButton("Unlock", item, later(actions.unlock, id))), { className: "locked" });
    }
    const buttons = { Lock: actions.lock, Swap: actions.swap, More: actions.choose };
    return tile(item, ...Object.entries(buttons).map(([label, action]) => tileButton(label, item, later(action, place, position))));
  });
  if (look.problem) return element("article", {}, box("pieces", ...tiles), element("p", { className: "clash" }, look.problem));

  const verdict = box("verdict");
  const mayDecide = !photos.length;
  const onDecide = (action) => () => debounceDecision(`look ${place}`, () => action({ items, from }));
  const buttons = box(
    "buttons",
    mayDecide && look.decision !== "approved" && button("Approve", onDecide(actions.approve), "approve"),
    mayDecide && from && look.decision !== "approved" && button("Approve in place of the original", onDecide(actions.approveEdit), "plain approve-edit"),
    mayDecide && look.decision !== "rejected" && button("Reject", onDecide(actions.reject), "plain danger reject"),
    button("Add an item", later(actions.choose, place, -1), "plain add"),
    button("Any clash?", later(actions.explain, place, verdict), "plain why"),
  );
  const isSteered = Object.keys(state.style).length > 0;
  const mixtures = box("mixtures", isSteered && mixture("Requested", requestedShares(state.style)), mixture("Achieved", look.style));
  const summary = box("summary", facts(look), mixtures);
  return element("article", { className: look.decision ?? "" }, box("pieces", ...tiles), summary, isSteered && look.note && hint(look.note), buttons, verdict);
}
