/** Traffic, and complaints and each signal per 1,000 answers, over a period and against the one before. */

/** @import { Mark } from "./changes.js" */
/** @import { Column } from "./chart.js" */
/** @import { Days, Period, Tally } from "./period.js" */
import { h, setText } from "../../dom.js";
import { formatCount } from "../../element/words.js";
import { address } from "../address.js";
import { currentFilter } from "../filters/filter.js";
import {
  DAY_MS,
  formatCompact,
  formatDay,
  formatDays,
  formatNumber,
  formatPerThousand,
  measureName,
} from "../format.js";
import { Loader } from "../loader.js";
import { draw, KeyedList, muted, setOptions } from "../ui/nodes.js";
import { fetchMarks } from "./changes.js";
import { Chart } from "./chart.js";
import { countOf, DEFAULT_DAYS, fetchDays, fetchPeriod, shareOf, stepsOf, tally } from "./period.js";

const PERIODS = new Map([
  ["7", "7 days"],
  [String(DEFAULT_DAYS), `${DEFAULT_DAYS} days`],
  ["90", "90 days"],
  ["all", "All time"],
]);
const STEPS = new Map([
  ["day", "By day"],
  ["week", "By week"],
]);
const MAX_DAILY_COLUMNS = 92;

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} unit
 * @property {(counts: Tally) => number | undefined} valueOf
 * @property {(value: number | undefined) => string} format
 * @property {(counts: Tally) => string} describe
 *
 * @typedef {{series: Series, now: Tally, before: Tally, daysBefore: number, columns: Column[]}} Tile
 */

/** @type {Series} */
const TRAFFIC = {
  name: "Answers",
  unit: "",
  valueOf: ({ answers }) => answers,
  format: (value) => (value === undefined ? "–" : formatNumber(value)),
  describe: ({ answers }) => formatCount(answers, "answer"),
};

/** @type {(measure: string) => Series} */
const rateOf = (measure) => ({
  name: measureName(measure),
  unit: "per 1,000 answers",
  valueOf: (counts) => shareOf(counts, measure),
  format: formatPerThousand,
  describe: (counts) =>
    counts.answers
      ? `${formatNumber(countOf(counts, measure))} of ${formatNumber(counts.answers)}, or ${formatPerThousand(shareOf(counts, measure))} per 1,000`
      : "no answers",
});

const chosenDays = () => (PERIODS.has(address.get("days")) ? address.get("days") : String(DEFAULT_DAYS));

/**
 * Returns the period that the address chooses. A filter moves it only if it would hold none of the filter's
 * answers, so that a click on a bar leads to that bar's figures.
 * @param {AbortSignal} signal
 */
export async function fetchChosenPeriod(signal) {
  const [filter, days] = [currentFilter(), Number(chosenDays()) || Infinity];
  const { since, until, ...others } = filter;
  const own = await fetchPeriod(filter, days, signal);
  if (days === Infinity || !Object.keys(others).length) return own;
  const ofAll = await fetchPeriod({ since, until }, days, signal);
  return own.until > ofAll.since ? ofAll : own;
}

export class Trends {
  #days = h("select", { "aria-label": "Period" });
  #step = h("select", { "aria-label": "Step" });
  #caption = h("span", { class: "muted" });
  #legend = h("p", { class: "legend" });
  #grid = h("div", { class: "tiles" });
  /** @type {KeyedList<Tile>} */
  #tiles = new KeyedList(this.#grid, ({ series }) => series.name + series.unit, createTile);
  element = h(
    "section",
    { class: "part", "aria-label": "Trends" },
    h(
      "header",
      {},
      h("h2", {}, "Trends"),
      this.#caption,
      h("div", { class: "buttons" }, this.#days, this.#step),
    ),
    this.#grid,
    this.#legend,
  );
  /** @type {{period: Period, days: Days} | undefined} */
  #data;
  /** @type {Mark[]} */
  #marks = [];
  loader = new Loader({
    element: this.element,
    clear: () => this.#show(undefined),
    fail: () => this.#show(undefined),
    polls: () => true,
    load: async (signal) => {
      const period = await fetchChosenPeriod(signal);
      const since = 2 * period.since - period.until;
      this.#show({
        period,
        days: await fetchDays({ ...currentFilter(), since, until: period.until }, signal),
      });
    },
  });
  // This takes a query for each model and prompt, and no rating changes its result, so it only polls.
  marksLoader = new Loader({
    polls: () => true,
    load: async (signal) => {
      this.#marks = await fetchMarks(currentFilter(), await fetchChosenPeriod(signal), signal);
      if (!this.element.ariaBusy) this.#show(this.#data);
    },
  });

  constructor() {
    this.#days.addEventListener("change", () => address.go({ days: this.#days.value, step: "" }));
    this.#step.addEventListener("change", () => address.go({ step: this.#step.value }));
  }

  start() {
    this.#marks = [];
    setOptions(this.#days, [...PERIODS.keys()], chosenDays(), (value) => PERIODS.get(value) ?? "");
    this.#days.hidden = "since" in currentFilter();
    for (const loader of [this.loader, this.marksLoader]) loader.start();
  }

  /** @param {{period: Period, days: Days} | undefined} data */
  #show(data) {
    this.#data = data;
    const { period = { since: 0, until: 0 }, days = /** @type {Days} */ (new Map()) } = data ?? {};
    const length = period.until - period.since;
    const [now, before] = [tally(days, period), tally(days, earlier(period, length))];
    // With nothing before it, the chart begins with the first answer, and not with days that were never recorded.
    const [firstDay = period.until] = days.keys();
    const charted = before.answers ? period : { ...period, since: Math.max(firstDay, period.since) };
    const isLong = charted.until - charted.since > MAX_DAILY_COLUMNS * DAY_MS;
    const step = STEPS.has(address.get("step")) ? address.get("step") : isLong ? "week" : "day";
    const steps = stepsOf(charted, step === "week").map((each) => ({
      label: formatDays(each.since, each.until - DAY_MS),
      now: tally(days, each),
      before: each.since - length < firstDay ? undefined : tally(days, earlier(each, length)),
      marks: this.#marks.filter(({ day }) => day >= each.since && day < each.until).map(({ text }) => text),
    }));
    const signals = Object.keys({ ...now.signals, ...before.signals }).sort();
    this.#tiles.show(
      [TRAFFIC, ...["negative", ...signals].map(rateOf)].map((series) => ({
        series: data ? series : { ...series, valueOf: () => undefined },
        now,
        before,
        daysBefore: (period.since - firstDay) / DAY_MS,
        columns: steps.map((each) => columnOf(series, each)),
      })),
    );
    setOptions(this.#step, [...STEPS.keys()], step, (value) => STEPS.get(value) ?? "");
    setText(this.#caption, steps.length ? `${formatDays(charted.since, charted.until - 1)}, in UTC` : "");
    const hasReference = steps.some((each) => each.before);
    draw(this.#legend, [hasReference, this.#marks], () => [
      hasReference && h("span", { class: "key reference" }, "The period before"),
      ...this.#marks.map(({ day, text }) => h("span", { class: "key change" }, `${formatDay(day)}: ${text}`)),
    ]);
  }
}

/**
 * @param {Period} period
 * @param {number} ms
 */
const earlier = ({ since, until }, ms) => ({ since: since - ms, until: until - ms });

/**
 * @param {Series} series
 * @param {{label: string, now: Tally, before: Tally | undefined, marks: string[]}} step
 * @returns {Column}
 */
function columnOf(series, { label, now, before, marks }) {
  const reference = before && series.valueOf(before);
  const against = reference === undefined ? "" : ` (before: ${series.format(reference)})`;
  const text = [series.describe(now) + against, ...marks].join(". ");
  const size = series.unit ? now.answers : undefined;
  return { label, text, value: series.valueOf(now), size, reference, isMarked: marks.length > 0 };
}

/** @param {Tile} first */
function createTile({ series: { name, unit } }) {
  const [figure, comparison, chart] = [h("b", { class: "figure" }), muted(), new Chart()];
  return {
    element: h(
      "div",
      { class: unit ? "card tile trouble" : "card tile", role: "group", "aria-label": name },
      h("h3", {}, name, " ", muted(unit)),
      h("p", {}, figure, " ", comparison),
      chart.element,
    ),
    /** @param {Tile} tile */
    update({ series, now, before, daysBefore, columns }) {
      const { valueOf, format } = series;
      setText(figure, format(valueOf(now)));
      setText(
        comparison,
        before.answers
          ? `against ${format(valueOf(before))} in the ${formatCount(daysBefore, "day")} before`
          : "",
      );
      chart.element.hidden = !columns.length;
      chart.show(`${name} ${unit}`.trim(), columns, unit ? format : formatCompact);
    },
  };
}
