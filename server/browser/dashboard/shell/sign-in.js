/**
 * Takes a token from the form, a sign-in link or another tab, and keeps it in sessionStorage.
 *
 * A new token replaces the stored one only once the gateway has accepted it, so a bad link signs nobody out.
 */

import { sleep } from "../../client/waiting.js";
import { h, setText } from "../../dom.js";
import { formatCount } from "../../element/words.js";
import { caller, client, connect } from "../gateway.js";
import { drafts } from "../review/drafts.js";
import { outbox } from "../review/outbox.js";
import { forgetUnsavedWork } from "../review/storage.js";
import { confirmDiscard } from "../ui/confirm.js";
import { icon } from "../ui/icons.js";
import { button } from "../ui/nodes.js";
import { showToast } from "../ui/toast.js";

const KEY = "feedback-gateway-token";
const LONGEST_TOKEN = 16 * 1024; // The size limit of a request's headers.
const OTHER_TABS_MS = 300; // How long the form waits for them. A later response still signs in.
const COMMAND = `PATH=".venv/bin:$PATH" \\
feedback-gateway token --sub you \\
  --scope review --scope triage \\
  --all-sessions \\
  --auth-secret "$SECRET"`;

export class SignIn {
  #field = h("input", {
    id: "token",
    type: "password",
    autocomplete: "off",
    required: true,
    "aria-describedby": "token-problem",
  });
  #problem = h("p", { id: "token-problem", class: "problem", role: "alert" });
  #heading = h("h1", { tabindex: "-1" }, "Sign in to Feedback Gateway");
  #unsaved = h("p", { class: "outcome" });
  #form = h(
    "form",
    {},
    h("img", { src: "favicon.svg", alt: "", width: "40", height: "40" }),
    this.#heading,
    this.#unsaved,
    h("label", { for: "token" }, "Token"),
    this.#field,
    this.#problem,
    h("button", { class: "primary" }, "Sign in"),
    h(
      "p",
      { class: "muted" },
      "The token stays in this browser's tabs. Whoever has the gateway's secret can make one:",
    ),
    h("pre", {}, h("code", {}, COMMAND)),
  );
  element = h("main", { class: "sign-in", hidden: true }, this.#form);
  signOutButton = button(
    () => this.#signOut(),
    { class: "quiet", hidden: true },
    icon("exit"),
    h("span", {}, "Sign out"),
  );
  // Gateways behind one proxy differ in their path.
  #tabs = new BroadcastChannel(`${KEY} ${location.pathname}`);
  /** @type {string | null} The token that the connection has. */
  #token = null;
  #isAccepted = false;
  #mayAskTabs = isNewTab();
  #isWaitingForTabs = false;
  #app;

  /**
   * @param {object} app
   * @param {() => void} app.onLeave The present sign-in, if any, is ending.
   * @param {() => void} app.onAsk The form is about to be shown.
   */
  constructor(app) {
    this.#app = app;
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      const token = this.#field.value.trim();
      this.#field.value = "";
      this.#try(token);
    });
    this.#tabs.addEventListener("message", ({ data }) => this.#handleTab(data));
    addEventListener("hashchange", () => {
      const token = takeLinkedToken();
      if (token) this.#try(token);
    });
  }

  /** Connects even if there is no token, since the gateway may need none, or a proxy may add one. */
  start() {
    this.#try(takeLinkedToken() ?? sessionStorage.getItem(KEY));
  }

  accept() {
    if (this.#token) sessionStorage.setItem(KEY, this.#token);
    this.#isAccepted = true;
    this.#mayAskTabs = false;
    this.signOutButton.hidden = !this.#token;
    this.element.hidden = true;
  }

  /** @param {string} problem Shown only if a token was tried. */
  async refuse(problem) {
    const [refused, stored] = [this.#token, sessionStorage.getItem(KEY)];
    if (stored && stored !== refused) {
      showToast(`${problem} You are still signed in as before.`, { kind: "problem" });
      return this.#try(stored);
    }
    sessionStorage.removeItem(KEY);
    this.#app.onLeave();
    if (client.state === "online") client.close();
    if (this.#mayAskTabs) {
      [this.#mayAskTabs, this.#isWaitingForTabs] = [false, true];
      this.#tabs.postMessage({ wantsToken: true });
      await sleep(OTHER_TABS_MS);
      if (!this.#isWaitingForTabs) return;
    }
    this.#showForm(refused ? problem : "");
  }

  /** @param {string | null} token */
  #try(token) {
    this.#app.onLeave();
    this.#token = token;
    this.#isAccepted = this.#isWaitingForTabs = false;
    setText(this.#problem, "");
    if (token && token.length > LONGEST_TOKEN) return void this.refuse("That is too long to be a token.");
    if (token && !sessionStorage.getItem(KEY)) sessionStorage.setItem(KEY, token);
    connect(token);
  }

  /** @param {string} problem */
  #showForm(problem) {
    const unsaved = describeUnsavedWork();
    setText(this.#problem, problem);
    setText(this.#unsaved, unsaved && `Sign in again to save your ${unsaved}.`);
    this.#app.onAsk();
    this.element.hidden = false;
    // Someone who was at work may still be pressing keys, and those must not become part of a token.
    (this.#isAccepted ? this.#heading : this.#field).focus();
    this.#isAccepted = false;
  }

  /** @param {{wantsToken?: true, token?: string, signedOut?: string}} message */
  #handleTab({ wantsToken, token, signedOut }) {
    if (wantsToken && this.#isAccepted && this.#token) this.#tabs.postMessage({ token: this.#token });
    if (token && this.#isWaitingForTabs) this.#try(token);
    if (signedOut && signedOut === caller.actor && this.#token) this.#leave();
  }

  async #signOut() {
    const unsaved = describeUnsavedWork();
    const labels = { keep: "Stay signed in", discard: "Discard and sign out" };
    if (unsaved && !(await confirmDiscard(`Signing out discards your ${unsaved}.`, labels))) return;
    forgetUnsavedWork();
    this.#tabs.postMessage({ signedOut: caller.actor });
    this.#leave();
  }

  #leave() {
    this.#app.onLeave();
    sessionStorage.clear();
    location.reload(); // Clears all loaded data from the page.
  }
}

function describeUnsavedWork() {
  const actions = outbox.lengthInAllTabs;
  return [drafts.size && formatCount(drafts.size, "draft"), actions && formatCount(actions, "unsent action")]
    .filter(Boolean)
    .join(" and ");
}

/** A page that was reloaded has perhaps just been signed out, and must not take someone else's token. */
function isNewTab() {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  return navigation?.type === "navigate";
}

function takeLinkedToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname + location.search);
  return token;
}
