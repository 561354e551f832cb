/** The screen of every list: the list, the open answer and its review, and their commands. */

/** @import { Change, Rating, ReviewValue, Target } from "../types.js" */
/** @import { Command } from "../ui/commands.js" */
/** @import { WithTargets } from "../review/menus.js" */
import { h } from "../../dom.js";
import { address, changesToOpen, NOTHING_OPEN } from "../address.js";
import { Panel } from "../conversation/panel.js";
import { currentFilter, filterNames } from "../filters/filter.js";
import { caller } from "../gateway.js";
import * as actions from "../review/actions.js";
import { chooseAssignee, chooseComment, chooseTag } from "../review/menus.js";
import { targetOf } from "../review/reviews.js";
import { addCommands } from "../ui/commands.js";
import { unlessSuperseded } from "../ui/input.js";
import { showToast } from "../ui/toast.js";
import { currentView } from "../views.js";
import { AnswerList } from "./list.js";
import { Placeholder } from "./placeholder.js";
import { Queue } from "./queue.js";

// As in list.css. Asking an element whether it is visible would make each key press wait for a layout.
const NARROW = matchMedia("(width < 760px)");

export class Desk {
  /** @type {string[]} */
  parameters = [];
  #list = new AnswerList();
  #panel = new Panel();
  #placeholder = new Placeholder();
  element = h("div", { class: "desk" }, this.#list.element, this.#panel.element, this.#placeholder.element);
  #isShown = false;
  #openKey = "";

  constructor() {
    this.#addReviewCommands();
    this.#addListCommands();
    NARROW.addEventListener("change", () => this.show(this.#isShown));
    this.#list.rows.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
      event.preventDefault();
      this.#move(event.key === "ArrowDown" ? 1 : -1, event.shiftKey && caller.mayTriage);
    });
  }

  start() {
    const { lists = "ratings", emptyText } = currentView();
    const noMatch = `No ${lists === "answers" ? "answer" : "feedback"} matches these filters.`;
    this.#list.start(
      new Queue(lists, currentFilter()),
      (!filterNames().length && emptyText) || noMatch,
      openTarget(),
    );
    this.#panel.reloadFeedback();
  }

  stop() {
    this.#list.stop();
  }

  refresh() {
    this.#list.refresh();
  }

  /** @param {Change} change */
  applyChange(change) {
    this.#list.applyChange(change);
    this.#panel.applyChange(change);
  }

  /**
   * Opens or closes an answer, as the address says.
   * @param {boolean} isShown
   */
  show(isShown) {
    this.#isShown = isShown;
    const target = isShown ? openTarget() : undefined;
    const key = target?.key ?? "";
    if (key !== this.#openKey) this.#open(target);
    const isPlainInbox = currentView().id === "inbox" && !filterNames().length;
    this.#placeholder.show(isShown && !target && isPlainInbox && !NARROW.matches);
  }

  /** @param {Target | undefined} target */
  #open(target) {
    const hadFocus = this.element.contains(document.activeElement);
    this.#openKey = target?.key ?? "";
    document.body.classList.toggle("has-open-answer", Boolean(target));
    const seen = this.#list.entries.find(({ key }) => key === target?.key)?.seen;
    this.#panel.open(target && { ...target, seen });
    this.#list.markOpen(target);
    if (hadFocus && this.#isShown) this.#focus();
  }

  /** Focuses the list, or the conversation on a narrow screen, where the open answer hides the list. */
  #focus() {
    if (NARROW.matches && this.#openKey) this.#panel.focusConversation();
    else this.#list.focus();
  }

  /**
   * A command acts on the selection, or else the open answer. That answer's buttons ignore the selection.
   * @param {Element} [button]
   * @returns {{known: Target[], withTargets: WithTargets}}
   */
  #targets(button) {
    const [{ selection, isAboutToMove }, { target, element }] = [this.#list, this.#panel];
    /** @param {string} why */
    const refuse = (why) => showToast(`Nothing changed: ${why}.`);
    if (selection.isInUse && !element.contains(button ?? null))
      return {
        known: selection.entries,
        withTargets: (run) =>
          selection.isEmptied ? refuse("your selection has left this list") : selection.whenWhole(run),
      };
    // A key that follows a move is meant for the answer that has yet to open.
    if (isAboutToMove) return { known: [], withTargets: () => refuse("the list was still loading") };
    const known = target ? [target] : [];
    return { known, withTargets: (run) => run(known) };
  }

  /** @param {1 | -1} step */
  #move(step, isSelecting = false) {
    this.#list.withNeighbours(step, ([to]) => {
      if (isSelecting)
        this.#list.selection.set([this.#list.current, to].filter((entry) => entry !== undefined));
      if (!to) return;
      // Once the answer has opened, moving the focus would make the key wait for a layout.
      this.#list.focus(to);
      address.go(changesToOpen(to), { replace: Boolean(this.#openKey) });
      this.#focus();
    });
  }

  /**
   * Sets the status and moves on optimistically. If the save fails, a toast links back to the answer.
   * @param {WithTargets} withTargets
   * @param {ReviewValue["status"]} status
   */
  #decide(withTargets, status) {
    const { selection } = this.#list;
    const moveOn = unlessSuperseded((/** @type {Set<string>} */ decided) => {
      this.#focus();
      if (status !== "open" && decided.has(this.#openKey)) this.#openNextUndecided(decided);
    });
    withTargets((targets) => {
      const decided = new Set(targets.map(({ key }) => key));
      actions.setStatus(targets, status);
      selection.set(
        selection.entries.filter(({ key }) => decided.has(key)),
        false,
      );
      moveOn(decided);
    });
  }

  /** @param {Set<string>} decided */
  #openNextUndecided(decided) {
    const list = this.#list;
    list.withNeighbours(1, (following) =>
      list.withNeighbours(-1, (preceding) => {
        const next = [...following, ...preceding].find(
          (entry) => !decided.has(entry.key) && list.admits(entry),
        );
        address.go(next ? changesToOpen(next) : NOTHING_OPEN, { replace: true });
      }),
    );
  }

  #addReviewCommands() {
    const panel = this.#panel;
    const mayTriage = () => this.#isShown && caller.mayTriage;
    const when = () => mayTriage() && (this.#list.selection.isInUse || Boolean(panel.target));
    const whenOpen = () => mayTriage() && Boolean(panel.target);
    /** @type {(name: string, key: string, act: (known: Target[], withTargets: WithTargets, button?: Element) => void) => Command} */
    const command = (name, key, act) => ({
      name,
      keys: [key],
      when,
      run: (button) => {
        const { known, withTargets } = this.#targets(button);
        act(known, withTargets, button);
      },
    });
    /** @type {(name: string, key: string, run: (targets: Target[], button?: Element) => void) => Command} */
    const action = (name, key, run) =>
      command(name, key, (_, withTargets, button) => withTargets((targets) => run(targets, button)));
    /** @type {(name: string, key: string, status: ReviewValue["status"]) => Command} */
    const decision = (name, key, status) =>
      command(name, key, (_, withTargets) => this.#decide(withTargets, status));
    /** @type {(rating: Rating) => (targets: Target[], button?: Element) => void} */
    const judge = (rating) => (targets, button) =>
      actions.giveVerdict(targets, rating, button?.ariaPressed === "true");
    addCommands({
      resolve: decision("Resolve", "e", "resolved"),
      dismiss: decision("Dismiss", "d", "dismissed"),
      reopen: decision("Reopen", "o", "open"),
      correct: {
        name: "Write a correction",
        keys: ["c"],
        when: whenOpen,
        run: () => panel.correction.edit(),
      },
      comment: command("Comment", "m", (_, withTargets) =>
        this.#list.selection.isInUse ? chooseComment(withTargets) : panel.form.comment.edit(),
      ),
      good: action("Verdict: good answer", "g", judge("positive")),
      bad: action("Verdict: bad answer", "b", judge("negative")),
      noVerdict: action("Remove the verdict", "u", actions.removeVerdict),
      tag: command("Tag", "t", chooseTag),
      assign: command("Assign", "a", chooseAssignee),
      take: {
        ...action("Assign to me", "i", (targets) => actions.assign(targets, caller.actor ?? null)),
        when: () => when() && Boolean(caller.actor),
      },
      undo: {
        name: "Undo",
        keys: ["z", "Mod+z"],
        when: () => mayTriage() && actions.canUndo(),
        run: actions.undoLatest,
      },
    });
  }

  #addListCommands() {
    const [list, { transcript }] = [this.#list, this.#panel];
    const when = () => this.#isShown;
    const whenOpen = () => Boolean(this.#openKey);
    const maySelect = () => this.#isShown && caller.mayTriage;
    addCommands({
      next: { name: "Next answer", keys: ["j"], when, repeats: true, run: () => this.#move(1) },
      previous: { name: "Previous answer", keys: ["k"], when, repeats: true, run: () => this.#move(-1) },
      select: {
        name: "Select",
        keys: ["x"],
        when: maySelect,
        run: () => list.current && list.toggle(list.current.key),
      },
      selectNext: {
        name: "Select down",
        keys: ["J"],
        when: maySelect,
        repeats: true,
        run: () => this.#move(1, true),
      },
      selectPrevious: {
        name: "Select up",
        keys: ["K"],
        when: maySelect,
        repeats: true,
        run: () => this.#move(-1, true),
      },
      selectAll: { name: "Select all", keys: ["X"], when: maySelect, run: () => list.selectAll() },
      deselect: {
        name: "Clear the selection",
        keys: ["Escape"],
        when: () => when() && list.selection.isInUse,
        run: () => list.selection.clear(),
      },
      close: {
        name: "Close the answer",
        keys: ["Escape"],
        when: whenOpen,
        run: () => address.go(NOTHING_OPEN),
      },
      source: {
        name: "Switch between Markdown and its source",
        keys: ["s"],
        when: whenOpen,
        run: () => transcript.toggleSource(),
      },
      sideBySide: {
        name: "Show regenerated answers side by side",
        keys: ["v"],
        when: () => whenOpen() && transcript.hasAlternatives,
        run: () => transcript.toggleSideBySide(),
      },
      review: {
        name: "Go to the review form",
        keys: ["r"],
        when: whenOpen,
        run: () => this.#panel.goToReview(),
      },
      pause: { name: "Pause or resume the list", keys: ["p"], when, run: () => list.togglePause() },
    });
  }
}

function openTarget() {
  return address.get("open") ? targetOf(address.get("open"), address.get("message")) : undefined;
}
