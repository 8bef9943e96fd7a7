// The dialog for one place in a look: choose its item, take it out, or ban it.

import { call } from "./api.js";
import { Browser } from "./browser.js";
import { $, box, button, element, hint } from "./dom.js";
import { knownItem, loadItems } from "./shop.js";
import { choice, itemName } from "./tiles.js";
import { attempt } from "./work.js";

const SUGGESTED = 12;

/**
 * `items` are the look's, and `old` is the one to change, or undefined to add one. `asked` has the request's other fields.
 * Resolves to { items }, to { ban }, or to {} if nothing is chosen.
 */
export function pick(items, old, asked = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const dialog = $("#picker");
  const finish = (outcome) => (resolve(outcome), dialog.close());
  const rest = items.filter((id) => id !== old);
  const take = (id) => finish(items.includes(id) ? {} : { items: old ? replaced(items, old, id) : [...items, id] });
  const slot = old && knownItem(old).slot;
  const { budget, ...fields } = asked;
  const filters = { size: fields.size, where: { ...fields.where, ...priceLimit(budget, rest) }, exclude: items, n: SUGGESTED };

  const browser = new Browser(take);
  const title = element("h2", {}, old ? `${itemName(knownItem(old))}, ${old}` : "Add an item");
  dialog.replaceChildren(
    box("row", title, button("Close", () => finish({}))),
    old ? removals(old, rest, finish) : "",
    suggestions("Goes best with the rest", call("complete", { ...fields, ...filters, items: rest, slot }), take),
    slot ? suggestions("Much like it", call("similar", { ...filters, item: old }), take) : "",
    element("h2", {}, "From the catalog"),
    browser.node,
  );
  dialog.onclose = () => dialog.open || resolve({});
  dialog.showModal();
  attempt(() => browser.show({ q: "", slot: slot ?? "" }));
  return promise;
}

export const replaced = (items, old, id) => items.map((each) => (each === old ? id : each));

function priceLimit(budget, rest) {
  if (budget === undefined) return {};
  return { price: { max: rest.reduce((left, id) => left - knownItem(id).price, budget) } };
}

function removals(old, rest, finish) {
  const pairs = rest.map((id) => button(`Never with ${itemName(knownItem(id))}`, () => finish({ ban: [old, id] }), "plain danger ban-pair"));
  return box(
    "buttons",
    rest.length > 1 && button("Take out of this look", () => finish({ items: rest }), "plain remove"),
    button("Ban from all looks", () => finish({ ban: [old] }), "plain danger ban-item"),
    ...pairs,
  );
}

function suggestions(title, answer, take) {
  const strip = box("strip", hint("Looking…"));
  answer
    .then(async ({ suggestions: found }) => {
      await loadItems(found.map((each) => each.item_id));
      strip.replaceChildren(...found.map((each) => choice(each.item_id, take)));
    })
    .catch((error) => strip.replaceChildren(hint(error.message)));
  return box("suggestions", element("h2", {}, title), strip);
}
