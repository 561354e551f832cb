/** One rated answer in the list. It links to its conversation. */

/** @import { Row } from "../client/types.js" */
import { h, setChildren } from "../element/dom.js";
import { categoryName } from "../element/words.js";
import { ratingBadge } from "./badge.js";
import { timeElement } from "./format.js";
import { place } from "./place.js";

const NOTE_EXCERPT = 500; // More than fits in a row.

/** @param {Row} first */
export function createRow(first) {
  const conversation = { open: first.sessionId, message: first.item.messageId };
  const link = h("a", { class: "row" });
  place.handleClicks(link, () => conversation);
  let shown = "";
  return {
    element: h("li", {}, link),
    /** @param {Row} row */
    update({ sessionId, title, model, actor, question, answer, item }) {
      link.href = place.urlWith(conversation);
      const showing = JSON.stringify([item.version, title]);
      if (shown === showing) return;
      shown = showing;
      setChildren(
        link,
        ratingBadge(item.rating),
        h(
          "div",
          { class: "exchange" },
          h("p", { class: "question" }, h("bdi", {}, question || title || sessionId)),
          h("p", { class: "answer" }, h("bdi", {}, answer || "An answer with no text")),
        ),
        h(
          "div",
          { class: "reason" },
          item.note && h("p", { class: "note" }, h("bdi", {}, item.note.slice(0, NOTE_EXCERPT))),
          item.category && h("span", { class: "tag" }, categoryName(item.category)),
        ),
        h(
          "div",
          { class: "meta" },
          timeElement(item.updatedAt),
          model && h("span", {}, model),
          actor && h("span", {}, actor),
        ),
      );
    },
  };
}
