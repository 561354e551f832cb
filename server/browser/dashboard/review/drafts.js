/** Unsaved corrections and comments. A user's tabs share them, and they outlive a reload and a new sign-in. */

/** @import { Exchange, Target } from "../types.js" */
import { Stored } from "./storage.js";

/**
 * @typedef {"correction" | "comment"} TextField
 * @typedef {object} Draft
 * @property {string} text
 * @property {string} [base] The stored text when editing began.
 * @property {Exchange} [seen] The answer as it was then.
 */

/** @type {TextField[]} */
export const TEXT_FIELDS = ["correction", "comment"];

/** Fires `change` whenever a draft is set or removed. */
class Drafts extends EventTarget {
  /** @type {Map<string, Draft>} */
  #drafts = new Map();
  /** @type {Stored<Draft>} */
  #stored = new Stored("draft");

  constructor() {
    super();
    this.#stored.follow((id, draft) => this.#take(id, draft));
  }

  get size() {
    return this.#drafts.size;
  }

  /** Adds the drafts that the signed-in user has left in other pages. */
  restore() {
    this.#drafts = new Map([...this.#stored.entries(), ...this.#drafts]);
  }

  /**
   * @param {Target} target
   * @param {TextField} field
   */
  get(target, field) {
    return this.#drafts.get(`${target.key}\0${field}`);
  }

  /**
   * @param {Target} target
   * @param {TextField} field
   * @param {Draft | null} draft
   */
  set(target, field, draft) {
    const id = `${target.key}\0${field}`;
    if (draft) this.#stored.set(id, draft);
    else this.#stored.delete(id);
    this.#take(id, draft);
  }

  /**
   * Drops a draft that was saved. If it was edited since, it is kept, with the saved text as its base.
   * @param {Target} target
   * @param {TextField} field
   * @param {string | undefined} saved
   */
  settle(target, field, saved) {
    const draft = this.get(target, field);
    if (draft) this.set(target, field, valueOfDraft(draft) === saved ? null : { ...draft, base: saved });
  }

  /**
   * @param {string} id
   * @param {Draft | null} draft
   */
  #take(id, draft) {
    if (draft) this.#drafts.set(id, draft);
    else this.#drafts.delete(id);
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * Returns the text to save. A blank draft gives undefined, which removes the field.
 * @param {Draft} draft
 */
export const valueOfDraft = ({ text }) => (text.trim() ? text.toWellFormed() : undefined);

/**
 * Whether the answer has been rewritten since the draft was begun.
 * @param {Draft} draft
 * @param {Target} target
 */
export function isOutdated({ seen: then }, { seen: now }) {
  /** @type {(a: string, b: string) => boolean} Either may be cut shorter than the other. */
  const agree = (a, b) => a.trim().startsWith(b.trim()) || b.trim().startsWith(a.trim());
  return Boolean(then && now && !(agree(then.question, now.question) && agree(then.answer, now.answer)));
}

export const drafts = new Drafts();
