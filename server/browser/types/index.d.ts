// @ts-ignore React's types need not be installed.
import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { Call } from "./call.js";
import type { HistoryEntry, Info, Item, Methods } from "./protocol.js";
import type { Words } from "./words.js";

export { Refusal, RpcError } from "./errors.js";
export type { Info, Item, Methods, Words };

export type Rating = Item["rating"];

/** What a rater says of a message. */
export interface Value {
  rating: Rating;
  note?: string | undefined;
  category?: string | undefined;
}

type TokenAnswer = string | Response | null | undefined;

/** A JWT, or a function that gives a fresh one: as text, or as the response of a route. Null is signed out. */
export type Token = string | (() => TokenAnswer | Promise<TokenAnswer>);

export type State = "connecting" | "online" | "offline" | "unauthorized" | "closed";

export interface ConnectOptions {
  /** The gateway's address. The first call needs it. */
  url?: string | URL | undefined;
  /** Null signs out. */
  token?: Token | null | undefined;
}

/** Connects the page's one client. An option that is left out keeps its value. On a server it does nothing. */
export function connect(options?: ConnectOptions): Client;

/** Replaces the words of every element in the page. What is left out is English. */
export function setWords(words: Partial<Words>): void;

/** Fires `statechange`, `stallchange` and `userchange`. */
export interface Client extends EventTarget {
  readonly state: State;
  /** True while storage keeps failing a call that is still being sent again. */
  readonly stalled: boolean;
  /** The latest answer to `gateway.info`. */
  readonly info: Info | null;
  call: Call<keyof Methods>;
  session(sessionId: string): SessionStore;
  /** Follows every session, in place of any earlier listener. Returns a function that stops. */
  followAll(listener: FeedListener): () => void;
  close(): void;
}

export interface FeedListener {
  onChange(change: HistoryEntry & { feed: "session" | "all"; sessionId: string; cursor: string }): void;
  /** The feed starts afresh: read your data again. */
  onStart?(): void;
  onError?(error: unknown): void;
}

/** One session's feedback. */
export interface SessionStore {
  /** Keeps the session live, and calls back when `get` may answer differently. Returns a function that stops. */
  watch(callback: () => void): () => void;
  get(messageId: string): MessageState;
  /** A click on a thumb: it rates, or retracts the same rating. Resolves to whether it was saved. */
  toggle(messageId: string, rating: Rating): Promise<boolean>;
  /** Saves a value, or retracts with null. Resolves to whether it was saved. */
  set(messageId: string, value: Value | null): Promise<boolean>;
}

export interface MessageState {
  /** What is stored. */
  readonly item: Item | null;
  /** What to show: the value being saved, or else the item. */
  readonly value: Value | null;
  readonly saving: boolean;
  /** The last save, if it failed. */
  readonly failure: { error: unknown; value: Value | null } | null;
  /** The value whose note or category went with its thumb. Pass it to `set` to undo that. */
  readonly removed: Value | null;
}

export interface SavedDetail {
  sessionId: string;
  messageId: string;
  /** Null after a retraction. */
  item: Item | null;
}

export interface FailedDetail {
  sessionId: string;
  messageId: string;
  error: unknown;
  /** What was to be saved. */
  value: Value | null;
}

export interface MessageFeedbackElement extends HTMLElement {
  disabled: boolean;
}

interface MessageFeedbackAttributes extends HTMLAttributes<MessageFeedbackElement> {
  "session-id": string;
  "message-id": string;
  disabled?: boolean | undefined;
  class?: string | undefined;
}

declare global {
  interface HTMLElementTagNameMap {
    "message-feedback": MessageFeedbackElement;
  }
  interface GlobalEventHandlersEventMap {
    "feedback-saved": CustomEvent<SavedDetail>;
    "feedback-failed": CustomEvent<FailedDetail>;
  }
}

// @ts-ignore React's types need not be installed.
declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "message-feedback": DetailedHTMLProps<MessageFeedbackAttributes, MessageFeedbackElement>;
    }
  }
}
