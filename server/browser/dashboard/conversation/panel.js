/** The open answer: its conversation on one side, and its review, details and history on the other. */

/** @import { AnswerRow, Change, HistoryEntry, Row, Target } from "../types.js" */
/** @import { Conversation } from "./reader.js" */
import { hasCode } from "../../client/errors.js";
import { h, setText } from "../../dom.js";
import { STATUS_NAMES } from "../format.js";
import { fetchAll } from "../gateway.js";
import { Loader, waitForFrame } from "../loader.js";
import { Correction } from "../review/correction.js";
import { renderDetails } from "../review/details.js";
import { drafts } from "../review/drafts.js";
import { ReviewForm } from "../review/form.js";
import { renderHistory } from "../review/history.js";
import { reviews } from "../review/reviews.js";
import { commandButton, iconButton, keyHint } from "../ui/commands.js";
import { mark } from "../ui/icons.js";
import { draw, preserveFocus } from "../ui/nodes.js";
import { ConversationReader } from "./reader.js";
import { Transcript } from "./transcript.js";
import { exchangeOf, isQuestion, textsOf } from "./turns.js";

/** @typedef {{ratings: Row[], history: HistoryEntry[], answer?: AnswerRow}} Feedback */

export class Panel {
  correction = new Correction(() => this.focusConversation());
  /** @type {ReviewForm} */
  form = new ReviewForm(() => this.#side.focus({ preventScroll: true }));
  transcript = new Transcript(this.correction.element, (part) => {
    this.#reader?.lengthen(part);
    this.#loader.refreshNow();
  });
  #title = h("h2", { dir: "auto" }, "Conversation");
  #status = h("span", { class: "status" });
  #decisions = h(
    "div",
    { class: "buttons triage" },
    commandButton("dismiss", {}, "Dismiss ", keyHint("D")),
    commandButton("resolve", { class: "primary" }, "Resolve ", keyHint("E")),
  );
  #details = h("dl", { class: "properties details" });
  #detailsSection = h("div", { hidden: true }, h("h3", {}, "Details"), this.#details);
  #history = h("ol", { class: "history", "aria-label": "History" });
  #historySection = h(
    "div",
    { hidden: true },
    h("h3", {}, "History ", h("span", { class: "zone" }, "Times in UTC")),
    this.#history,
  );
  #side = h(
    "section",
    { class: "review", "aria-label": "Review", tabindex: "0" },
    this.form.element,
    this.#detailsSection,
    this.#historySection,
  );
  #panes = h("div", { class: "panes" }, this.transcript.element, this.#side);
  element = h(
    "section",
    { class: "answer", "aria-label": "Open answer", hidden: true },
    h(
      "header",
      {},
      iconButton("close", "close", "Close the answer"),
      this.#status,
      this.#title,
      iconButton("previous", "up", "Previous answer"),
      iconButton("next", "down", "Next answer"),
      this.#decisions,
    ),
    this.#panes,
  );
  #loader = new Loader({
    element: this.#panes,
    load: (signal) => this.#load(signal),
    clear: () => this.#draw("Loading…"),
    fail: () => this.#conversation || this.#draw("The conversation could not be loaded."),
    polls: () => true,
  });
  /** @type {Target | undefined} */
  #opened;
  /** @type {ConversationReader | undefined} */
  #reader;
  /** @type {Conversation | undefined} */
  #conversation;
  /** @type {Feedback | undefined} Cleared at each event of the session. Until then only its signals can change. */
  #feedback;
  #changeCount = 0;
  #isMissing = false;

  constructor() {
    for (const source of [reviews, drafts]) source.addEventListener("change", () => this.#drawReview());
  }

  /** The open answer, or undefined if it turned out to be missing or not rateable. */
  get target() {
    return this.#opened?.messageId && !this.#isMissing ? this.#opened : undefined;
  }

  /** @param {Target | undefined} target An empty `messageId` opens the session with no answer selected. */
  open(target) {
    this.element.hidden = !target;
    this.#opened = target;
    this.#reader = target && new ConversationReader(target.sessionId, target.messageId);
    this.#conversation = this.#feedback = undefined;
    this.#isMissing = false;
    reviews.markOpen(target);
    this.transcript.reset();
    this.#drawReview();
    if (target) return this.#loader.start();
    this.#loader.stop();
    this.#draw("");
  }

  focusConversation() {
    this.transcript.element.focus({ preventScroll: true });
  }

  goToReview() {
    this.#side.focus({ preventScroll: true });
    this.#side.scrollIntoView();
  }

  /** @param {Change} change */
  applyChange({ sessionId, event }) {
    if (sessionId !== this.#opened?.sessionId) return;
    if (event.type === "session/reset") return this.open(this.#opened);
    this.reloadFeedback();
  }

  /** Invalidates the cached ratings, history and review, and reloads them. */
  reloadFeedback() {
    this.#changeCount++;
    this.#feedback = undefined;
    this.#loader.refresh();
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const [opened, reader, changeCount] = [this.#opened, this.#reader, this.#changeCount];
    if (!opened || !reader) return;
    try {
      const [conversation, feedback] = await Promise.all([
        reader.read(signal),
        readFeedback(opened, this.#feedback, signal),
      ]);
      await this.transcript.prepare(conversation, signal);
      await waitForFrame();
      signal.throwIfAborted();
      if (changeCount === this.#changeCount && conversation.answer) this.#feedback = feedback;
      this.#opened = { ...opened, seen: exchangeOf(conversation.prompt, conversation.answer) };
      this.#isMissing = !conversation.answer?.rateable;
      const isAbsent = opened.messageId && !conversation.answer;
      this.#draw(isAbsent ? "That message is not in this conversation." : "", conversation, feedback);
    } catch (error) {
      if (!hasCode(error, "session-not-found")) throw error;
      this.#isMissing = true;
      this.#draw("The conversation was not found. It will appear here if it arrives.");
    }
  }

  /**
   * @param {string} notice
   * @param {Conversation} [conversation]
   * @param {Feedback} [feedback]
   */
  #draw(notice, conversation, feedback = { ratings: [], history: [] }) {
    const { session, answer, prompt = [] } = conversation ?? {};
    const question = prompt.filter(isQuestion).flatMap(textsOf).at(-1);
    this.#conversation = conversation;
    setText(this.#title, session?.title || question?.slice(0, 120) || "Conversation");
    draw(this.#details, [session, answer?.model, answer?.metadata, feedback.answer?.toolsUsed], () =>
      session ? renderDetails(session, answer, feedback.answer) : [],
    );
    draw(this.#history, feedback.history, () => renderHistory(feedback.history));
    this.#detailsSection.hidden = !session;
    this.#historySection.hidden = !feedback.history.length;
    this.#drawReview();
    this.transcript.show(notice, conversation, feedback);
  }

  #drawReview() {
    const { target } = this;
    const status = target ? reviews.shown(target).status : "open";
    draw(this.#status, status, () => [status !== "open" && mark(status, STATUS_NAMES[status])]);
    preserveFocus(() => (this.#decisions.hidden = !target));
    this.form.show(target);
    this.correction.show(target, this.#conversation);
  }
}

/**
 * Reads the session's ratings, and the answer's history, signals and review.
 * @param {Target} target
 * @param {Feedback | undefined} cached Its ratings and history are not read again.
 * @param {AbortSignal} signal
 * @returns {Promise<Feedback>}
 */
async function readFeedback(target, cached, signal) {
  const { sessionId, messageId } = target;
  const [ratings, history, [answer]] = await Promise.all([
    cached?.ratings ?? fetchAll("messageFeedback.query", { sessionId }, "rows", signal),
    cached?.history ??
      (messageId
        ? fetchAll("messageFeedback.history", { sessionId, messageId, everything: true }, "changes", signal)
        : []),
    messageId ? fetchAll("answer.query", { sessionId, messageId }, "rows", signal) : [],
  ]);
  reviews.learn(target, answer?.review);
  return { ratings, history, answer };
}
