/** Downloads what the filter matches, in any export format. */

/** @import { Client } from "../client/client.js" */
import { h, setText } from "../element/dom.js";
import { causeOf, counted } from "../element/words.js";
import { byId } from "./nodes.js";
import { place } from "./place.js";

const KEEP_FILE_MS = 60_000;
const megabytes = new Intl.NumberFormat(undefined, {
  style: "unit",
  unit: "megabyte",
  maximumFractionDigits: 1,
});

/** @param {Client} client */
export function setUpExport(client) {
  const menu = byId("formats");
  for (const button of menu.querySelectorAll("button")) {
    button.addEventListener("click", async () => {
      menu.hidePopover();
      button.disabled = true;
      await download(client, button.value).catch((error) => say(`The export failed. ${causeOf(error)}`));
      button.disabled = false;
    });
  }
}

/**
 * @param {Client} client
 * @param {string} format
 */
async function download(client, format) {
  const name = ["csv", "jsonl"].includes(format) ? `feedback.${format}` : `feedback-${format}.jsonl`;
  const params = { ...place.filter, format, limit: 1000 };
  let file = new Blob([], { type: format === "csv" ? "text/csv" : "application/jsonl" });
  let skipped = 0;
  let page;
  do {
    say(`Preparing ${name}… ${megabytes.format(file.size / 1e6)}`);
    /** @type {{text: string, skipped: number, nextPage: string | null}} */
    const reply = await client.call("messageFeedback.export", { ...params, page });
    file = new Blob([file, reply.text], { type: file.type });
    skipped += reply.skipped;
    page = reply.nextPage;
  } while (page);

  const leftOut = skipped ? ` Skipped ${counted(skipped, "rating")} with an empty prompt or answer.` : "";
  if (!file.size) return say(`Nothing here makes a row of ${format.toUpperCase()}.${leftOut}`);
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
  say(`Downloaded ${name}.${leftOut}`);
}

/** @param {string} text */
function say(text) {
  setText(byId("export-status"), text);
}
