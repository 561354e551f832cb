/** @import { Rating } from "../client/types.js" */
import { h } from "../element/dom.js";
import { thumbIcon } from "../element/icons.js";

export const RATING_NAMES = { positive: "Positive", negative: "Negative" };

/** @param {Rating} rating */
export function ratingBadge(rating) {
  return h(
    "span",
    { class: `badge ${rating}`, role: "img", "aria-label": RATING_NAMES[rating] },
    thumbIcon(rating),
  );
}
