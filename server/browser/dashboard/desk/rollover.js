/**
 * Replaces a list's rows over several frames, since laying out a page of new rows at once would delay key
 * presses. Until a new row's turn comes, the old row at its index stays, so the focus and the scroll position
 * are as they would be after a single step.
 */

/** @import { Entry } from "./queue.js" */

const MIN_ROWS_PER_FRAME = 8;
const MAX_FRAMES = 8;

export class Rollover {
  /** @type {[string, Entry][]} The key of each new entry that waits, with the old entry that holds its place. */
  #waiting;
  #rowsPerFrame;

  /**
   * @param {Entry[]} before
   * @param {Entry[]} after
   */
  constructor(before = [], after = []) {
    const [oldKeys, newKeys] = [keysOf(before), keysOf(after)];
    this.#waiting = after.flatMap(({ key }, index) => {
      const old = before[index];
      return old && !newKeys.has(old.key) && !oldKeys.has(key) ? [[key, old]] : [];
    });
    this.#rowsPerFrame = Math.max(MIN_ROWS_PER_FRAME, Math.ceil(this.#waiting.length / MAX_FRAMES));
    this.advance();
  }

  /**
   * Returns the entries to render now.
   * @param {Entry[]} entries
   * @param {number} tabStop The index of the row that takes the focus. It never waits.
   */
  apply(entries, tabStop) {
    const waiting = new Map(this.#waiting);
    return entries.map((entry, index) => (index !== tabStop && waiting.get(entry.key)) || entry);
  }

  /** Lets the next few rows in. Returns false if none was waiting. */
  advance() {
    return this.#waiting.splice(0, this.#rowsPerFrame).length > 0;
  }

  finish() {
    this.#waiting = [];
  }
}

/** @param {Entry[]} entries */
const keysOf = (entries) => new Set(entries.map(({ key }) => key));
