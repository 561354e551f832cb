/** Tells whether the user has gone on to something else while their request waited for the gateway. */

let inputCount = 0;

for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => inputCount++, true);

/**
 * Wraps a move of the focus that may come late, so that it is dropped after any further key or click. It would
 * otherwise take the focus out of an editor, and the rest of the text would run as shortcuts.
 * @template {unknown[]} Args
 * @param {(...args: Args) => void} run
 * @returns {(...args: Args) => void}
 */
export function unlessSuperseded(run) {
  const countThen = inputCount;
  return (...args) => void (inputCount === countThen && run(...args));
}
