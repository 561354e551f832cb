/** The token prompt. A token is kept for the tab's life, and never put in the URL. */

import { connect } from "../client.js";
import { setText } from "../element/dom.js";
import { byId } from "./nodes.js";

const KEY = "feedback-gateway-token";
const field = byId("token", HTMLInputElement);

export const storedToken = () => sessionStorage.getItem(KEY) ?? undefined;

export function setUpSignIn() {
  byId("sign-in").addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem(KEY, field.value.trim());
    field.value = "";
    connect({ token: storedToken() });
  });
  byId("sign-out").addEventListener("click", () => {
    sessionStorage.removeItem(KEY);
    location.reload(); // So that nothing which was read stays in the page.
  });
}

/** @param {string} problem What is wrong with the token, if there is one. */
export function askForToken(problem) {
  setText(byId("token-problem"), storedToken() ? problem : "");
  field.focus();
}
