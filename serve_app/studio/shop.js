// What the page knows of the served model: its styles, and the items that it has shown.

import { call, pastVersions } from "./api.js";

const IDS_AT_ONCE = 50;
const items = new Map();

export const shop = { model: null, styles: [] };
export const knownItem = (id) => items.get(id) ?? { item_id: id, title: "Unpublished or removed" };

export async function findItems(parameters) {
  const answer = await call(`items?${parameters}`);
  for (const item of answer.items) {
    items.set(item.item_id, { ...item, picture: item.thumbnail && `data:image/jpeg;base64,${item.thumbnail}` });
  }
  return answer;
}

export async function loadItems(ids) {
  const missing = [...new Set(ids)].filter((id) => !items.has(id));
  const parts = [];
  while (missing.length) parts.push(missing.splice(0, IDS_AT_ONCE));
  await Promise.all(parts.map(loadPresent));
}

/** One id that is unpublished or removed fails a whole request, so it is found by halving. */
async function loadPresent(ids) {
  try {
    await findItems(new URLSearchParams(ids.map((id) => ["id", id])));
  } catch (error) {
    if (error.status !== 404) throw error;
    const half = Math.ceil(ids.length / 2);
    if (ids.length > 1) await Promise.all([ids.slice(0, half), ids.slice(half)].map(loadPresent));
  }
}

/** Catch up with the server. Returns whether anything has changed there. */
export async function followModel(options) {
  const [before, model] = [shop.model, await call("model", undefined, options)];
  pastVersions.delete(model.model_version);
  if (model.model_version === before?.model_version && model.catalog_version === before.catalog_version) return false;
  if (before && before.model_version !== model.model_version) pastVersions.add(before.model_version);
  shop.styles = (await call("styles")).styles;
  if (model.catalog_version !== before?.catalog_version) items.clear();
  shop.model = model;
  return true;
}
