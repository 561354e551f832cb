import { connect, MessageFeedback, useMessageFeedback } from "feedback-gateway/react";
import { useState } from "react";

// At the top of a module, so that the server runs it too.
connect({ url: "http://127.0.0.1:8765", token: () => fetch("/feedback-token") });

export function App() {
  const [saved, setSaved] = useState("nothing");
  const [isLocked, setLocked] = useState(false);
  const { value, toggle } = useMessageFeedback("demo-bread", "a2");
  return (
    <>
      <MessageFeedback
        sessionId="demo-bread"
        messageId="a2"
        className="thumbs"
        disabled={isLocked}
        onSaved={({ item }) => setSaved(item?.rating ?? "a retraction")}
      />
      <message-feedback session-id="demo-bread" message-id="a1" />
      <p id="event">{`Saved ${saved}`}</p>
      <p id="hook">{`Shows ${value?.rating ?? "nothing"}`}</p>
      <button onClick={() => toggle("positive")}>Like</button>
      <button onClick={() => setLocked(!isLocked)}>Lock</button>
    </>
  );
}
