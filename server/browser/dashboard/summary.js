/** The totals and the three charts. */

/** @import { Client } from "../client/client.js" */
/** @import { Stats } from "../client/types.js" */
import { setText } from "../element/dom.js";
import { categoryName } from "../element/words.js";
import { BarChart } from "./bar-chart.js";
import { DayChart } from "./day-chart.js";
import { negativeRate, number, total } from "./format.js";
import { byId } from "./nodes.js";
import { place } from "./place.js";

export class Summary {
  #client;
  #days = new DayChart(byId("by-day"));
  #models = new BarChart(byId("by-model"), "model", (key) => key ?? "Unknown model");
  #categories = new BarChart(byId("by-category"), "category", (key) =>
    key ? categoryName(key) : "No category",
  );

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Stats>} The whole store by model, whatever the filter.
   */
  async load(signal) {
    /** @type {(groupBy: string, filter: object) => Promise<Stats>} */
    const stats = (groupBy, filter) =>
      this.#client.call("messageFeedback.stats", { ...filter, groupBy }, { signal });
    const { filter, isFiltered } = place;
    const [days, models, categories, everything] = await Promise.all([
      stats("day", filter),
      stats("model", filter),
      stats("category", filter),
      isFiltered ? stats("model", {}) : null,
    ]);
    setText(byId("total"), number(total(models)));
    setText(byId("positive"), number(models.positive));
    setText(byId("negative"), number(models.negative));
    setText(byId("negative-rate"), negativeRate(models));
    this.#days.show(days.groups);
    this.#models.show(models.groups);
    this.#categories.show(categories.groups);
    return everything ?? models;
  }
}
