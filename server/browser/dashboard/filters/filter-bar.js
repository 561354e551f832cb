/** The search box and a chip for each filter. They are drawn from the address, which holds the state. */

import { h, setText } from "../../dom.js";
import { address } from "../address.js";
import { addCommands, commandButton } from "../ui/commands.js";
import { icon } from "../ui/icons.js";
import { button, focusMain, KeyedList, muted, preserveFocus } from "../ui/nodes.js";
import { currentView } from "../views.js";
import { fieldLabel, fieldOf, FIELDS, isExclusion, NOT, valueLabel } from "./fields.js";
import { chooseField, chooseValue, operatorOf } from "./filter-menu.js";
import { clearFilters, filterNames, filterProblems, setFilters, valuesOf } from "./filter.js";

const DEBOUNCE_MS = 200;

/** @param {string} name */
const dateInput = (name) => h("input", { name, type: "date", max: "9999-12-31" });

export class FilterBar {
  #search = h("input", {
    name: "search",
    type: "search",
    placeholder: "Search",
    "aria-label": "Search questions, answers and notes",
  });
  #from = dateInput("from");
  #to = dateInput("to");
  #inputs = [this.#search, this.#from, this.#to];
  #searchBox = h("label", { class: "search" }, icon("search"), this.#search);
  #add = commandButton("filter", {}, icon("filter"), "Filter");
  #chipParent = h("span");
  /** @type {KeyedList<string>} */
  #chips = new KeyedList(
    this.#chipParent,
    (name) => name,
    (name) => this.#createChip(name),
  );
  #dates = h(
    "span",
    { class: "chip dates" },
    h("label", {}, muted("From"), " ", this.#from),
    h("label", {}, muted("To"), " ", this.#to),
    muted("UTC"),
    this.#removeButton("Remove the dates", ["from", "to"]),
  );
  #problems = h("p", { class: "problem", role: "alert" });
  /** @type {Map<string, string>} The value that each input last got from the address. */
  #addressValues = new Map();
  #debounceTimer = 0;
  tools = [this.#searchBox, this.#add];
  element = h(
    "section",
    { class: "filters", "aria-label": "Filters", hidden: true },
    h(
      "div",
      { class: "chips" },
      this.#chipParent,
      this.#dates,
      commandButton("clearFilters", { class: "quiet" }, "Clear filters"),
    ),
    this.#problems,
  );

  constructor() {
    for (const input of [this.#from, this.#to]) input.addEventListener("input", () => this.#apply(input));
    this.#search.addEventListener("input", () => {
      clearTimeout(this.#debounceTimer);
      this.#debounceTimer = setTimeout(() => this.#applySearch(), DEBOUNCE_MS);
    });
    // The next key is meant for what the search finds.
    this.#search.addEventListener("blur", () => this.#debounceTimer && this.#applySearch());
    this.#search.addEventListener("keydown", ({ key, isComposing }) => {
      if (!isComposing && (key === "Enter" || (key === "Escape" && !this.#search.value))) focusMain();
    });
    addCommands({
      search: {
        name: "Search",
        keys: ["/"],
        run: () => this.#search.focus(),
        when: () => currentView().takes("search"),
      },
      filter: { name: "Add a filter", keys: ["f"], run: () => chooseField() },
      clearFilters: {
        name: "Clear filters",
        keys: ["F"],
        run: () => this.#remove(filterNames()),
        when: () => filterNames().length > 0,
      },
    });
  }

  show() {
    for (const input of this.#inputs) {
      const [value = ""] = valuesOf(input.name);
      // Write only values that changed in the address, so that typing is not overwritten.
      if (value !== this.#addressValues.get(input.name) && value !== input.value) input.value = value;
      this.#addressValues.set(input.name, value);
    }
    const names = filterNames();
    this.#chips.show(names.filter((name) => valuesOf(name).length && !this.#addressValues.has(name)));
    setText(this.#problems, filterProblems().join(" "));
    preserveFocus(() => {
      // A date reads as empty while it is being typed over.
      const dates = this.#dates;
      dates.hidden = !(names.includes("from") || names.includes("to") || dates.matches(":focus-within"));
      this.element.hidden = dates.hidden && names.every((name) => name === "search");
      this.#searchBox.hidden = !currentView().takes("search");
    });
  }

  #applySearch() {
    clearTimeout(this.#debounceTimer);
    this.#debounceTimer = 0;
    this.#apply(this.#search);
  }

  /** @param {HTMLInputElement} input */
  #apply(input) {
    // Add one history entry for the whole edit, rather than one for each key.
    setFilters({ [input.name]: input.value }, { replace: Boolean(address.get(input.name)) });
  }

  /** @param {string[]} names */
  #remove(names) {
    this.#add.focus();
    clearFilters(names);
  }

  /**
   * @param {string} label
   * @param {string[]} names
   */
  #removeButton(label, names) {
    return button(() => this.#remove(names), { class: "square", "aria-label": label }, icon("close"));
  }

  /** @param {string} name */
  #createChip(name) {
    const field = fieldOf(name);
    const opposite = isExclusion(name) ? field : NOT + field;
    const label = fieldLabel(field) + (isExclusion(name) ? ` ${operatorOf(name)}` : "");
    const invert = () => {
      setFilters({ [name]: "", [opposite]: [...new Set([...valuesOf(name), ...valuesOf(opposite)])] });
      (this.#chips.elementOf(opposite)?.querySelector("button") ?? this.#add).focus();
    };
    const operatorLabel = `${operatorOf(name)}: change ${fieldLabel(field)} to “${operatorOf(opposite)}”`;
    const operator = button(invert, { class: "operator", "aria-label": operatorLabel }, operatorOf(name));
    const value = h("bdi");
    const change = button(() => chooseValue(name.replace(/^(not\.)?hasModel$/, "$1model")), {}, value);
    const remove = this.#removeButton(`Remove the filter ${label}`, [name]);
    return {
      element: h("span", { class: "chip" }, muted(fieldLabel(field)), operator, change, remove),
      update() {
        const values = valuesOf(name);
        const text = values.map((each) => valueLabel(field, each)).join(" or ");
        setText(value, text);
        change.ariaLabel = `${label} ${text}`;
        operator.disabled =
          !currentView().takes(opposite) || (values.length > 1 && !FIELDS.get(field)?.takesMany);
      },
    };
  }
}
