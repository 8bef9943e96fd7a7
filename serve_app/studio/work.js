// Running what the user asks for: in order, with a sign of work, with its failure in view, and with a way back.

import { $ } from "./dom.js";

const NOTICE_MILLISECONDS = 5000;
const ways = [];
let [running, lastInLine, fading] = [0, Promise.resolve(), null];

export function notify(text, kind = "fine") {
  const notice = $("#notice");
  notice.className = kind;
  notice.querySelector("p").textContent = text;
  // Showing it anew puts it above any open dialog.
  notice.hidePopover();
  notice.showPopover();
  clearTimeout(fading);
  if (kind === "fine") fading = setTimeout(dismiss, NOTICE_MILLISECONDS);
}

export const dismiss = () => $("#notice").hidePopover();

/** Run an action now. Its result is undefined if it fails. */
export async function attempt(action) {
  showRunning(+1);
  try {
    return await action();
  } catch (error) {
    notify(error.message, "clash");
  } finally {
    showRunning(-1);
  }
}

/** Run an action once those before it are done, so that no quick second click is lost. */
export function inTurn(action) {
  const before = lastInLine;
  if ($("#notice").className === "clash") dismiss();
  lastInLine = attempt(() => before.then(action));
  return lastInLine;
}

function showRunning(change) {
  running += change;
  $("#working").hidden = !running;
  document.body.ariaBusy = String(running > 0);
}

/** Record how to take back what has just been done. */
export function remember(takeBack) {
  ways.push(takeBack);
  $("#undo").disabled = false;
}

export function forget(takeBack) {
  if (ways.includes(takeBack)) ways.splice(ways.indexOf(takeBack), 1);
}

export const undo = () =>
  inTurn(async () => {
    await ways.at(-1)?.();
    ways.pop();
    $("#undo").disabled = !ways.length;
  });
