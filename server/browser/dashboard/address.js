/** The page's URL, which holds the dashboard's state: the view, its filters and the open answer. */

/** @import { Attributes, Child } from "../dom.js" */
import { h } from "../dom.js";

/** @typedef {Record<string, string | string[]>} Changes An empty value removes its parameter. */

export const NOTHING_OPEN = { open: "", message: "" };

// Browsers ignore or refuse a page's changes to its history past a rate that a held key exceeds.
const REPLACE_EVERY_MS = 350;

/** Fires `change` after each navigation. */
class Address extends EventTarget {
  /** These can be ahead of `location`, by up to REPLACE_EVERY_MS. */
  #params = new URLSearchParams(location.search);
  #replaceTimer = 0;

  constructor() {
    super();
    addEventListener("popstate", () => {
      this.#params = new URLSearchParams(location.search);
      this.dispatchEvent(new Event("change"));
    });
  }

  /** The parameters that have a value. */
  get names() {
    return [...new Set(this.#params.keys())].filter((name) => this.get(name));
  }

  /** @param {string} name */
  get(name) {
    return this.#params.get(name) ?? "";
  }

  /** @param {string} name */
  getAll(name) {
    return this.#params.getAll(name).filter(Boolean);
  }

  /** @param {Changes} changes */
  go(changes, { replace = false } = {}) {
    const params = this.#paramsWith(changes);
    if (String(params) === String(this.#params)) return;
    if (!replace) {
      this.#replaceEntry();
      history.pushState(null, "", urlOf(params));
    }
    this.#params = params;
    if (!this.#replaceTimer) this.#replaceEntry();
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Creates a link that navigates without a reload. A click with a modifier key is left to the browser.
   * @param {() => Changes} changes
   * @param {Attributes} attributes
   * @param {...Child} children
   */
  link(changes, attributes, ...children) {
    const href = () => urlOf(this.#paramsWith(changes()));
    const link = h("a", { href: href(), ...attributes }, ...children);
    // The rest of the address may have changed since the link was made.
    for (const type of ["pointerenter", "focus"]) link.addEventListener(type, () => (link.href = href()));
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      this.go(changes());
    });
    return link;
  }

  /** Brings the browser's current entry up to date, and if it was not, looks again after a pause. */
  #replaceEntry() {
    clearTimeout(this.#replaceTimer);
    this.#replaceTimer = 0;
    if (String(this.#params) === String(new URLSearchParams(location.search))) return;
    history.replaceState(null, "", urlOf(this.#params));
    this.#replaceTimer = setTimeout(() => this.#replaceEntry(), REPLACE_EVERY_MS);
  }

  /** @param {Changes} changes */
  #paramsWith(changes) {
    const params = new URLSearchParams(this.#params);
    for (const [name, value] of Object.entries(changes)) {
      const [first, ...others] = [value].flat();
      if (first) params.set(name, first);
      else params.delete(name);
      for (const other of others) params.append(name, other);
    }
    return params;
  }
}

/** @param {URLSearchParams} params */
const urlOf = (params) => location.origin + location.pathname + (params.size ? `?${params}` : "");

/** @param {{sessionId: string, messageId: string}} answer */
export const changesToOpen = ({ sessionId, messageId }) => ({ open: sessionId, message: messageId });

export const address = new Address();
