// Never run. Each expected error fails the build if the types let that mistake through.

import { connect, setWords, type Item } from "feedback-gateway";
import { MessageFeedback } from "feedback-gateway/react";
import { createClient, mintToken, Refusal } from "feedback-gateway/server";

const gateway = createClient({ url: "http://127.0.0.1:8765" });
const { items } = await gateway.call("messageFeedback.list", { sessionId: "s" });
items satisfies Item[];
(await gateway.call("gateway.info")).maxNoteBytes satisfies number;
connect().session("s").get("a").item satisfies Item | null;
document.addEventListener("feedback-saved", ({ detail }) => detail.item satisfies Item | null);
document.createElement("message-feedback").disabled satisfies boolean;
export const codeOf = (error: unknown) => error instanceof Refusal && (error.code satisfies string);

// @ts-expect-error A required param is missing.
gateway.call("messageFeedback.put", { sessionId: "s", messageId: "a", rating: "positive" });
// @ts-expect-error Feeds need a socket.
gateway.call("session.subscribe", {});
// @ts-expect-error No such scope.
mintToken("secret", { sub: "user", scopes: ["admin"], sessions: "*" });
// @ts-expect-error No such rating.
connect().session("s").toggle("a", "up");
// @ts-expect-error No such word.
setWords({ sve: "Speichern" });
// @ts-expect-error The message is not named.
<MessageFeedback sessionId="s" />;
// @ts-expect-error The same, on the element.
<message-feedback session-id="s" />;
