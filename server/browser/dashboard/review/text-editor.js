/** Edits a review's correction or comment. A change by someone else never enters the text being typed. */

/** @import { Target } from "../types.js" */
/** @import { TextField } from "./drafts.js" */
import { h, setText } from "../../dom.js";
import { saveDraft } from "./actions.js";
import { drafts, isOutdated, valueOfDraft } from "./drafts.js";
import { reviews } from "./reviews.js";

export class TextEditor {
  #field;
  #onLeave;
  /** @type {Target | undefined} */
  #target;
  #startingText = "";
  /** @type {{text: string | undefined} | undefined} The review's text when the input got the focus. */
  #pinned;
  #hadDraft = false;
  #theirs = h("blockquote", { dir: "auto" });
  #conflict;
  #outdated = h("p", { class: "conflict", role: "alert" }, "The answer was rewritten after you began this.");
  #save = h("button", { class: "primary", title: "Save (Ctrl+Enter)" });
  #discard = h("button");
  #buttons = h("div", { class: "buttons" }, this.#discard, this.#save);

  /**
   * @param {TextField} field
   * @param {{label: string, placeholder?: string, onLeave(): void}} options
   */
  constructor(field, { label, placeholder, onLeave }) {
    this.#field = field;
    this.#onLeave = onLeave;
    this.input = h("textarea", { "aria-label": label, placeholder, dir: "auto" });
    const warning = `Someone else changed the ${field} while you were typing. Theirs is:`;
    this.#conflict = h("div", { class: "conflict", role: "alert" }, h("p", {}, warning), this.#theirs);
    this.element = h("div", { class: "editor" }, this.input, this.#conflict, this.#outdated, this.#buttons);
    this.input.addEventListener("focus", () => (this.#pinned ??= { text: this.#shown }));
    this.input.addEventListener("blur", () => {
      if (document.activeElement === this.input) return; // The whole window has lost the focus.
      this.#pinned = undefined;
      if (!this.draft) queueMicrotask(() => this.#draw());
    });
    this.input.addEventListener("input", () => this.#handleInput());
    this.input.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#save.addEventListener("click", () => this.#submit());
    this.#discard.addEventListener("click", () => {
      onLeave();
      if (this.#target) drafts.set(this.#target, field, null);
    });
  }

  get draft() {
    return this.#target && drafts.get(this.#target, this.#field);
  }

  /** Focuses the input, for a user who may start typing without a look at it. */
  edit() {
    if (!this.#target) return;
    this.#pinned = { text: reviews.seen(this.#target, { isLooking: true })[this.#field] ?? undefined };
    this.#draw();
    this.input.focus();
  }

  /**
   * @param {Target} target
   * @param {string} [startingText] What to edit if the review has no text yet.
   */
  show(target, startingText = "") {
    const isOther = target.key !== this.#target?.key;
    this.#target = target;
    this.#startingText = startingText;
    // A draft records the text that it started from. Without one, editing starts from the review's text.
    if (isOther || this.#hadDraft) this.#pinned &&= { text: this.#shown };
    this.#hadDraft = Boolean(this.draft);
    this.#draw();
  }

  #draw() {
    const text = this.draft?.text ?? this.#base ?? this.#startingText;
    if (this.input.value !== text) this.input.value = text;
    const hasConflict = this.#hasConflict;
    this.#conflict.hidden = !hasConflict;
    this.#outdated.hidden = !this.#isOutdated;
    this.#buttons.hidden = !this.draft;
    setText(this.#theirs, hasConflict ? (this.#stored ?? "(removed)") : "");
    const save = this.#isOutdated ? "Save on the new answer" : `Save ${this.#field}`;
    setText(this.#save, hasConflict ? "Replace theirs" : save);
    setText(this.#discard, hasConflict ? "Discard mine" : "Discard");
  }

  get #stored() {
    return this.#target && reviews.stored(this.#target)?.[this.#field];
  }

  get #shown() {
    return this.#target && reviews.shown(this.#target)[this.#field];
  }

  /** The review's text that the user is changing. */
  get #base() {
    return this.draft ? this.draft.base : this.#pinned ? this.#pinned.text : this.#shown;
  }

  get #hasConflict() {
    const { draft } = this;
    if (!draft) return this.#base !== this.#shown;
    // While a save is on its way, the review has the text that was saved, and the draft may have gone further.
    return (
      this.#stored === this.#shown && this.#stored !== draft.base && this.#stored !== valueOfDraft(draft)
    );
  }

  get #isOutdated() {
    return Boolean(this.#target && this.draft && isOutdated(this.draft, this.#target));
  }

  #handleInput() {
    if (!this.#target) return;
    const text = this.input.value;
    const base = this.#base;
    const seen = this.draft?.seen ?? this.#target.seen;
    const isUnchanged = base === this.#shown && text === (base ?? this.#startingText);
    drafts.set(this.#target, this.#field, isUnchanged ? null : { text, base, seen });
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const isSave = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (event.isComposing || !(isSave || event.key === "Escape")) return;
    event.preventDefault();
    if (!isSave) this.#onLeave();
    else if (this.draft && (this.#hasConflict || this.#isOutdated))
      this.#save.focus(); // Saving past a warning needs a second key press.
    else this.#submit();
  }

  #submit() {
    const { draft } = this;
    this.#onLeave();
    if (!this.#target || !draft) return;
    const base = this.#hasConflict ? this.#stored : draft.base;
    const seen = this.#isOutdated ? this.#target.seen : draft.seen;
    drafts.set(this.#target, this.#field, { ...draft, base, seen });
    saveDraft(this.#target, this.#field);
  }
}
