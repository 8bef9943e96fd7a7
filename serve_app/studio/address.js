// What is on screen lives in the address, so that a reload, Back and a link all bring it back.

const lastSeen = new Map();

export function currentPage() {
  return /^#(compose|review|decisions)/.exec(location.hash)?.[1] ?? "compose";
}

/** A page's state. A field of the address is used only if it is of the same kind as its default. */
export function readState(page, defaults) {
  if (currentPage() === page) lastSeen.set(page, location.hash);
  let given = {};
  try {
    given = JSON.parse(decodeURIComponent(lastSeen.get(page)?.split("=")[1] ?? "{}")) ?? {};
  } catch {
    // A link that was cut short opens an empty page.
  }
  const field = ([name, usual]) => [name, given[name]?.constructor === usual.constructor ? given[name] : usual];
  return Object.fromEntries(Object.entries(defaults).map(field));
}

export function writeState(page, state, { asStep = true } = {}) {
  const filled = Object.entries(state).filter(([, value]) => Object.keys(value).length);
  const hash = `#${page}=${encodeURIComponent(JSON.stringify(Object.fromEntries(filled)))}`;
  lastSeen.set(page, hash);
  if (currentPage() === page && hash !== location.hash) history[asStep ? "pushState" : "replaceState"](null, "", hash);
}

/** Go to a page as it was left, or in this state. */
export function goTo(page, state) {
  if (state) lastSeen.set(page, `#${page}=${encodeURIComponent(JSON.stringify(state))}`);
  location.hash = lastSeen.get(page) || page;
}
