/** One put or delete. */

/** @import { Channel } from "./channel.js" */
/** @import { Item, Value } from "./types.js" */
import { hasCode } from "./errors.js";
import { backoff, sleep } from "./waiting.js";

const INGEST_WAIT_MS = 10_000;

/**
 * @param {Value | null} a
 * @param {Value | null} b
 */
export function sameValue(a, b) {
  return a?.rating === b?.rating && a?.note === b?.note && a?.category === b?.category;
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

/**
 * Answers with what is stored afterwards, which on a conflict is the item that won. That may be
 * the very value asked for: under --strict-versions, a resent put conflicts with its first copy.
 * @param {Channel} channel
 * @param {{sessionId: string, messageId: string, ifVersion: string | null}} target
 * @param {() => Value | null} wanted Asked at each attempt, since a rater may think again. Null retracts.
 * @returns {Promise<Item | null>}
 */
export async function write(channel, target, wanted) {
  for (let failures = 0, waited = 0; ; failures++) {
    const value = wanted();
    try {
      if (value) return await channel.call("messageFeedback.put", { ...target, ...value });
      await channel.call("messageFeedback.delete", target);
      return null;
    } catch (error) {
      if (hasCode(error, "version-conflict")) return error.data.current;
      if (!hasCode(error, "session-not-found", "target-not-found")) throw error;
      if (!value || !wanted()) return null;
      // A reader can click before the backend has ingested the answer.
      if (waited >= INGEST_WAIT_MS) throw error;
      const pause = backoff(failures, 1000);
      waited += pause;
      await sleep(pause);
    }
  }
}
