/** Numbers and times, as the reader's locale writes them. */

/** @import { Counts } from "../client/types.js" */
import { h } from "../element/dom.js";

export const DAY_MS = 86_400_000;

export const number = new Intl.NumberFormat().format;
export const shortNumber = new Intl.NumberFormat(undefined, { notation: "compact" }).format;
export const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" })
  .format;

const percent = new Intl.NumberFormat(undefined, { style: "percent", maximumFractionDigits: 1 }).format;
const thisYear = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const otherYear = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {Counts} counts */
export const total = ({ positive, negative }) => positive + negative;

/** @param {Counts} counts */
export const negativeRate = (counts) => (total(counts) ? percent(counts.negative / total(counts)) : "–");

/** @param {Counts} counts */
export const spelled = ({ positive, negative }) =>
  `${number(positive)} positive, ${number(negative)} negative`;

/** @param {number} ms */
export function timeElement(ms) {
  const date = new Date(ms);
  const format = date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear;
  return h("time", { datetime: date.toISOString(), title: date.toISOString() }, format.format(date));
}
