/** Shows the messages around the open answer. The reviewer can show more in each direction. */

/** @import { AnswerRow, Message, Row } from "../types.js" */
/** @import { ShownMessage } from "./message.js" */
/** @import { Branch, Conversation, Line, Lines } from "./reader.js" */
import { h, setAttributes, setText } from "../../dom.js";
import { formatNumber } from "../format.js";
import { commandButton } from "../ui/commands.js";
import { icon } from "../ui/icons.js";
import { unlessSuperseded } from "../ui/input.js";
import { button, KeyedList, preserveFocus } from "../ui/nodes.js";
import { parseMarkdown } from "./markdown.js";
import { createMessage } from "./message.js";
import { isQuestion, textsOf } from "./turns.js";

/** @type {Lines} */
const NO_LINES = { lines: [], hasMore: false };
/** @type {Branch} */
const NO_BRANCH = { id: "", turn: [], hiddenSteps: 0, later: NO_LINES };

/** @typedef {{ratings: Row[], answer?: AnswerRow}} Marks What is shown on messages, beside their content. */

export class Transcript {
  #sideBySide = commandButton(
    "sideBySide",
    { class: "quiet", hidden: true },
    icon("columns"),
    "Side by side",
  );
  #source = commandButton("source", { class: "quiet" }, icon("code"), "Source");
  #notice = h("p", { class: "notice", role: "status" });
  #showEarlier = button(
    () => this.#lengthenPrompt(),
    { class: "more quiet", hidden: true },
    "Show earlier messages",
  );
  #prompt = createMessageList("Prompt");
  #answers = h("ol", { class: "branches", "aria-label": "The answer and its alternatives" });
  #showAlternatives = button(
    () => this.#lengthen("alternatives"),
    { class: "more quiet", hidden: true },
    "Show more answers",
  );
  element = h(
    "section",
    { class: "conversation", "aria-label": "Conversation", tabindex: "0" },
    h(
      "div",
      { class: "tools" },
      this.#sideBySide,
      this.#source,
      commandButton("review", { class: "quiet" }, icon("down"), "Review"),
    ),
    this.#notice,
    this.#showEarlier,
    this.#prompt.element,
    this.#answers,
    this.#showAlternatives,
  );
  /** @type {KeyedList<{branch: Branch, isOwn: boolean}>} */
  #branches;
  /** @type {Conversation | undefined} */
  #conversation;
  /** @type {Marks} */
  #marks = { ratings: [] };
  /** @type {(() => void) | undefined} Sets the scroll position or the focus after the next load. */
  #afterLoad;
  #asSource = false;
  #isSideBySide = false;
  #lengthen;

  /**
   * @param {HTMLElement} correction It stands right under the open answer.
   * @param {(part: string) => void} lengthen Loads more of a part, as `ConversationReader` names them.
   */
  constructor(correction, lengthen) {
    this.#lengthen = lengthen;
    // The open answer's branch has one key for good, so that its editor is never moved and keeps the focus.
    this.#branches = new KeyedList(
      this.#answers,
      ({ branch, isOwn }) => isOwn || branch.id,
      ({ isOwn }) => this.#createBranch(isOwn ? correction : null),
    );
    this.#draw();
  }

  get hasAlternatives() {
    return Boolean(this.#conversation?.alternatives.length);
  }

  /** Scrolls to the question after the next load. */
  reset() {
    this.#afterLoad = () => {
      for (const each of this.#scrollers) each.scrollTo(0, 0);
      const editor = this.#answers.querySelector("textarea:focus");
      const question = this.#prompt.element.lastElementChild ?? this.#answers;
      // A short conversation fits as it is, and then its beginning stays in view.
      const [end, paneEnd] = [this.#answers.querySelector("[aria-current]"), this.element.parentElement].map(
        (each) => each?.getBoundingClientRect().bottom ?? 0,
      );
      if (Number(end) > Number(paneEnd))
        this.#scrollBy(question.getBoundingClientRect().top - this.#visibleTop);
      editor?.scrollIntoView({ block: "nearest" });
    };
  }

  toggleSource() {
    this.#asSource = !this.#asSource;
    this.#draw();
  }

  toggleSideBySide() {
    this.#isSideBySide = !this.#isSideBySide;
    this.#draw();
  }

  /**
   * Parses the answers that are about to be shown, so that their source does not flash first.
   * @param {Conversation} conversation
   * @param {AbortSignal} signal
   */
  async prepare({ earlier, own, alternatives }, signal) {
    const branches = [own, ...alternatives];
    const lines = [earlier, ...branches.map(({ later }) => later)].flatMap(({ lines }) => lines);
    const messages = [...lines.map(({ message }) => message), ...branches.flatMap(({ turn }) => turn)];
    const texts = new Set(messages.filter(({ role }) => role === "assistant").flatMap(textsOf));
    await Promise.all([...texts].map((text) => parseMarkdown(text, signal)));
  }

  /**
   * @param {string} notice
   * @param {Conversation | undefined} conversation
   * @param {Marks} marks
   */
  show(notice, conversation, marks) {
    [this.#conversation, this.#marks] = [conversation, marks];
    setText(this.#notice, notice);
    preserveFocus(() => this.#draw());
    if (!conversation || !this.#afterLoad) return;
    requestAnimationFrame(this.#afterLoad); // It needs the layout, which the frame makes anyway.
    this.#afterLoad = undefined;
  }

  /** The screen's width decides which of these two is the scroll container. */
  get #scrollers() {
    return [this.element, /** @type {HTMLElement} */ (this.element.parentElement)];
  }

  /** Where the messages begin, below the tools that stay at the top. */
  get #visibleTop() {
    return Number(this.element.firstElementChild?.getBoundingClientRect().bottom);
  }

  /** @param {number} pixels */
  #scrollBy(pixels) {
    for (const each of this.#scrollers) each.scrollBy(0, pixels);
  }

  #lengthenPrompt() {
    const first = /** @type {HTMLElement} */ (this.#prompt.element.firstElementChild);
    const { top } = first.getBoundingClientRect();
    const focusFirst = unlessSuperseded(() => first.focus({ preventScroll: true }));
    this.#afterLoad = () => {
      focusFirst();
      this.#scrollBy(first.getBoundingClientRect().top - top);
    };
    this.#lengthen("prompt");
  }

  /** @param {HTMLElement | null} correction */
  #createBranch(correction) {
    let id = "";
    const turn = createMessageList();
    const later = createMessageList("Later messages");
    const title = h("p", { class: "divider" }, "Later in this conversation");
    const showLater = () => {
      const count = later.element.childElementCount;
      this.#afterLoad = focusLater(later.element, count);
      this.#lengthen(`after ${id}`);
    };
    const more = button(showLater, { class: "more quiet" }, "Show later messages");
    const showSteps = () => {
      this.#afterLoad = focusLater(turn.element, 0);
      this.#lengthen(`before ${id}`);
    };
    const moreSteps = button(showSteps, { class: "more quiet" });
    turn.element.classList.add("turn");
    return {
      element: h("li", { class: "branch" }, moreSteps, turn.element, correction, title, later.element, more),
      /** @param {{branch: Branch, isOwn: boolean}} shown */
      update: ({ branch, isOwn }) => {
        id = branch.id;
        const label = branch.turn.some(isQuestion) ? "Another question" : "Another answer";
        const labelled = isOwn ? undefined : (branch.turn.find(isQuestion) ?? branch.turn.at(-1));
        turn.show(
          branch.turn.map((message) =>
            this.#shown({ message, key: message.id }, message === labelled && label),
          ),
        );
        later.show(
          branch.later.lines.map((line) => this.#shown(line, Boolean(line.isBranch) && "Another branch")),
        );
        title.hidden = !branch.turn.length || !branch.later.lines.length;
        setText(moreSteps, `Show earlier steps (${formatNumber(branch.hiddenSteps)})`);
        moreSteps.hidden = !branch.hiddenSteps;
        more.hidden = !branch.later.hasMore;
      },
    };
  }

  /**
   * @param {Line} line
   * @param {string | false} label
   * @returns {ShownMessage}
   */
  #shown({ message, key }, label) {
    const isOpen = message === this.#conversation?.answer;
    return {
      key,
      message,
      label,
      isOpen,
      ratings: this.#marks.ratings.filter(({ item }) => item.messageId === message.id),
      signals: (isOpen && this.#marks.answer?.signals) || [],
      asSource: this.#asSource,
    };
  }

  #draw() {
    const {
      earlier = NO_LINES,
      own = NO_BRANCH,
      alternatives = [],
      hasMoreAlternatives,
    } = this.#conversation ?? {};
    this.#prompt.show(earlier.lines.map((line) => this.#shown(line, false)));
    this.#branches.show([own, ...alternatives].map((branch) => ({ branch, isOwn: branch === own })));
    this.#showEarlier.hidden = !earlier.hasMore;
    this.#showAlternatives.hidden = !hasMoreAlternatives;
    this.#answers.classList.toggle("side-by-side", this.#isSideBySide && this.hasAlternatives);
    setAttributes(this.#sideBySide, {
      hidden: !this.hasAlternatives,
      "aria-pressed": String(this.#isSideBySide),
    });
    this.#source.ariaPressed = String(this.#asSource);
  }
}

/**
 * Returns a function that focuses one of the messages that are about to be loaded.
 * @param {HTMLElement} list
 * @param {number} index
 */
function focusLater(list, index) {
  return unlessSuperseded(() => /** @type {HTMLElement | undefined} */ (list.children[index])?.focus());
}

/** @param {string} [name] */
function createMessageList(name) {
  const element = h("ol", { class: "messages", "aria-label": name });
  const list = new KeyedList(element, (/** @type {ShownMessage} */ { key }) => key, createMessage);
  return { element, show: list.show.bind(list) };
}
