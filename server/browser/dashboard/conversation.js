/** The panel with the conversation that the URL names. */

/** @import { Client } from "../client/client.js" */
/** @import { Change } from "../client/types.js" */
import { setText } from "../element/dom.js";
import { causeOf } from "../element/words.js";
import { History } from "./history.js";
import { byId } from "./nodes.js";
import { place } from "./place.js";
import { Refresher } from "./refresher.js";
import { Transcript } from "./transcript.js";

const CLOSED = { open: "", message: "" };

export class ConversationPanel {
  #client;
  #dialog = byId("conversation", HTMLDialogElement);
  #sessionLink = byId("conversation-id", HTMLAnchorElement);
  #target = { sessionId: "", messageId: "" };
  #visit = new AbortController();
  /** @type {Transcript | undefined} */
  #transcript;
  #history = new History();
  #historyRefresher = new Refresher(
    (signal) => this.#history.load(this.#client, this.#target, signal),
    (error) => this.#say(causeOf(error)),
  );

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    const close = () => place.go(CLOSED);
    byId("close-conversation").addEventListener("click", close);
    // With no sessionId, it was closed from here and the URL is to stay.
    this.#dialog.addEventListener("close", () => this.#target.sessionId && !this.#dialog.open && close());
    this.#dialog.addEventListener("mousedown", ({ target }) => target === this.#dialog && close()); // The backdrop.
    byId("earlier").addEventListener("click", () => this.#transcript?.showEarlier());
    byId("later").addEventListener("click", () => this.#attempt(async () => this.#transcript?.showLater()));
    place.handleClicks(this.#sessionLink, () => ({ ...CLOSED, sessionId: this.#target.sessionId }));
  }

  /** Opens, changes or closes the panel, as the URL says. */
  follow() {
    const [sessionId, messageId] = [place.get("open"), place.get("message")];
    if (!sessionId) return this.hide();
    if (sessionId === this.#target.sessionId && messageId === this.#target.messageId) return;
    this.#target = { sessionId, messageId };
    this.#dialog.showModal();
    this.reload();
  }

  hide() {
    this.#target = { sessionId: "", messageId: "" };
    this.#clear();
    this.#dialog.close();
  }

  reload() {
    const { sessionId } = this.#target;
    if (!sessionId) return;
    this.#clear();
    setText(byId("conversation-title"), "Conversation");
    setText(this.#sessionLink, sessionId);
    this.#sessionLink.href = place.urlWith({ ...CLOSED, sessionId });
    this.#say("Loading…");
    this.#attempt(() => this.#load());
  }

  /** @param {Change} change */
  changed({ sessionId, event }) {
    if (sessionId !== this.#target.sessionId) return;
    if (event.type === "session/reset") this.reload();
    else if (this.#history.element.isConnected) this.#historyRefresher.soon();
  }

  async #load() {
    const transcript = (this.#transcript = new Transcript(this.#client, this.#target, this.#visit.signal));
    const marked = await transcript.open();
    setText(byId("conversation-title"), transcript.title || "Conversation");
    this.#say(this.#target.messageId && !marked ? "The rated message is not in this conversation." : "");
    if (!marked) return;
    this.#history = new History();
    marked.append(this.#history.element);
    marked.focus({ preventScroll: true });
    marked.scrollIntoView();
    this.#historyRefresher.now();
  }

  #clear() {
    this.#visit.abort();
    this.#visit = new AbortController();
    this.#historyRefresher.stop();
    Transcript.clear();
  }

  /** @param {() => Promise<void>} action */
  #attempt(action) {
    const { signal } = this.#visit;
    action().catch((error) => signal.aborted || this.#say(causeOf(error)));
  }

  /** @param {string} text */
  #say(text) {
    setText(byId("conversation-status"), text);
  }
}
