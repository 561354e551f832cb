/** What a session knows of one message: the stored item, and the save that is under way or has failed. */

/** @import { MessageState } from "../types/index.js" */
/** @import { Item, Rating, Value } from "./types.js" */
import { Refusal } from "./errors.js";
import { StoredItem, versionOf } from "./stored-item.js";
import { hasReason, normalValue, sameValue } from "./value.js";

/** @type {MessageState} */
export const UNRATED = Object.freeze({
  item: null,
  value: null,
  saving: false,
  failure: null,
  removed: null,
});

export class Entry {
  stored = new StoredItem();
  /** @type {Value | null} The latest that was asked for. */
  wanted = null;
  isFromClick = false;
  /** @type {Promise<boolean> | null} */
  saving = null;
  /** @type {MessageState["failure"]} */
  failure = null;
  /** @type {Value | null} The value whose reason went when this page changed or retracted its thumb. */
  removed = null;
  /** @type {string | null} The version that the failed save built on. */
  #failedOver = null;
  #state = UNRATED;

  /** The same object for as long as nothing in it changes, as React's external stores require. */
  get state() {
    const { item } = this.stored;
    const value = this.saving ? this.wanted : item;
    const removed = hasReason(value) ? null : this.removed;
    const state = { item, value, saving: this.saving !== null, failure: this.failure, removed };
    const before = Object.values(this.#state);
    if (Object.values(state).some((field, index) => field !== before[index])) this.#state = state;
    return this.#state;
  }

  /**
   * What a click on a thumb asks for. Clicking back brings back the reason, so a double click costs nothing.
   * @param {Rating} rating
   */
  toggled(rating) {
    if (this.state.value?.rating === rating) return null;
    return this.removed?.rating === rating ? this.removed : { rating };
  }

  /**
   * @param {Value | null} value
   * @param {boolean} isFromClick
   */
  want(value, isFromClick) {
    const shown = this.state.value;
    this.wanted = normalValue(value);
    this.keepForUndo(shown);
    this.isFromClick = isFromClick;
    this.failure = null;
  }

  /** @param {Value | null} replaced What the wanted value takes the place of. */
  keepForUndo(replaced) {
    if (!hasReason(replaced)) return;
    this.removed = replaced?.rating === this.wanted?.rating ? null : normalValue(replaced);
  }

  /**
   * @param {unknown} error
   * @param {Item | null} base The item that the save built on.
   */
  fail(error, base) {
    this.failure = { error, value: this.wanted };
    this.#failedOver = versionOf(base);
  }

  /** Withdraws a retry or an undo that would now wipe a newer reason. Call it after each change. */
  reconcile() {
    const { item } = this.stored;
    if (!this.saving && hasReason(item)) this.removed = null;
    if (!this.failure || versionOf(item) === this.#failedOver) return;
    const { value } = this.failure;
    if (sameValue(value, item) || sameValue(value, item && { rating: item.rating })) this.failure = null;
    else if (hasReason(item)) this.fail(conflictWith(item), item);
  }
}

/** @param {Item | null} current */
export function conflictWith(current) {
  return new Refusal({ code: "version-conflict", current });
}
