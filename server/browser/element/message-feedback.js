/** <message-feedback session-id message-id>: two thumbs, and an optional note and category. */

/** @import { Client } from "../client/client.js" */
/** @import { MessageState, Session } from "../client/session.js" */
/** @import { Rating } from "../client/types.js" */
import { pageClient } from "../client/page.js";
import { h, setAttributes, setText } from "./dom.js";
import { Draft } from "./draft.js";
import { thumbIcon } from "./icons.js";
import { NoteForm } from "./note-form.js";
import { StatusLine } from "./status-line.js";
import { styles } from "./styles.js";
import { categoryName, THUMB_NAMES } from "./words.js";

/** @type {Rating[]} */
const RATINGS = ["positive", "negative"];
/** @type {MessageState} */
const UNRATED = { item: null, value: null, saving: false, failure: null };

export class MessageFeedback extends HTMLElement {
  static observedAttributes = ["session-id", "message-id"];

  /** @type {{client: Client, session: Session, messageId: string, draft: Draft} | null} */
  #target = null;
  #binding = new AbortController();
  #root = this.attachShadow({ mode: "open" });
  #thumbs = { positive: this.#thumb("positive"), negative: this.#thumb("negative") };
  #noteButton = h("button", { type: "button", part: "note-button", class: "link", "aria-controls": "form" });
  #savedCategory = h("span", { class: "category" });
  #savedNote = h("bdi");
  #reason = h("p", { part: "reason", class: "reason" }, this.#savedCategory, this.#savedNote);
  #status = new StatusLine(() => this.#retry());
  #form = new NoteForm(() => this.#target?.draft);

  constructor() {
    super();
    const { positive, negative } = this.#thumbs;
    const bar = h("div", { class: "bar" }, positive, negative, this.#noteButton, this.#status.element);
    this.#root.adoptedStyleSheets = [styles];
    this.#root.append(
      h("div", { role: "group", "aria-label": "Rate this answer" }, bar, this.#reason, this.#form.element),
    );
    this.#noteButton.addEventListener("click", () => this.#toggleNote());
  }

  connectedCallback() {
    this.#bind();
  }

  disconnectedCallback() {
    this.#bind();
  }

  attributeChangedCallback() {
    this.#bind();
  }

  get #state() {
    return this.#target?.draft.state ?? UNRATED;
  }

  /** Follows the message that the attributes name, for as long as the element is in a page. */
  #bind() {
    const sessionId = this.getAttribute("session-id");
    const messageId = this.getAttribute("message-id");
    this.#binding.abort();
    this.#target = null;
    this.#status.clear();
    if (this.isConnected && sessionId && messageId) {
      const { signal } = (this.#binding = new AbortController());
      const client = pageClient();
      const session = client.session(sessionId);
      const draft = Draft.of(session, messageId);
      const render = () => this.#render();
      signal.addEventListener("abort", session.watch(render));
      client.addEventListener("statechange", render, { signal });
      draft.addEventListener("change", render, { signal });
      this.#target = { client, session, messageId, draft };
    }
    this.#render();
  }

  /** @param {Rating} rating */
  #thumb(rating) {
    const [name, kind] = [THUMB_NAMES[rating], `thumb ${rating}`];
    const button = h("button", { type: "button", part: kind, class: kind, "aria-label": name, title: name });
    button.append(thumbIcon(rating));
    button.addEventListener("click", () => {
      this.#target?.session.toggle(this.#target.messageId, rating);
      this.#target?.draft.putAside();
    });
    return button;
  }

  #toggleNote() {
    const draft = this.#target?.draft;
    if (draft?.value) return draft.putAside();
    draft?.open();
    this.#form.focus();
  }

  #retry() {
    const { failure } = this.#state;
    if (failure) this.#target?.session.set(this.#target.messageId, failure.value);
  }

  #render() {
    const state = this.#state;
    const { client, draft } = this.#target ?? {};
    const isEditing = Boolean(draft?.value);
    const focused = this.#root.activeElement;
    this.#renderButtons(state, isEditing);
    this.#renderReason(state, !isEditing || Boolean(draft?.warning));
    this.#form.render(client?.info ?? null);
    this.#status.render(state, { isOffline: client?.state === "offline", isEditing });
    if (focused?.closest("[hidden]")) (state.value ? this.#noteButton : this.#thumbs.positive).focus();
  }

  /**
   * @param {MessageState} state
   * @param {boolean} isEditing
   */
  #renderButtons({ item, value }, isEditing) {
    for (const rating of RATINGS) {
      setAttributes(this.#thumbs[rating], {
        "aria-pressed": String(value?.rating === rating),
        "data-saved": value?.rating === rating && item?.rating === rating,
        disabled: !this.#target,
      });
    }
    setText(this.#noteButton, value?.note || value?.category ? "Edit note" : "Add a note");
    setAttributes(this.#noteButton, { hidden: !value, "aria-expanded": String(isEditing) });
  }

  /**
   * Outside the form, only what is stored is shown.
   * @param {MessageState} state
   * @param {boolean} isWanted
   */
  #renderReason({ item, value }, isWanted) {
    this.#reason.hidden = !(isWanted && (item?.note || item?.category) && item.rating === value?.rating);
    setText(this.#savedCategory, categoryName(item?.category ?? "", this.#target?.client.info));
    setText(this.#savedNote, item?.note ?? "");
  }
}
