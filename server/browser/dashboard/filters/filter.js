/** Reads and changes the filters in the address. */

/** @import { Changes } from "../address.js" */
/** @import { Filter } from "../types.js" */
import { address } from "../address.js";
import { DAY_MS, isoDay } from "../format.js";
import { currentList, currentView } from "../views.js";
import { fieldLabel, fieldOf, FIELDS, isExclusion, isFilter, METADATA, NOT } from "./fields.js";

/** The filters in the address that apply to its view, valid or not. */
export function filterNames() {
  const view = currentView();
  return address.names.filter((name) => isFilter(name) && view.takes(name));
}

/**
 * @param {string} field
 * @param {string} value
 */
export function isValid(field, value) {
  // The round trip rejects 31 February, which Date.parse reads as a day in March.
  if (field === "from" || field === "to")
    return !isNaN(Date.parse(value)) && isoDay(Date.parse(value)) === value;
  const { values, pattern } = FIELDS.get(field) ?? {};
  return values ? Object.hasOwn(values, value) : (pattern?.test(value) ?? true);
}

/**
 * Returns the valid values that the address gives a filter.
 * @param {string} name
 */
export function valuesOf(name) {
  const takesMany = isExclusion(name) || FIELDS.get(name)?.takesMany;
  return address
    .getAll(name)
    .slice(0, takesMany ? undefined : 1)
    .filter((value) => isValid(fieldOf(name), value));
}

/**
 * Returns one field's values as params for the gateway's methods.
 * @param {string} field
 * @param {string[]} values
 * @returns {Filter}
 */
export function paramsOf(field, values) {
  const { isText, takesMany } = FIELDS.get(field) ?? {};
  const [value, ...others] = isText ? values.map((each) => each.trim()).filter(Boolean) : values;
  if (value === undefined) return {};
  if (field.startsWith(METADATA)) return { metadata: { [fieldLabel(field)]: value } };
  if (field === "from") return { since: Date.parse(value) };
  if (field === "to") return { until: Date.parse(value) + DAY_MS };
  if (field === "hasNote" || field === "rated") return { [field]: value === "true" };
  if (field === "hasModel") return { model: "" };
  return { [field]: takesMany && others.length ? [value, ...others] : value };
}

/**
 * @param {Filter} filter
 * @param {Filter} added
 * @returns {Filter}
 */
export function narrowed(filter, added) {
  return {
    ...filter,
    ...added,
    ...(added.metadata && { metadata: { ...filter.metadata, ...added.metadata } }),
  };
}

/**
 * Returns the current view's filters as params for the gateway's methods.
 * @param {string[]} [ignored] Filters to leave out.
 * @returns {Filter}
 */
export function currentFilter(ignored = []) {
  /** @type {Filter} */
  let filter = {};
  const excluded = [];
  for (const name of filterNames().filter((each) => !ignored.includes(each))) {
    if (isExclusion(name)) excluded.push(...valuesOf(name).map((value) => paramsOf(fieldOf(name), [value])));
    else filter = narrowed(filter, paramsOf(name, valuesOf(name)));
  }
  const not = excluded.filter((each) => Object.keys(each).length);
  return { ...filter, ...(not.length > 0 && { not }), ...currentView().fixed?.() };
}

/**
 * `since` and `until` test a rating's time in some methods and formats, and an answer's in others. This returns
 * the filter with dates that mean in all of them what they mean in the list that is shown or exported.
 * @param {Filter} filter
 * @returns {Filter}
 */
export function withListsDates(filter) {
  const { since, until, ...rest } = filter;
  const { lists } = currentList() ?? {};
  if (lists === "ratings") return { ...rest, ratedSince: since, ratedUntil: until };
  return lists === "answers" ? { ...rest, answeredSince: since, answeredUntil: until } : filter;
}

/** Returns a sentence for each problem with the filters. */
export function filterProblems() {
  const { since, until } = currentFilter();
  const problems = filterNames().flatMap((name) =>
    address
      .getAll(name)
      .filter((value) => !isValid(fieldOf(name), value))
      .map((value) => `“${value}” is not valid for ${fieldLabel(fieldOf(name))}, so it is ignored.`),
  );
  return since >= until ? [...problems, "From is after To, so nothing can match."] : problems;
}

/**
 * Returns the address changes that filter by one value, or null if no filter can express it.
 * @param {string} name
 * @param {string | null} value
 * @returns {Changes | null}
 */
export function changesToSelect(name, value) {
  if (name === "model") return { model: value ?? "", hasModel: value === null ? "false" : "" };
  if (name === `${NOT}model` && value === null) return { [`${NOT}hasModel`]: "false" };
  if (!value) return null;
  return { [name]: isExclusion(name) ? [...new Set([...valuesOf(name), value])] : value };
}

/**
 * Returns the address changes that narrow the current filters to those of a problem.
 * @param {Filter} filter
 * @returns {Changes}
 */
export function changesToNarrow({
  since,
  until,
  model,
  metadata = {},
  tool,
  question,
  answer,
  rating,
  signal,
}) {
  const changes = {
    from: since === undefined ? undefined : isoDay(since),
    to: until === undefined ? undefined : isoDay(until - 1),
    ...(model !== undefined && changesToSelect("model", model || null)),
    ...Object.fromEntries(Object.entries(metadata).map(([key, value]) => [METADATA + key, value])),
    ...{ tool, question, answer, rating, signal },
  };
  return Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined));
}

/**
 * @param {Changes} changes
 * @param {{replace?: boolean}} [options]
 */
export function setFilters(changes, options) {
  address.go({ view: currentView().id, ...changes }, options);
}

/** @param {string[]} names */
export function clearFilters(names) {
  setFilters(Object.fromEntries(names.map((name) => [name, ""])));
}
