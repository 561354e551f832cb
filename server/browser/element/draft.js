/** A note being written. It belongs to its message, so it outlives an element that a page rebuilds. */

/** @import { MessageState, Session } from "../client/session.js" */
/** @import { Value } from "../client/types.js" */
import { normalValue, sameValue } from "../client/write.js";
import { THUMB_NAMES } from "./words.js";

/** @type {WeakMap<Session, Map<string, Draft>>} */
const drafts = new WeakMap();

/** Fires `change`. */
export class Draft extends EventTarget {
  #session;
  #messageId;
  #isOpen = false;
  /** @type {Value | null} Its rating is that of the thumb which the note explains. */
  #value = null;
  /** @type {Value | null} Edits that were put aside for the other thumb. */
  #other = null;
  /** @type {Value | null} What the writer last knew to be there. */
  #base = null;
  /** @type {MessageState["failure"]} Of this draft's latest save. */
  #failure = null;
  #savesUnderWay = 0;

  /**
   * @param {Session} session
   * @param {string} messageId
   */
  static of(session, messageId) {
    const ofSession = drafts.get(session) ?? new Map();
    /** @type {Draft} */
    const draft = ofSession.get(messageId) ?? new Draft(session, messageId);
    drafts.set(session, ofSession.set(messageId, draft));
    return draft;
  }

  /**
   * @param {Session} session
   * @param {string} messageId
   */
  constructor(session, messageId) {
    super();
    this.#session = session;
    this.#messageId = messageId;
  }

  /** Null while the note is closed. */
  get value() {
    return this.#isOpen ? this.#value : null;
  }

  /** A save cannot be called back: it may have reached the gateway already. */
  get isSent() {
    return this.#savesUnderWay > 0;
  }

  /** The message's state, less the failure of a note that was then discarded: nobody wants that retried. */
  get state() {
    const state = this.#session.get(this.#messageId);
    return !this.#value && state.failure === this.#failure ? { ...state, failure: null } : state;
  }

  /** What saving would undo, if the item has changed under the draft. */
  get warning() {
    const { item, saving, failure } = this.#session.get(this.#messageId);
    if (!this.value || saving || sameValue(item, this.#base)) return "";
    if (item?.rating === this.value.rating) return "The note was changed elsewhere. Saving replaces it.";
    const effect = `Saving marks this as a ${THUMB_NAMES[this.value.rating].toLowerCase()}.`;
    return failure ? effect : `The rating was changed elsewhere. ${effect}`;
  }

  open() {
    const base = (this.#base = normalValue(this.#session.get(this.#messageId).value));
    const edits = [this.#value, this.#other].filter((edit) => edit !== null);
    this.#other = edits.find(({ rating }) => rating !== base?.rating) ?? null;
    this.#update(edits.find(({ rating }) => rating === base?.rating) ?? base, true);
  }

  /** @param {{note: string, category: string}} fields */
  edit(fields) {
    this.#update(this.#value && { ...this.#value, ...fields }, true);
  }

  async save() {
    const value = this.#value;
    if (!value) return;
    this.#savesUnderWay++;
    const isSaved = await this.#session.set(this.#messageId, value);
    this.#savesUnderWay--;
    if (isSaved && this.#value === value) return this.discard();
    // Words typed since stay in the form.
    if (isSaved) this.#base = normalValue(value);
    else if (this.#isOpen) this.#failure = this.#session.get(this.#messageId).failure;
    this.#update(this.#value, this.#isOpen);
  }

  /** Closes the note. Edits come back when it is next opened for the same thumb. */
  putAside() {
    this.#update(sameValue(normalValue(this.#value), this.#base) ? null : this.#value, false);
  }

  discard() {
    this.#update(null, false);
  }

  /**
   * @param {Value | null} value
   * @param {boolean} isOpen
   */
  #update(value, isOpen) {
    this.#value = value;
    this.#isOpen = isOpen;
    this.dispatchEvent(new Event("change"));
  }
}
