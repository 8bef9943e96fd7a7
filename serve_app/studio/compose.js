// The page for making looks: its state, and what each control does to it. compose_view.js draws it.

import { goTo, readState, writeState } from "./address.js";
import { asCurl, call } from "./api.js";
import { Browser } from "./browser.js";
import { drawCompose, recordLooks } from "./compose_view.js";
import { approval, decide } from "./deciding.js";
import { $, offerToCopy } from "./dom.js";
import { addPhoto, asUploads, isAtHand, MAX_PHOTOS } from "./photos.js";
import { pick, replaced } from "./picker.js";
import { knownItem, loadItems, shop } from "./shop.js";
import { filters, NO_STEERING, readControls, showControls, showShares, steering } from "./steering.js";
import { explanationView } from "./tiles.js";
import { inTurn, notify, remember } from "./work.js";

const LOOKS = 3;
// A look is { items }, and once edited also { from }, its items as they were. `out` are the items that were swapped out.
const EMPTY = { locked: [], photos: [], looks: [], out: [], q: "", slot: "", ...NO_STEERING };
const PHONE = matchMedia("(max-width: 980px)");
let [state, browser, problem] = [EMPTY, null, ""];

export async function showCompose() {
  browser ??= startBrowser();
  state = readState("compose", EMPTY);
  if (!state.photos.every(isAtHand)) {
    state = { ...state, photos: state.photos.filter(isAtHand) };
    notify("These looks were made around a photo, which a link cannot carry. They are shown without it.", "clash");
  }
  problem = "";
  await Promise.all([showControls(state), browser.show(state), draw()]);
}

/** After a change on the server. What is being typed stays. */
export async function refreshCompose() {
  if (!$("#controls").contains(document.activeElement)) await showControls(state);
  await Promise.all([browser.show(state), draw()]);
}

const draw = () => drawCompose(state, actions, problem);

async function commit(changes, why = "") {
  const before = state;
  [state, problem] = [{ ...state, ...changes }, why];
  writeState("compose", state);
  remember(async () => {
    [state, problem] = [{ ...before, ...browser.fields }, ""];
    writeState("compose", state);
    goTo("compose");
    await Promise.all([showControls(state), draw()]);
  });
  await draw();
}

const fieldsOf = (asked) => ({ photos: asUploads(asked.photos), ...steering(asked), ...(asked.out.length && { exclude: asked.out }) });

/** New looks for the state with these changes. Those in `kept` stay where they are. */
async function generate(changes, kept = []) {
  const asked = { ...state, ...changes };
  if (!asked.locked.length && !asked.photos.length && !asked.words && !Object.keys(asked.style).length) {
    return commit({ ...changes, looks: [] });
  }
  try {
    const { outfits } = await call("generate", { items: asked.locked, ...fieldsOf(asked), n: LOOKS });
    const isKept = (items) => kept.some((look) => look?.items.length === items.length && items.every((id) => look.items.includes(id)));
    const fresh = recordLooks(outfits, asked).filter((items) => !isKept(items)).map((items) => ({ items }));
    const looks = Array.from({ length: LOOKS }, (_, place) => kept[place] ?? fresh.shift());
    await commit({ ...changes, looks: looks.filter(Boolean) });
  } catch (error) {
    // The request stays on screen, to be mended. Looks that do not meet it must not.
    if (!(error.status >= 500)) await commit({ ...changes, looks: kept.filter(Boolean) }, error.message);
    throw error;
  }
}

function editLook(place, items) {
  const { items: before, from = before } = state.looks[place];
  const gone = before.filter((id) => !items.includes(id));
  return commit({
    looks: state.looks.with(place, { items, from }),
    locked: state.locked.filter((id) => items.includes(id)),
    out: [...state.out, ...gone].filter((id) => !items.includes(id)),
  });
}

/** A second pair of shoes takes the place of the first, since no look could have both. */
function lockFromCatalog(id, insteadOf) {
  const rivals = { shoes: ["shoes"], bottom: ["bottom", "one-piece"], top: ["one-piece"], "one-piece": ["one-piece", "top", "bottom"] };
  const stays = (other) => ![id, insteadOf].includes(other) && !rivals[knownItem(id).slot]?.includes(knownItem(other).slot);
  return generate({ locked: [...state.locked.filter(stays), id], out: state.out.filter((other) => other !== id) });
}

async function explain(items, place, take) {
  const explanation = await call("explain", { items, ...filters(state), photos: asUploads(state.photos), exclude: state.out });
  await loadItems(explanation.replacements.map(({ item_id }) => item_id));
  place.replaceChildren(explanationView(explanation, (id) => inTurn(() => take(id, explanation.item_id))));
}

/** An offer for the user's own photo takes its place in every look. */
function takeForLocked(id, old) {
  if (state.locked.includes(old)) return lockFromCatalog(id, old);
  return generate({ photos: state.photos.toSpliced(old.split("-")[1] - 1, 1), locked: [...state.locked, id] });
}

async function decideOn(request) {
  await decide(request, () => drawCompose(state, actions, problem, { recheck: true }));
  await drawCompose(state, actions, problem, { recheck: true });
}

// Looks and their items are named by place, so a second click acts on what the first one left there.
const actions = {
  unlock: (id) => commit({ locked: state.locked.filter((other) => other !== id) }),
  unlockAndRenew: (id) => generate({ locked: state.locked.filter((other) => other !== id) }),
  removePhoto: (place) => generate({ photos: state.photos.toSpliced(place, 1) }),
  setPhotoSlot: (place, slot) => generate({ photos: state.photos.with(place, { ...state.photos[place], slot }) }),
  explainLocked: (where) => explain(state.locked, where, takeForLocked),
  reviewPage: (item) => goTo("review", { item }),

  lock(place, position) {
    const id = state.looks[place].items[position];
    const kept = state.looks.map((look) => (look.items.includes(id) ? look : undefined));
    return generate({ locked: [...new Set([...state.locked, id])] }, kept);
  },
  async swap(place, position) {
    const { items } = state.looks[place];
    const { outfits } = await call("replace", { items, item: items[position], ...fieldsOf(state), n: 1 });
    const [found] = recordLooks(outfits, state);
    await editLook(place, replaced(items, items[position], found.find((id) => !items.includes(id))));
  },
  async choose(place, position) {
    const { items } = state.looks[place];
    pick(items, items[position], fieldsOf(state)).then(({ ban, items: chosen }) =>
      inTurn(() => (ban ? decideOn({ ban }) : chosen && editLook(place, chosen))),
    );
  },
  explain(place, where) {
    const { items } = state.looks[place];
    return explain(items, where, (id, old) => (items.includes(old) ? editLook(place, replaced(items, old, id)) : takeForLocked(id, old)));
  },
  // These take the look as it was displayed: a pending swap must not change what is decided on.
  approve: ({ items }) => decideOn({ approve: items }),
  approveEdit: ({ items, from }) => decideOn(approval(items, from)),
  reject: ({ items }) => decideOn({ reject: items }),
};

async function addPhotos(files) {
  if (state.photos.length + files.length > MAX_PHOTOS) throw new Error(`A look can have at most ${MAX_PHOTOS} photos.`);
  const added = [];
  for (const file of files) added.push(await addPhoto(file));
  await generate({ photos: [...state.photos, ...added] });
  bringLooksIntoView();
}

const bringLooksIntoView = () => PHONE.matches && $("#brief").scrollIntoView();

/** One command if asking again gives the looks on screen, and otherwise one for each look. */
async function curlForLooks() {
  const body = { items: state.locked, ...fieldsOf(state), n: LOOKS };
  const key = (looks) => JSON.stringify(looks.map((items) => items.toSorted()));
  const { outfits } = await call("generate", body).catch(() => ({ outfits: [] }));
  if (key(recordLooks(outfits, state)) === key(state.looks.map(({ items }) => items))) return asCurl("generate", body);
  return state.looks.map(({ items }) => asCurl("look", { items, photos: body.photos })).join("");
}

function startBrowser() {
  const onPick = (id) => inTurn(() => lockFromCatalog(id).finally(bringLooksIntoView));
  const started = new Browser(onPick, (fields) => writeState("compose", (state = { ...state, ...fields }), { asStep: false }));
  $("#catalog").append(started.node);
  return started;
}

$("#controls").open = !PHONE.matches;
PHONE.onchange = () => ($("#controls").open = !PHONE.matches);
$("#controls").oninput = showShares;
$("#controls").onchange = () => inTurn(() => generate(readControls()));
$("#reset").onclick = () => inTurn(() => generate(NO_STEERING).finally(() => showControls(state)));
$("#again").onclick = () => inTurn(() => generate({}));
$("#bring-back").onclick = () => inTurn(() => commit({ out: [] }));
$("#share").onclick = () => inTurn(() => offerToCopy("A link to these looks", location.href));
$("#show-curl").onclick = () => inTurn(async () => offerToCopy("These looks as curl", await curlForLooks()));
$("#photo").onchange = ({ target }) => {
  const files = [...target.files];
  target.value = "";
  inTurn(() => addPhotos(files));
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  const files = [...event.dataTransfer.files];
  if (files.length && shop.model && !$("#compose").hidden) inTurn(() => addPhotos(files));
};
