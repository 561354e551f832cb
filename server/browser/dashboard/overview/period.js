/** The days that the Overview covers, and counts of answers over them. Days are UTC midnights in epoch ms. */

/** @import { AnswerGroup, Filter } from "../types.js" */
import { DAY_MS, startOfDay } from "../format.js";
import { call, countAnswers } from "../gateway.js";

export const DEFAULT_DAYS = 28; // The gateway's, when it looks for problems.
const PLAUSIBLE_DAYS_AHEAD = 14; // A later answer has a wrong date, and would push the real ones out of view.

/**
 * @typedef {{since: number, until: number}} Period
 * @typedef {Omit<AnswerGroup, "key">} Tally
 * @typedef {Map<number, Tally>} Days Only the days that have an answer, in order.
 */

/**
 * Returns the filter's period. It ends with the latest answer unless the filter says otherwise.
 * @param {Filter} filter
 * @param {number} days Its length if the filter has no beginning. Infinity reaches back to the first answer.
 * @param {AbortSignal} signal
 * @returns {Promise<Period>}
 */
export async function fetchPeriod(filter, days, signal) {
  const latest = { ...filter, until: filter.until ?? Date.now() + PLAUSIBLE_DAYS_AHEAD * DAY_MS, limit: 1 };
  const [row] = (await call("answer.query", latest, signal)).rows;
  const end = startOfDay(row?.createdAt ?? Date.now()) + DAY_MS;
  const until = Math.min(filter.until ?? end, Math.max(end, startOfDay(Date.now()) + DAY_MS));
  return { since: filter.since ?? Math.max(until - days * DAY_MS, 0), until };
}

/**
 * @param {Filter} filter
 * @param {AbortSignal} signal
 * @returns {Promise<Days>}
 */
export async function fetchDays(filter, signal) {
  const { groups } = await countAnswers({ ...filter, groupBy: "day" }, signal);
  return new Map(groups.map((group) => [Date.parse(group.key ?? ""), group]));
}

/**
 * Adds up the days of a period.
 * @param {Days} days
 * @param {Period} period
 * @returns {Tally}
 */
export function tally(days, { since, until }) {
  /** @type {Tally} */
  const sum = { answers: 0, positive: 0, negative: 0, signals: Object.create(null) };
  for (let day = since; day < until; day += DAY_MS) {
    const { answers = 0, positive = 0, negative = 0, signals = {} } = days.get(day) ?? {};
    sum.answers += answers;
    sum.positive += positive;
    sum.negative += negative;
    for (const [name, count] of Object.entries(signals)) sum.signals[name] = (sum.signals[name] ?? 0) + count;
  }
  return sum;
}

/**
 * @param {Tally} counts
 * @param {string} measure A signal, or `negative`.
 */
export const countOf = ({ negative, signals }, measure) =>
  measure === "negative" ? negative : (signals[measure] ?? 0);

/**
 * Returns the share of the answers that have the measure, or undefined if there are none.
 * @param {Tally} counts
 * @param {string} measure
 */
export const shareOf = (counts, measure) =>
  counts.answers ? countOf(counts, measure) / counts.answers : undefined;

/**
 * Cuts a period into days, or into weeks that begin on Monday. The first and the last week may be shorter.
 * @param {Period} period
 * @param {boolean} byWeek
 * @returns {Period[]}
 */
export function stepsOf({ since, until }, byWeek) {
  const steps = [];
  for (let start = since; start < until;) {
    const length = byWeek ? 7 - ((new Date(start).getUTCDay() + 6) % 7) : 1;
    steps.push({ since: start, until: (start = Math.min(start + length * DAY_MS, until)) });
  }
  return steps;
}
