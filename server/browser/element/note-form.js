/** The form in which a draft is written. */

/** @import { Info } from "../client/types.js" */
/** @import { Draft } from "./draft.js" */
import { h, setAttributes, setText } from "./dom.js";
import { categoryName, counted, NOTE_PROMPTS } from "./words.js";

const NEAR_THE_LIMIT = 0.8;
const encoder = new TextEncoder();

export class NoteForm {
  #draft;
  #prompt = h("label", { for: "note" });
  #note = h("textarea", {
    id: "note",
    part: "note",
    rows: "3",
    dir: "auto",
    "aria-describedby": "bytes hint",
  });
  #hint = h("p", { id: "hint", class: "hint", "aria-live": "polite" });
  #bytes = h("span", { id: "bytes", class: "bytes", "aria-live": "polite" });
  #category = h("select", { part: "category", "aria-label": "Category" });
  #offered = "";
  #cancel = h("button", { type: "button", part: "cancel", class: "cancel" }, "Cancel");
  #save = h("button", { part: "save", class: "save" }, "Save");
  element = h(
    "form",
    { id: "form", part: "form", hidden: true },
    h("div", { class: "heading" }, this.#prompt, this.#bytes),
    this.#note,
    this.#hint,
    h("div", { class: "actions" }, this.#category, this.#cancel, this.#save),
  );

  /** @param {() => Draft | undefined} draft */
  constructor(draft) {
    this.#draft = draft;
    this.element.addEventListener("input", () =>
      draft()?.edit({ note: this.#note.value, category: this.#category.value }),
    );
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#save.disabled) draft()?.save();
    });
    this.element.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Escape") draft()?.putAside();
      else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.element.requestSubmit();
      else return;
      // The key has been used: it must not also close a dialog around us, or send a chat message.
      event.preventDefault();
      event.stopPropagation();
    });
    this.#cancel.addEventListener("click", () =>
      draft()?.isSent ? draft()?.putAside() : draft()?.discard(),
    );
  }

  focus() {
    this.#note.focus();
    this.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {Info | null} info */
  render(info) {
    const draft = this.#draft();
    this.element.hidden = !draft?.value;
    if (!draft?.value) return;
    const { rating, note = "", category = "" } = draft.value;
    setText(this.#prompt, NOTE_PROMPTS[rating]);
    setText(this.#hint, draft.warning);
    setText(this.#cancel, draft.isSent ? "Close" : "Cancel");
    if (this.#note.value !== note) this.#note.value = note;
    this.#offer(info?.reasons[rating] ?? [], { id: category, label: categoryName(category, info) });
    this.#category.value = category;
    this.#count(encoder.encode(note).length, info?.maxNoteBytes ?? Infinity);
  }

  /**
   * @param {{id: string, label: string}[]} reasons Those of the chosen thumb.
   * @param {{id: string, label: string}} chosen It can be kept even if it is not among them.
   */
  #offer(reasons, chosen) {
    const isOffered = !chosen.id || reasons.some(({ id }) => id === chosen.id);
    const options = isOffered ? reasons : [...reasons, chosen];
    if (this.#offered === JSON.stringify(options)) return; // Replacing them would close an open list.
    this.#offered = JSON.stringify(options);
    this.#category.hidden = options.length === 0;
    this.#category.replaceChildren(
      new Option("No category", ""),
      ...options.map(({ id, label }) => new Option(label, id)),
    );
  }

  /**
   * @param {number} bytes
   * @param {number} limit
   */
  #count(bytes, limit) {
    const isOver = bytes > limit;
    const count = `${counted(Math.abs(limit - bytes), "byte")} ${isOver ? "too many" : "left"}`;
    setText(this.#bytes, bytes >= limit * NEAR_THE_LIMIT ? count : "");
    this.#bytes.classList.toggle("problem", isOver);
    setAttributes(this.#note, { "aria-invalid": String(isOver) });
    this.#save.disabled = isOver;
  }
}
