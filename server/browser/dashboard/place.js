/** What the dashboard shows, which lives in its URL: the filters, and the open conversation. */

import { DAY_MS } from "./format.js";

export const FILTERS = ["text", "rating", "model", "category", "hasNote", "from", "to", "sessionId"];

/** @typedef {Record<string, string>} Changes An empty value removes its name. */

/** @param {string} text */
const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));

/** Fires `change`. */
class Place extends EventTarget {
  constructor() {
    super();
    addEventListener("popstate", () => this.dispatchEvent(new Event("change")));
  }

  /**
   * A value that could mean nothing, as in a mangled link, reads as none.
   * @param {string} name
   */
  get(name) {
    const value = new URLSearchParams(location.search).get(name) ?? "";
    if (name === "rating" && !["positive", "negative"].includes(value)) return "";
    if (name === "hasNote" && !["true", "false"].includes(value)) return "";
    if (["from", "to"].includes(name) && !isDay(value)) return "";
    return value;
  }

  /** The filters as the review methods take them. `to` is a whole day, and included. */
  get filter() {
    const { hasNote, from, to, ...same } = Object.fromEntries(
      FILTERS.map((name) => [name, this.get(name)]).filter(([, value]) => value),
    );
    return {
      ...same,
      ...(hasNote && { hasNote: hasNote === "true" }),
      ...(from && { since: Date.parse(from) }),
      ...(to && { until: Date.parse(to) + DAY_MS }),
    };
  }

  get isFiltered() {
    return FILTERS.some((name) => this.get(name));
  }

  /** @param {Changes} changes */
  urlWith(changes) {
    const url = new URL(location.href);
    for (const [name, value] of Object.entries(changes)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    return url.href;
  }

  /** @param {Changes} changes */
  go(changes, { replace = false } = {}) {
    const url = this.urlWith(changes);
    if (url === location.href) return;
    history[replace ? "replaceState" : "pushState"](null, "", url);
    this.dispatchEvent(new Event("change"));
  }

  /**
   * A plain click on the link stays in this page. Any other is the browser's, to open a tab.
   * @param {HTMLAnchorElement} link
   * @param {() => Changes} changes
   */
  handleClicks(link, changes) {
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      this.go(changes());
    });
  }
}

export const place = new Place();
