// Building elements. Text from the catalog only ever becomes text nodes, never markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const box = (className, ...children) => element("div", { className }, ...children);
export const hint = (text) => element("p", { className: "hint" }, text);
export const button = (label, onclick, className = "plain") => element("button", { type: "button", onclick, className }, label);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export function money(price, currency) {
  if (price === null || price === undefined) return "";
  if (/^[A-Z]{3}$/.test(currency)) return price.toLocaleString(undefined, { style: "currency", currency });
  return (currency ?? "") + price.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
}

/** Replace what a container holds. The keyboard's focus stays at the same place among its controls. */
export function refill(container, ...children) {
  const wanted = children.filter(Boolean);
  if (wanted.length === container.children.length && wanted.every((node, place) => node === container.children[place])) return;
  const controls = () => [...container.querySelectorAll("button, select")];
  const focused = controls().indexOf(document.activeElement);
  container.replaceChildren(...wanted);
  controls()[focused]?.focus({ preventScroll: true });
}

export const readAsDataUrl = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error("That file could not be read."));
    reader.readAsDataURL(blob);
  });

export async function offerToCopy(title, text) {
  $("#copy h2").textContent = title;
  $("#copy textarea").value = text;
  $("#copy .hint").textContent = "Select the text to copy it.";
  $("#copy").showModal();
  // Browsers offer the clipboard only on HTTPS and localhost.
  await navigator.clipboard?.writeText(text).then(() => ($("#copy .hint").textContent = "Copied."), () => {});
}
