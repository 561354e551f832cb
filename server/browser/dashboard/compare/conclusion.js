/** Summarises a comparison in one sentence. */

/** @import { Comparison } from "../../types/protocol.js" */
import { formatCount } from "../../element/words.js";
import { formatDays, formatPercent, formatPerThousand, total } from "../format.js";

// With fewer, a chance run of thumbs would name a winner while someone watches the figures come in.
const MIN_RATINGS = 10;

const formatPoints = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 }).format;

/**
 * @typedef {{by: string, a: string, b: string}} Sides
 * @typedef {Record<"a" | "b", {first: number, middle: number, last: number}>} Spans The days on which each ran.
 * @typedef {{sentence: string, detail: string, better?: "a" | "b"}} Conclusion
 */

/**
 * The gateway's `concurrent` needs ratings on both sides. If one has none, the dates of the answers decide.
 * @param {Comparison} comparison
 * @param {Spans} spans
 */
export function isBeforeAndAfter({ concurrent, difference }, { a, b }) {
  return !concurrent && (difference !== null || a.last < b.first || b.last < a.first);
}

/**
 * @param {Spans} spans
 * @returns {["a", "b"] | ["b", "a"]}
 */
const inOrderOfTime = ({ a, b }) => (a.middle <= b.middle ? ["a", "b"] : ["b", "a"]);

/**
 * @param {Comparison} comparison
 * @param {Sides} names
 * @param {Spans | undefined} spans Given if the sides ran at different times.
 * @returns {Conclusion}
 */
export function conclusionOf(comparison, names, spans) {
  if (spans) return describeChange(comparison, names, spans);
  const { a, b, difference } = comparison;
  const smaller = total(a) < total(b) ? "a" : "b";
  if (!difference || total(comparison[smaller]) < MIN_RATINGS)
    return {
      sentence: `It is too early to tell: ${names[smaller]} has ${formatCount(total(comparison[smaller]), "rating")}.`,
      detail: `Each side needs at least ${MIN_RATINGS}.`,
    };

  const [low, high] = [difference.low, difference.high].map((rate) => formatPoints(Math.abs(rate) * 100));
  const range =
    difference.high < 0
      ? `${high} to ${low} points lower`
      : difference.low > 0
        ? `${low} to ${high} points higher`
        : `anywhere from ${low} points lower to ${high} points higher`;
  const timing = "They are compared on the days on which both ran.";
  const detail = `With 95% confidence, the negative rate of ${names.b} is ${range}. ${timing}`;
  if (difference.low <= 0 && difference.high >= 0) {
    const { low = 0, high = 0 } = comparison.measures.negative?.difference ?? {};
    const more = low > 0 ? names.b : high < 0 && names.a;
    return {
      sentence: `It is too early to tell whether ${names.a} or ${names.b} does better.`,
      detail: more ? `${detail} Per answer, ${more} does draw more complaints.` : detail,
    };
  }

  /** @type {["a", "b"] | ["b", "a"]} */
  const [better, worse] = difference.value < 0 ? ["b", "a"] : ["a", "b"];
  /** @param {"a" | "b"} side */
  const rate = (side) => formatPercent(comparison[side].negativeRate?.value ?? 0);
  const sentence = `${names[better]} does better: its negative rate is ${rate(better)}, against ${rate(worse)} for ${names[worse]}.`;
  return { sentence, detail, better };
}

/**
 * Says what changed, and names no cause.
 * @param {Comparison} comparison
 * @param {Sides} names
 * @param {Spans} spans
 * @returns {Conclusion}
 */
function describeChange({ measures }, names, spans) {
  const { difference, ...shares } = measures.negative ?? { a: null, b: null, difference: null };
  const [before, after] = inOrderOfTime(spans).map((side) => ({
    rate: formatPerThousand(shares[side]?.value),
    name: names[side],
    days: formatDays(spans[side].first, spans[side].last),
  }));
  const isChance = !difference || (difference.low <= 0 && difference.high >= 0);
  return {
    sentence: `This is a before and after: complaints went from ${before?.rate} per 1,000 answers with ${before?.name} to ${after?.rate} with ${after?.name}.`,
    detail: `They ran at different times (${before?.days}, and ${after?.days}), so anything else that changed may be the cause.${isChance ? " The difference could also be chance." : ""}`,
  };
}
