// The history of decisions, each with its undo, and their import and export.

import { readState, writeState } from "./address.js";
import { call, query, send } from "./api.js";
import { debounceDecision, decide } from "./deciding.js";
import { $, box, button, count, element, hint, readAsDataUrl, refill } from "./dom.js";
import { knownItem, loadItems } from "./shop.js";
import { decisionFacts, tile } from "./tiles.js";
import { inTurn } from "./work.js";

const PAGE_SIZE = 20;
const MAX_LIMIT = 100;
const form = $("#decisions .filters");
let [shownCount, loadCount] = [PAGE_SIZE, 0];

/** List the newest `rowCount` decisions. All are loaded again, since a colleague's decision shifts every offset. */
export async function showDecisions(rowCount = PAGE_SIZE) {
  const filters = readState("decisions", { decision: "", item: "" });
  for (const [name, value] of Object.entries(filters)) form.elements.namedItem(name).value = value;
  shownCount = rowCount;
  await refreshDecisions();
}

/** After a change on the server. What is being typed stays. */
export async function refreshDecisions(options) {
  const [loadIndex, { decision, item }] = [++loadCount, readState("decisions", { decision: "", item: "" })];
  const search = decision === "undone" ? query({ item, state: "undone" }) : `${query({ decision, item })}&state=active&state=overruled`;
  const offsets = Array.from({ length: Math.ceil(shownCount / MAX_LIMIT) }, (_, index) => index * MAX_LIMIT);
  const pages = await Promise.all(offsets.map((offset) => call(`decisions?${search}&${query({ offset, limit: Math.min(MAX_LIMIT, shownCount - offset) })}`, undefined, options)));
  const [listed, [{ total, learnt_rules }]] = [pages.flatMap(({ decisions }) => decisions), pages];
  await loadItems(listed.flatMap((each) => each.item_ids));
  if (loadIndex !== loadCount) return;
  $("#decided").textContent = count(total, "decision");
  $("#more-decisions").hidden = listed.length >= total;
  refill($("#learnt"), ...learnt_rules.map((rule) => element("p", { className: "fine" }, `Learnt in the last training: ${rule}.`)));
  refill($("#decision-list"), ...listed.map(createRow), !total && hint("Nothing here yet. Review is where looks are decided on."));
}

function createRow(decision) {
  const id = decision.decision_id;
  const [label, request] = decision.state === "undone" ? ["Restore", { restore: [id] }] : ["Undo", { undo: [id] }];
  const action = button(label, () => debounceDecision("decisions", () => saveChange(request)), `plain ${label.toLowerCase()}`);
  const tiles = decision.item_ids.map((itemId) => tile(knownItem(itemId)));
  return element("article", { className: decision.state }, box("summary", decisionFacts(decision), action), box("strip", ...tiles));
}

async function saveChange(request) {
  await decide(request, refreshDecisions);
  await refreshDecisions();
}

async function exportTable() {
  const href = URL.createObjectURL(await (await send("decisions.csv")).blob());
  element("a", { href, download: "decisions.csv" }).click();
  URL.revokeObjectURL(href);
}

async function importTable(file) {
  await saveChange({ table: (await readAsDataUrl(file)).split(",")[1] ?? "" });
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = () => {
  writeState("decisions", Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
  inTurn(() => showDecisions());
};
$("#more-decisions").onclick = () => inTurn(() => showDecisions(shownCount + PAGE_SIZE));
$("#export").onclick = () => inTurn(exportTable);
$("#import").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) inTurn(() => importTable(file));
};
