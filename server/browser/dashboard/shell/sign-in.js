/** The token, from the prompt or a sign-in link. It is kept for the tab's life, and never left in the URL. */

import { setText } from "../../element/dom.js";
import { connect } from "../gateway.js";
import { byId } from "../ui/nodes.js";

const KEY = "feedback-gateway-token";
const LONGEST_TOKEN = 16 * 1024; // As long as a request's headers may be.
const field = byId("token", HTMLInputElement);

/** Connects with the token at hand. Without tokens, or behind a proxy that adds one, none is needed. */
export function setUpSignIn() {
  byId("sign-in-form").addEventListener("submit", (event) => {
    event.preventDefault();
    const token = field.value.trim();
    field.value = "";
    signIn(token);
  });
  byId("sign-out").addEventListener("click", () => {
    sessionStorage.clear();
    location.reload(); // So that nothing which was read stays in the page.
  });
  addEventListener("hashchange", () => {
    const token = takeLinkedToken();
    if (token) signIn(token);
  });
  signIn(takeLinkedToken() ?? sessionStorage.getItem(KEY));
}

/** @param {string} problem What is wrong with the token, if there is one. */
export function askForToken(problem) {
  if (sessionStorage.getItem(KEY)) setText(byId("token-problem"), problem);
  sessionStorage.removeItem(KEY);
  byId("app").hidden = true;
  byId("sign-in").hidden = false;
  field.focus();
}

export function showApp() {
  byId("sign-in").hidden = true;
  byId("app").hidden = false;
}

/** @param {string | null} token */
function signIn(token) {
  const isTooLong = token !== null && token.length > LONGEST_TOKEN;
  setText(byId("token-problem"), isTooLong ? "That is too long to be a token." : "");
  if (token && !isTooLong) sessionStorage.setItem(KEY, token);
  else sessionStorage.removeItem(KEY);
  byId("sign-out").hidden = !sessionStorage.getItem(KEY);
  connect(sessionStorage.getItem(KEY));
}

function takeLinkedToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname + location.search);
  return token;
}
