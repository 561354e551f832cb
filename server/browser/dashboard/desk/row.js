/** One answer in the list. */

/** @import { Entry } from "./queue.js" */
import { h, setAttributes } from "../../dom.js";
import { categoryName } from "../../element/words.js";
import { address, changesToOpen } from "../address.js";
import { measureName, formatNumber, STATUS_NAMES, timeElement, VERDICT_NAMES } from "../format.js";
import { client } from "../gateway.js";
import { drafts, TEXT_FIELDS } from "../review/drafts.js";
import { reviews } from "../review/reviews.js";
import { icon, mark, ratingMark } from "../ui/icons.js";
import { draw, tag } from "../ui/nodes.js";

const EXCERPT_LENGTH = 160; // More characters than a row can show.

/** @typedef {{entry: Entry, isOpen: boolean, isSelected: boolean, isTabStop: boolean, isUnsaved: boolean}} ShownRow */

/**
 * @param {Entry} first
 * @param {(withRange: boolean) => void} onSelect
 */
export function createRow(first, onSelect) {
  const link = address.link(() => changesToOpen(first), {});
  const checkbox = h("input", {
    type: "checkbox",
    tabindex: "-1",
    "aria-label": `Select ${headline(first)}`,
  });
  checkbox.addEventListener("click", ({ shiftKey }) => onSelect(shiftKey));
  /** @type {unknown[]} */
  let drawnFrom = [];
  return {
    element: h("li", { class: "row" }, h("label", { class: "select triage" }, checkbox), link),
    /** @param {ShownRow} shown */
    update({ entry, isOpen, isSelected, isTabStop, isUnsaved }) {
      const shownReview = reviews.shown(entry);
      const hasDraft = drafts.size > 0 && TEXT_FIELDS.some((field) => drafts.get(entry, field));
      // Each key press updates every row, and changes two.
      const sources = [entry, shownReview, hasDraft, isOpen, isSelected, isTabStop, isUnsaved];
      if (sources.every((each, index) => each === drawnFrom[index])) return;
      drawnFrom = sources;
      checkbox.checked = isSelected;
      setAttributes(link, { "aria-current": isOpen && "true", tabindex: isTabStop ? "0" : "-1" });
      const { correction, comment, ...review } = shownReview;
      const { row, items, time } = entry;
      const marks =
        "signals" in row ? [row.positive, row.negative, row.signals] : items.map(({ version }) => version);
      const state = isUnsaved ? "Not saved yet" : hasDraft && "Draft";
      const data = [marks, review, Boolean(correction), comment, state, row.question, row.answer, time];
      draw(link, data, () => renderContents(entry, state));
    },
  };
}

/** @param {Entry} entry */
const headline = ({ row }) => (row.question || row.title || row.sessionId).slice(0, EXCERPT_LENGTH);

/**
 * A complaint is never hidden behind someone else's thumb up: it gives the row its thumb, note and category.
 * @param {Entry} entry
 */
function ratingsOf({ row, items }) {
  const byRating = Object.groupBy(items, ({ rating }) => rating);
  const counts =
    "signals" in row
      ? row
      : { positive: byRating.positive?.length ?? 0, negative: byRating.negative?.length ?? 0 };
  const rating = /** @type {const} */ (["negative", "positive"]).find((each) => counts[each] > 0);
  const leading = (rating && byRating[rating]) ?? [];
  const { note } = leading.find((item) => item.note) ?? {};
  const { category } = leading.find((item) => item.category) ?? {};
  return { rating, note, category, positive: counts.positive, negative: counts.negative };
}

/**
 * @param {Entry} entry
 * @param {string | false} state What is not saved, if anything.
 */
function renderContents(entry, state) {
  const { row } = entry;
  const { status, verdict, assignee, tags = [], correction, comment } = reviews.shown(entry);
  const { rating, category, positive, negative, ...ratings } = ratingsOf(entry);
  const signals = "signals" in row ? row.signals : [];
  const isReview = !("signals" in row || "item" in row);
  const note = isReview ? comment : ratings.note;
  const count =
    positive && negative
      ? `${formatNumber(negative)} down, ${formatNumber(positive)} up`
      : `${formatNumber(positive + negative)} ratings`;
  const unrated = signals.length ? mark("signal", "Not rated, with a signal") : mark("chat", "Not rated");
  return [
    isReview ? mark(status, STATUS_NAMES[status]) : rating ? ratingMark(rating) : unrated,
    h(
      "p",
      { class: "headline" },
      h("bdi", {}, headline(entry)),
      verdict && mark(verdict, `Verdict: ${VERDICT_NAMES[verdict]}`),
      correction && mark("pencil", "Corrected"),
      !isReview && status !== "open" && mark(status, STATUS_NAMES[status]),
      assignee && renderAvatar(assignee),
    ),
    h(
      "p",
      { class: note ? "excerpt note" : "excerpt" },
      h("bdi", {}, (note || row.answer || "An answer with no text").slice(0, EXCERPT_LENGTH)),
    ),
    h(
      "p",
      { class: "facts" },
      state && h("span", { class: "tag unsaved" }, state),
      positive + negative > 1 && tag(count),
      ...signals.map(({ name }) => h("span", { class: "tag signal" }, measureName(name))),
      category && tag(categoryName(category, client.info)),
      ...tags.map((each) => tag(icon("tag"), each)),
      row.model && h("bdi", { class: "model" }, row.model),
    ),
    timeElement(entry.time),
  ];
}

/** @param {string} name */
function renderAvatar(name) {
  const letters = name.replace(/@.*/, "").match(/(?<![\p{L}\p{N}])[\p{L}\p{N}]/gu) ?? [];
  const label = `Assigned to ${name}`;
  const initials = letters.length > 1 ? `${letters[0]}${letters.at(-1)}` : letters.join("");
  return h("span", { class: "avatar", role: "img", "aria-label": label, title: label }, initials);
}
