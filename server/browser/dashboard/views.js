/** The dashboard's views, and which of them the address names. */

/** @import { Changes } from "./address.js" */
/** @import { Filter } from "./types.js" */
/** @import { IconName } from "./ui/icons.js" */
import { address, NOTHING_OPEN } from "./address.js";
import { fieldOf, isFilter, METADATA, NOT } from "./filters/fields.js";
import { caller } from "./gateway.js";

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} name
 * @property {string} key Its shortcut.
 * @property {IconName} icon
 * @property {"desk" | "overview" | "compare" | "export"} screen
 * @property {(filter: string) => boolean} takes Whether the filter applies to this view.
 * @property {string[]} [clearsOnEntry] Filters that it supports, but that are cleared when the user switches to it.
 * @property {"ratings" | "reviews" | "answers"} [lists] What the gateway is asked for, if it is a list.
 * @property {() => Filter} [fixed] Filters that the view always applies.
 * @property {string} [emptyText] What its list says if it is empty with no filter.
 */

const ANSWER_FILTERS = ["model", "hasModel", "userId", "sessionId", "tool", "question", "from", "to"];

/** @type {View} */
const INBOX = {
  id: "inbox",
  name: "Inbox",
  key: "1",
  icon: "inbox",
  screen: "desk",
  lists: "ratings",
  takes: (filter) => !["rating", "status", "rated"].includes(fieldOf(filter)),
  fixed: () => ({ rating: "negative", status: "open" }),
  emptyText: "All clear. No complaint is waiting.",
};

/** @type {View} */
const ALL = {
  id: "all",
  name: "All feedback",
  key: "3",
  icon: "list",
  screen: "desk",
  lists: "ratings",
  takes: (filter) => fieldOf(filter) !== "rated",
  fixed: () => ({ rated: true }),
};

/** @type {View} */
export const ANSWERS = {
  id: "answers",
  name: "Answers",
  key: "8",
  icon: "chat",
  screen: "desk",
  lists: "answers",
  takes: () => true,
  emptyText: "No answer has been stored yet.",
};

/** @type {View} */
export const OVERVIEW = {
  id: "overview",
  name: "Overview",
  key: "5",
  icon: "chart",
  screen: "overview",
  takes: () => true,
  // These lead to one problem's answers. Among those alone, every rate is extreme and no problem stands out.
  clearsOnEntry: ["rating", "rated", "signal", "question", "answer"],
};

/** @type {View} */
export const EXPORT = {
  id: "export",
  name: "Export",
  key: "7",
  icon: "download",
  screen: "export",
  takes: (filter) => !Object.hasOwn(EXPORT.fixed?.() ?? {}, fieldOf(filter)),
  fixed: () => exportedList()?.fixed?.() ?? {},
};

/** @type {View[]} */
export const VIEWS = [
  INBOX,
  {
    id: "mine",
    name: "Assigned to me",
    key: "2",
    icon: "person",
    screen: "desk",
    lists: "reviews",
    takes: (filter) => ["tag", "sessionId"].includes(filter),
    fixed: () => ({ status: "open", assignee: caller.actor }),
    emptyText: "Nothing is assigned to you.",
  },
  ALL,
  {
    id: "reviewed",
    name: "Reviewed",
    key: "4",
    icon: "resolved",
    screen: "desk",
    lists: "reviews",
    takes: (filter) => ["status", "assignee", "tag", "sessionId"].includes(filter),
    fixed: () => ({ reviewed: true }),
    emptyText: "No answer has been reviewed yet.",
  },
  OVERVIEW,
  ANSWERS,
  {
    id: "compare",
    name: "Compare",
    key: "6",
    icon: "compare",
    screen: "compare",
    // A filter on the ratings or the signals themselves would skew the rates.
    takes: (filter) => ANSWER_FILTERS.includes(fieldOf(filter)) || fieldOf(filter).startsWith(METADATA),
  },
  EXPORT,
];

/**
 * "Assigned to me" needs a signed-in user, so it is hidden on a gateway without tokens.
 * @param {View} view
 */
export const isOffered = (view) => view.id !== "mine" || Boolean(caller.actor);

/** @param {string} id */
const viewNamed = (id) => VIEWS.find((view) => view.id === id && isOffered(view));

/** If the address names no view, it is the inbox, or else the shortest list that takes its filters. */
export function currentView() {
  const filters = address.names.filter(isFilter);
  return (
    viewNamed(address.get("view")) ?? (!filters.length ? INBOX : filters.every(ALL.takes) ? ALL : ANSWERS)
  );
}

/** @returns {View | undefined} The list that Export was opened from. */
export function exportedList() {
  const view = viewNamed(address.get("list"));
  return view?.lists ? view : undefined;
}

/** The list that is shown or exported, if any. */
export function currentList() {
  const view = currentView();
  return view === EXPORT ? exportedList() : view.lists && view;
}

/** @param {View} view */
export const takesExclusions = (view) => view.takes(`${NOT}model`);

/**
 * Returns the address changes that switch to a view, keeping the filters that apply to it.
 * @param {View} view
 * @returns {Changes}
 */
export function changesToShow(view) {
  const from = currentView();
  if (view === from && !view.lists) return {};
  /** @param {string} name */
  const follows = (name) =>
    isFilter(name) && from.takes(name) && view.takes(name) && !view.clearsOnEntry?.includes(name);
  const dropped = Object.fromEntries(
    address.names.filter((name) => !follows(name)).map((name) => [name, ""]),
  );
  return { ...dropped, ...NOTHING_OPEN, view: view.id, list: view === EXPORT && from.lists ? from.id : "" };
}
