/**
 * The answers that a view lists. Only the gateway evaluates filters, so the query is repeated after changes.
 *
 * A row keeps its place when it is edited, or working down the list would come back to it. A paused queue
 * takes no new rows, but asks again about each of its own that has changed.
 */

/** @import { AnswerRow, Change, Filter, Item, ReviewRow, Row, Target } from "../types.js" */
/** @import { Selection } from "./selection.js" */
import { formatCount } from "../../element/words.js";
import { withListsDates } from "../filters/filter.js";
import { total } from "../format.js";
import { call, countAnswers, fetchAll, fetchPages } from "../gateway.js";
import { reviews, targetOf } from "../review/reviews.js";

const PAGE_ROWS = 50;
const MAX_LIMIT = 1000;
const DEEPEST_LINK = 2000; // How far the list grows to reach an answer that a link has opened.
const MAX_SELECTED = 10_000;

// `implied` removes what the method always satisfies: every row of `messageFeedback.query` is rated.
const SOURCES = {
  ratings: { method: "messageFeedback.query", implied: { rated: undefined } },
  reviews: { method: "review.query", implied: { reviewed: undefined } },
  answers: { method: "answer.query", implied: {} },
};

/**
 * @typedef {object} Listing
 * @property {Row | ReviewRow | AnswerRow} row
 * @property {Item[]} items Its ratings that meet the filter, in a list of ratings.
 * @property {number} time What the gateway sorts by.
 * @property {boolean} [hasAllItems] True if `items` was read for this answer alone, and not from a page.
 * @property {boolean} [isGone] True if it has stopped matching while the queue is paused.
 * @typedef {Target & Listing} Entry
 */

export class Queue {
  #lists;
  #filter;
  #method;
  #params;
  /** @type {Entry[]} */
  #entries = [];
  /** @type {Map<string, number>} Each entry's time when it came into the list. */
  #firstTimes = new Map();
  /** @type {Map<string, Change>} The last change of each entry that has changed since it was read. */
  #changed = new Map();
  /** @type {Set<string>} The selected answers that are not listed, and are known not to match. */
  #goneFromSelection = new Set();
  /** @type {string | null | undefined} Undefined before the first page, and null after the last. */
  #nextPage;
  #size = PAGE_ROWS;
  #rowCount = 0;

  /**
   * @param {keyof SOURCES} lists
   * @param {Filter} filter
   */
  constructor(lists, filter) {
    this.#lists = lists;
    this.#filter = filter;
    this.#method = SOURCES[lists].method;
    this.#params = { ...filter, ...SOURCES[lists].implied };
  }

  get isLoaded() {
    return this.#nextPage !== undefined;
  }

  get hasMore() {
    return Boolean(this.#nextPage);
  }

  /** No event announces a new answer or a signal. */
  get needsPolling() {
    return this.#lists === "answers";
  }

  get entries() {
    return this.#entries.filter(({ isGone }) => !isGone);
  }

  /**
   * False if a decision has taken the answer out of the list, which the next query will confirm.
   * @param {Target} target
   */
  admits(target) {
    const { status } = reviews.shown(target);
    /** @param {Filter} excluded */
    const excludes = (excluded) => excluded.status === status;
    return (this.#filter.status ?? status) === status && !this.#filter.not?.some(excludes);
  }

  lengthen() {
    this.#size = Math.max(this.#size, this.#rowCount) + PAGE_ROWS;
  }

  /**
   * @param {Change} change
   * @param {Selection} selected
   */
  applyChange(change, selected) {
    const { sessionId, event } = change;
    const { data } = event;
    const slot = "item" in data ? data.item : "review" in data ? data.review : data;
    const targets =
      "messageId" in slot
        ? [targetOf(sessionId, slot.messageId)]
        : [...this.#entries, ...selected.entries].filter((entry) => entry.sessionId === sessionId);
    for (const { key } of targets)
      if (this.#firstTimes.has(key) || selected.has(key)) this.#changed.set(key, change);
  }

  /**
   * @param {object} list
   * @param {boolean} list.isPaused
   * @param {Target | undefined} list.wanted The list is made long enough to hold this answer, if it matches.
   * @param {Selection} list.selected
   * @param {AbortSignal} signal
   */
  async load({ isPaused, wanted, selected }, signal) {
    const isKept = isPaused && this.isLoaded;
    const changed = new Map(this.#changed);
    const kept = isKept ? await this.#recheck(signal) : [];
    /** @type {Entry["row"][]} */
    const rows = [];
    let [page, count] = isKept ? [this.#nextPage, this.#rowCount] : [undefined, 0];
    /** @param {number} size */
    const readUpTo = async (size) => {
      while (page !== null && count < size) {
        const limit = Math.min(size - count, MAX_LIMIT);
        const response = await call(this.#method, { ...this.#params, limit, page }, signal);
        rows.push(...response.rows);
        count += response.rows.length;
        page = response.nextPage;
      }
    };
    await readUpTo(this.#size);
    const isMissing = () =>
      page !== null && ![...kept, ...rows.map(entryOf)].some(({ key }) => key === wanted?.key);
    if (wanted && isMissing() && (await this.#read(wanted, signal))) {
      while (isMissing() && count < DEEPEST_LINK) await readUpTo(count + Math.max(PAGE_ROWS, count >> 1));
      this.#size = count;
    }
    const keptKeys = new Set(kept.map(({ key }) => key));
    const listed = entriesOf(rows).filter(({ key }) => !keptKeys.has(key));
    const fetched = page === null ? listed : await this.#withOlderComplaints(listed, signal);
    if (page !== null)
      this.#goneFromSelection = await this.#findGone(selected, [...kept, ...fetched], signal);
    for (const [key, change] of changed) if (this.#changed.get(key) === change) this.#changed.delete(key);
    this.#entries = isKept ? [...kept, ...fetched] : this.#inListedOrder(fetched);
    this.#firstTimes = new Map(
      this.#entries.map(({ key, time }) => [key, this.#firstTimes.get(key) ?? time]),
    );
    [this.#nextPage, this.#rowCount] = [page, count];
  }

  /**
   * Returns every answer that matches, listed yet or not, up to a limit.
   * @param {boolean} isPaused If so, those that have come since the pause are left out.
   * @param {AbortSignal} signal
   */
  async fetchEverything(isPaused, signal) {
    const rows = [];
    const params = { ...this.#params, page: isPaused ? this.#nextPage : undefined };
    for await (const response of fetchPages(this.#method, params, signal)) {
      rows.push(...response.rows);
      if (rows.length > MAX_SELECTED) break;
    }
    return { entries: entriesOf(rows.slice(0, MAX_SELECTED)), isWhole: rows.length <= MAX_SELECTED };
  }

  /**
   * Whether an answer that is not listed may yet match, further down.
   * @param {Target} target
   */
  mayHaveBeyond(target) {
    const isGone = this.#firstTimes.has(target.key) || this.#goneFromSelection.has(target.key);
    return this.hasMore && this.admits(target) && !isGone;
  }

  /** @param {AbortSignal} signal */
  async describeSize(signal) {
    const filter = this.#filter;
    // In a list of ratings, exclusions apply to each rating, so a count of answers would differ.
    if (this.#lists === "ratings" && filter.not)
      return formatCount(total(await call("messageFeedback.stats", filter, signal)), "rating");
    return formatCount((await countAnswers(withListsDates(filter), signal)).answers, "answer");
  }

  /**
   * Reads again each entry that may have changed. With signals, which have no event, that is all of them.
   * @param {AbortSignal} signal
   */
  #recheck(signal) {
    return Promise.all(
      this.#entries.map((each) =>
        this.needsPolling || this.#changed.has(each.key) ? this.#reread(each, signal) : each,
      ),
    );
  }

  /**
   * @param {Entry} entry
   * @param {AbortSignal} signal
   */
  async #reread(entry, signal) {
    return (await this.#read(entry, signal)) ?? { ...entry, isGone: true };
  }

  /**
   * Asks about each selected answer that is not listed, if it has just left the list or has changed.
   * @param {Selection} selected
   * @param {Entry[]} listed
   * @param {AbortSignal} signal
   * @returns {Promise<Set<string>>} The keys of those that do not match.
   */
  async #findGone(selected, listed, signal) {
    const keys = new Set(listed.map(({ key }) => key));
    const doubtful = selected.entries.filter(
      ({ key }) =>
        !keys.has(key) &&
        [this.#firstTimes, this.#changed, this.#goneFromSelection].some((each) => each.has(key)),
    );
    const reread = await Promise.all(doubtful.map((entry) => this.#reread(entry, signal)));
    return new Set(reread.filter(({ isGone }) => isGone).map(({ key }) => key));
  }

  /**
   * Where several people rate an answer, a complaint may lie beyond the pages that have been read. So an
   * entry that shows only thumbs up is given all its items.
   * @param {Entry[]} entries
   * @param {AbortSignal} signal
   */
  async #withOlderComplaints(entries, signal) {
    if (this.#lists !== "ratings" || this.#filter.rating) return entries;
    const unchanged = this.#entries.filter(({ key, hasAllItems }) => hasAllItems && !this.#changed.has(key));
    const known = new Map(unchanged.map((entry) => [entry.key, entry]));
    return Promise.all(
      entries.map(async (entry) => {
        if (entry.items.some(({ rating }) => rating === "negative")) return entry;
        const { items } = known.get(entry.key) ?? (await this.#read(entry, signal)) ?? entry;
        return { ...entry, items, hasAllItems: true };
      }),
    );
  }

  /**
   * Returns one answer's entry, or undefined if it does not match.
   * @param {Target} target
   * @param {AbortSignal} signal
   */
  async #read({ sessionId, messageId }, signal) {
    if ((this.#filter.sessionId ?? sessionId) !== sessionId) return undefined;
    return entriesOf(
      await fetchAll(this.#method, { ...this.#params, sessionId, messageId }, "rows", signal),
    )[0];
  }

  /**
   * Puts each entry that an edit has moved back after the one that it followed.
   * @param {Entry[]} fetched
   */
  #inListedOrder(fetched) {
    /** @param {Entry} entry */
    const hasMoved = ({ key, time }) => (this.#firstTimes.get(key) ?? time) !== time;
    const byKey = new Map(fetched.map((entry) => [entry.key, entry]));
    const ordered = fetched.filter((entry) => !hasMoved(entry));
    const firstListed = this.#entries.find(({ key }) => byKey.has(key));
    const firstTime = this.#firstTimes.get(firstListed?.key ?? "") ?? 0;
    let index = ordered.findLastIndex(({ key, time }) => !this.#firstTimes.has(key) && time >= firstTime) + 1;
    for (const { key } of this.#entries) {
      const entry = byKey.get(key);
      if (entry && hasMoved(entry)) ordered.splice(index++, 0, entry);
      else if (entry) index = ordered.indexOf(entry) + 1;
    }
    return ordered;
  }
}

/**
 * @param {Entry["row"]} row
 * @returns {Entry}
 */
function entryOf(row) {
  const slot =
    "messageId" in row ? { ...row, updatedAt: row.createdAt } : "item" in row ? row.item : row.review;
  const seen = { question: row.question, answer: row.answer };
  return { ...targetOf(row.sessionId, slot.messageId), seen, row, items: [], time: slot.updatedAt };
}

/**
 * Groups rows by their answer, and passes their reviews on.
 * @param {Entry["row"][]} rows
 */
function entriesOf(rows) {
  /** @type {Map<string, Entry>} */
  const entries = new Map();
  for (const row of rows) {
    const fresh = entryOf(row);
    const entry = entries.get(fresh.key) ?? fresh;
    if ("item" in row) entry.items.push(row.item);
    entries.set(entry.key, entry);
    reviews.learn(entry, row.review);
  }
  return [...entries.values()];
}
