/** The menus that add a filter: first the field, then one of its values. */

/** @import { Choice } from "../ui/picker.js" */
import { DAY_MS, formatNumber, isoDay } from "../format.js";
import { picker } from "../ui/picker.js";
import { currentView, takesExclusions } from "../views.js";
import { fieldLabel, fieldOf, FIELDS, isExclusion, METADATA, NOT, valueLabel } from "./fields.js";
import { changesToSelect, currentFilter, isValid, setFilters, withListsDates } from "./filter.js";
import { fetchMetadataFields, fetchValues } from "./values.js";

const SET_ELSEWHERE = ["search", "hasModel", "from", "to"];
const PERIODS = { Today: 1, "Last 7 days": 7, "Last 30 days": 30 };

/** @param {string} name */
export function operatorOf(name) {
  if (FIELDS.get(fieldOf(name))?.isText) return isExclusion(name) ? "does not contain" : "contains";
  return isExclusion(name) ? "is not" : "is";
}

/** @param {"" | typeof NOT} prefix */
export function chooseField(prefix = "") {
  const view = currentView();
  const title = prefix ? "Exclude by" : "Filter by";
  /** @type {(field: string) => Choice} */
  const choice = (field) => ({
    label: fieldLabel(field) + (FIELDS.get(field)?.isText ? ` ${operatorOf(prefix + field)}` : ""),
    hint: field.startsWith(METADATA) ? "Metadata" : "",
    choose: () => chooseValue(prefix + field),
  });
  const choices = [...FIELDS.keys()]
    .filter((field) => view.takes(prefix + field) && !SET_ELSEWHERE.includes(field))
    .map(choice);
  if (!prefix && view.takes("from")) choices.push({ label: "Date", choose: choosePeriod });
  if (!prefix && takesExclusions(view))
    choices.push({ label: "Is not…", hint: "Exclude a value", choose: () => chooseField(NOT) });
  if (!view.takes(METADATA)) return picker.open(title, choices);
  picker.open(
    title,
    fetchMetadataFields(withListsDates(currentFilter())).then(
      (fields) => [...choices, ...fields.map(choice)],
      () => choices,
    ),
    { other: (key) => choice(METADATA + key) },
  );
}

/** @param {string} name */
export function chooseValue(name) {
  const field = fieldOf(name);
  const { values, pattern, isText } = FIELDS.get(field) ?? {};
  /** @type {(offered: {value: string | null, count?: number}) => Choice} */
  const choice = ({ value, count }) => ({
    label: valueLabel(field, value),
    hint: count === undefined ? "" : formatNumber(count),
    choose: () => setFilters(changesToSelect(name, value) ?? {}),
  });
  /** @param {string} text */
  const other = (text) => {
    const value = pattern ? text.toLowerCase().replace(/\s+/g, "-") : text;
    return !values && isValid(field, value) ? choice({ value }) : undefined;
  };
  // The new value replaces the filter's present one, so that does not narrow the choices.
  const filter = currentFilter(name === "model" ? [name, "hasModel"] : isExclusion(name) ? [] : [name]);
  picker.open(
    isText || isExclusion(name) ? `${fieldLabel(field)} ${operatorOf(name)}` : fieldLabel(field),
    fetchValues(field, withListsDates(filter)).then((all) =>
      all.filter(({ value }) => changesToSelect(name, value)).map(choice),
    ),
    { other, isLiteral: isText },
  );
}

/** Offers preset periods. Once one is chosen, the filter bar shows inputs for any other dates. */
function choosePeriod() {
  const choices = Object.entries(PERIODS).map(([label, days]) => ({
    label,
    choose: () => setFilters({ from: isoDay(Date.now() - (days - 1) * DAY_MS), to: "" }),
  }));
  picker.open("Date", choices);
}
