/**
 * The one home of each review: what is stored, the edits that are still to be saved, and who set each field.
 *
 * A colleague's change appears at once, but the reviewer may press a key without having noticed it. So an
 * edit starts from what they have *seen*: the review without the changes that came just now, or while they
 * were reading that answer. If it then clashes they are told, and have seen them.
 */

/** @import { Change, Review, Target } from "../types.js" */
/** @import { Edit, Fields } from "./edits.js" */
import { hasCode } from "../../client/errors.js";
import { call, caller } from "../gateway.js";
import { Clash, clashingField, differingFields, fieldsOf, isBlank, reviewOf } from "./edits.js";

const NOTICED_AFTER_MS = 3000;
const NO_REVIEW = Object.freeze(reviewOf(fieldsOf()));

/**
 * @typedef {object} OthersChange
 * @property {number} time
 * @property {string | null} before
 * @property {string | undefined} author
 * @property {boolean} [isSeen]
 *
 * @typedef {object} State
 * @property {string} sessionId
 * @property {Review | undefined} stored
 * @property {boolean} isLive Whether `stored` came from the feed or a save, and so outranks any query's result.
 * @property {Edit[]} pending
 * @property {Map<string, OthersChange | "own">} setBy The latest change of each field since the page loaded.
 * @property {{before: Fields, after: Fields}[]} sent Saves whose events have not come yet.
 */

/**
 * @param {string} sessionId
 * @param {string} messageId
 * @returns {Target}
 */
export function targetOf(sessionId, messageId) {
  return { key: `${sessionId}\0${messageId}`, sessionId, messageId }; // No id holds a NUL.
}

/** Fires `change` when what `shown` returns may have changed, other than through `learn`. */
class Reviews extends EventTarget {
  /** @type {Map<string, State>} */
  #states = new Map();
  #open = { key: "", since: 0 };

  /** @param {Target} target */
  stored(target) {
    return this.#states.get(target.key)?.stored;
  }

  /**
   * Returns the stored review with the pending edits applied optimistically.
   * @param {Target} target
   */
  shown(target) {
    if (!this.#states.has(target.key)) return NO_REVIEW; // As for most rows, at each draw of the list.
    return reviewOf(this.#withPending(target, fieldsOf(this.stored(target))));
  }

  /**
   * @param {Target} target
   * @param {{isLooking?: boolean}} [options] If the user is looking at the review, they miss only what just came.
   */
  seen(target, { isLooking = false } = {}) {
    const readingSince = target.key === this.#open.key && !isLooking ? this.#open.since : Infinity;
    const since = Math.min(readingSince, performance.now() - NOTICED_AFTER_MS);
    const fields = fieldsOf(this.stored(target));
    for (const [field, change] of this.#states.get(target.key)?.setBy ?? [])
      if (change !== "own" && !change.isSeen && change.time > since && !isBlank(field, fields))
        fields[field] = change.before;
    return this.#withPending(target, fields);
  }

  /**
   * Whether the field's value was given on this page.
   * @param {Target} target
   * @param {"verdict" | "status"} field
   */
  isOwn(target, field) {
    const isChanging = (this.shown(target)[field] ?? null) !== (fieldsOf(this.stored(target))[field] ?? null);
    return isChanging || this.#states.get(target.key)?.setBy.get(field) === "own";
  }

  /** @param {Target} target */
  isPending(target) {
    return Boolean(this.#states.get(target.key)?.pending.length);
  }

  /** @param {Target | undefined} target The answer that the user begins to read. */
  markOpen(target) {
    this.#open = { key: target?.key ?? "", since: performance.now() };
  }

  /**
   * Takes a review from a query's result.
   * @param {Target} target
   * @param {Review | undefined} review
   */
  learn(target, review) {
    if (!review && !this.#states.has(target.key)) return;
    const state = this.#stateOf(target);
    if (!state.isLive) state.stored = review;
  }

  /** Lets queries replace what the feed has said. Call it when the feed restarts, and has missed changes. */
  expire() {
    for (const state of this.#states.values()) state.isLive = false;
  }

  /** @param {Change} change */
  applyChange({ sessionId, event, actor }) {
    if (event.type === "review/put")
      this.#receive(targetOf(sessionId, event.data.review.messageId), event.data.review, actor);
    else if (event.type === "review/delete")
      this.#receive(targetOf(sessionId, event.data.messageId), undefined, actor);
    else if (event.type === "session/reset") {
      for (const state of this.#states.values())
        if (state.sessionId === sessionId) Object.assign(state, { stored: undefined, isLive: false });
    } else return;
    this.#notify();
  }

  /**
   * Shows the edits as if they were saved.
   * @param {Edit[]} edits
   * @returns {() => void} Stops doing so.
   */
  addPending(edits) {
    for (const edit of edits) this.#stateOf(edit.target).pending.push(edit);
    this.#notify();
    return () => {
      for (const edit of edits) {
        const state = this.#stateOf(edit.target);
        state.pending = state.pending.filter((each) => each !== edit);
      }
      this.#notify();
    };
  }

  /**
   * @param {Edit} edit
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} False if the review was already so.
   */
  async write(edit, signal) {
    const state = this.#stateOf(edit.target);
    for (let current = state.stored; ;) {
      const before = fieldsOf(current);
      const changed = differingFields(before, { ...before, ...edit.to });
      const notOwn = changed.find((field) => edit.isUndo && state.setBy.get(field) !== "own");
      const clashing = notOwn ?? clashingField(edit, before);
      if (clashing) throw this.#clash(state, clashing);
      if (!changed.length) return false;
      try {
        return await this.#replace(edit, current, changed, signal);
      } catch (error) {
        if (!hasCode(error, "version-conflict")) throw error;
        current = error.data.current ?? undefined;
      }
    }
  }

  /**
   * @param {Edit} edit
   * @param {Review | undefined} current
   * @param {string[]} changed
   * @param {AbortSignal} signal
   */
  async #replace({ target, to }, current, changed, signal) {
    const { sessionId, messageId, seen } = target;
    const state = this.#stateOf(target);
    const { stored } = state;
    const save = { before: fieldsOf(current), after: { ...fieldsOf(current), ...to } };
    const params = { sessionId, messageId, ifVersion: current?.version ?? null };
    const words = { ifQuestion: seen?.question, ifAnswer: seen?.answer };
    const setByBefore = new Map(state.setBy);
    state.sent.push(save);
    try {
      // An empty review is deleted, so that an undone action leaves no row under Reviewed.
      const review = differingFields(save.after, fieldsOf()).length
        ? await call("review.put", { ...params, ...words, ...reviewOf(save.after) }, signal)
        : void (await call("review.delete", params, signal));
      // Skip the response if the feed has already delivered this review or a later one.
      if (state.stored === stored) Object.assign(state, { stored: review, isLive: true });
    } catch (error) {
      state.sent = state.sent.filter((each) => each !== save);
      throw error;
    }
    // A put also succeeds if a colleague has just saved the very same review, and then the change is theirs.
    const own = changed.filter((field) => ["own", setByBefore.get(field)].includes(state.setBy.get(field)));
    for (const field of own) state.setBy.set(field, "own");
    return own.length > 0;
  }

  /**
   * @param {Target} target
   * @param {Review | undefined} review
   * @param {string | undefined} author
   */
  #receive(target, review, author) {
    const state = this.#stateOf(target);
    const after = fieldsOf(review);
    const save = state.sent.find((each) => !differingFields(each.after, after).length);
    state.sent = state.sent.filter((each) => each !== save);
    // A later save's response has overtaken this event, and that save's own event is still to come.
    if (state.sent.length && review && state.stored && review.updatedAt < state.stored.updatedAt) return;
    const before = save?.before ?? fieldsOf(state.stored);
    const isOwn = save && author === caller.actor;
    for (const field of differingFields(before, after))
      state.setBy.set(
        field,
        isOwn ? "own" : { time: performance.now(), before: before[field] ?? null, author },
      );
    Object.assign(state, { stored: review, isLive: true });
  }

  /**
   * @param {State} state
   * @param {string} field
   */
  #clash(state, field) {
    const change = state.setBy.get(field);
    if (!change || change === "own") return new Clash(field, { isOwn: change === "own" });
    change.isSeen = true;
    return new Clash(field, { author: change.author === caller.actor ? undefined : change.author });
  }

  /**
   * @param {Target} target
   * @param {Fields} fields
   * @returns {Fields}
   */
  #withPending(target, fields) {
    return Object.assign(fields, ...(this.#states.get(target.key)?.pending ?? []).map(({ to }) => to));
  }

  /** @param {Target} target */
  #stateOf({ key, sessionId }) {
    /** @type {State} */
    const state = this.#states.get(key) ?? {
      sessionId,
      stored: undefined,
      isLive: false,
      pending: [],
      setBy: new Map(),
      sent: [],
    };
    this.#states.set(key, state);
    return state;
  }

  #notify() {
    this.dispatchEvent(new Event("change"));
  }
}

export const reviews = new Reviews();
