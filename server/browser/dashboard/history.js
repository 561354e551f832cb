/** Every change to one message's feedback, oldest first. */

/** @import { Client } from "../client/client.js" */
/** @import { FeedEvent } from "../client/types.js" */
import { h, setChildren } from "../element/dom.js";
import { categoryName } from "../element/words.js";
import { RATING_NAMES } from "./badge.js";
import { timeElement } from "./format.js";

export class History {
  #list = h("ol");
  element = h(
    "section",
    { class: "history", "aria-label": "History", hidden: true },
    h("h4", {}, "History"),
    this.#list,
  );

  /**
   * @param {Client} client
   * @param {{sessionId: string, messageId: string}} target
   * @param {AbortSignal} signal
   */
  async load(client, target, signal) {
    const changes = [];
    let page;
    do {
      /** @type {{changes: {event: FeedEvent, actor?: string}[], nextPage: string | null}} */
      const reply = await client.call(
        "messageFeedback.history",
        { ...target, limit: 1000, page },
        { signal },
      );
      changes.push(...reply.changes);
      page = reply.nextPage;
    } while (page);
    setChildren(this.#list, ...changes.map(entryElement));
    this.element.hidden = changes.length === 0;
  }
}

/** @param {{event: FeedEvent, actor?: string}} change */
function entryElement({ event, actor }) {
  const item = event.type === "feedback/message-put" ? event.data.item : null;
  return h(
    "li",
    { class: item?.rating },
    h(
      "p",
      { class: "what" },
      h("b", {}, item ? RATING_NAMES[item.rating] : "Retracted"),
      actor && h("span", {}, "by ", h("bdi", {}, actor)),
      timeElement(event.time),
    ),
    item?.note && h("p", { class: "text", dir: "auto" }, item.note),
    item?.category && h("span", { class: "tag" }, categoryName(item.category)),
  );
}
