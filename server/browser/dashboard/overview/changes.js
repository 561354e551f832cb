/** Finds the days on which a model or a prompt came into use, took over, or went out of use. */

/** @import { Filter } from "../types.js" */
/** @import { Days, Period } from "./period.js" */
import { fieldLabel } from "../filters/fields.js";
import { narrowed, paramsOf } from "../filters/filter.js";
import { fetchMetadataFields, fetchValues } from "../filters/values.js";
import { DAY_MS } from "../format.js";
import { fetchDays, tally } from "./period.js";

const WINDOW_MS = 7 * DAY_MS;
const PROMPT_KEY = /prompt|version|release|variant/i;
const MAX_KEYS = 3;
const MAX_VERSIONS = 50; // A key with more values is an id of some kind.
const UNLIKELY_BY_CHANCE = 5; // A value is absent, and not just rare, if this many of its answers were due.
const LEAP = 0.4; // A rise in a value's share of the answers.
const ENOUGH_FOR_A_SHARE = 50;

/** @typedef {{day: number, name: string, text: string}} Mark */

/**
 * @param {Filter} filter
 * @param {Period} period
 * @param {AbortSignal} signal
 * @returns {Promise<Mark[]>}
 */
export async function fetchMarks(filter, period, signal) {
  const wider = { ...filter, since: period.since - WINDOW_MS, until: period.until };
  const keys = (await fetchMetadataFields(wider, signal)).filter((field) => PROMPT_KEY.test(field));
  const marks = [];
  for (const field of ["model", ...keys.slice(0, MAX_KEYS)]) {
    const values = await fetchValues(field, wider, signal);
    if (values.length < 2 || values.length > MAX_VERSIONS) continue;
    /** @type {Map<string, Days>} */
    const byName = new Map();
    for (const value of values.flatMap((each) => each.value || []))
      byName.set(
        `${fieldLabel(field)} ${value}`,
        await fetchDays(narrowed(wider, paramsOf(field, [value])), signal),
      );
    marks.push(...marksOf(byName));
  }
  return marks.filter(({ day }) => day >= period.since && day < period.until).sort(byDay);
}

/** @param {Map<string, Days>} byName The answers of each value of one field. */
function marksOf(byName) {
  /** @param {Period} period */
  const allIn = (period) => [...byName.values()].reduce((sum, days) => sum + tally(days, period).answers, 0);
  const [arrivals, ends] = /** @type {[Mark[], Mark[]]} */ ([[], []]);
  for (const [name, days] of byName) {
    /** @param {Period} period */
    const shareIn = (period) => tally(days, period).answers / allIn(period);
    /** @type {(week: Period, other: Period) => boolean} No answer, though at its other share it would have several. */
    const isAbsent = (week, other) => !shareIn(week) && shareIn(other) * allIn(week) >= UNLIKELY_BY_CHANCE;
    let wasLeap = false; // A leap shows for as long as the week before holds the old share.
    for (const day of days.keys()) {
      const next = day + DAY_MS;
      const [before, after] = [weekBefore(day), weekBefore(day + WINDOW_MS)];
      const isLeap = Math.min(shareIn({ since: day, until: next }), shareIn(after)) - shareIn(before) > LEAP;
      if (isAbsent(before, after)) arrivals.push({ day, name, text: `${name} began` });
      else if (isLeap && !wasLeap && Math.min(allIn(before), allIn(after)) >= ENOUGH_FOR_A_SHARE)
        arrivals.push({ day, name, text: `${name} took over` });
      wasLeap = isLeap;
      if (isAbsent(weekBefore(next + WINDOW_MS), weekBefore(next)))
        ends.push({ day: next, name, text: `${name} ended` });
    }
  }
  return oneForEachChange(arrivals.sort(byDay), ends);
}

/**
 * A value that begins and soon takes over is one change, and so is one that replaces another.
 * @param {Mark[]} arrivals In order.
 * @param {Mark[]} ends
 */
function oneForEachChange(arrivals, ends) {
  /** @type {(mark: Mark, other: Mark | undefined) => string | false} The other's name, if it is within a week. */
  const nameNear = ({ day }, other) =>
    other !== undefined && Math.abs(other.day - day) < WINDOW_MS && other.name;
  /** @param {Mark} end */
  const isReplaced = (end) => {
    const name = nameNear(
      end,
      arrivals.findLast(({ day }) => day < end.day + WINDOW_MS),
    );
    return name && name !== end.name;
  };
  return [
    ...arrivals.filter((mark, index) => nameNear(mark, arrivals[index - 1]) !== mark.name),
    ...ends.filter((end) => !isReplaced(end)),
  ];
}

/** @type {(a: Mark, b: Mark) => number} */
const byDay = (a, b) => a.day - b.day;

/** @param {number} until */
const weekBefore = (until) => ({ since: until - WINDOW_MS, until });
