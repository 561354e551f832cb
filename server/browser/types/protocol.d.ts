// Generated from the OpenRPC document by `.venv/bin/python scripts/protocol_types.py`.

export interface Methods {
  /** Up to ten slices of the answers that go wrong far more often than the rest, the most harmful first. It takes no `question` or `answer`. With no `since`, it covers the 28 days up to the latest answer. */
  "answer.problems": {
    params: {
      sessionId?: string | null;
      messageId?: string | null;
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      model?: string | null;
      userId?: string | null;
      metadata?: Record<string, string | number | boolean> | null;
      since?: number | null;
      until?: number | null;
      answeredSince?: number | null;
      answeredUntil?: number | null;
      ratedSince?: number | null;
      ratedUntil?: number | null;
      rating?: "positive" | "negative" | null;
      category?: string | null;
      hasNote?: boolean | null;
      rater?: string | null;
      actor?: string | null;
      text?: string | null;
      search?: string | null;
      tool?: string | null;
      signal?: string | null;
      rated?: boolean | null;
      reviewed?: boolean | null;
      not?: Filter | ReadonlyArray<Filter> | null;
    };
    value: ProblemList;
  };
  /** A page of matching answers, rated or not, with their thumbs, tools and signals, newest first. */
  "answer.query": {
    params: {
      sessionId?: string | null;
      messageId?: string | null;
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      model?: string | null;
      userId?: string | null;
      metadata?: Record<string, string | number | boolean> | null;
      since?: number | null;
      until?: number | null;
      answeredSince?: number | null;
      answeredUntil?: number | null;
      ratedSince?: number | null;
      ratedUntil?: number | null;
      rating?: "positive" | "negative" | null;
      category?: string | null;
      hasNote?: boolean | null;
      rater?: string | null;
      actor?: string | null;
      text?: string | null;
      search?: string | null;
      question?: string | ReadonlyArray<string> | null;
      answer?: string | ReadonlyArray<string> | null;
      tool?: string | null;
      signal?: string | null;
      rated?: boolean | null;
      reviewed?: boolean | null;
      not?: Filter | ReadonlyArray<Filter> | null;
      limit?: number | null;
      page?: string | null;
    };
    value: AnswerPage;
  };
  /** How many answers match, and how many of them have each thumb and signal, in all and by group. */
  "answer.stats": {
    params: {
      sessionId?: string | null;
      messageId?: string | null;
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      model?: string | null;
      userId?: string | null;
      metadata?: Record<string, string | number | boolean> | null;
      since?: number | null;
      until?: number | null;
      answeredSince?: number | null;
      answeredUntil?: number | null;
      ratedSince?: number | null;
      ratedUntil?: number | null;
      rating?: "positive" | "negative" | null;
      category?: string | null;
      hasNote?: boolean | null;
      rater?: string | null;
      actor?: string | null;
      text?: string | null;
      search?: string | null;
      question?: string | ReadonlyArray<string> | null;
      answer?: string | ReadonlyArray<string> | null;
      tool?: string | null;
      signal?: string | null;
      rated?: boolean | null;
      reviewed?: boolean | null;
      not?: Filter | ReadonlyArray<Filter> | null;
      groupBy?: string | null;
      orderBy?: "answers" | "negative" | null;
      limit?: number | null;
    };
    value: AnswerStats;
  };
  /** Gives the connection a token, or replaces the one that it has. */
  "auth.login": {
    params: {
      token: string;
    };
    value: LoggedIn;
  };
  /** The gateway's version, the rules that a client needs to know, and what the caller may do. */
  "gateway.info": {
    params: Record<string, never>;
    value: Info;
  };
  /** markdown-it's tokens for a text: CommonMark with tables and strikethrough. HTML is read as text. */
  "markdown.parse": {
    params: {
      text: string;
    };
    value: ParsedMarkdown;
  };
  /** The rates of two models, or of two values of a metadata key, with intervals and direct wins. */
  "messageFeedback.compare": {
    params: {
      by: string;
      a: string | number | boolean;
      b: string | number | boolean;
      sessionId?: string | null;
      messageId?: string | null;
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      model?: string | null;
      userId?: string | null;
      metadata?: Record<string, string | number | boolean> | null;
      since?: number | null;
      until?: number | null;
      answeredSince?: number | null;
      answeredUntil?: number | null;
      ratedSince?: number | null;
      ratedUntil?: number | null;
      rating?: "positive" | "negative" | null;
      category?: string | null;
      hasNote?: boolean | null;
      rater?: string | null;
      actor?: string | null;
      text?: string | null;
      search?: string | null;
      question?: string | ReadonlyArray<string> | null;
      answer?: string | ReadonlyArray<string> | null;
      tool?: string | null;
      signal?: string | null;
      rated?: boolean | null;
      reviewed?: boolean | null;
      not?: Filter | ReadonlyArray<Filter> | null;
    };
    value: Comparison;
  };
  /** Retracts the shared item on one answer, or one rater's. Its history stays. */
  "messageFeedback.delete": {
    params: {
      sessionId: string;
      messageId: string;
      ifVersion: string | null;
      rater?: string | null;
    };
    value: Absent;
  };
  /** A page of a file of the matching items. The pages' text, joined, is the file. */
  "messageFeedback.export": {
    params: {
      format: "jsonl" | "csv" | "kto" | "sft" | "dpo" | "completion" | "openai" | "answers" | "conversations" | "promptfoo" | "inspect";
      sessionId?: string | null;
      messageId?: string | null;
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      model?: string | null;
      userId?: string | null;
      metadata?: Record<string, string | number | boolean> | null;
      since?: number | null;
      until?: number | null;
      answeredSince?: number | null;
      answeredUntil?: number | null;
      ratedSince?: number | null;
      ratedUntil?: number | null;
      rating?: "positive" | "negative" | null;
      category?: string | null;
      hasNote?: boolean | null;
      rater?: string | null;
      actor?: string | null;
      text?: string | null;
      search?: string | null;
      question?: string | ReadonlyArray<string> | null;
      answer?: string | ReadonlyArray<string> | null;
      tool?: string | null;
      signal?: string | null;
      rated?: boolean | null;
      reviewed?: boolean | null;
      not?: Filter | ReadonlyArray<Filter> | null;
      limit?: number | null;
      page?: string | null;
      ids?: boolean | null;
      split?: "train" | "test" | null;
      testPercent?: number | null;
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
      everything?: boolean | null;
    };
    value: HistoryPage;
  };
  /** A session's shared items, or one rater's, in the order of their creation. */
  "messageFeedback.list": {
    params: {
      sessionId: string;
      rater?: string | null;
    };
    value: Listed;
  };
  /** Creates or replaces the shared item on one answer, or one rater's. */
  "messageFeedback.put": {
    params: {
      sessionId: string;
      messageId: string;
      ifVersion: string | null;
      rating: "positive" | "negative";
      rater?: string | null;
      note?: string | null;
      category?: string | null;
    };
    value: Item;
  };
  /** A page of matching items with their questions and answers, last changed first. */
  "messageFeedback.query": {
    params: {
      sessionId?: string | null;
      messageId?: string | null;
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      model?: string | null;
      userId?: string | null;
      metadata?: Record<string, string | number | boolean> | null;
      since?: number | null;
      until?: number | null;
      answeredSince?: number | null;
      answeredUntil?: number | null;
      ratedSince?: number | null;
      ratedUntil?: number | null;
      rating?: "positive" | "negative" | null;
      category?: string | null;
      hasNote?: boolean | null;
      rater?: string | null;
      actor?: string | null;
      text?: string | null;
      search?: string | null;
      question?: string | ReadonlyArray<string> | null;
      answer?: string | ReadonlyArray<string> | null;
      tool?: string | null;
      signal?: string | null;
      rated?: boolean | null;
      reviewed?: boolean | null;
      not?: Filter | ReadonlyArray<Filter> | null;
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
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      model?: string | null;
      userId?: string | null;
      metadata?: Record<string, string | number | boolean> | null;
      since?: number | null;
      until?: number | null;
      answeredSince?: number | null;
      answeredUntil?: number | null;
      ratedSince?: number | null;
      ratedUntil?: number | null;
      rating?: "positive" | "negative" | null;
      category?: string | null;
      hasNote?: boolean | null;
      rater?: string | null;
      actor?: string | null;
      text?: string | null;
      search?: string | null;
      question?: string | ReadonlyArray<string> | null;
      answer?: string | ReadonlyArray<string> | null;
      tool?: string | null;
      signal?: string | null;
      rated?: boolean | null;
      reviewed?: boolean | null;
      not?: Filter | ReadonlyArray<Filter> | null;
      groupBy?: string | null;
    };
    value: Stats;
  };
  /** Removes the review of one answer. Its history stays. */
  "review.delete": {
    params: {
      sessionId: string;
      messageId: string;
      ifVersion: string | null;
    };
    value: Absent;
  };
  /** Creates or replaces the review of one answer. It never touches an item. */
  "review.put": {
    params: {
      sessionId: string;
      messageId: string;
      ifVersion: string | null;
      status: "open" | "resolved" | "dismissed";
      verdict?: "positive" | "negative" | null;
      correction?: string | null;
      comment?: string | null;
      tags?: ReadonlyArray<string> | null;
      assignee?: string | null;
      ifQuestion?: string | null;
      ifAnswer?: string | null;
    };
    value: Review;
  };
  /** A page of matching reviews with their questions and answers, last changed first. */
  "review.query": {
    params: {
      sessionId?: string | null;
      messageId?: string | null;
      status?: "open" | "resolved" | "dismissed" | null;
      assignee?: string | null;
      tag?: string | null;
      limit?: number | null;
      page?: string | null;
    };
    value: ReviewPage;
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
      userId?: string | null;
      previousUserId?: string | null;
      metadata?: Record<string, string | number | boolean | ReadonlyArray<string | number | boolean> | null> | null;
      tools?: ReadonlyArray<object> | null;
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
      userId?: string | null;
    };
    value: Forked;
  };
  /** A page of sessions, newest first. */
  "session.list": {
    params: {
      limit?: number | null;
      page?: string | null;
      userId?: string | null;
    };
    value: SessionPage;
  };
  /** A session and a page of its messages, oldest first; or of one message's prompt and that message. */
  "session.read": {
    params: {
      sessionId: string;
      limit?: number | null;
      page?: string | null;
      throughMessageId?: string | null;
    };
    value: MessagePage;
  };
  /** Pushes each change of one session, or of all, as session/event: from now, or from a cursor. */
  "session.subscribe": {
    params: {
      sessionId?: string | null;
      cursor?: string | null;
      rater?: string | null;
      everything?: boolean | null;
    };
    value: Subscribed;
  };
  /** Takes a whole conversation as it stands, and creates the session on first use. */
  "session.sync": {
    params: {
      sessionId: string;
      messages: ReadonlyArray<object>;
      title?: string | null;
      userId?: string | null;
      previousUserId?: string | null;
      metadata?: Record<string, string | number | boolean | ReadonlyArray<string | number | boolean> | null> | null;
      tools?: ReadonlyArray<object> | null;
      model?: string | null;
      sentAt?: number | null;
      answerId?: string | null;
    };
    value: Synced;
  };
  /** Ends the feed of one session, or the feed of all. */
  "session.unsubscribe": {
    params: {
      sessionId?: string | null;
    };
    value: Unsubscribed;
  };
  /** Removes a signal that was put on an answer. */
  "signal.delete": {
    params: {
      sessionId: string;
      messageId: string;
      name: string;
    };
    value: Absent;
  };
  /** Marks an answer as one that seems to have gone wrong. A signal is no rating. */
  "signal.put": {
    params: {
      sessionId: string;
      messageId: string;
      name: string;
      note?: string | null;
    };
    value: Done;
  };
  /** Removes a person's sessions for good, and their feedback and name from all others. */
  "user.erase": {
    params: {
      userId: string;
    };
    value: UserErased;
  };
}

export type Absent = {
  absent: true;
};

export type AnswerGroup = {
  answers: number;
  positive: number;
  negative: number;
  signals: Record<string, number>;
  key: string | null;
};

export type AnswerPage = {
  rows: Array<AnswerRow>;
  nextPage: string | null;
};

export type AnswerRow = {
  sessionId: string;
  messageId: string;
  createdAt: number;
  title?: string;
  model?: string;
  userId?: string;
  metadata?: Record<string, string | Array<string>>;
  question: string;
  answer: string;
  positive: number;
  negative: number;
  toolsUsed: Array<string>;
  signals: Array<Signal>;
  review?: Review;
};

export type AnswerStats = {
  answers: number;
  positive: number;
  negative: number;
  signals: Record<string, number>;
  groups: Array<AnswerGroup>;
};

export type Appended = {
  appended: number;
};

export type BlockToken = {
  type: string;
  tag: string;
  nesting: number;
  content: string;
  hidden: boolean;
  attrs: Record<string, string | number>;
  children: Array<InlineToken>;
};

export type Comparison = {
  a: Side;
  b: Side;
  difference: Estimate | null;
  concurrent: boolean;
  measures: Record<string, Contrast>;
  headToHead: HeadToHead;
};

export type Contrast = {
  a: Estimate | null;
  b: Estimate | null;
  difference: Estimate | null;
};

export type DeleteData = {
  sessionId: string;
  messageId: string;
  rater?: string;
};

export type DeleteEvent = {
  type: "feedback/message-delete";
  seq: number | null;
  time: number;
  data: DeleteData;
};

export type Done = Record<string, never>;

export type Erased = {
  absent: true;
  forks: Array<string>;
};

export type Estimate = {
  value: number;
  low: number;
  high: number;
};

export type ExportPage = {
  text: string;
  written: number;
  skipped: number;
  nextPage: string | null;
};

export type Filter = {
  sessionId?: string | null;
  messageId?: string | null;
  status?: "open" | "resolved" | "dismissed" | null;
  assignee?: string | null;
  tag?: string | null;
  model?: string | null;
  userId?: string | null;
  metadata?: Record<string, string | number | boolean> | null;
  since?: number | null;
  until?: number | null;
  answeredSince?: number | null;
  answeredUntil?: number | null;
  ratedSince?: number | null;
  ratedUntil?: number | null;
  rating?: "positive" | "negative" | null;
  category?: string | null;
  hasNote?: boolean | null;
  rater?: string | null;
  actor?: string | null;
  text?: string | null;
  search?: string | null;
  question?: string | Array<string> | null;
  answer?: string | Array<string> | null;
  tool?: string | null;
  signal?: string | null;
  rated?: boolean | null;
  reviewed?: boolean | null;
  not?: Filter | Array<Filter> | null;
};

export type Forked = {
  sessionId: string;
};

export type Group = {
  key: string | null;
  positive: number;
  negative: number;
};

export type HeadToHead = {
  a: number;
  b: number;
};

export type HistoryEntry = {
  event: PutEvent | DeleteEvent | ResetEvent | ReviewPutEvent | ReviewDeleteEvent;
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
  scopes: Array<string>;
  actor?: string;
};

export type InlineToken = {
  type: string;
  tag: string;
  nesting: number;
  content: string;
  hidden: boolean;
  attrs: Record<string, string | number>;
};

export type Item = {
  messageId: string;
  rating: "positive" | "negative";
  note?: string;
  category?: string;
  rater?: string;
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
  metadata?: Record<string, string | Array<string>>;
};

export type MessagePage = {
  session: Session;
  messages: Array<Message>;
  nextPage: string | null;
};

export type ParsedMarkdown = {
  tokens: Array<BlockToken>;
};

export type Problem = {
  filter: Record<string, unknown>;
  measure: string;
  answers: number;
  affected: number;
  people: number;
  baseline: number;
  text: string;
};

export type ProblemList = {
  problems: Array<Problem>;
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

export type Review = {
  messageId: string;
  status: "open" | "resolved" | "dismissed";
  verdict?: "positive" | "negative";
  correction?: string;
  comment?: string;
  tags?: Array<string>;
  assignee?: string;
  version: string;
  createdAt: number;
  updatedAt: number;
};

export type ReviewDeleteEvent = {
  type: "review/delete";
  seq: null;
  time: number;
  data: DeleteData;
};

export type ReviewPage = {
  rows: Array<ReviewRow>;
  nextPage: string | null;
};

export type ReviewPutData = {
  sessionId: string;
  review: Review;
};

export type ReviewPutEvent = {
  type: "review/put";
  seq: null;
  time: number;
  data: ReviewPutData;
};

export type ReviewRow = {
  sessionId: string;
  title?: string;
  model?: string;
  actor?: string;
  userId?: string;
  metadata?: Record<string, string | Array<string>>;
  question: string;
  answer: string;
  review: Review;
};

export type Row = {
  sessionId: string;
  title?: string;
  model?: string;
  actor?: string;
  userId?: string;
  metadata?: Record<string, string | Array<string>>;
  question: string;
  answer: string;
  item: Item;
  review?: Review;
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
  userId?: string;
  metadata?: Record<string, string | Array<string>>;
};

export type SessionPage = {
  sessions: Array<Session>;
  nextPage: string | null;
};

export type Side = {
  answers: number;
  positive: number;
  negative: number;
  raters: number;
  people: number;
  negativeRate: Estimate | null;
};

export type Signal = {
  name: string;
  note?: string;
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

export type Synced = {
  appended: number;
  revised: number;
  ids: Array<string>;
};

export type Unsubscribed = {
  subscribed: false;
};

export type UserErased = {
  sessions: number;
  forks: Array<string>;
  external: Array<string>;
};
