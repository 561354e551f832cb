/** The menus that tag, assign and comment on answers. Their targets may be a selection that is still being fetched. */

/** @import { Target } from "../types.js" */
/** @import { Choice } from "../ui/picker.js" */
import { fetchValues } from "../filters/values.js";
import { caller } from "../gateway.js";
import { picker } from "../ui/picker.js";
import { addComment, assign, setTag } from "./actions.js";
import { reviews } from "./reviews.js";

/** @typedef {(run: (targets: Target[]) => void) => void} WithTargets */

/** @type {Set<string>} They are offered again, so that Escape, Undo or a refusal loses nothing typed. */
const typedComments = new Set();
let lastTypedComment = "";

/** @param {string} field */
const fetchUsed = async (field) =>
  (await fetchValues(field, { reviewed: true })).flatMap(({ value }) => value ?? []);

/**
 * @param {Target[]} known The targets that are known so far.
 * @param {WithTargets} withTargets
 */
export function chooseAssignee(known, withTargets) {
  /** @type {(name: string | null) => Choice} */
  const choice = (name) => ({
    label: name ?? "Nobody",
    hint: name === caller.actor ? "You" : "",
    isChecked: known.every((target) => (reviews.shown(target).assignee ?? null) === name),
    choose: () => withTargets((targets) => assign(targets, name)),
  });
  const you = caller.actor ? [caller.actor] : [];
  const choices = fetchUsed("assignee").then((names) => [...new Set([...you, ...names]), null].map(choice));
  /** @param {string} name */
  const other = (name) => (name.toLowerCase() === "nobody" ? choice(null) : { ...choice(name), hint: "New" });
  picker.open("Assign to", choices, { other, isLiteral: true });
}

/**
 * Choosing a tag always adds it, even if a colleague has just done the same. Removing one is another choice.
 * @param {Target[]} known
 * @param {WithTargets} withTargets
 */
export function chooseTag(known, withTargets) {
  /** @type {(tag: string) => Choice} */
  const adding = (tag) => ({
    label: tag,
    isChecked: known.every((target) => reviews.shown(target).tags?.includes(tag)),
    choose: () => withTargets((targets) => setTag(targets, tag, true)),
  });
  /** @type {(tag: string) => Choice} */
  const removing = (tag) => ({
    label: `Remove “${tag}”`,
    choose: () => withTargets((targets) => setTag(targets, tag, false)),
  });
  const own = [...new Set(known.flatMap((target) => reviews.shown(target).tags ?? []))];
  const choices = fetchUsed("tag").then((tags) => [
    ...own.flatMap((tag) => [adding(tag), removing(tag)]),
    ...tags.filter((tag) => !own.includes(tag)).map(adding),
  ]);
  picker.open("Add or remove a tag", choices, {
    other: (tag) => ({ ...adding(tag), hint: "New" }),
    isLiteral: true,
  });
}

/** @param {WithTargets} withTargets */
export function chooseComment(withTargets) {
  /** @type {(text: string) => Choice} */
  const choice = (text) => ({
    label: text,
    hint: "Add to each",
    choose: () => withTargets((all) => addComment(all, text)),
  });
  if (lastTypedComment) typedComments.add(lastTypedComment);
  picker.open("Comment on all", [...typedComments].reverse().map(choice), {
    other: choice,
    onInput: (text) => (lastTypedComment = text),
    isLiteral: true,
    emptyText: "Such as what a good answer must do.",
  });
}
