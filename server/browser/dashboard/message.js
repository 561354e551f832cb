/** One message of a conversation. */

/** @import { Block, Message } from "../client/types.js" */
import { h } from "../element/dom.js";
import { counted } from "../element/words.js";

const SPEAKERS = { system: "System", user: "User", assistant: "Assistant", tool: "Tool" };
const LONG_SYSTEM_TEXT = 500;

/**
 * @param {Message} message
 * @param {{sessionId: string, isMarked: boolean, isBranch: boolean}} context
 */
export function messageElement(
  { id, role, model, origin, content, rateable },
  { sessionId, isMarked, isBranch },
) {
  /** @param {string} text */
  const tag = (text, style = "") => h("span", { class: `tag ${style}` }, text);
  return h(
    "li",
    { class: `message ${role}`, "aria-current": isMarked && "true", tabindex: isMarked && "-1" },
    h(
      "header",
      {},
      h("h3", {}, SPEAKERS[role]),
      model && h("span", { class: "small" }, model),
      origin === "replacement" && tag("Summary or rewrite"),
      isBranch && tag(role === "assistant" ? "Another answer" : "Another branch"),
      isMarked && tag("Rated answer", "accent"),
    ),
    ...content.map((block) => blockElement(block, role)),
    rateable && h("message-feedback", { "session-id": sessionId, "message-id": id }),
  );
}

/**
 * @param {Block} block
 * @param {Message["role"]} role
 */
function blockElement(block, role) {
  /** @type {(summary: string, text?: string) => HTMLElement} */
  const folded = (summary, text) => h("details", {}, h("summary", {}, summary), h("pre", {}, text));
  switch (block.type) {
    case "text":
      if (role === "system" && block.text && block.text.length > LONG_SYSTEM_TEXT)
        return folded(`Instructions, ${counted(block.text.length, "character")}`, block.text);
      return h("p", { class: "text", dir: "auto" }, block.text);
    case "reasoning":
      return folded("Reasoning", block.text);
    case "tool-call":
      return folded(`Calls ${block.name}`, block.arguments);
    case "tool-result":
      return folded(block.isError ? "Error" : "Result", block.text);
    default:
      return h("p", { class: "small" }, `A block of type ${block.type} is not shown.`);
  }
}
