/** The links to the views, and the number of answers in the inbox. */

/** @import { View } from "../views.js" */
import { h, setAttributes, setText } from "../../dom.js";
import { address } from "../address.js";
import { formatCompact } from "../format.js";
import { countAnswers } from "../gateway.js";
import { Loader } from "../loader.js";
import { addCommands } from "../ui/commands.js";
import { icon } from "../ui/icons.js";
import { changesToShow, currentView, isOffered, VIEWS } from "../views.js";

export class Navigation {
  #count = h("span", { class: "count" });
  #links = new Map(VIEWS.map((view) => [view, this.#createLink(view)]));
  element = h("nav", { "aria-label": "Views" }, ...this.#links.values());
  loader = new Loader({
    isCostly: true,
    load: async (signal) => {
      const { answers } = await countAnswers({ rating: "negative", status: "open" }, signal);
      setText(this.#count, answers ? formatCompact(answers) : "");
    },
  });

  constructor() {
    for (const view of VIEWS) {
      const run = () => address.go(changesToShow(view));
      addCommands({
        [view.id]: { name: `Go to ${view.name}`, keys: [view.key], run, when: () => isOffered(view) },
      });
    }
  }

  show() {
    for (const [view, link] of this.#links) {
      const isCurrent = view === currentView();
      if (isCurrent && !link.ariaCurrent) link.scrollIntoView({ block: "nearest", inline: "nearest" });
      setAttributes(link, { hidden: !isOffered(view), "aria-current": isCurrent && "page" });
    }
  }

  /** @param {View} view */
  #createLink(view) {
    return address.link(
      () => changesToShow(view),
      { class: `to-${view.id}`, title: view.name, hidden: !isOffered(view) },
      icon(view.icon),
      h("span", { class: "name" }, view.name),
      view.id === "inbox" && this.#count,
    );
  }
}
