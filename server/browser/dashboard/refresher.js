/**
 * Loads a view again when it is stale. However fast changes come, one load runs at a time, and the
 * rest after it grows with its cost, so neither the page nor the gateway is swamped.
 */

import { nextEvent, sleep } from "../client/waiting.js";

const SHORTEST_REST_MS = 400;
const LONGEST_REST_MS = 5_000;
const REST_TO_WORK = 3;

export class Refresher {
  #load;
  #onError;
  #isStale = false;
  hasFailed = false;
  /** @type {AbortController | null} */
  #run = null;

  /**
   * @param {(signal: AbortSignal) => Promise<void>} load
   * @param {(error: unknown) => void} onError
   */
  constructor(load, onError) {
    this.#load = load;
    this.#onError = onError;
  }

  /** The data has changed. */
  soon() {
    this.#isStale = true;
    if (!this.#run) this.#loadWhileStale((this.#run = new AbortController()).signal);
  }

  /** The question has changed, so an answer on its way is of no use. */
  now() {
    this.stop();
    this.soon();
  }

  stop() {
    this.#run?.abort();
    this.#run = null;
  }

  /** @param {AbortSignal} signal */
  async #loadWhileStale(signal) {
    while (this.#isStale && !signal.aborted) {
      this.#isStale = false;
      const began = performance.now();
      try {
        this.hasFailed = false;
        await this.#load(signal);
      } catch (error) {
        if (signal.aborted) return;
        this.hasFailed = true;
        this.#onError(error);
      }
      const rest = (performance.now() - began) * REST_TO_WORK;
      await sleep(Math.min(Math.max(rest, SHORTEST_REST_MS), LONGEST_REST_MS), signal);
      if (document.hidden) await nextEvent(document, "visibilitychange", signal);
    }
    if (!signal.aborted) this.#run = null;
  }
}
