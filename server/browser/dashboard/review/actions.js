/** A reviewer's actions on one or many answers, what they are told of the outcome, and the undo stack. */

/** @import { Rating, ReviewValue, Target } from "../types.js" */
/** @import { TextField } from "./drafts.js" */
/** @import { Edit, Fields } from "./edits.js" */
/** @import { Outcome } from "./outbox.js" */
import { formatCount } from "../../element/words.js";
import { address, changesToOpen } from "../address.js";
import { explain } from "../errors.js";
import { formatNumber } from "../format.js";
import { showToast } from "../ui/toast.js";
import { ANSWERS, changesToShow, currentView } from "../views.js";
import { drafts, isOutdated, TEXT_FIELDS, valueOfDraft } from "./drafts.js";
import { Clash, tagField } from "./edits.js";
import { outbox } from "./outbox.js";
import { reviews } from "./reviews.js";

const STATUS_VERBS = { open: "Reopened", resolved: "Resolved", dismissed: "Dismissed" };

/** @typedef {{edits: Edit[]}} Undo The edits that take one action back. */

/** @type {Undo[]} Oldest first. */
const undoStack = [];

export const canUndo = () => undoStack.length > 0;

/** Goes on saving after a sign-in, beginning with anything that an earlier page left. */
export function resumeActions() {
  for (const save of outbox.resume())
    save.then((outcomes) =>
      report(outcomes, () => showToast("Saved what was waiting from your last visit.")),
    );
}

/**
 * Sets the status, and saves any drafts for these answers with it.
 * @param {Target[]} targets
 * @param {ReviewValue["status"]} status
 */
export function setStatus(targets, status) {
  // Only someone who has seen that an answer is closed asks to reopen it.
  const edits = targets.map((target) =>
    editOf(target, { status }, status === "open" ? { status: reviews.shown(target).status } : undefined),
  );
  const isCorrected = targets.some(
    (target) => reviews.shown(target).correction || drafts.get(target, "correction"),
  );
  const hint =
    status === "dismissed" && isCorrected ? " A dismissed answer's correction reaches no training file." : "";
  return perform(
    edits.map((edit) => withDrafts(edit, TEXT_FIELDS)),
    (answers) => `${STATUS_VERBS[status]} ${answers}.${hint}`,
    edits, // Undo leaves the texts saved.
  );
}

/**
 * @param {Target} target
 * @param {TextField} field
 */
export function saveDraft(target, field) {
  return perform([withDrafts(editOf(target, {}), [field])], () => `Saved the ${field}.`);
}

/**
 * Gives a verdict. A repeated key removes only one that was given on this page, so that two reviewers who both
 * press B do not cancel each other. A click on a pressed button removes anyone's, once it has been seen.
 * @param {Target[]} targets
 * @param {Rating} rating
 * @param {boolean} isToggle
 */
export function giveVerdict(targets, rating, isToggle) {
  // Once they have closed the answer, a key is meant for the next one, which may be slow to open.
  /** @param {Target} target */
  const isDone = (target) => reviews.isOwn(target, "status") && reviews.shown(target).status !== "open";
  /** @param {Target} target */
  const takesBack = (target) =>
    reviews.seen(target, { isLooking: true }).verdict === rating &&
    (isToggle || (reviews.isOwn(target, "verdict") && !isDone(target)));
  if (targets.every(takesBack)) return removeVerdict(targets);
  const word = rating === "positive" ? "good" : "bad";
  return setFields(targets, { verdict: rating }, (answers) => `Marked ${answers} as ${word}.`);
}

/** @param {Target[]} targets */
export function removeVerdict(targets) {
  const edits = targets.map((target) =>
    editOf(target, { verdict: null }, reviews.seen(target, { isLooking: true })),
  );
  return perform(edits, (answers) => `Removed the verdict on ${answers}.`);
}

/**
 * @param {Target[]} targets
 * @param {string | null} assignee
 */
export function assign(targets, assignee) {
  return setFields(targets, { assignee }, (answers) =>
    assignee ? `Assigned ${answers} to ${assignee}.` : `Unassigned ${answers}.`,
  );
}

/**
 * @param {Target[]} targets
 * @param {string} tag
 * @param {boolean} isWanted
 */
export function setTag(targets, tag, isWanted) {
  return setFields(targets, { [tagField(tag)]: isWanted ? tag : null }, (answers) =>
    isWanted ? `Tagged ${answers} “${tag}”.` : `Removed “${tag}” from ${answers}.`,
  );
}

/**
 * Adds a text to each answer's comment, below any that it has.
 * @param {Target[]} targets
 * @param {string} text
 */
export function addComment(targets, text) {
  const edits = targets.map((target) => {
    const { comment } = reviews.shown(target);
    const joined = comment?.split("\n\n").includes(text)
      ? comment
      : [comment, text].filter(Boolean).join("\n\n");
    return editOf(target, { comment: joined.toWellFormed() }, { comment: comment ?? null });
  });
  return perform(edits, (answers) => `Commented on ${answers}.`);
}

export const undoLatest = () => undo(undoStack.at(-1));

/**
 * Undoes an action, unless that has been asked for already, and returns to its answer if it had just one.
 * @param {Undo | undefined} entry
 */
async function undo(entry) {
  if (!entry || !undoStack.includes(entry)) return;
  undoStack.splice(undoStack.indexOf(entry), 1);
  const { edits } = entry;
  const [only] = edits.length === 1 ? edits : [];
  if (only) show(only.target, { replace: true });
  if (!edits.length) return showToast("There is nothing to undo: your last action changed nothing.");
  const outcomes = await outbox.save(edits);
  report(outcomes, () => showToast("Undone."));
  // A text that is taken out of the review becomes a draft again.
  for (const { edit, error } of only ? outcomes : [])
    for (const field of TEXT_FIELDS) {
      const { target, from, to } = edit;
      if (from[field] && !error && !drafts.get(target, field))
        drafts.set(target, field, { text: from[field], base: to[field] ?? undefined, seen: target.seen });
    }
}

/**
 * @param {Target[]} targets
 * @param {Fields} to
 * @param {(answers: string) => string} describe
 */
function setFields(targets, to, describe) {
  return perform(
    targets.map((target) => editOf(target, to)),
    describe,
  );
}

/**
 * @param {Target} target
 * @param {Fields} to
 * @param {Fields} fields What its author saw.
 * @returns {Edit}
 */
function editOf(target, to, fields = reviews.seen(target)) {
  const { key, sessionId, messageId, seen } = target;
  const from = Object.fromEntries(Object.keys(to).map((field) => [field, fields[field] ?? null]));
  return { target: { key, sessionId, messageId, seen }, from, to };
}

/**
 * @param {Edit} edit
 * @param {TextField[]} fields
 * @returns {Edit}
 */
function withDrafts({ target, from, to }, fields) {
  for (const field of fields) {
    const draft = drafts.get(target, field);
    if (!draft) continue;
    from = { ...from, [field]: draft.base ?? null };
    to = { ...to, [field]: valueOfDraft(draft) ?? null };
    if (!target.seen || isOutdated(draft, target)) target = { ...target, seen: draft.seen };
  }
  return { target, from, to };
}

/**
 * @param {Edit[]} edits
 * @param {(answers: string) => string} describe
 * @param {Edit[]} undoable For each edit, the part of it that Undo takes back.
 */
async function perform(edits, describe, undoable = edits) {
  if (!edits.length) return;
  const entry = {
    edits: undoable.map(({ target, from, to }) => ({ target, from: to, to: from, isUndo: true })),
  };
  undoStack.push(entry); // At once, so that it can be undone while it waits for the gateway.
  const outcomes = await outbox.save(edits);
  entry.edits = entry.edits.filter((_, index) => outcomes[index]?.hasChanged);
  const [changed, unchanged] = [entry.edits.length, edits.length - entry.edits.length];
  report(outcomes, () => {
    if (!changed) return showToast("Nothing changed: that had already been done.");
    const others = unchanged ? ` ${formatNumber(unchanged)} more already had that.` : "";
    const action = { name: "Undo", run: () => undo(entry) };
    showToast(describe(formatCount(changed, "answer")) + others, { action });
  });
}

/**
 * Drops the drafts that were saved, and tells of any edit that was not.
 * @param {Outcome[]} outcomes
 * @param {() => void} onAllSaved
 */
function report(outcomes, onAllSaved) {
  const saved = outcomes.filter(({ error }) => !error);
  for (const { edit } of saved)
    for (const field of TEXT_FIELDS)
      if (field in edit.to) drafts.settle(edit.target, field, edit.to[field] ?? undefined);
  const failed = outcomes.find(({ error }) => error);
  if (!failed) return onAllSaved();
  const { edit, error } = failed;
  const none = edit.isUndo ? "Not undone." : "Not saved.";
  const extent = saved.length
    ? `Saved ${formatNumber(saved.length)} of ${formatNumber(outcomes.length)}.`
    : none;
  const cause = error instanceof Clash ? error.message : explain(error);
  showToast(`${extent} ${cause}`, {
    action: { name: "Show", run: () => show(edit.target) },
    kind: "problem",
  });
}

/**
 * @param {Target} target
 * @param {{replace?: boolean}} [options]
 */
function show(target, options) {
  if (currentView().lists) address.go(changesToOpen(target), options);
  else address.go({ ...changesToShow(ANSWERS), ...changesToOpen(target) });
}
