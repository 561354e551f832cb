/** The selected answers, which need not all be listed yet, and the bar of what can be done to them. */

/** @import { Entry } from "./queue.js" */
import { h, setText } from "../../dom.js";
import { explain } from "../errors.js";
import { formatNumber } from "../format.js";
import { commandButton, iconButton } from "../ui/commands.js";
import { preserveFocus } from "../ui/nodes.js";
import { showToast } from "../ui/toast.js";

export class Selection {
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  /** @type {{abort: () => void, waiting: (() => void)[]} | null} Set while "Select all" fetches the rest. */
  #fetch = null;
  /**
   * True if all its answers have left the list. Its bar then stays until the user moves on, so that a key that
   * was meant for them does not hit the open answer.
   */
  isEmptied = false;
  #count = h("p", { role: "status" });
  #actions = h(
    "div",
    { class: "buttons" },
    commandButton("resolve", { class: "primary" }, "Resolve"),
    commandButton("dismiss", {}, "Dismiss"),
    iconButton("assign", "person", "Assign", ""),
    iconButton("tag", "tag", "Tag", ""),
    iconButton("comment", "chat", "Comment on all", ""),
    iconButton("good", "positive", "Good answers", ""),
    iconButton("bad", "negative", "Bad answers", ""),
  );
  element = h(
    "div",
    { class: "selection", role: "group", "aria-label": "Selection", hidden: true },
    this.#count,
    commandButton("selectAll", { class: "quiet" }, "Select all"),
    iconButton("deselect", "close", "Clear the selection"),
    this.#actions,
  );
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  get entries() {
    return [...this.#entries.values()];
  }

  get size() {
    return this.#entries.size;
  }

  /** Whether keys act on it, rather than on the open answer. */
  get isInUse() {
    return this.size > 0 || this.isEmptied;
  }

  /** @param {string} key */
  has(key) {
    return this.#entries.has(key);
  }

  /**
   * @param {Entry[]} entries
   * @param {boolean} isSelected
   */
  set(entries, isSelected = true) {
    this.isEmptied = false;
    for (const entry of entries) {
      if (isSelected) this.#entries.set(entry.key, entry);
      else this.#entries.delete(entry.key);
    }
    this.#onChange();
  }

  clear() {
    this.#fetch?.abort();
    this.#fetch = null;
    this.set(this.entries, false);
  }

  /**
   * Selects the listed answers at once, and those beyond them when they have been fetched.
   * @param {Entry[]} listed
   * @param {(signal: AbortSignal) => Promise<{entries: Entry[], isWhole: boolean}>} fetchRest
   */
  async selectAll(listed, fetchRest) {
    if (this.#fetch) return this.set(listed);
    const controller = new AbortController();
    /** @type {(() => void)[]} */
    const waiting = [];
    this.#fetch = { abort: () => controller.abort(), waiting };
    this.set(listed);
    try {
      const { entries, isWhole } = await fetchRest(controller.signal);
      if (!isWhole) showToast("Not all are selected: there are too many to change at one time.");
      this.#fetch = null;
      this.set(entries);
      for (const run of waiting) run();
    } catch (error) {
      if (controller.signal.aborted) return;
      this.clear();
      showToast(`Nothing was selected. ${explain(error)}`, { kind: "problem" });
    }
  }

  /** @param {(entries: Entry[]) => void} run Called at once, unless "Select all" has yet to finish. */
  whenWhole(run) {
    if (this.#fetch) this.#fetch.waiting.push(() => run(this.entries));
    else run(this.entries);
  }

  /**
   * Drops the answers that have left the list, takes the others as they are now, and draws the bar.
   * @param {(entry: Entry) => Entry | undefined} current
   */
  update(current) {
    for (const [key, entry] of this.#entries) {
      const now = current(entry);
      if (now) this.#entries.set(key, now);
      else this.#entries.delete(key);
      this.isEmptied = !this.size;
    }
    const count = this.isEmptied
      ? "Your selection has left this list"
      : `${formatNumber(this.size)} selected`;
    setText(this.#count, this.#fetch ? "Selecting all…" : count);
    preserveFocus(() => {
      this.element.hidden = !this.isInUse;
      this.#actions.hidden = this.isEmptied;
    });
  }
}
