/** A dialog for choosing from a list by typing: a filter, a tag, a person or a command. */

import { h, setAttributes, setChildren, setText } from "../../dom.js";
import { explain } from "../errors.js";
import { icon } from "./icons.js";
import { focusMain } from "./nodes.js";

/**
 * @typedef {object} Choice
 * @property {string} label
 * @property {() => void} choose
 * @property {Node | string} [hint] Shown at the end of its line.
 * @property {boolean} [isChecked]
 *
 * @typedef {object} Options
 * @property {(text: string) => Choice | undefined} [other] Makes a choice from text that is not in the list.
 * @property {(text: string) => void} [onInput]
 * @property {string} [emptyText]
 * @property {boolean} [isLiteral] If so, Enter takes the text as it was typed, and not a longer match.
 */

const MAX_SHOWN = 100;

class Picker {
  #input = h("input", {
    role: "combobox",
    "aria-controls": "picker-choices",
    autocomplete: "off",
    spellcheck: "false",
  });
  #list = h("ul", { id: "picker-choices", role: "listbox", tabindex: "-1" });
  #notice = h("p", { class: "notice", role: "status" });
  #dialog = h("dialog", { class: "picker" }, this.#input, this.#list, this.#notice);
  /** @type {Options & {choices: Choice[], notice: string, loaded?: Promise<void>}} */
  #menu = { choices: [], notice: "" };
  /** @type {Choice[]} */
  #shown = [];
  #active = 0;

  constructor() {
    document.body.append(this.#dialog);
    this.#input.addEventListener("input", () => {
      this.#menu.onInput?.(this.#input.value.trim());
      this.#filter();
    });
    this.#input.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#dialog.addEventListener("close", () => this.#rescueFocus());
    this.#dialog.addEventListener("click", ({ target }) => target === this.#dialog && this.#dialog.close());
  }

  close() {
    this.#dialog.close();
  }

  /**
   * Opens before the choices have loaded, so that keys typed meanwhile do not trigger shortcuts.
   * @param {string} title
   * @param {Choice[] | Promise<Choice[]>} choices
   * @param {Options} [options]
   */
  open(title, choices, options) {
    this.#menu = { ...options, choices: [], notice: "Loading…" };
    const menu = this.#menu;
    menu.loaded = Promise.resolve(choices)
      .then((loaded) =>
        Object.assign(menu, { choices: loaded, notice: options?.emptyText ?? "Nothing to choose." }),
      )
      .catch((error) => (menu.notice = explain(error)))
      .then(() => {
        if (menu !== this.#menu) return;
        this.#dialog.ariaBusy = null;
        this.#filter();
      });
    this.#dialog.ariaBusy = "true";
    for (const element of [this.#dialog, this.#input, this.#list]) element.ariaLabel = title;
    Object.assign(this.#input, { value: "", placeholder: `${title}…` });
    this.#filter();
    if (!this.#dialog.open) this.#dialog.showModal();
  }

  #filter() {
    const { choices, other, isLiteral, notice } = this.#menu;
    const typed = this.#input.value.trim();
    /** @param {Choice} choice */
    const isExact = ({ label }) =>
      Number(label === typed) + Number(label.toLowerCase() === typed.toLowerCase());
    this.#shown = choices
      .filter(({ label }) => label.toLowerCase().includes(typed.toLowerCase()))
      .sort((a, b) => isExact(b) - isExact(a))
      .slice(0, MAX_SHOWN);
    const asTyped = typed && this.#shown[0]?.label !== typed && other?.(typed);
    if (asTyped) this.#shown[isLiteral ? "unshift" : "push"](asTyped);
    setChildren(this.#list, ...this.#shown.map((choice, index) => this.#renderOption(choice, index)));
    this.#list.hidden = !this.#shown.length;
    setText(this.#notice, this.#shown.length ? "" : notice);
    this.#activate(0);
  }

  /**
   * @param {Choice} choice
   * @param {number} index
   */
  #renderOption({ label, hint, isChecked }, index) {
    const option = h(
      "li",
      { id: `choice-${index}`, role: "option", "aria-checked": isChecked && "true" },
      h("bdi", {}, label),
      isChecked && icon("check"),
      hint && h("span", { class: "hint" }, hint),
    );
    option.addEventListener("pointermove", () => this.#activate(index));
    option.addEventListener("click", () => this.#choose(index));
    return option;
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = index;
    const options = [...this.#list.children];
    options.forEach((option, each) => (option.ariaSelected = String(each === index)));
    options[index]?.scrollIntoView({ block: "nearest" });
    setAttributes(this.#input, {
      "aria-activedescendant": options[index]?.id,
      "aria-expanded": String(options.length > 0),
    });
  }

  /** @param {KeyboardEvent} event */
  async #handleKey(event) {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    const count = this.#shown.length;
    if (event.key !== "Enter")
      return this.#activate((this.#active + (event.key === "ArrowUp" ? count - 1 : 1)) % (count || 1));
    const menu = this.#menu;
    if (!(menu.isLiteral && this.#input.value.trim())) await menu.loaded;
    if (menu === this.#menu && this.#dialog.open) this.#choose(this.#active);
  }

  /** @param {number} index */
  #choose(index) {
    const choice = this.#shown[index];
    if (!choice) return;
    this.#dialog.close();
    this.#rescueFocus();
    choice.choose();
  }

  /** If the dialog has nowhere to return the focus, its hidden input would keep it and swallow a key. */
  #rescueFocus() {
    const { activeElement, body } = document;
    if (!this.#dialog.open && (activeElement === body || this.#dialog.contains(activeElement))) focusMain();
  }
}

export const picker = new Picker();
