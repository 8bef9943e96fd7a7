// Searching the catalog, and paging through all of it.

import { query } from "./api.js";
import { box, button, count, element, hint, refill } from "./dom.js";
import { findItems, loadItems, shop } from "./shop.js";
import { choice } from "./tiles.js";
import { attempt } from "./work.js";

const TYPING_MILLISECONDS = 150;

export class Browser {
  #ids = [];
  #total = 0;
  #searches = 0;
  #typing;

  constructor(onPick, onSearch = () => {}) {
    this.onPick = onPick;
    this.words = element("input", { type: "search", placeholder: "Search by words or id", ariaLabel: "Search", maxLength: 200 });
    const slots = shop.model.slots.map((slot) => element("option", {}, slot));
    this.slot = element("select", { ariaLabel: "Slot" }, element("option", { value: "" }, "All"), ...slots);
    [this.found, this.results] = [Object.assign(hint(""), { className: "hint found" }), box("results")];
    this.more = button("Show more", () => attempt(() => this.#load(this.#ids)), "plain more");
    this.node = box("browser", box("row", this.words, this.slot), this.found, box("shelf", this.results, this.more));

    const search = () => attempt(() => (onSearch(this.fields), this.#load([])));
    this.slot.onchange = search;
    this.words.oninput = () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(search, TYPING_MILLISECONDS);
    };
    this.words.onkeydown = async ({ key }) => {
      if (key !== "Enter") return;
      clearTimeout(this.#typing);
      await search();
      this.results.firstChild?.focus();
    };
    this.watcher = new IntersectionObserver(([end]) => end.isIntersecting && this.more.click());
  }

  get fields() {
    return { q: this.words.value, slot: this.slot.value };
  }

  /** Show this search. If it is the one on screen, its items are only brought up to date. */
  async show({ q, slot }) {
    const isShown = this.#searches && q === this.words.value && slot === this.slot.value;
    if (isShown || (this.#searches && this.words === document.activeElement)) return this.#refresh();
    [this.words.value, this.slot.value] = [q, slot];
    return this.#load([]);
  }

  async #refresh() {
    if (this.catalogVersion === shop.model.catalog_version) return;
    await loadItems(this.#ids);
    this.#draw([]);
  }

  async #load(kept) {
    const turn = ++this.#searches;
    const { items, total } = await findItems(query({ ...this.fields, offset: kept.length }));
    if (turn !== this.#searches) return;
    [this.#ids, this.#total] = [[...kept, ...items.map((item) => item.item_id)], total];
    this.#draw(kept.length ? [...this.results.children] : []);
    if (!kept.length) this.results.parentNode.scrollTop = 0;
  }

  #draw(drawn) {
    this.catalogVersion = shop.model.catalog_version;
    const added = this.#ids.slice(drawn.length).map((id) => choice(id, this.onPick));
    if (drawn.length) this.results.append(...added);
    else refill(this.results, ...added);
    this.found.textContent = this.#total ? `${this.#ids.length} of ${count(this.#total, "item")}` : "No item matches.";
    this.more.hidden = this.#ids.length >= this.#total;
    // Watching anew reports the button even if it never left the view.
    this.watcher.disconnect();
    this.watcher.observe(this.more);
  }
}
