/** Text that is typed but not yet saved. It outlives a move to another answer, a reload and a new sign-in. */

/** @import { Target } from "../types.js" */

/**
 * @typedef {"correction" | "comment"} TextField
 * @typedef {{text: string, base?: string}} Draft `base` is the stored text that it set out to replace.
 */

/** @type {TextField[]} */
export const TEXT_FIELDS = ["correction", "comment"];

const KEY = "feedback-gateway-drafts";

/** Fires `change`. */
class Drafts extends EventTarget {
  /** @type {Map<string, Draft>} */
  #drafts = new Map(JSON.parse(sessionStorage.getItem(KEY) ?? "[]"));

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
    if (draft) this.#drafts.set(`${target.key}\0${field}`, draft);
    else this.#drafts.delete(`${target.key}\0${field}`);
    try {
      sessionStorage.setItem(KEY, JSON.stringify([...this.#drafts]));
    } catch {
      // The storage is full. The draft still lasts as long as the page.
    }
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Drops the draft, unless more has been typed since it was sent.
   * @param {Target} target
   * @param {TextField} field
   * @param {string | undefined} saved
   */
  settle(target, field, saved) {
    const draft = this.get(target, field);
    if (draft) this.set(target, field, valueOfDraft(draft) === saved ? null : { ...draft, base: saved });
  }
}

/**
 * Blank text removes the field.
 * @param {Draft} draft
 */
export const valueOfDraft = ({ text }) => (text.trim() ? text.toWellFormed() : undefined);

export const drafts = new Drafts();
