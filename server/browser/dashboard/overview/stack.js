/** A bar of two parts, positive and negative. */

/** @import { Counts } from "../types.js" */
import { h } from "../../element/dom.js";

export function createStack() {
  const parts = { positive: h("i", { class: "positive" }), negative: h("i", { class: "negative" }) };
  return {
    element: h("span", { class: "stack" }, parts.negative, parts.positive),
    /**
     * @param {Counts} counts
     * @param {number} full The count that fills the bar.
     */
    update(counts, full) {
      for (const rating of /** @type {const} */ (["positive", "negative"])) {
        parts[rating].hidden = counts[rating] === 0;
        parts[rating].style.flexBasis = `${(100 * counts[rating]) / full}%`;
      }
    },
  };
}
