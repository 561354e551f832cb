/** What raters read. */

/** @import { Info } from "../client/types.js" */
import { Code, Refusal, RpcError } from "../client/errors.js";

export const THUMB_NAMES = { positive: "Good answer", negative: "Bad answer" };
export const NOTE_PROMPTS = { positive: "What was good?", negative: "What went wrong?" };

const CATEGORY_NAMES = new Map([
  ["task-result", "Task result"],
  ["instruction-following", "Following instructions"],
  ["product-interaction", "Using the product"],
  ["service-stability", "Stability"],
  ["resource-cost", "Speed or cost"],
  ["security-privacy-permission", "Security or privacy"],
  ["other", "Other"],
]);

const CAUSES = new Map(
  /** @type {[string | number, string][]} */ ([
    ["version-conflict", "It was changed elsewhere, and this is the latest."],
    ["note-too-large", "The note is too long."],
    ["session-not-found", "The conversation was not found."],
    ["target-not-found", "The message was not found, or cannot be rated."],
    [Code.NOT_LOGGED_IN, "You are not signed in."],
    [Code.FORBIDDEN, "You do not have permission."],
    [Code.SESSION_LOCKED, "The conversation is in use by another program."],
    [Code.LOG_UNREADABLE, "The conversation's log cannot be read."],
    [Code.OVER_LIMIT, "It is over a limit of the gateway."],
  ]),
);

/**
 * The label that the gateway gives a category. One that it no longer offers has its standard name, or its id.
 * @param {string} category
 * @param {Info | null} [info]
 */
export function categoryName(category, info) {
  const offered = Object.values(info?.reasons ?? {}).flat();
  return offered.find(({ id }) => id === category)?.label ?? CATEGORY_NAMES.get(category) ?? category;
}

/** @param {unknown} error */
export function causeOf(error) {
  const known = (error instanceof Refusal || error instanceof RpcError) && CAUSES.get(error.code);
  return known || `${error instanceof Error ? error.message : error}.`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
