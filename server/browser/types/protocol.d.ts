// Generated from the gateway's OpenRPC document by `python -m tests.browser.protocol_types`.

export interface Methods {
  /** Gives the connection a token, or replaces the one that it has. */
  "auth.login": {
    params: {
      token: string;
    };
    value: LoggedIn;
  };
  /** The gateway's version, and the rules that a client needs to know. */
  "gateway.info": {
    params: Record<string, never>;
    value: Info;
  };
  /** Retracts the feedback on one message. Its history stays. */
  "messageFeedback.delete": {
    params: {
      sessionId: string;
      messageId: string;
      ifVersion: string | null;
    };
    value: Absent;
  };
  /** A page of a file of the matching items. The pages' text, joined, is the file. */
  "messageFeedback.export": {
    params: {
      format: "jsonl" | "csv" | "kto" | "sft" | "dpo";
      sessionId?: string | null;
      messageId?: string | null;
      rating?: "positive" | "negative" | null;
      category?: "task-result" | "instruction-following" | "product-interaction" | "service-stability" | "resource-cost" | "security-privacy-permission" | "other" | null;
      model?: string | null;
      hasNote?: boolean | null;
      text?: string | null;
      since?: number | null;
      until?: number | null;
      limit?: number | null;
      page?: string | null;
    };
    value: ExportPage;
  };
  /** A page of the changes to a session's or a message's feedback, oldest first. */
  "messageFeedback.history": {
    params: {
      sessionId: string;
      limit?: number | null;
      page?: string | null;
      messageId?: string | null;
    };
    value: HistoryPage;
  };
  /** A session's items, in the order of their creation. */
  "messageFeedback.list": {
    params: {
      sessionId: string;
    };
    value: Listed;
  };
  /** Creates or replaces the feedback on one assistant message. */
  "messageFeedback.put": {
    params: {
      sessionId: string;
      messageId: string;
      ifVersion: string | null;
      rating: "positive" | "negative";
      note?: string | null;
      category?: "task-result" | "instruction-following" | "product-interaction" | "service-stability" | "resource-cost" | "security-privacy-permission" | "other" | null;
    };
    value: Item;
  };
  /** A page of matching items with their questions and answers, last changed first. */
  "messageFeedback.query": {
    params: {
      sessionId?: string | null;
      messageId?: string | null;
      rating?: "positive" | "negative" | null;
      category?: "task-result" | "instruction-following" | "product-interaction" | "service-stability" | "resource-cost" | "security-privacy-permission" | "other" | null;
      model?: string | null;
      hasNote?: boolean | null;
      text?: string | null;
      since?: number | null;
      until?: number | null;
      limit?: number | null;
      page?: string | null;
    };
    value: RowPage;
  };
  /** How many matching items are positive and negative, in all and by group. */
  "messageFeedback.stats": {
    params: {
      sessionId?: string | null;
      messageId?: string | null;
      rating?: "positive" | "negative" | null;
      category?: "task-result" | "instruction-following" | "product-interaction" | "service-stability" | "resource-cost" | "security-privacy-permission" | "other" | null;
      model?: string | null;
      hasNote?: boolean | null;
      text?: string | null;
      since?: number | null;
      until?: number | null;
      groupBy?: "model" | "category" | "day" | null;
    };
    value: Stats;
  };
  /** This OpenRPC document. */
  "rpc.discover": {
    params: Record<string, never>;
    value: Record<string, unknown>;
  };
  /** Adds the messages that are new, all or none, and creates the session on first use. */
  "session.append": {
    params: {
      sessionId: string;
      messages: ReadonlyArray<object>;
      title?: string | null;
    };
    value: Appended;
  };
  /** Removes a session's messages, feedback and history for good. Its forks remain. */
  "session.erase": {
    params: {
      sessionId: string;
    };
    value: Erased;
  };
  /** Copies a session's messages, but not its feedback, into a new session. */
  "session.fork": {
    params: {
      sessionId: string;
      newSessionId: string;
      throughMessageId?: string | null;
    };
    value: Forked;
  };
  /** A page of sessions, newest first. */
  "session.list": {
    params: {
      limit?: number | null;
      page?: string | null;
    };
    value: SessionPage;
  };
  /** A session and a page of its messages, oldest first. */
  "session.read": {
    params: {
      sessionId: string;
      limit?: number | null;
      page?: string | null;
    };
    value: MessagePage;
  };
  /** Pushes each change of one session, or of all, as session/event: from now, or from a cursor. */
  "session.subscribe": {
    params: {
      sessionId?: string | null;
      cursor?: string | null;
    };
    value: Subscribed;
  };
  /** Ends the feed of one session, or the feed of all. */
  "session.unsubscribe": {
    params: {
      sessionId?: string | null;
    };
    value: Unsubscribed;
  };
}

export type Absent = {
  absent: true;
};

export type Appended = {
  appended: number;
};

export type DeleteData = {
  sessionId: string;
  messageId: string;
};

export type DeleteEvent = {
  type: "feedback/message-delete";
  seq: number | null;
  time: number;
  data: DeleteData;
};

export type Erased = {
  absent: true;
  forks: Array<string>;
};

export type ExportPage = {
  text: string;
  skipped: number;
  nextPage: string | null;
};

export type Forked = {
  sessionId: string;
};

export type Group = {
  key: string | null;
  positive: number;
  negative: number;
};

export type HistoryEntry = {
  event: PutEvent | DeleteEvent | ResetEvent;
  actor?: string;
};

export type HistoryPage = {
  changes: Array<HistoryEntry>;
  nextPage: string | null;
};

export type Info = {
  version: string;
  maxNoteBytes: number;
  categories: Array<string>;
  reasons: Reasons;
  authRequired: boolean;
  indexing: boolean;
};

export type Item = {
  messageId: string;
  rating: "positive" | "negative";
  note?: string;
  category?: "task-result" | "instruction-following" | "product-interaction" | "service-stability" | "resource-cost" | "security-privacy-permission" | "other";
  version: string;
  createdAt: number;
  updatedAt: number;
};

export type Listed = {
  items: Array<Item>;
};

export type LoggedIn = {
  actor: string;
  expiresAt: number;
};

export type Message = {
  id: string;
  role: "system" | "user" | "assistant" | "tool";
  content: Array<Record<string, unknown>>;
  parentId: string | null;
  origin: "append" | "replacement";
  model?: string;
  createdAt: number;
  rateable: boolean;
};

export type MessagePage = {
  session: Session;
  messages: Array<Message>;
  nextPage: string | null;
};

export type PutData = {
  sessionId: string;
  item: Item;
};

export type PutEvent = {
  type: "feedback/message-put";
  seq: number | null;
  time: number;
  data: PutData;
};

export type Reason = {
  id: string;
  label: string;
};

export type Reasons = {
  positive: Array<Reason>;
  negative: Array<Reason>;
};

export type ResetData = {
  sessionId: string;
};

export type ResetEvent = {
  type: "session/reset";
  seq: null;
  time: number;
  data: ResetData;
};

export type Row = {
  sessionId: string;
  title?: string;
  model?: string;
  actor?: string;
  question: string;
  answer: string;
  item: Item;
};

export type RowPage = {
  rows: Array<Row>;
  nextPage: string | null;
};

export type Session = {
  sessionId: string;
  title?: string;
  createdAt: number;
  source: "gateway" | "dsh";
  parentSessionId?: string;
};

export type SessionPage = {
  sessions: Array<Session>;
  nextPage: string | null;
};

export type Stats = {
  positive: number;
  negative: number;
  groups: Array<Group>;
};

export type Subscribed = {
  cursor: string;
  recovered: boolean;
  items?: Array<Item>;
};

export type Unsubscribed = {
  subscribed: false;
};
