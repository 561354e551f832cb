/** The registry of commands. Each has a name, shortcuts, an entry in the command menu and any buttons. */

/** @import { Attributes, Child } from "../../dom.js" */
/** @import { IconName } from "./icons.js" */
import { h } from "../../dom.js";
import { icon } from "./icons.js";
import { picker } from "./picker.js";

/**
 * @typedef {object} Command
 * @property {string} name
 * @property {string[]} keys Values of `KeyboardEvent.key`, with `Mod+` for Ctrl or ⌘.
 * @property {(button?: Element) => unknown} run
 * @property {() => boolean} [when] Whether it applies now.
 * @property {boolean} [repeats] Whether holding its key, or a double click, runs it again.
 */

const DOUBLE_TAP_MS = 350;

/** @type {Map<string, Command>} */
const commands = new Map();
/** @type {{control: Element | null, time: number}} */
let lastClick = { control: null, time: 0 };

/** @param {Command} command */
const applies = ({ when }) => when?.() ?? true;

/** @param {string} key */
const keyName = (key) => (/^[A-Z]$/.test(key) ? `Shift ${key}` : key.length > 1 ? key : key.toUpperCase());

/** @param {Record<string, Command>} added By id. Of those that share a key, the first that applies runs. */
export function addCommands(added) {
  for (const [id, command] of Object.entries(added)) commands.set(id, command);
}

/**
 * @param {string} id The command need not have been added yet.
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function commandButton(id, attributes, ...children) {
  const button = h("button", { ...attributes, "data-command": id }, ...children);
  button.addEventListener("pointerenter", () => {
    const command = commands.get(id);
    if (command) button.title = `${command.name} (${keyName(command.keys[0] ?? "")})`;
  });
  button.addEventListener("click", () => {
    const command = commands.get(id);
    if (command && applies(command)) command.run(button);
  });
  return button;
}

/**
 * @param {string} id
 * @param {IconName} name
 * @param {string} label
 */
export function iconButton(id, name, label, classes = "quiet") {
  return commandButton(id, { class: `square ${classes}`, "aria-label": label }, icon(name));
}

/** @param {string} key */
export const keyHint = (key) => h("kbd", { "aria-hidden": "true" }, key);

export function showCommands() {
  const choices = [...commands.values()].filter(applies).map(({ name, keys: [key = ""], run }) => ({
    label: name,
    hint: h("kbd", {}, keyName(key)),
    choose: run,
  }));
  picker.open("Run a command", choices);
}

/** @param {Event} event */
export function isTyping({ target }) {
  return /** @type {Element} */ (target).matches(
    "textarea, select, input:not([type=checkbox], [type=radio])",
  );
}

/**
 * The first click of a double click has changed what is under the pointer, so the second would hit something
 * that the user has not seen, such as the next answer.
 * @param {MouseEvent} event
 */
export function ignoreSecondClick(event) {
  const control = /** @type {Element} */ (event.target).closest("button, a, [role=option]");
  // Not every touch screen counts taps in `detail`.
  const isSecondTap = control === lastClick.control && event.timeStamp - lastClick.time < DOUBLE_TAP_MS;
  const isSecond =
    event.detail > 1 || (event.detail > 0 && isSecondTap && matchMedia("(pointer: coarse)").matches);
  lastClick = { control, time: event.timeStamp };
  if (!isSecond || !control || commands.get(control.getAttribute("data-command") ?? "")?.repeats) return;
  event.preventDefault();
  event.stopPropagation();
}

/** @param {KeyboardEvent} event */
export function runShortcut(event) {
  if (event.defaultPrevented || event.altKey || document.querySelector("dialog[open]")) return;
  // Take the case from Shift, so that Caps Lock does not change a shortcut.
  const letter = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const key = (event.ctrlKey || event.metaKey ? "Mod+" : "") + (event.key.length > 1 ? event.key : letter);
  if (isTyping(event) && key !== "Mod+k") return;
  const command = [...commands.values()].find((each) => each.keys.includes(key) && applies(each));
  if (!command) return;
  event.preventDefault();
  if (command.repeats || !event.repeat) command.run();
}
