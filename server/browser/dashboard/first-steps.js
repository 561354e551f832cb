/** The empty state's examples, with this gateway's own address. */

import { socketUrl } from "../client/page.js";
import { setText } from "../element/dom.js";
import { byId } from "./nodes.js";

/** @param {boolean} needsToken */
export function showFirstSteps(needsToken) {
  const module = new URL("../client.js", import.meta.url);
  setText(
    byId("first-command"),
    `feedback-gateway call session.append '{"sessionId": "hello", "messages": [
  {"id": "u1", "role": "user", "content": "What is 6 times 7?"},
  {"id": "a1", "role": "assistant", "content": "42."}
]}' --url ${socketUrl()}${needsToken ? ' --token "$INGEST_TOKEN"' : ""}`,
  );
  setText(
    byId("first-page"),
    `<script type="module">
  import { connect } from "${module}";
  connect(${needsToken ? "{ token: fetchYourToken }" : ""});
</script>
<message-feedback session-id="hello" message-id="a1"></message-feedback>`,
  );
}
