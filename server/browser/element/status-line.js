/** Says what became of the latest save. */

/** @import { MessageState } from "../client/session.js" */
import { Code, hasCode } from "../client/errors.js";
import { h, setText } from "./dom.js";
import { causeOf } from "./words.js";

const WAITING = "Not saved yet. Waiting for the connection…";
const SLOW_MS = 600; // A quicker save is not worth a word.

export class StatusLine {
  #text = h("span", { role: "status" });
  #retry = h("button", { type: "button", class: "retry", hidden: true }, "Try again");
  #timer = 0;
  #wasSaving = false;
  element = h("p", { part: "status", class: "status" }, this.#text, this.#retry);

  /** @param {() => void} onRetry */
  constructor(onRetry) {
    this.#retry.addEventListener("click", onRetry);
  }

  clear() {
    this.#wasSaving = false;
    this.#retry.hidden = true;
    this.#say("");
  }

  /**
   * @param {MessageState} state
   * @param {{isOffline: boolean, isEditing: boolean}} context
   */
  render({ saving, failure }, { isOffline, isEditing }) {
    this.#retry.hidden = !failure || isEditing || hasCode(failure.error, Code.FORBIDDEN, "version-conflict");
    if (failure) this.#say(`Not saved. ${causeOf(failure.error)}`, "problem");
    else if (saving && isOffline) this.#say(WAITING);
    else if (saving && (!this.#wasSaving || this.#text.textContent === WAITING)) {
      this.#say("");
      this.#timer = setTimeout(() => this.#say("Saving…"), SLOW_MS);
    } else if (!saving && this.#wasSaving) this.#say("Saved", "for-readers");
    else if (!saving && this.#text.className === "problem") this.#say("");
    this.#wasSaving = saving;
  }

  /** @param {string} text */
  #say(text, style = "") {
    clearTimeout(this.#timer);
    this.#text.className = style;
    setText(this.#text, text);
  }
}
