// Calls to the server, the key that they need, and the same calls as curl commands.

import { $ } from "./dom.js";

export const UNREACHABLE = "The server cannot be reached. Check that it is running, and your connection.";
const FAILURES = {
  500: "The server failed. Its log says why.",
  502: UNREACHABLE,
  503: "The server is busy or restarting. Try again in a moment.",
  504: UNREACHABLE,
};
const ADMIN_PATHS = /^(curate|decisions)/;
const [CATCH_UP_TRIES, CATCH_UP_MILLISECONDS] = [12, 250];
let pendingLogin = null;

/** The versions of the model that this page has moved on from. */
export const pastVersions = new Set();

function throwUnreachable() {
  throw Object.assign(new Error(UNREACHABLE), { status: 502 });
}

function askForKey(kind, wasWrong) {
  const dialog = $("#login");
  pendingLogin ??= new Promise((resolve) => {
    dialog.querySelector("h2").textContent = kind === "admin" ? "Deciding needs the admin key" : "This server needs its key";
    dialog.querySelector("p").hidden = !wasWrong;
    dialog.querySelector("input").value = dialog.returnValue = "";
    dialog.onclose = () => {
      pendingLogin = null;
      resolve(dialog.returnValue && dialog.querySelector("input").value.trim());
    };
    dialog.showModal();
  });
  return pendingLogin;
}

/** A key is kept only once it has worked. */
export async function send(path, body, { mayAskForKey = true, typedKey = "" } = {}) {
  const key = typedKey || sessionStorage.serverKey;
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const request = { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) };
  const response = await fetch(`v1/${path}`, request).catch(throwUnreachable);
  if (response.status === 401 && mayAskForKey) {
    const kind = ADMIN_PATHS.test(path) ? "admin" : "API";
    const typed = await askForKey(kind, Boolean(typedKey));
    if (!typed) throw new Error(`Nothing was done, since that needs the ${kind} key.`);
    return send(path, body, { typedKey: typed });
  }
  if (typedKey) sessionStorage.serverKey = typedKey;
  if (response.ok) return response;
  const detail = FAILURES[response.status] ?? (await response.json().catch(() => ({}))).detail;
  // An answer with no detail is a proxy's, with no Outfit behind it.
  throw Object.assign(new Error(detail ?? UNREACHABLE), { status: detail ? response.status : 502 });
}

/** Replicas take up a new version a moment apart. What a late one says would stay on screen, so it is asked again. */
export async function call(path, body, options) {
  const isChange = Boolean(body) && ADMIN_PATHS.test(path);
  for (let tries = 1; ; tries++) {
    const answer = await (await send(path, body, options)).json().catch(throwUnreachable);
    if (isChange || !pastVersions.has(answer.model_version) || tries === CATCH_UP_TRIES) return answer;
    await new Promise((resolve) => setTimeout(resolve, CATCH_UP_MILLISECONDS));
  }
}

/** A query string, without the fields that are empty. */
export const query = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value));

export function asCurl(path, body) {
  const url = new URL(`v1/${path}`, location.href).href.replaceAll("'", "%27");
  const key = sessionStorage.serverKey ? ' -H "Authorization: Bearer $OUTFIT_API_KEY"' : "";
  // A quoted here-document keeps the shell out of users' text, and takes photos too long for an argument.
  return `curl '${url}'${key} -H 'Content-Type: application/json' -d @- <<'JSON'\n${JSON.stringify(body)}\nJSON\n`;
}
