/**
 * One message's item, pieced together from the feed and from replies.
 *
 * The feed tells every state in order. A reply tells one state, and may be ahead of the feed or
 * behind it. Versions have no order, so: a reply whose version the feed showed during the call is
 * old news, and any other stands until the feed has reached it.
 */

/** @import { Item } from "./types.js" */

/** @param {Item | null | undefined} item */
export const versionOf = (item) => item?.version ?? null;

export class StoredItem {
  /** @type {Item | null} */
  #fromFeed = null;
  /** @type {(Item | null)[]} Replies that the feed has yet to reach, oldest first. */
  #ahead = [];
  /** @type {Set<string | null> | null} Versions since the call in flight was sent. */
  #seen = null;

  get item() {
    return this.#ahead.length ? (this.#ahead.at(-1) ?? null) : this.#fromFeed;
  }

  /** @param {Item | null} item */
  listed(item) {
    this.#ahead = [];
    this.pushed(item);
  }

  /** @param {Item | null} item */
  pushed(item) {
    this.#fromFeed = item;
    if (!this.#ahead.length) this.#seen?.add(versionOf(item));
    else if (versionOf(this.#ahead[0]) === versionOf(item)) this.#ahead.shift();
  }

  /**
   * Makes a call that answers with the item. Only one may be in flight.
   * @param {() => Promise<Item | null>} call
   */
  async learnFrom(call) {
    const seen = (this.#seen = new Set([versionOf(this.item)]));
    try {
      const item = await call();
      if (!seen.has(versionOf(item))) this.#ahead.push(item);
      return item;
    } finally {
      this.#seen = null;
    }
  }
}
