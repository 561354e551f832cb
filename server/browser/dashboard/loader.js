/**
 * Loads a part of the page, and reloads it when it is stale. Reloads are throttled: one runs at a time,
 * and a slower load is followed by a longer pause, so neither the page nor the gateway is swamped.
 *
 * No event announces a message or a signal, so a part that shows those also polls.
 */

import { nextEvent, sleep } from "../client/waiting.js";
import { setAttributes } from "../dom.js";
import { health } from "./gateway.js";

const SHORTEST_PAUSE_MS = 400;
const LONGEST_PAUSE_MS = 5_000;
const PAUSE_PER_LOAD_TIME = 3;
const PAUSE_PER_COSTLY_LOAD_TIME = 15;
const SHORTEST_POLL_MS = 2_500;
const POLL_PER_LOAD_TIME = 10;
const CLEAR_AFTER_MS = 200; // Most loads finish sooner, and replace the old content without a flash.

let lastFrame = Promise.resolve();

/** Gives each caller its own animation frame, since two large layouts in one frame delay key presses. */
export function waitForFrame() {
  const turn = lastFrame;
  lastFrame = turn.then(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  return turn;
}

export class Loader {
  #part;
  #isStarted = false;
  #isStale = false;
  #clearTimer = 0;
  #pollTimer = 0;
  /** @type {AbortController | null} */
  #run = null;

  /**
   * @param {object} part
   * @param {(signal: AbortSignal) => Promise<void>} part.load
   * @param {() => void} [part.clear] Removes what was loaded for another filter or answer.
   * @param {() => void} [part.fail] Stops saying that it is loading. The banner gives the cause.
   * @param {() => boolean} [part.polls]
   * @param {boolean} [part.isCostly] True for a count over the whole store, which then reloads less often.
   * @param {HTMLElement} [part.element] It is `aria-busy` until the first load ends.
   */
  constructor(part) {
    this.#part = part;
  }

  /** Starts loading for a new query. It aborts any load in flight, and soon clears the old content. */
  start({ keepsContent = false } = {}) {
    this.stop();
    this.#isStarted = true;
    this.#setBusy(true);
    if (!keepsContent) this.#clearTimer = setTimeout(() => this.#part.clear?.(), CLEAR_AFTER_MS);
    this.refresh();
  }

  stop() {
    clearTimeout(this.#clearTimer);
    clearTimeout(this.#pollTimer);
    this.#isStarted = false;
    this.#abort();
    health.report(this);
  }

  /** Marks the data as stale, so that it is reloaded after the current pause. */
  refresh() {
    this.#isStale = true;
    if (this.#isStarted && !this.#run) this.#loadWhileStale((this.#run = new AbortController()).signal);
  }

  /** Reloads without the pause, for when the user is waiting. */
  refreshNow() {
    this.#abort();
    this.refresh();
  }

  #abort() {
    this.#run?.abort();
    this.#run = null;
  }

  /** @param {AbortSignal} signal */
  async #loadWhileStale(signal) {
    while (this.#isStale && !signal.aborted) {
      this.#isStale = false;
      clearTimeout(this.#pollTimer);
      const startTime = performance.now();
      try {
        await this.#part.load(signal);
        signal.throwIfAborted();
        clearTimeout(this.#clearTimer);
        health.report(this);
      } catch (error) {
        if (signal.aborted) return;
        clearTimeout(this.#clearTimer);
        health.report(this, error);
        this.#part.fail?.();
      }
      this.#setBusy(false);
      // A load that waited out an outage says nothing of its cost.
      const duration = Math.min(performance.now() - startTime, LONGEST_PAUSE_MS);
      if (this.#part.polls?.()) this.#pollAfter(Math.max(duration * POLL_PER_LOAD_TIME, SHORTEST_POLL_MS));
      const pause = duration * (this.#part.isCostly ? PAUSE_PER_COSTLY_LOAD_TIME : PAUSE_PER_LOAD_TIME);
      await sleep(Math.min(Math.max(pause, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS), signal);
      if (document.hidden) await nextEvent(document, "visibilitychange", signal);
    }
    if (!signal.aborted) this.#run = null;
  }

  /** @param {number} ms */
  #pollAfter(ms) {
    this.#pollTimer = setTimeout(async () => {
      if (document.hidden) await nextEvent(document, "visibilitychange");
      this.refresh();
    }, ms);
  }

  /** @param {boolean} isBusy */
  #setBusy(isBusy) {
    if (this.#part.element) setAttributes(this.#part.element, { "aria-busy": isBusy && "true" });
  }
}
