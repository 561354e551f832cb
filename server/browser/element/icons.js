/** @import { Rating } from "../client/types.js" */

const SVG = "http://www.w3.org/2000/svg";
const THUMB =
  "M3 11.5a1 1 0 0 1 1-1h2.5v10H4a1 1 0 0 1-1-1z" +
  "M9.5 10.2 12.6 3c1.7 0 2.7 1.3 2.4 2.9L14.4 9H19a2 2 0 0 1 1.95 2.45l-1.65 7.1a2.5 2.5 0 0 1-2.43 1.95H9.5z";

/** @param {Rating} rating */
export function thumbIcon(rating) {
  const icon = document.createElementNS(SVG, "svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.setAttribute("aria-hidden", "true");
  const path = icon.appendChild(document.createElementNS(SVG, "path"));
  path.setAttribute("d", THUMB);
  if (rating === "negative") path.setAttribute("transform", "rotate(180 12 12)");
  return icon;
}
