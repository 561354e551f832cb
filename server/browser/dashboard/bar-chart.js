/** Counts by model or category, largest first. A click on a bar filters by it. */

/** @import { Group } from "../client/types.js" */
import { h, setAttributes, setText } from "../element/dom.js";
import { negativeRate, number, spelled, total } from "./format.js";
import { KeyedList } from "./nodes.js";
import { place } from "./place.js";
import { createStack } from "./stack.js";

const BARS_IN_SIGHT = 8; // As many as .bars has room for.

export class BarChart {
  #filterName;
  #nameOf;
  /** @type {KeyedList<Group>} */
  #list;
  #largest = 1;
  #more = h("p", { class: "small bars-count", hidden: true });

  /**
   * @param {HTMLElement} parent
   * @param {string} filterName
   * @param {(key: string | null) => string} nameOf
   */
  constructor(parent, filterName, nameOf) {
    this.#filterName = filterName;
    this.#nameOf = nameOf;
    parent.after(this.#more);
    this.#list = new KeyedList(
      parent,
      ({ key }) => key,
      (group) => this.#createBar(group),
    );
  }

  /** @param {Group[]} groups */
  show(groups) {
    this.#largest = Math.max(1, ...groups.filter(({ key }) => key).map(total));
    this.#list.show(groups.toSorted((a, b) => Number(!a.key) - Number(!b.key) || total(b) - total(a)));
    this.#more.hidden = groups.length <= BARS_IN_SIGHT;
    setText(this.#more, `${number(groups.length)} in all. Scroll for the rest.`);
  }

  /** @param {Group} group */
  #createBar({ key }) {
    const name = this.#nameOf(key);
    const [stack, count, rate] = [createStack(), h("span"), h("span", { class: "rate" })];
    // Items with no key get figures alone: no filter selects them, and their bar would dwarf the rest.
    const bar = h(key ? "button" : "div", { class: "bar", role: key ? undefined : "img" });
    bar.append(h("span", { class: "name" }, name), count, rate, key ? stack.element : "");
    const isChosen = () => place.get(this.#filterName) === key;
    if (key) bar.addEventListener("click", () => place.go({ [this.#filterName]: isChosen() ? "" : key }));
    return {
      element: h("li", {}, bar),
      /** @param {Group} group */
      update: (group) => {
        const label = `${name}: ${spelled(group)}`;
        setAttributes(bar, {
          "aria-label": label,
          title: label,
          "aria-pressed": key ? String(isChosen()) : undefined,
        });
        setText(count, number(total(group)));
        setText(rate, negativeRate(group));
        stack.update(group, this.#largest);
      },
    };
  }
}
