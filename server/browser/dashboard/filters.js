/** The filter bar. The URL is the truth, and the controls mirror it. */

import { setAttributes, setText } from "../element/dom.js";
import { categoryName, counted } from "../element/words.js";
import { byId } from "./nodes.js";
import { FILTERS, place } from "./place.js";

const TYPING_PAUSE_MS = 200;

export class FilterBar {
  #form = byId("filters", HTMLFormElement);
  #controls = [...this.#form.querySelectorAll("input"), ...this.#form.querySelectorAll("select")];
  /** @type {Map<string, string>} What each control was last given from the URL. */
  #mirrored = new Map();
  #typing = 0;

  constructor() {
    const toggle = byId("show-filters");
    toggle.addEventListener("click", () =>
      setAttributes(toggle, { "aria-expanded": String(toggle.getAttribute("aria-expanded") !== "true") }),
    );
    byId("clear-filters").addEventListener("click", () => {
      place.go(Object.fromEntries(FILTERS.map((name) => [name, ""])));
      this.#controls[0]?.focus();
    });
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    for (const control of this.#controls) control.addEventListener("input", () => this.#edited(control));
    place.addEventListener("change", () => this.#mirror());
    this.#mirror();
  }

  /**
   * @param {"model" | "category"} name
   * @param {string[]} values
   */
  offer(name, values) {
    const select = /** @type {HTMLSelectElement} */ (this.#form.elements.namedItem(name));
    const wanted = [...new Set(["", ...values, place.get(name)])];
    const offered = [...select.options].map((option) => option.value);
    if (JSON.stringify(wanted) === JSON.stringify(offered)) return; // Rebuilding would close an open list.
    select.length = 1;
    for (const value of wanted.slice(1))
      select.add(new Option(name === "category" ? categoryName(value) : value, value));
    select.value = place.get(name);
  }

  /** @param {HTMLInputElement | HTMLSelectElement} control */
  #edited(control) {
    const { name, type } = control;
    if (control instanceof HTMLSelectElement) return place.go({ [name]: control.value });
    // Typing makes one step in the history, not one for each key.
    const apply = () => place.go({ [name]: control.value }, { replace: Boolean(place.get(name)) });
    if (type !== "search") return apply();
    clearTimeout(this.#typing);
    this.#typing = setTimeout(apply, TYPING_PAUSE_MS);
  }

  #mirror() {
    for (const control of this.#controls) {
      const value = place.get(control.name);
      // Only what has changed in the URL is written, so as not to disturb typing.
      if (value !== this.#mirrored.get(control.name) && value !== control.value) control.value = value;
      this.#mirrored.set(control.name, value);
      control.classList.toggle("set", value !== "");
    }
    const count = counted(FILTERS.filter((name) => place.get(name)).length, "filter");
    const session = place.get("sessionId");
    byId("filtered").hidden = !place.isFiltered;
    setText(byId("filtered-text"), session ? `${count} · only the session ${session}` : count);
  }
}
