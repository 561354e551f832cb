/** The browser module. Importing it defines <message-feedback>. Only these names are public. */

import { MessageFeedback } from "./element/message-feedback.js";

export { connect } from "./client/page.js";
export { Refusal, RpcError } from "./client/errors.js";

if (!customElements.get("message-feedback")) customElements.define("message-feedback", MessageFeedback);
