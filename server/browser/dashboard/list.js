/**
 * The latest feedback under the filter. The gateway alone decides what matches, so the list is
 * queried again after changes. While paused it takes no new rows, but its own stay true.
 */

/** @import { Client } from "../client/client.js" */
/** @import { Change, Row } from "../client/types.js" */
import { setText } from "../element/dom.js";
import { byId, KeyedList } from "./nodes.js";
import { place } from "./place.js";
import { createRow } from "./row.js";

const PAGE_ROWS = 50;
const MAX_LIMIT = 1000;

export class FeedbackList {
  #client;
  #view = new KeyedList(
    byId("rows"),
    (row) => JSON.stringify([row.sessionId, row.item.messageId]),
    createRow,
  );
  /** @type {Row[]} */
  #rows = [];
  /** @type {string | null | undefined} Undefined before the first page, and null after the last. */
  #nextPage;
  #size = PAGE_ROWS;
  #isPaused = false;

  /**
   * @param {Client} client
   * @param {() => void} reload
   */
  constructor(client, reload) {
    this.#client = client;
    byId("more-rows").addEventListener("click", () => {
      this.#size += PAGE_ROWS;
      reload();
    });
    byId("pause").addEventListener("click", () => {
      this.#isPaused = !this.#isPaused;
      setText(byId("pause"), this.#isPaused ? "Resume" : "Pause");
      setText(byId("list-title"), this.#isPaused ? "Latest feedback (paused)" : "Latest feedback");
      reload();
    });
  }

  /** The next load starts from the top, even while paused. */
  startOver() {
    this.#rows = [];
    this.#nextPage = undefined;
    this.#size = PAGE_ROWS;
  }

  /** @param {AbortSignal} signal */
  async load(signal) {
    const held = () => (this.#isPaused ? this.#rows : []);
    /** @type {Row[]} */
    const fetched = [];
    let page = this.#isPaused ? this.#nextPage : undefined;
    while (page !== null && held().length + fetched.length < this.#size) {
      const limit = Math.min(this.#size - held().length - fetched.length, MAX_LIMIT);
      const reply = await this.#client.call(
        "messageFeedback.query",
        { ...place.filter, limit, page },
        { signal },
      );
      fetched.push(...reply.rows);
      page = reply.nextPage;
    }
    this.#rows = [...held(), ...fetched];
    this.#nextPage = page;
    this.#view.show(this.#rows);
    byId("no-rows").hidden = this.#rows.length > 0;
    byId("more-rows").hidden = page === null;
  }

  /** @param {Change} change */
  changed({ sessionId, event, actor }) {
    if (!this.#isPaused) return;
    this.#rows = this.#rows.flatMap((row) => {
      if (row.sessionId !== sessionId) return row;
      if (event.type === "session/reset") return [];
      if (event.type === "feedback/message-delete")
        return event.data.messageId === row.item.messageId ? [] : row;
      return event.data.item.messageId === row.item.messageId
        ? { ...row, actor, item: event.data.item }
        : row;
    });
  }
}
