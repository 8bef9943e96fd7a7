// Saving a decision: confirming an overrule, retrying after a lost response, undoing, and ignoring double taps.

import { call, pastVersions } from "./api.js";
import { $, box, count, hint, refill } from "./dom.js";
import { knownItem, loadItems, shop } from "./shop.js";
import { decisionFacts, tile } from "./tiles.js";
import { attempt, forget, inTurn, notify, remember } from "./work.js";

const DONE = { approve: "Approved.", edit: "The edit is approved.", reject: "Rejected.", ban: "Banned." };
// The usual double-click interval of operating systems.
const DOUBLE_TAP_MILLISECONDS = 500;
const MAX_SHOWN_CONFLICTS = 3;
// By request body: the saves that got no response, and so may or may not be stored.
const unacknowledgedSaves = new Map();
// This tab may overrule its own decisions without confirmation.
const ownDecisionIds = new Set();
// By control group: the time of the last tap, while taps are being ignored.
const lastTapTimes = new Map();
let lastSavedVersion = null;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const getIds = (decisions) => decisions.map(({ decision_id }) => decision_id);
// crypto.randomUUID is only available on HTTPS and localhost.
const createRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Run `action` in turn, and ignore further taps in `group` until it has ended and the taps have paused.
 * A decision replaces what is under the finger, so the second tap of a double tap would act on something unseen.
 */
export async function debounceDecision(group, action) {
  const isRepeat = lastTapTimes.has(group);
  lastTapTimes.set(group, performance.now());
  if (isRepeat) return;
  document.body.classList.add("deciding");
  await attempt(async () => {
    await inTurn(action);
    lastTapTimes.set(group, performance.now());
    for (let delay; (delay = lastTapTimes.get(group) + DOUBLE_TAP_MILLISECONDS - performance.now()) > 0; ) await sleep(delay);
    lastTapTimes.delete(group);
    document.body.classList.toggle("deciding", lastTapTimes.size > 0);
  });
}

/** Save `request`, and push its inverse on the undo stack. `afterUndo` restores the screen. */
export async function decide(request, afterUndo = () => {}) {
  const key = JSON.stringify(request);
  const earlierSave = unacknowledgedSaves.get(key);
  const save = earlierSave ?? { body: { ...request, request_id: createRequestId(), overrule: [...ownDecisionIds] } };
  save.undo ??= async () => {
    // Repeating a save is the only way to learn its decision ids that also covers a request still in transit.
    save.result ??= await sendChange(save.body).catch((error) => {
      if (![404, 409, 422].includes(error.status)) throw error;
      return { decided: [], undone: [] };
    });
    if (unacknowledgedSaves.get(key) === save) unacknowledgedSaves.delete(key);
    await revertChange(save.result);
    await afterUndo();
  };
  const pushUndo = () => (forget(save.undo), remember(save.undo));
  try {
    save.result = await sendConfirmedChange(save.body);
  } catch (error) {
    if (!(error.status >= 500)) throw error;
    unacknowledgedSaves.set(key, save);
    pushUndo();
    throw new Error(`${error.message} That may or may not have been saved. It is safe to repeat it, or to undo it.`);
  }
  unacknowledgedSaves.delete(key);
  pushUndo();
  const { decided, undone, notes } = save.result;
  // The earlier attempt was stored, and has been undone or overruled since, so this is a new decision.
  if (earlierSave && !request.table && decided.some(({ state }) => state !== "active")) return decide(request, afterUndo);
  if (!request.table && !request.restore) for (const id of getIds(decided)) ownDecisionIds.add(id);
  const summary = decided.length > 1 ? `${decided.length.toLocaleString()} decisions were added.` : DONE[decided[0]?.decision];
  const undoSummary = undone.length && (request.undo ? "Undone." : `${count(undone.length, "decision")} undone.`);
  notify([request.restore ? "Restored." : summary, undoSummary, ...notes].filter(Boolean).join(" "));
}

/** It names decisions by id, so it is idempotent and never undoes a colleague's. */
async function revertChange({ decided, undone }) {
  if (!decided.length && !undone.length) return notify("That had changed nothing.");
  const body = { undo: getIds(decided).map((id) => [id]), restore: getIds(undone), overrule: [...ownDecisionIds] };
  const { notes } = await sendConfirmedChange(body);
  notify([decided.length ? "Undone." : "Restored.", ...notes].join(" "));
}

async function sendChange(body) {
  const earlierVersions = [lastSavedVersion, shop.model.model_version];
  const result = await call("curate", body);
  // A replica that still serves an older version would show the look without this decision.
  for (const version of earlierVersions) pastVersions.add(version);
  pastVersions.delete((lastSavedVersion = result.model_version));
  return result;
}

/** Add to `body.overrule` only the ids that the user confirmed, so a decision made meanwhile is a new conflict. */
async function sendConfirmedChange(body) {
  for (let isConfirmed = false; ; isConfirmed = true) {
    try {
      return await sendChange(body);
    } catch (error) {
      if (error.status !== 409) throw error;
      const { overruled } = await call("curate", { ...body, overrule: true, dry_run: true });
      const confirmedIds = new Set(body.overrule);
      const conflicts = overruled.filter(({ decision_id }) => !confirmedIds.has(decision_id));
      if (!conflicts.length && isConfirmed) throw error;
      if (conflicts.length && !(await confirmOverrule(conflicts))) throw new Error("Nothing was changed: the earlier decision holds.");
      body.overrule = [...confirmedIds, ...getIds(conflicts)];
    }
  }
}

async function confirmOverrule(conflicts) {
  const [dialog, confirmButton, shown] = [$("#overrule"), $("#overrule [value=overrule]"), conflicts.slice(0, MAX_SHOWN_CONFLICTS)];
  await loadItems(shown.flatMap(({ item_ids }) => item_ids));
  $("#overrule h2").textContent = `This overrules ${count(conflicts.length, "earlier decision")}`;
  const rows = shown.map((each) =>
    box("conflict", decisionFacts({ ...each, state: "active" }), box("strip", ...each.item_ids.map((id) => tile(knownItem(id))))),
  );
  refill($("#conflicts"), ...rows, conflicts.length > shown.length && hint(`And ${(conflicts.length - shown.length).toLocaleString()} more.`));
  // The second tap of a double tap must not confirm.
  confirmButton.disabled = true;
  setTimeout(() => (confirmButton.disabled = false), DOUBLE_TAP_MILLISECONDS);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  return dialog.returnValue === "overrule";
}

const sameItems = (one, other) => one.length === other.length && one.every((id) => other.includes(id));

/** The request that approves a look, or an edit of the one that it was made from. */
export const approval = (items, from) => (!from || sameItems(items, from) ? { approve: items } : { edit: { items: from, to: items } });
