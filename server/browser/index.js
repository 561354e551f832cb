/** The npm package's main entry. In a browser it defines <message-feedback>. Only these names are public. */

import { MessageFeedback } from "./element/message-feedback.js";

export { connect } from "./client/page.js";
export { Refusal, RpcError } from "./client/errors.js";
export { setWords } from "./element/words.js";

if (globalThis.customElements && !customElements.get("message-feedback"))
  customElements.define("message-feedback", MessageFeedback);
