/** Previews an export of what the filters select, or of the list that the user came from, and downloads it. */

/** @import { Format } from "./formats.js" */
import { h, setText } from "../../dom.js";
import { formatCount } from "../../element/words.js";
import { address } from "../address.js";
import { currentFilter, filterNames, withListsDates } from "../filters/filter.js";
import { formatNumber } from "../format.js";
import { fetchPages } from "../gateway.js";
import { Loader } from "../loader.js";
import { icon } from "../ui/icons.js";
import { button, draw, muted, page, tag } from "../ui/nodes.js";
import { exportedList } from "../views.js";
import { Downloads } from "./downloads.js";
import { fileName, formatNamed, PURPOSES } from "./formats.js";

const PREVIEW_PAGES = 8; // Up to 4 MiB. Counting every row of a larger file costs as much as exporting it.
const SAMPLE_LENGTH = 3000;

export class Export {
  parameters = ["format", "split", "ids", "list"];
  /** @type {Map<string, HTMLInputElement>} */
  #radios = new Map();
  #split = h(
    "select",
    { "aria-label": "Split" },
    new Option("All rows", ""),
    new Option("Train split, about 90%", "train"),
    new Option("Test split, about 10%", "test"),
  );
  #ids = h("input", { type: "checkbox" });
  #scope = h("p", { class: "scope" });
  #name = h("h2");
  #size = h("p", { class: "figure" });
  #explanation = h("p", { class: "muted" });
  #sample = h("div");
  #downloads = new Downloads();
  #preview = h(
    "section",
    { class: "card preview" },
    h(
      "header",
      {},
      h("div", {}, this.#name, this.#size),
      button(() => this.#downloads.add(chosenFile()), { class: "primary" }, icon("download"), "Download"),
    ),
    this.#downloads.element,
    this.#explanation,
    h("div", { class: "options" }, this.#split, h("label", {}, this.#ids, "Add session and message ids")),
    this.#sample,
  );
  element = page(
    "Export",
    "",
    this.#scope,
    h(
      "div",
      { class: "export" },
      h(
        "div",
        { class: "purposes", role: "radiogroup", "aria-label": "Format" },
        ...PURPOSES.map(({ name, goal, formats }) =>
          h(
            "div",
            { class: "card formats", role: "group", "aria-label": name },
            h("h2", {}, name, " ", muted(goal)),
            ...formats.map((format) => this.#renderFormat(format)),
          ),
        ),
      ),
      this.#preview,
    ),
  );
  #loader = new Loader({
    element: this.#preview,
    clear: () => this.#showPreview("Counting…"),
    fail: () => this.#showPreview("–"),
    polls: () => true,
    load: (signal) => this.#loadPreview(signal),
  });

  constructor() {
    this.#split.addEventListener("change", () => address.go({ split: this.#split.value }, { replace: true }));
    this.#ids.addEventListener("change", () =>
      address.go({ ids: this.#ids.checked ? "true" : "" }, { replace: true }),
    );
  }

  start() {
    const { format, params, name } = chosenFile();
    for (const [id, radio] of this.#radios) radio.checked = id === format.id;
    this.#split.value = params.split ?? "";
    Object.assign(this.#ids, { checked: Boolean(params.ids), disabled: !format.takesIds });
    setText(this.#name, (this.#preview.ariaLabel = name));
    this.#drawScope();
    this.#downloads.forgetOutcomes();
    this.#loader.start();
  }

  stop() {
    this.#loader.stop();
  }

  refresh() {
    this.#loader.refresh();
  }

  /** @param {Format} format */
  #renderFormat({ id, name, row, use }) {
    const radio = h("input", { type: "radio", name: "format" });
    radio.addEventListener("change", () => address.go({ format: id }, { replace: true }));
    this.#radios.set(id, radio);
    return h("label", {}, radio, h("b", {}, name), " ", tag(use), " ", muted(row));
  }

  #drawScope() {
    const list = exportedList();
    const filtered = filterNames().length ? " under these filters" : "";
    draw(this.#scope, [list?.id, filtered], () =>
      list?.fixed
        ? [
            h("span", {}, "This exports the list ", h("b", {}, list.name), `${filtered}.`),
            button(() => address.go({ list: "" }), {}, "Export everything"),
          ]
        : [`This exports everything${filtered}.`],
    );
  }

  /** @param {AbortSignal} signal */
  async #loadPreview(signal) {
    const { format, params } = chosenFile();
    let [rows, skipped, pagesRead, sample, isPartial] = [0, 0, 0, "", false];
    for await (const page of fetchPages("messageFeedback.export", params, signal)) {
      rows += page.written;
      skipped += page.skipped;
      sample ||= page.written ? page.text : "";
      isPartial = page.nextPage !== null;
      if (++pagesRead === PREVIEW_PAGES) break;
    }
    const labels =
      format.skips &&
      "It takes the answers that have a rating or a review. A verdict outweighs the raters, and a correction is one more good answer.";
    const atLeast = isPartial ? "At least " : "";
    const skips = skipped > 0 && `${atLeast}${formatNumber(skipped)} will be skipped. ${format.skips}`;
    this.#showPreview(
      `${atLeast}${formatCount(rows, "row")}`,
      [labels, skips, (skipped || !rows) && format.advice].filter(Boolean).join(" "),
      sample && sampleOf(sample, format.id),
    );
  }

  /** @param {string} size */
  #showPreview(size, explanation = "", sample = "") {
    setText(this.#size, size);
    setText(this.#explanation, explanation);
    draw(this.#sample, sample, () => [
      sample && h("h3", {}, "It begins with"),
      sample && h("pre", { tabindex: "0" }, sample),
    ]);
  }
}

function chosenFile() {
  const format = formatNamed(address.get("format"));
  const split = ["train", "test"].find((each) => each === address.get("split"));
  const ids = format.takesIds && address.get("ids") === "true";
  return {
    format,
    name: fileName(format, split),
    params: { ...withListsDates(currentFilter()), format: format.id, split, ids },
  };
}

/**
 * @param {string} text The beginning of the file.
 * @param {string} format
 */
function sampleOf(text, format) {
  const lines = text.split("\n", 4);
  const sample = format === "csv" ? lines.join("\n") : JSON.stringify(JSON.parse(lines[0] ?? ""), null, 2);
  return sample.length > SAMPLE_LENGTH ? `${sample.slice(0, SAMPLE_LENGTH)}…` : sample;
}
