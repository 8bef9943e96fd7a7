// The studio's three pages, its keyboard, and keeping up with the server.

import { currentPage, goTo } from "./address.js";
import { UNREACHABLE } from "./api.js";
import { refreshCompose, showCompose } from "./compose.js";
import { refreshDecisions, showDecisions } from "./decisions.js";
import { $ } from "./dom.js";
import { pressInReview, refreshReview, showReview } from "./review.js";
import { followModel, shop } from "./shop.js";
import { dismiss, inTurn, notify, undo } from "./work.js";

const POLL_MILLISECONDS = 2000;
const PAGES = {
  compose: { show: showCompose, refresh: refreshCompose },
  review: { show: showReview, refresh: refreshReview },
  decisions: { show: () => showDecisions(), refresh: () => refreshDecisions({ mayAskForKey: false }) },
};
let [isCutOff, needsRefresh, pollTimer] = [false, false, null];

async function showPage() {
  if (!shop.model) await followModel();
  const page = currentPage();
  for (const name of Object.keys(PAGES)) $(`#${name}`).hidden = name !== page;
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = tab.dataset.page === page ? "page" : null;
  showVersion();
  await PAGES[page].show();
}

const showVersion = () => ($("#version").textContent = `Model ${shop.model.model_version}`);

async function poll() {
  pollTimer = null;
  try {
    const isStarted = Boolean(shop.model);
    if (!document.hidden && (await followModel({ mayAskForKey: false }))) needsRefresh = true;
    // A refresh that fails is repeated at the next poll.
    if (needsRefresh) {
      showVersion();
      await (isStarted ? PAGES[currentPage()].refresh() : inTurn(showPage));
      needsRefresh = false;
    }
    if (isCutOff) notify("The server is back.");
    isCutOff = false;
  } catch (error) {
    if (error.message === UNREACHABLE && !isCutOff) notify(UNREACHABLE, "clash");
    isCutOff ||= error.message === UNREACHABLE;
  }
  schedulePoll();
}

function schedulePoll(delay = POLL_MILLISECONDS) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, delay);
}

// Browsers delay the timers of a background tab by up to a minute. With no timer, a poll is already running.
document.onvisibilitychange = () => document.hidden || (pollTimer && schedulePoll(0));

document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  if (key === "escape") dismiss();
  if (event.repeat || event.altKey || $("dialog[open]") || event.target.matches("input:not([type=range]), select, textarea")) return;
  if (event.ctrlKey || event.metaKey) return void (key === "z" && undo());
  if (key === "u") undo();
  else if (currentPage() === "review") pressInReview(key);
  else if (key === "/") {
    event.preventDefault();
    $("#catalog input[type=search]")?.focus();
  }
};

for (const tab of document.querySelectorAll("nav button")) {
  tab.onclick = () => (tab.dataset.page === currentPage() ? inTurn(showPage) : goTo(tab.dataset.page));
}
$("#undo").onclick = undo;
$("#notice button").onclick = dismiss;
onhashchange = () => inTurn(showPage);
inTurn(showPage).then(() => schedulePoll());
