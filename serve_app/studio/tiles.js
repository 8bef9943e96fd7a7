// How an item and a look are drawn.

import { box, button, element, hint, money, percent } from "./dom.js";
import { knownItem, shop } from "./shop.js";

const BADGES = { approved: "Approved", rejected: "Rejected", banned: "Has a ban", shop: "The shop's own", generated: "Generated" };
const DECISION_BADGES = { approve: ["approved", "Approved"], edit: ["approved", "Edited"], reject: ["rejected", "Rejected"], ban: ["banned", "Banned"] };
const STATE_LABELS = { overruled: "Overruled", undone: "Undone" };

export const styleColour = (index) => `oklch(0.55 0.12 ${(35 + index * 137.5) % 360})`;
export const itemName = (item) => item.title || item.category || item.item_id;
export const badge = (kind, text = BADGES[kind]) => element("span", { className: `badge ${kind}` }, text);

export function picture(item) {
  return item.picture ? element("img", { src: item.picture, alt: "" }) : box("no-picture", "No photo");
}

export function tile(item, ...actions) {
  const price = item.in_stock === false ? element("b", {}, "Sold out") : money(item.price, item.currency);
  const caption = element(
    "figcaption",
    {},
    element("span", { className: "name" }, itemName(item)),
    element("small", { className: "id" }, item.item_id),
    element("small", { className: "price" }, price),
  );
  const node = element("figure", { title: itemName(item) }, picture(item), caption);
  node.dataset.id = item.item_id;
  if (actions.some(Boolean)) node.append(box("actions", ...actions));
  return node;
}

export const choice = (id, onPick) => button(tile(knownItem(id)), () => onPick(id), "choice");

/** A button on a tile. Read aloud, it names its item. */
export function tileButton(label, item, onclick) {
  return Object.assign(button(label, onclick, `plain ${label.toLowerCase()}`), { ariaLabel: `${label}: ${itemName(item)}` });
}

export function mixture(name, shares) {
  // Shares are listed by style number, and the numbers may have gaps.
  const parts = shop.styles.map(({ index, label }) => {
    const share = shares[index] ?? 0;
    const part = element("i", { title: `${label}: ${percent(share)}` }, share > 0.14 && percent(share));
    Object.assign(part.style, { width: `${share * 100}%`, background: styleColour(index) });
    return part;
  });
  return box("mixture", element("span", {}, name), box("bar", ...parts));
}

export function facts(look, ...more) {
  const currency = look.item_ids.map((id) => knownItem(id).currency).find(Boolean);
  return box(
    "facts",
    element("strong", {}, `${percent(look.compatibility)} match`),
    look.price !== null && element("span", { className: "total" }, `Total ${money(look.price, currency)}`),
    look.decision && badge(look.decision),
    ...more,
    element("small", {}, look.look_id),
  );
}

export function decisionFacts({ decision, state, time, look_id, instead_of }) {
  return box(
    "facts",
    badge(...DECISION_BADGES[decision]),
    state !== "active" && badge("inactive", STATE_LABELS[state]),
    element("small", {}, `${new Date(time).toLocaleString()} · ${look_id}`),
    instead_of && element("small", {}, `In place of ${instead_of.join(", ")}`),
  );
}

export function explanationView(explanation, onTake) {
  const sentence = element("p", { className: explanation.clashes ? "clash" : "fine" }, explanation.sentence);
  const offers = explanation.replacements.map(({ item_id }) => choice(item_id, onTake));
  return box("explanation", sentence, offers.length && hint("Try instead:"), offers.length && box("strip", ...offers));
}
