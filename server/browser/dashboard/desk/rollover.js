/**
 * Brings a list's new rows in over several frames, since laying out a page of them at once would delay key
 * presses. Until a new row's turn comes, the old row at its index stays, so the focus and the scroll position
 * are as they would be after a single step. Beyond the old rows, nothing stands in for it.
 */

/** @import { Entry } from "./queue.js" */

const MIN_ROWS_PER_FRAME = 6;
const MAX_FRAMES = 40;

export class Rollover {
  /** @type {[string, Entry[]][]} The key of each new entry that waits, with what holds its place. */
  #waiting;
  #rowsPerFrame;

  /**
   * @param {Entry[]} before
   * @param {Entry[]} after
   */
  constructor(before = [], after = []) {
    const [oldKeys, newKeys] = [keysOf(before), keysOf(after)];
    this.#waiting = after.flatMap(({ key }, index) => {
      const old = before.slice(index, index + 1);
      return oldKeys.has(key) || old.some((each) => newKeys.has(each.key)) ? [] : [[key, old]];
    });
    this.#rowsPerFrame = Math.max(MIN_ROWS_PER_FRAME, Math.ceil(this.#waiting.length / MAX_FRAMES));
    this.advance();
  }

  /**
   * Returns the entries to render now.
   * @param {Entry[]} entries
   * @param {Entry | undefined} tabStop The one that takes the focus. It never waits.
   */
  apply(entries, tabStop) {
    const waiting = new Map(this.#waiting);
    return entries.flatMap((entry) => (entry !== tabStop && waiting.get(entry.key)) || entry);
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
