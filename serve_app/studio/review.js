// The review queue: one look at a time, and one key for each decision.

import { goTo, readState, writeState } from "./address.js";
import { call, query } from "./api.js";
import { approval, debounceDecision, decide } from "./deciding.js";
import { $, box, button, count, element, hint, refill } from "./dom.js";
import { pick, replaced } from "./picker.js";
import { knownItem, loadItems, shop } from "./shop.js";
import { badge, explanationView, facts, itemName, mixture, tile } from "./tiles.js";
import { inTurn, remember } from "./work.js";

const NO_FILTERS = { order: "doubtful", slot: "", item: "" };
const PAGE_LOOKS = 6;
// A part of the queue may be all skipped looks. After this many such parts, the user is asked whether to go on.
const MOST_EMPTY_PARTS = 3;
const form = $("#review .filters");
// The looks that were decided or skipped here. Another replica may not know of a decision for a moment.
const passed = new Set();
const queue = { filters: null, entries: [], next: 0, isAtEnd: false, decided: 0 };
// The keys that pass on to the next look.
const ADVANCING_KEYS = ["a", "r", "s", "b"];
// The entry on screen, and its items as drawn. The queue's first entry changes before it is drawn.
let displayed = {};

export async function showReview() {
  const filters = readState("review", NO_FILTERS);
  if (form.slot.length === 1) form.slot.append(...shop.model.slots.slice(0, -1).map((slot) => element("option", {}, slot)));
  for (const [name, value] of Object.entries(filters)) form.elements.namedItem(name).value = value;
  if (JSON.stringify(filters) !== JSON.stringify(queue.filters)) startAgain(filters);
  await advance();
}

/** After a change on the server: prices, and a colleague's decision on the look that is on screen. */
export async function refreshReview() {
  const [entry] = queue.entries;
  if (!entry) return;
  await reloadEntry(entry);
  if (displayed.entry === entry && queue.entries[0] === entry) draw();
}

/** A queue is loaded minutes before its last look is shown, so each entry is loaded again first. */
async function reloadEntry(entry) {
  const { items } = entry;
  const loadLook = call("look", { items }).catch((error) => {
    if (![404, 422].includes(error.status)) throw error;
  });
  const [look] = await Promise.all([loadLook, loadItems([...items, entry.pageItem])]);
  if (entry.items === items) Object.assign(entry, { look: look ?? entry.look, isUnavailable: !look });
}

function startAgain(filters = queue.filters) {
  passed.clear();
  Object.assign(queue, { filters, entries: [], next: 0, isAtEnd: false });
}

async function loadPart() {
  const { item, order, slot } = queue.filters;
  const { looks, next_start } = item
    ? await call(`items/${encodeURIComponent(item)}/looks?n=${PAGE_LOOKS}`).then(({ item_id, outfits }) => ({ looks: outfits.map((look) => ({ item_id, look })) }))
    : await call(`queue?${query({ order, slot, start: queue.next })}`);
  const unseen = looks.filter(({ look }) => !passed.has(look.look_id));
  await loadItems(unseen.flatMap(({ look }) => look.item_ids));
  const entries = unseen.map(({ item_id, look }) => ({ pageItem: item_id, offered: look, look, items: look.item_ids, out: [], selected: [] }));
  Object.assign(queue, { entries, next: next_start ?? 0, isAtEnd: !next_start });
}

async function advance() {
  displayed = {};
  if (!queue.entries.length) refill($("#waiting"), hint("Finding looks to review…"));
  try {
    for (let partCount = 0; queue.entries.length || (!queue.isAtEnd && partCount++ < MOST_EMPTY_PARTS); ) {
      if (!queue.entries.length) await loadPart();
      if (!queue.entries.length) continue;
      await reloadEntry(queue.entries[0]);
      if (!queue.entries[0].isUnavailable) break;
      queue.entries = queue.entries.slice(1);
    }
  } finally {
    draw();
  }
}

/** Store a decision, and move on. `settles` says which other waiting looks it deals with. */
async function settle(entry, request, settles = () => false) {
  const before = { ...queue };
  const isGone = (each) => each === entry || settles(each);
  const ids = queue.entries.filter(isGone).map((each) => each.offered.look_id);
  const putBack = async () => {
    for (const id of ids) passed.delete(id);
    writeState("review", Object.assign(queue, before).filters);
    goTo("review");
    await showReview();
  };
  if (request) await decide(request, putBack);
  else remember(putBack);
  for (const id of ids) passed.add(id);
  Object.assign(queue, { entries: queue.entries.filter((each) => !isGone(each)), decided: queue.decided + Boolean(request) });
  await advance();
}

const ban = (entry, ids) => settle(entry, { ban: ids }, ({ items }) => ids.every((id) => items.includes(id)));

async function edit(entry, items) {
  const before = { ...entry };
  const [look] = await Promise.all([call("look", { items }), loadItems(items)]);
  const selected = entry.selected.map((id) => items[entry.items.indexOf(id)]).filter(() => items.length === entry.items.length);
  const out = [...entry.out, ...entry.items.filter((id) => !items.includes(id))];
  Object.assign(entry, { items, look, out, selected, isEdited: true, isUnavailable: false, explanation: null });
  remember(() => (Object.assign(entry, { isEdited: false }, before), draw()));
  draw();
}

function chosen(entry, most = 1) {
  if (entry.selected.length && entry.selected.length <= most) return entry.selected;
  throw new Error(`First choose ${most > 1 ? "one item or two" : "one item"}: tap it, or press its number.`);
}

const openPicker = (entry, old) =>
  void pick(entry.items, old).then(({ ban: ids, items }) => inTurn(() => (ids ? ban(entry, ids) : items && edit(entry, items))));

const KEYS = {
  a: ["Approve", (entry) => settle(entry, approval(entry.items, entry.offered.item_ids)), "approve"],
  r: ["Reject", (entry) => settle(entry, { reject: entry.offered.item_ids }), "plain danger reject"],
  s: ["Skip", (entry) => settle(entry), "plain skip"],
  w: ["Swap", swap, "plain swap"],
  e: ["Choose", (entry) => openPicker(entry, entry.selected.length ? chosen(entry)[0] : undefined), "plain choose"],
  x: ["Take out", (entry) => edit(entry, entry.items.filter((id) => !chosen(entry, 2).includes(id))), "plain remove"],
  b: ["Ban", (entry) => ban(entry, chosen(entry, 2)), "plain danger ban"],
  c: ["Any clash?", explain, "plain why"],
};

async function swap(entry) {
  const [item] = chosen(entry);
  const { outfits } = await call("replace", { items: entry.items, item, exclude: entry.out, n: 1 });
  await edit(entry, replaced(entry.items, item, outfits[0].item_ids.find((id) => !entry.items.includes(id))));
}

async function explain(entry) {
  entry.explanation = await call("explain", { items: entry.items, exclude: entry.out });
  await loadItems(entry.explanation.replacements.map(({ item_id }) => item_id));
  draw();
}

function select(entry, id) {
  entry.selected = entry.selected.includes(id) ? entry.selected.filter((other) => other !== id) : [...entry.selected.slice(-1), id];
  draw();
}

/** An action is for the look that was on screen when it was asked for. It never passes on to one that nobody has seen. */
function onShown(action) {
  const { entry } = displayed;
  if (entry) inTurn(() => queue.entries[0] === entry && action(entry));
}

function runKey(key) {
  const [{ entry, items }, [, action]] = [displayed, KEYS[key]];
  if (!ADVANCING_KEYS.includes(key)) return onShown(action);
  debounceDecision("review", () => {
    if (!entry || queue.entries[0] !== entry) return;
    if (key === "a" && entry.items !== items) throw new Error("The look changed before it was approved. Check it, and approve it again.");
    return action(entry);
  });
}

export function pressInReview(key) {
  if (key in KEYS) runKey(key);
  else if (/^[1-9]$/.test(key)) onShown((entry) => entry.items[key - 1] && select(entry, entry.items[key - 1]));
}

function draw() {
  const [entry] = queue.entries;
  displayed = { entry, items: entry?.items };
  $("#progress").textContent = `${count(queue.decided, "decision")} made here · ${count(queue.entries.length, "look")} ready`;
  $("#keys").hidden = !entry;
  if (!entry) {
    const [text, label] = queue.isAtEnd ? ["That is all.", "Start again"] : ["Nothing is ready.", "Look further"];
    const again = button(label, () => inTurn(() => (queue.isAtEnd && startAgain(), advance())));
    return refill($("#waiting"), box("empty", hint(text), again));
  }
  const labels = { a: entry.isEdited && "Approve edit", b: ["", "Ban item", "Ban pair"][entry.selected.length], e: !entry.selected.length && "Add" };
  for (const [key, [label]] of Object.entries(KEYS)) $(`#keys [data-key=${key}] span`).textContent = labels[key] || label;
  refill($("#waiting"), card(entry));
}

/** For a look with no decision, which must not be labelled as approved. */
function createSourceBadge({ source, replaced: substitutions }) {
  return source === "approved" ? substitutions.length > 0 && badge("edited", "Changed since its approval") : badge(source);
}

function card(entry) {
  const { look, offered, explanation } = entry;
  const tiles = entry.items.map((id, place) => {
    const node = button(tile(knownItem(id)), () => onShown(() => select(entry, id)), "choice");
    node.prepend(element("kbd", {}, String(place + 1)));
    return Object.assign(node, { ariaPressed: String(entry.selected.includes(id)) });
  });
  const heading = element("h2", {}, `On the page of ${itemName(knownItem(entry.pageItem))}, ${entry.pageItem}`);
  const take = (id) => onShown(() => edit(entry, replaced(entry.items, explanation.item_id, id)));
  const origin = entry.isEdited ? badge("edited", "Edited") : !look.decision && createSourceBadge(offered);
  const node = element(
    "article",
    {},
    heading,
    entry.isUnavailable && element("p", { className: "clash" }, "An item of this look is no longer published, so no page shows it."),
    look.decision === "rejected" && element("p", { className: "clash" }, "This look has been rejected."),
    box("pieces", ...tiles),
    box("summary", facts(look, origin), box("mixtures", mixture("Style", look.style))),
    !entry.isEdited && offered.note && hint(offered.note),
    explanation && explanationView(explanation, take),
  );
  node.dataset.lookId = look.look_id;
  return node;
}

$("#keys").append(
  ...Object.entries(KEYS).map(([key, [label, , className]]) => {
    const node = button(element("span", {}, label), () => runKey(key), className);
    node.append(element("kbd", {}, key.toUpperCase()));
    node.dataset.key = key;
    return node;
  }),
);
form.onsubmit = (event) => event.preventDefault();
form.onchange = ({ target }) => {
  target.blur(); // The next key is a decision, and must not land in this field.
  writeState("review", Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
  inTurn(showReview);
};
