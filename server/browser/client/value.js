/** What a rater says of a message: a rating, and perhaps a reason, which is a note or a category. */

/** @import { Value } from "./types.js" */

/**
 * @param {Value | null} a
 * @param {Value | null} b
 */
export function sameValue(a, b) {
  return a?.rating === b?.rating && a?.note === b?.note && a?.category === b?.category;
}

/** @param {Value | null} value */
export function hasReason(value) {
  return Boolean(value?.note || value?.category);
}

/**
 * The value as the gateway will store it. A blank note is no note.
 * @param {Value | null} value
 * @returns {Value | null}
 */
export function normalValue(value) {
  if (!value) return null;
  const note = value.note?.trim() ? value.note.toWellFormed() : undefined;
  return { rating: value.rating, note, category: value.category || undefined };
}
