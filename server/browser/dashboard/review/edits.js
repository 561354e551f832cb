/**
 * What an edit of a review means, as pure functions.
 *
 * The gateway stores a review as a whole, but an *edit* names only the fields that it changes, each with the
 * value that its author saw. If somebody else has saved first, the edit is applied on top of their review.
 * It clashes only if they gave one of the same fields a third value. Each tag is a field of its own that is
 * set or not, so tags never clash. Swapping an edit's two sides undoes it.
 */

/** @import { ReviewValue, Target } from "../types.js" */

/**
 * @typedef {Record<string, string | null>} Fields A field that is not set is null, or is left out.
 * @typedef {object} Edit
 * @property {Target} target
 * @property {Fields} from
 * @property {Fields} to
 * @property {boolean} [isUndo] If so, it may change only what this page has set.
 */

const TAG = "tag:";

export class Clash extends Error {
  /**
   * @param {string} field
   * @param {{author?: string, isOwn?: boolean}} change
   */
  constructor(field, { author = "Someone else", isOwn }) {
    const name = field.startsWith(TAG) ? "tags" : field;
    super(isOwn ? `You have changed the ${name} since.` : `${author} changed the ${name} first.`);
  }
}

/** @param {string} tag */
export const tagField = (tag) => TAG + tag;

/**
 * @param {Partial<ReviewValue>} [review]
 * @returns {Fields}
 */
export function fieldsOf({ status = "open", verdict, correction, comment, assignee, tags = [] } = {}) {
  const entries = Object.entries({ status, verdict, correction, comment, assignee });
  return Object.fromEntries([
    ...entries.filter(([, value]) => value !== undefined),
    ...tags.map((tag) => [tagField(tag), tag]),
  ]);
}

/** @param {Fields} fields */
export function reviewOf(fields) {
  const entries = Object.entries(fields).filter(([, value]) => value !== null);
  const tags = entries.filter(([field]) => field.startsWith(TAG)).map(([, tag]) => tag);
  const others = Object.fromEntries(entries.filter(([field]) => !field.startsWith(TAG)));
  return /** @type {ReviewValue} */ (tags.length ? { ...others, tags } : others);
}

/**
 * @param {Fields} a
 * @param {Fields} b
 */
export function differingFields(a, b) {
  return Object.keys({ ...a, ...b }).filter((field) => (a[field] ?? null) !== (b[field] ?? null));
}

/**
 * @param {Edit} edit
 * @param {Fields} current
 */
export function clashingField({ from, to }, current) {
  return differingFields(current, { ...current, ...to }).find(
    (field) => !field.startsWith(TAG) && !isBlank(field, current) && current[field] !== from[field],
  );
}

/**
 * Whether a field has nothing that could be overwritten.
 * @param {string} field
 * @param {Fields} fields
 */
export function isBlank(field, fields) {
  return (fields[field] ?? null) === (field === "status" ? "open" : null);
}
