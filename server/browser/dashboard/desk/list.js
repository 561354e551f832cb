/** The list of answers: which of them is open, what comes before and after it, and where the focus goes. */

/** @import { Change, Target } from "../types.js" */
/** @import { Entry } from "./queue.js" */
/** @import { ShownRow } from "./row.js" */
import { h, setText } from "../../dom.js";
import { address } from "../address.js";
import { health } from "../gateway.js";
import { Loader, waitForFrame } from "../loader.js";
import { drafts } from "../review/drafts.js";
import { reviews } from "../review/reviews.js";
import { commandButton } from "../ui/commands.js";
import { icon } from "../ui/icons.js";
import { untilSuperseded } from "../ui/input.js";
import { button, KeyedList, notice, preserveFocus } from "../ui/nodes.js";
import { ANSWERS, changesToShow, currentView, EXPORT } from "../views.js";
import { Queue } from "./queue.js";
import { createRow } from "./row.js";
import { Rollover } from "./rollover.js";
import { Selection } from "./selection.js";

export class AnswerList {
  selection = new Selection(() => this.#draw());
  rows = h("ol", { "aria-label": "Answers" });
  #count = h("span");
  #pause = commandButton("pause", { class: "quiet", "aria-pressed": "false" }, icon("pause"), "Pause");
  #paused = h(
    "p",
    { class: "banner", hidden: true },
    "Paused. What is new is counted and exported, but not listed.",
  );
  #notice = notice("");
  #more = button(() => this.#showMoreAndFocus(), { class: "more quiet", hidden: true }, "Show more");
  element = h(
    "section",
    { class: "list", "aria-label": "List", tabindex: "-1" },
    h(
      "header",
      {},
      h("p", { class: "muted" }, this.#count, " ", h("span", { class: "zone" }, "Times in UTC")),
      commandButton(
        "selectAll",
        { class: "quiet square triage", "aria-label": "Select every answer" },
        icon("selectAll"),
      ),
      address.link(
        () => ({ ...changesToShow(EXPORT), format: currentView() === ANSWERS ? "promptfoo" : "" }),
        { class: "button quiet square", "aria-label": "Export this list", title: "Export this list" },
        icon("download"),
      ),
      this.#pause,
    ),
    this.#paused,
    h("div", { class: "scroller" }, this.rows, this.#notice, this.#more),
    this.selection.element,
  );
  #queue = new Queue("ratings", {});
  #rollover = new Rollover();
  /** @type {KeyedList<ShownRow>} */
  #rowViews = new KeyedList(
    this.rows,
    ({ entry }) => entry.key,
    ({ entry }) => createRow(entry, (withRange) => this.toggle(entry.key, withRange)),
  );
  /** @type {Entry[]} The entries that belong in the list. */
  entries = [];
  /** @type {Entry[]} The entries in the DOM. During a rollover, old ones hold the place of some new ones. */
  #rendered = [];
  #lastToggled = "";
  #openKey = "";
  /** @type {Target | undefined} An open answer that the list has yet to look for beyond its end. */
  #wanted;
  /** @type {{key: string, keys: string[]}} The row that was last open, and the list as it was around it. */
  #place = { key: "", keys: [] };
  /** @type {{run(): void, signal: AbortSignal} | undefined} The latest move, if it waits for rows to load. */
  #waitingMove;
  #frame = 0;
  #texts = { loading: "", empty: "" };
  #isPaused = false;
  #isLengthening = false;
  #loader = new Loader({
    element: this.rows,
    clear: () => this.#draw(),
    fail: () => {
      this.#texts.loading = "This list could not be loaded.";
      this.#stopWaiting();
      this.#draw();
    },
    polls: () => this.#queue.needsPolling,
    load: (signal) => this.#load(signal),
  });
  // The count has its own loader, since it reads every answer and the list should not wait for that.
  #countLoader = new Loader({
    isCostly: true,
    clear: () => setText(this.#count, ""),
    fail: () => setText(this.#count, ""),
    polls: () => this.#queue.needsPolling,
    load: async (signal) => setText(this.#count, await this.#queue.describeSize(signal)),
  });

  constructor() {
    // Draw at most once per frame, since a colleague's bulk action sends one event per answer.
    for (const source of [reviews, drafts, health])
      source.addEventListener("change", () => (this.#frame ||= requestAnimationFrame(() => this.#draw())));
  }

  /** The row that has the focus, or else the open one. */
  get current() {
    return this.#rendered[this.#focusedIndex] ?? this.entries.find(({ key }) => key === this.#openKey);
  }

  get isAboutToMove() {
    return this.#waitingMove?.signal.aborted === false;
  }

  /**
   * @param {Queue} queue
   * @param {string} emptyText
   * @param {Target | undefined} open
   */
  start(queue, emptyText, open) {
    this.#queue = queue;
    this.#texts = { loading: "Loading…", empty: emptyText };
    this.#wanted = open;
    this.#place = { key: "", keys: [] };
    this.#stopWaiting();
    if (this.selection.isInUse) this.selection.clear();
    for (const loader of [this.#loader, this.#countLoader]) loader.start();
  }

  stop() {
    for (const loader of [this.#loader, this.#countLoader]) loader.stop();
  }

  refresh() {
    for (const loader of [this.#loader, this.#countLoader]) loader.refresh();
  }

  /** @param {Change} change */
  applyChange(change) {
    this.#queue.applyChange(change, this.selection);
  }

  togglePause() {
    this.#isPaused = !this.#isPaused;
    this.#pause.ariaPressed = String(this.#isPaused);
    this.#paused.hidden = !this.#isPaused;
    this.#loader.refreshNow();
  }

  /** @param {Target | undefined} target */
  markOpen(target) {
    this.#openKey = target?.key ?? "";
    this.#waitingMove = undefined;
    this.selection.isEmptied = false;
    // The list grows to reach the answer of a link, but not one whose row newer ones have just pushed out.
    const isKnown = [...this.entries, ...this.#rendered, ...this.#queue.entries].some(
      ({ key }) => key === this.#openKey,
    );
    this.#draw();
    revealSoon(this.#rowViews.elementOf(this.#openKey));
    if (isKnown || !target?.messageId || !this.#queue.hasMore) return;
    this.#wanted = target;
    this.#loader.refreshNow();
  }

  /**
   * Calls back with the entries after or before the open row, nearest first. That is at once, unless the
   * list has yet to load them. If the open row has left the list, its last place counts.
   * @param {1 | -1} step
   * @param {(entries: Entry[]) => void} run
   */
  withNeighbours(step, run) {
    this.#waitingMove = undefined;
    const retry = () => this.withNeighbours(step, run);
    if (!this.#queue.isLoaded || this.#wanted) return this.#moveAfterLoad(retry);
    const { entries } = this;
    const position = this.#position;
    if (step < 0) return run(entries.slice(0, position).reverse());
    const following = entries.slice(position).filter(({ key }) => key !== this.#openKey);
    if (following.length > 2 || !this.#queue.hasMore) return run(following);
    this.#showMore();
    if (following.length) run(following);
    else this.#moveAfterLoad(retry);
  }

  /**
   * Whether the answer's status, with unsaved edits, meets the filter. In an outage its row stays even if not.
   * @param {Entry} entry
   */
  admits(entry) {
    return this.#queue.admits(entry);
  }

  /** @param {Entry | undefined} entry */
  focus(entry = this.#tabStop) {
    const row = this.#rowViews.elementOf(entry?.key);
    const element = row?.querySelector("a") ?? this.element;
    if (element !== document.activeElement) element.focus({ preventScroll: true });
    revealSoon(row);
  }

  /**
   * @param {string} key
   * @param {boolean} withRange True to include every row between this one and the one toggled last.
   */
  toggle(key, withRange = false) {
    const keys = this.entries.map((entry) => entry.key);
    const here = keys.indexOf(key);
    if (here < 0) return; // Its row is about to be replaced.
    const last = withRange ? keys.indexOf(this.#lastToggled) : -1;
    const there = last < 0 ? here : last;
    this.#lastToggled = key;
    this.selection.set(
      this.entries.slice(Math.min(here, there), Math.max(here, there) + 1),
      !this.selection.has(key),
    );
  }

  selectAll() {
    const queue = this.#queue;
    if (!queue.hasMore) return this.selection.set(this.entries);
    this.selection.selectAll(this.entries, (signal) => queue.fetchEverything(this.#isPaused, signal));
  }

  /** The index of the row that was last open, or of the first of its followers that is still listed. */
  get #position() {
    const { key, keys } = this.#place;
    const indexes = new Map(this.entries.map((entry, index) => [entry.key, index]));
    const at = keys.indexOf(key);
    const follower = keys.slice(at).find((each) => indexes.has(each));
    const predecessor = keys.slice(0, at).findLast((each) => indexes.has(each));
    return indexes.get(follower ?? "") ?? (indexes.get(predecessor ?? "") ?? -1) + 1;
  }

  /** The open row, or the row that took its place. */
  get #tabStop() {
    return this.entries[this.#position] ?? this.entries.at(-1);
  }

  get #focusedIndex() {
    return [...this.rows.children].findIndex((row) => row.contains(document.activeElement));
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const [wanted, wasLoaded] = [this.#wanted, this.#queue.isLoaded];
    await this.#queue.load(
      { isPaused: this.#isPaused, wanted: wanted?.messageId ? wanted : undefined, selected: this.selection },
      signal,
    );
    await this.#drawGradually(new Rollover(wasLoaded ? this.#rendered : [], this.#queue.entries), signal);
    this.#wanted = undefined;
    if (wanted) this.#rowViews.elementOf(wanted.key)?.scrollIntoView({ block: "nearest" });
    const move = this.isAboutToMove ? this.#waitingMove : undefined;
    this.#stopWaiting();
    move?.run();
  }

  /** Call it when a load has ended, or another list has taken its place. */
  #stopWaiting() {
    this.#waitingMove = undefined;
    this.#isLengthening = false;
  }

  /** @param {() => void} run */
  #moveAfterLoad(run) {
    this.#waitingMove = { run, signal: untilSuperseded() };
  }

  /**
   * @param {Rollover} rollover
   * @param {AbortSignal} signal
   */
  async #drawGradually(rollover, signal) {
    this.#rollover = rollover;
    try {
      do {
        await waitForFrame();
        signal.throwIfAborted();
        this.#draw();
      } while (rollover.advance());
    } finally {
      rollover.finish();
    }
  }

  #showMore() {
    if (this.#isLengthening) return; // A held key would abort each load before it ends.
    this.#isLengthening = true;
    this.#queue.lengthen();
    this.#loader.refreshNow();
  }

  #showMoreAndFocus() {
    const { length } = this.entries;
    this.#moveAfterLoad(() => this.focus(this.entries[length] ?? this.entries.at(-1)));
    this.#showMore();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const queue = this.#queue;
    const focusedIndex = this.#focusedIndex;
    // A decision takes its row out at once, but in an outage the row stays, so as not to look done.
    /** @param {Entry} entry */
    const isUnsaved = (entry) => health.state !== "online" && reviews.isPending(entry);
    const entries = (this.entries = queue.entries.filter((entry) => queue.admits(entry) || isUnsaved(entry)));
    const listed = new Map(entries.map((entry) => [entry.key, entry]));
    if (listed.has(this.#openKey)) this.#place = { key: this.#openKey, keys: [...listed.keys()] };
    this.selection.update(
      (entry) => listed.get(entry.key) ?? (queue.mayHaveBeyond(entry) ? entry : undefined),
    );
    const tabStop = this.#tabStop;
    const rendered = (this.#rendered = this.#rollover.apply(entries, tabStop));
    this.#rowViews.show(
      rendered.map((entry) => ({
        entry,
        isOpen: entry.key === this.#openKey,
        isSelected: this.selection.has(entry.key),
        isTabStop: entry === tabStop,
        isUnsaved: isUnsaved(entry),
      })),
    );
    if (focusedIndex >= 0 && this.#focusedIndex < 0) this.focus(rendered[focusedIndex] ?? rendered.at(-1));
    const emptyText = this.#isPaused ? "Resume to list what has come since you paused." : this.#texts.empty;
    setText(
      this.#notice,
      !queue.isLoaded ? this.#texts.loading : entries.length || queue.hasMore ? "" : emptyText,
    );
    preserveFocus(() => (this.#more.hidden = !queue.hasMore || rendered.length < entries.length));
  }
}

/**
 * Scrolls to a row in the next frame. Scrolling at once would make a key press wait for a layout.
 * @param {Element | undefined} row
 */
function revealSoon(row) {
  requestAnimationFrame(() => row?.scrollIntoView({ block: "nearest" }));
}
