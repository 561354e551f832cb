/** A line at the foot of the page that says how an action ended. */

import { h, setChildren } from "../../element/dom.js";
import { icon } from "./icons.js";
import { byId, keepingFocus } from "./nodes.js";

const SHOWN_MS = 8000;
let timer = 0;

/**
 * @param {string} text
 * @param {object} [options]
 * @param {{name: string, run(): void}} [options.action]
 * @param {boolean} [options.isProblem] It then stays until it is closed or replaced.
 */
export function toast(text, { action, isProblem = false } = {}) {
  const button = action && h("button", {}, action.name);
  const close = h("button", { class: "quiet square", "aria-label": "Close the message" }, icon("close"));
  button?.addEventListener("click", () => action?.run());
  for (const each of [button, close]) each?.addEventListener("click", () => show(null));
  show(h("div", { class: isProblem ? "toast problem" : "toast" }, h("p", {}, text), button, close));
  if (!isProblem) timer = setTimeout(() => show(null), SHOWN_MS);
}

/** @param {HTMLElement | null} element */
function show(element) {
  clearTimeout(timer);
  keepingFocus(() => setChildren(byId("toasts"), element));
}
