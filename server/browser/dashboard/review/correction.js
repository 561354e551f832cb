/** The editor for a corrected answer, and its diff against the original. */

/** @import { Message, Target } from "../types.js" */
import { h, setText } from "../../dom.js";
import { textsOf } from "../conversation/turns.js";
import { caller } from "../gateway.js";
import { commandButton } from "../ui/commands.js";
import { icon } from "../ui/icons.js";
import { draw, preserveFocus } from "../ui/nodes.js";
import { renderDifference } from "./difference.js";
import { reviews } from "./reviews.js";
import { TextEditor } from "./text-editor.js";

const EXCERPT_CHARACTERS = 500; // A list's row has this much of an answer.
const TRAINABLE_BLOCKS = ["text", "reasoning", "tool-call", "tool-result"];

/** @typedef {{answer?: Message, prompt: Message[]}} Context */

export class Correction {
  #editor = new TextEditor("correction", { label: "Corrected answer", onLeave: () => this.#leave() });
  #edit = commandButton("correct", { class: "quiet triage" }, "Edit");
  #hint = h("p", { class: "conflict text" });
  #difference = h("p", { class: "text difference", dir: "auto" });
  element = h(
    "section",
    { class: "correction", "aria-label": "Correction", hidden: true },
    h("header", {}, h("h3", {}, icon("pencil"), "Correction"), this.#edit),
    this.#hint,
    this.#editor.element,
    this.#difference,
  );
  #isEditing = false;
  /** @type {Target | undefined} */
  #target;
  /** @type {Context | undefined} */
  #context;
  #onLeave;

  /** @param {() => void} onLeave Moves the focus out of the editor. */
  constructor(onLeave) {
    this.#onLeave = onLeave;
    this.#editor.input.addEventListener("focus", () => (this.#isEditing = true));
  }

  edit() {
    this.#isEditing = true;
    this.show(this.#target, this.#context);
    this.#editor.edit();
    this.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Target | undefined} target
   * @param {Context | undefined} context Undefined until the conversation has loaded.
   */
  show(target, context) {
    if (target?.key !== this.#target?.key) this.#isEditing = false;
    [this.#target, this.#context] = [target, context];
    const excerpt = target?.seen?.answer;
    const wholeExcerpt = excerpt && excerpt.length < EXCERPT_CHARACTERS ? excerpt : undefined;
    const answer = context?.answer ? textsOf(context.answer).join("\n\n") : wholeExcerpt;
    preserveFocus(() => {
      if (target) this.#editor.show(target, answer);
      const { element } = this.#editor;
      const draft = caller.mayTriage ? this.#editor.draft : undefined;
      const text = target && (draft?.text ?? reviews.shown(target).correction);
      const hasDifference = text !== undefined && answer !== undefined;
      element.hidden = !(target && caller.mayTriage && (this.#isEditing || draft));
      this.element.hidden = element.hidden && !hasDifference;
      this.#edit.hidden = !element.hidden;
      const obstacle = target && context && obstacleToTraining(target, context.prompt);
      setText(
        this.#hint,
        obstacle ? `This correction will reach no training file or test case: ${obstacle}.` : "",
      );
      draw(this.#difference, [answer, text], () => (hasDifference ? renderDifference(answer, text) : []));
    });
  }

  #leave() {
    this.#onLeave();
    this.#isEditing = false;
    this.show(this.#target, this.#context);
  }
}

/**
 * Returns why every export would skip the answer, if it would. See "Skipped rows" in docs/datasets.md.
 * @param {Target} target
 * @param {Message[]} prompt
 */
function obstacleToTraining(target, prompt) {
  const usersBlocks = prompt.filter(({ role }) => role === "user").flatMap(({ content }) => content);
  if (reviews.shown(target).status === "dismissed") return "the answer is dismissed";
  if (usersBlocks.some(({ type }) => !TRAINABLE_BLOCKS.includes(type)))
    return "its prompt has a picture or a file";
  return prompt.length ? undefined : "the answer has no prompt";
}
