/** A column for each day, up to the latest that has ratings. */

/** @import { Counts, Group } from "../client/types.js" */
import { h, setAttributes, setText } from "../element/dom.js";
import { day, DAY_MS, shortNumber, spelled, total } from "./format.js";
import { KeyedList } from "./nodes.js";
import { createStack } from "./stack.js";

const FEWEST_DAYS = 14;
const MOST_DAYS = 60;

/** @typedef {Counts & {time: number}} Day */

export class DayChart {
  #scale = { top: h("span"), middle: h("span") };
  #axis = { first: h("span"), last: h("span") };
  #top = 1;
  /** @type {KeyedList<Day>} */
  #columns;

  /** @param {HTMLElement} parent */
  constructor(parent) {
    const plot = h("div", { class: "plot" });
    const { top, middle } = this.#scale;
    parent.append(
      h("div", { class: "scale", "aria-hidden": "true" }, top, middle, h("span", {}, "0")),
      plot,
      h("div", { class: "axis", "aria-hidden": "true" }, this.#axis.first, this.#axis.last),
    );
    this.#columns = new KeyedList(
      plot,
      ({ time }) => time,
      () => this.#createColumn(),
    );
  }

  /** @param {Group[]} groups */
  show(groups) {
    const days = everyDay(groups);
    this.#top = 2 * roundUp(Math.max(...days.map(total)) / 2);
    this.#columns.show(days);
    setText(this.#scale.top, shortNumber(this.#top));
    setText(this.#scale.middle, shortNumber(this.#top / 2));
    setText(this.#axis.first, day(days.at(0)?.time));
    setText(this.#axis.last, day(days.at(-1)?.time));
  }

  #createColumn() {
    const stack = createStack();
    setAttributes(stack.element, { role: "img" });
    return {
      element: stack.element,
      /** @param {Day} counts */
      update: (counts) => {
        const label = `${day(counts.time)}: ${spelled(counts)}`;
        setAttributes(stack.element, { "aria-label": label, title: label });
        stack.update(counts, this.#top);
      },
    };
  }
}

/**
 * Fills in the days that have no ratings.
 * @param {Group[]} groups
 * @returns {Day[]}
 */
function everyDay(groups) {
  const known = new Map(groups.map((group) => [Date.parse(group.key ?? ""), group]));
  const last = known.size ? Math.max(...known.keys()) : Math.floor(Date.now() / DAY_MS) * DAY_MS;
  const span = (last - Math.min(last, ...known.keys())) / DAY_MS + 1;
  const length = Math.min(Math.max(span, FEWEST_DAYS), MOST_DAYS);
  return Array.from({ length }, (_, index) => {
    const time = last - (length - 1 - index) * DAY_MS;
    return { positive: 0, negative: 0, ...known.get(time), time };
  });
}

/**
 * To a whole number with one significant digit.
 * @param {number} count
 */
function roundUp(count) {
  if (count <= 1) return 1;
  const unit = 10 ** Math.floor(Math.log10(count));
  return Math.ceil(count / unit) * unit;
}
