/** A stretch of a conversation around its marked answer. The reader can lengthen it both ways. */

/** @import { Client } from "../client/client.js" */
/** @import { Message } from "../client/types.js" */
import { byId } from "./nodes.js";
import { messageElement } from "./message.js";

const STEP = 50;

export class Transcript {
  #list = byId("messages");
  #client;
  #target;
  #signal;
  /** @type {Message[]} All that have been read. */
  #messages = [];
  /** @type {Set<string>} Those whose parent was followed by another message first. */
  #branches = new Set();
  /** @type {Set<string | null>} */
  #parents = new Set();
  /** @type {string | null | undefined} */
  #nextPage;
  #from = 0;
  #to = 0;
  /** @type {string | undefined} */
  title;

  /**
   * @param {Client} client
   * @param {{sessionId: string, messageId: string}} target
   * @param {AbortSignal} signal
   */
  constructor(client, target, signal) {
    this.#client = client;
    this.#target = target;
    this.#signal = signal;
  }

  static clear() {
    byId("messages").replaceChildren();
    byId("earlier").hidden = byId("later").hidden = true;
  }

  /** @returns {Promise<HTMLElement | null>} The marked answer. */
  async open() {
    const { messageId } = this.#target;
    const marked = () => this.#messages.findIndex(({ id }) => id === messageId);
    do await this.#readPage();
    while (this.#nextPage && messageId && marked() < 0);
    this.#from = this.#to = Math.max(marked() - STEP / 2, 0);
    await this.showLater();
    return /** @type {HTMLElement | null} */ (this.#list.querySelector("[aria-current]"));
  }

  showEarlier() {
    const from = Math.max(this.#from - STEP, 0);
    this.#list.prepend(...this.#elements(from, this.#from));
    this.#from = from;
    this.#offerMore();
  }

  async showLater() {
    byId("later").hidden = true; // A second click must not read the same page again.
    while (this.#nextPage && this.#messages.length < this.#to + STEP) await this.#readPage();
    const to = Math.min(this.#to + STEP, this.#messages.length);
    this.#list.append(...this.#elements(this.#to, to));
    this.#to = to;
    this.#offerMore();
  }

  async #readPage() {
    const params = { sessionId: this.#target.sessionId, limit: 1000, page: this.#nextPage };
    const reply = await this.#client.call("session.read", params, { signal: this.#signal });
    this.title = reply.session.title;
    this.#nextPage = reply.nextPage;
    for (const message of /** @type {Message[]} */ (reply.messages)) {
      this.#messages.push(message);
      if (message.origin !== "append") continue;
      if (this.#parents.has(message.parentId)) this.#branches.add(message.id);
      this.#parents.add(message.parentId);
    }
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #elements(from, to) {
    const { sessionId, messageId } = this.#target;
    return this.#messages.slice(from, to).map((message) =>
      messageElement(message, {
        sessionId,
        isMarked: message.id === messageId,
        isBranch: this.#branches.has(message.id),
      }),
    );
  }

  #offerMore() {
    byId("earlier").hidden = this.#from === 0;
    byId("later").hidden = this.#to === this.#messages.length && !this.#nextPage;
  }
}
