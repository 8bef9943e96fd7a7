// The controls that steer looks: words, budget, audience, sizes and styles.

import { $, box, element, percent } from "./dom.js";
import { knownItem, loadItems, shop } from "./shop.js";
import { picture, styleColour } from "./tiles.js";

export const NO_STEERING = { words: "", budget: "", gender: "", size: {}, style: {} };
const FIELDS = ["words", "budget", "gender"];
const EXAMPLES = 5;

const inputsOf = (selector) => [...$(selector).querySelectorAll("input")];
const filled = (selector) => Object.fromEntries(inputsOf(selector).filter(({ value }) => !["", "0"].includes(value.trim())).map(({ name, value }) => [name, value.trim()]));

export function readControls() {
  const fields = FIELDS.map((name) => [name, $(`#${name}`).value.trim()]);
  return { ...Object.fromEntries(fields), size: filled("#sizes"), style: filled("#styles") };
}

export async function showControls(state) {
  await drawSliders();
  for (const name of FIELDS) $(`#${name}`).value = state[name];
  for (const input of inputsOf("#sizes")) input.value = state.size[input.name] ?? "";
  for (const input of inputsOf("#styles")) input.value = state.style[input.name] ?? 0;
  $("#sizes").hidden = !shop.model.has_sizes;
  showShares();
}

/** Each slider shows its share of the mixture, which is what is asked for. */
export function showShares() {
  const shares = requestedShares(filled("#styles"));
  for (const input of inputsOf("#styles")) input.parentNode.querySelector("output").value = percent(shares[input.name] ?? 0);
}

export function requestedShares(style) {
  const total = Object.values(style).reduce((sum, value) => sum + Number(value), 0);
  return Object.fromEntries(Object.entries(style).map(([index, value]) => [index, value / total]));
}

/** The fields of a request that say which items may be offered. */
export function filters({ budget, gender, size }) {
  const amount = Number(budget.replace(/,(\d\d?)$/, ".$1").replace(/[\s,]/g, ""));
  if (!(amount >= 0)) throw new Error(`The budget must be an amount such as 150 or 99.90, not “${budget}”.`);
  // A top's size is also that of a jacket and a dress.
  const sizes = { ...size, ...(size.top && { outerwear: size.top, "one-piece": size.top }) };
  return {
    ...(budget && { budget: amount }),
    ...(gender && { where: { gender: [gender, "unisex"] } }),
    ...(Object.keys(sizes).length && { size: sizes }),
  };
}

/** And those that steer among them. */
export const steering = (state) => ({
  ...filters(state),
  ...(state.words && { text: state.words }),
  ...(Object.keys(state.style).length && { style: requestedShares(state.style) }),
});

async function drawSliders() {
  const names = JSON.stringify(shop.styles.map(({ index, label }) => [index, label]));
  if ($("#styles").dataset.names === names) return;
  const examples = shop.styles.map((style) => [...new Set(style.outfits.flat())].slice(0, EXAMPLES));
  await loadItems(examples.flat());
  $("#styles").replaceChildren(...shop.styles.map((style, place) => slider(style, examples[place])));
  $("#styles").dataset.names = names;
}

function slider(style, examples) {
  const input = element("input", { type: "range", name: style.index, min: 0, max: 100, step: 5, value: 0, ariaLabel: style.label });
  const heading = box("row", element("span", {}, style.label), element("output"));
  const node = box("style", heading, box("examples", ...examples.map(knownItem).map(picture)), input);
  node.style.setProperty("--style", styleColour(style.index));
  return node;
}
