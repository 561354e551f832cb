/**
 * Tells whether the user has gone on to something else while their request waited for the gateway. A late move
 * of the focus would take it out of an editor, and the rest of the text would run as shortcuts.
 */

import { isTyping } from "./commands.js";

let current = new AbortController();

function supersede() {
  current.abort();
  current = new AbortController();
}

addEventListener("pointerdown", supersede, true);
for (const type of ["focusin", "input"])
  addEventListener(type, (event) => isTyping(event) && supersede(), true);

/** Returns a signal that aborts when the user next clicks, enters a text field or types in one. */
export const untilSuperseded = () => current.signal;

/**
 * @template {unknown[]} Args
 * @param {(...args: Args) => void} run
 * @returns {(...args: Args) => void}
 */
export function unlessSuperseded(run) {
  const signal = untilSuperseded();
  return (...args) => void (signal.aborted || run(...args));
}
