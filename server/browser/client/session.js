/** One session's feedback: what is stored, kept live, and what this page is still saving. */

/** @import { Channel } from "./channel.js" */
/** @import { Change, Item, Rating, Value } from "./types.js" */
import { Refusal } from "./errors.js";
import { Feed } from "./feed.js";
import { StoredItem, versionOf } from "./stored-item.js";
import { normalValue, sameValue, write } from "./write.js";

/**
 * @typedef {object} MessageState
 * @property {Item | null} item What is stored.
 * @property {Value | null} value What to show: the value being saved, or else the item.
 * @property {boolean} saving
 * @property {{error: unknown, value: Value | null} | null} failure The last save, if it failed.
 */

class Entry {
  stored = new StoredItem();
  /** @type {Value | null} The latest that was asked for. */
  wanted = null;
  isFromClick = false;
  /** @type {Promise<boolean> | null} */
  saving = null;
  /** @type {MessageState["failure"]} */
  failure = null;
  /** @type {string | null} The version that the failed save built on. */
  failedOver = null;

  /** Once a newer item says all that the failed save did, a retry could only wipe that item's reason. */
  dropMootFailure() {
    const { item } = this.stored;
    if (!this.failure || versionOf(item) === this.failedOver) return;
    const { value } = this.failure;
    if (sameValue(value, item) || sameValue(value, item && { rating: item.rating })) this.failure = null;
  }
}

export class Session {
  #channel;
  #id;
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  /** @type {Set<() => void>} */
  #watchers = new Set();
  /** @type {Feed | null} Open while anything watches or is being saved. */
  #feed = null;
  /** @type {PromiseWithResolvers<void> | null} Until the feed's first answer. */
  #loading = null;

  /**
   * @param {Channel} channel
   * @param {string} id
   */
  constructor(channel, id) {
    this.#channel = channel;
    this.#id = id;
  }

  /**
   * Keeps the session live, and calls back whenever `get` may answer differently.
   * @param {() => void} callback
   * @returns {() => void} Stops watching.
   */
  watch(callback) {
    const watcher = () => callback();
    this.#watchers.add(watcher);
    this.#open();
    return () => {
      this.#watchers.delete(watcher);
      setTimeout(() => this.#closeIfUnused()); // An element that is only being moved comes back first.
    };
  }

  /**
   * @param {string} messageId
   * @returns {MessageState}
   */
  get(messageId) {
    const { stored, wanted, saving, failure } = this.#entry(messageId);
    return { item: stored.item, value: saving ? wanted : stored.item, saving: saving !== null, failure };
  }

  /**
   * A click on a thumb: it rates, or retracts the same rating. The other thumb's reason is dropped.
   * @param {string} messageId
   * @param {Rating} rating
   */
  toggle(messageId, rating) {
    return this.#want(messageId, this.get(messageId).value?.rating === rating ? null : { rating }, true);
  }

  /**
   * Saves a value, or retracts with null. While a save is in flight, the latest value waits behind it.
   * @param {string} messageId
   * @param {Value | null} value
   * @returns {Promise<boolean>} Whether the latest value was saved. If not, `get` has the failure.
   */
  set(messageId, value) {
    return this.#want(messageId, value, false);
  }

  /**
   * @param {string} messageId
   * @param {Value | null} value
   * @param {boolean} isFromClick
   */
  #want(messageId, value, isFromClick) {
    const entry = this.#entry(messageId);
    entry.wanted = normalValue(value);
    entry.isFromClick = isFromClick;
    entry.failure = null;
    const saving = (entry.saving ??= this.#save(messageId, entry));
    this.#announce();
    return saving;
  }

  /**
   * @param {string} messageId
   * @param {Entry} entry
   */
  async #save(messageId, entry) {
    const stopWatching = this.watch(() => {});
    // Each write builds on what the rater saw or wrote, so it never overwrites a change unseen.
    let current = entry.stored.item;
    try {
      if (this.#loading) {
        await this.#loading.promise;
        // Clicks that cancel out, or that choose a thumb which turns out to be set, leave its reason alone.
        const isSet = entry.stored.item?.rating === entry.wanted?.rating;
        if (entry.isFromClick && (isSet || sameValue(current, entry.wanted))) return true;
      }
      do {
        let value = entry.wanted;
        const target = { sessionId: this.#id, messageId, ifVersion: versionOf(current) };
        current = await entry.stored.learnFrom(() =>
          write(this.#channel, target, () => (value = entry.wanted)),
        );
        if (!sameValue(current, value) && !sameValue(current, entry.wanted))
          throw new Refusal({ code: "version-conflict", current });
      } while (!sameValue(current, entry.wanted));
      if (!this.#feed?.isLive) this.#feed?.resume(); // It may be waiting for the session to exist.
      return true;
    } catch (error) {
      entry.failure = { error, value: entry.wanted };
      entry.failedOver = versionOf(current);
      entry.dropMootFailure();
      return !entry.failure;
    } finally {
      entry.saving = null;
      stopWatching();
      this.#announce();
    }
  }

  #open() {
    if (this.#feed) return;
    this.#loading = Promise.withResolvers();
    this.#feed = new Feed(this.#channel, this.#id, {
      onStart: (items) => this.#listed(items),
      onChange: (change) => this.#changed(change),
      onError: () => this.#loaded(), // A save then meets the same error, and reports it.
    });
  }

  #closeIfUnused() {
    if (this.#watchers.size) return;
    this.#feed?.close();
    this.#feed = null;
  }

  #loaded() {
    this.#loading?.resolve();
    this.#loading = null;
  }

  /** @param {Item[]} items */
  #listed(items) {
    const byId = new Map(items.map((item) => [item.messageId, item]));
    for (const id of new Set([...this.#entries.keys(), ...byId.keys()])) {
      const entry = this.#entry(id);
      entry.stored.listed(byId.get(id) ?? null);
      entry.dropMootFailure();
    }
    this.#loaded();
    this.#announce();
  }

  /** @param {Change} change */
  #changed({ event }) {
    if (event.type === "session/reset") return this.#listed([]);
    const item = event.type === "feedback/message-put" ? event.data.item : null;
    const { messageId } = event.type === "feedback/message-put" ? event.data.item : event.data;
    const entry = this.#entry(messageId);
    entry.stored.pushed(item);
    entry.dropMootFailure();
    this.#announce();
  }

  /** @param {string} messageId */
  #entry(messageId) {
    const key = messageId.toWellFormed();
    const entry = this.#entries.get(key) ?? new Entry();
    this.#entries.set(key, entry);
    return entry;
  }

  #announce() {
    // Each in a microtask of its own, so that one that throws or calls back in harms nothing here.
    for (const watcher of this.#watchers) queueMicrotask(() => this.#watchers.has(watcher) && watcher());
  }
}
