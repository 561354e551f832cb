// A chat page with thumbs under each answer. Only `connect` and `thumbs` are about feedback.
// The rest stands in for your backend, which would read and append the conversations.

/** @import { Message } from "http://127.0.0.1:8765/client/types.js" */

const RELOAD_MS = 2000;

// The module comes from the gateway. A browser remembers an import that failed, so only a reload tries again.
const { connect } = await import("http://127.0.0.1:8765/client.js").catch(
  () => /** @type {Promise<never>} */ (new Promise(() => setTimeout(() => location.reload(), RELOAD_MS))),
);
const gateway = connect();

const picker = /** @type {HTMLSelectElement} */ (document.querySelector("select"));
const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));
const sendButton = /** @type {HTMLButtonElement} */ (document.querySelector("button"));
const log = /** @type {HTMLElement} */ (document.getElementById("messages"));
const status = /** @type {HTMLElement} */ (document.getElementById("status"));

/** @param {string} messageId */
function thumbs(messageId) {
  const element = document.createElement("message-feedback");
  element.setAttribute("session-id", picker.value);
  element.setAttribute("message-id", messageId);
  return element;
}

/** @param {{id: string, role: string, content: string}} message */
function show({ id, role, content }) {
  const bubble = log.appendChild(document.createElement("article"));
  bubble.className = role;
  bubble.appendChild(document.createElement("p")).textContent = content;
  if (role === "assistant") bubble.append(thumbs(id));
}

async function openConversation() {
  const sessionId = picker.value;
  history.replaceState(null, "", `?${new URLSearchParams({ session: sessionId })}`);
  log.replaceChildren(); // The read may wait out an outage, and these belong to another conversation.
  sendButton.disabled = true;
  /** @type {{messages: Message[]}} */
  const { messages } = await gateway.call("session.read", { sessionId, limit: 1000 });
  if (sessionId !== picker.value) return;
  log.replaceChildren();
  sendButton.disabled = false;
  for (const { id, role, content } of messages) {
    const text = content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");
    if (text && (role === "user" || role === "assistant")) show({ id, role, content: text });
  }
}

async function send() {
  const question = input.value;
  const messages = [
    { id: crypto.randomUUID(), role: "user", content: question },
    { id: crypto.randomUUID(), role: "assistant", model: "echo", content: `I can only echo: ${question}` },
  ];
  input.value = "";
  messages.forEach(show); // The thumbs work at once, even before the gateway has the answer.
  log.lastElementChild?.scrollIntoView();
  await gateway.call("session.append", { sessionId: picker.value, messages });
}

async function start() {
  /** @type {{sessions: {sessionId: string, title?: string}[]}} */
  const { sessions } = await gateway.call("session.list");
  if (!sessions.length) throw new Error("There are no conversations. Start the gateway with --demo.");
  const wanted = new URLSearchParams(location.search).get("session") ?? "demo-bread";
  for (const { sessionId, title } of sessions)
    picker.add(new Option(title ?? sessionId, sessionId, false, sessionId === wanted));
  await openConversation();
}

/** @param {Error} error */
function report(error) {
  status.textContent = error.message;
}

gateway.addEventListener("statechange", () => {
  status.textContent = gateway.state === "offline" ? "Reconnecting to the gateway…" : "";
});
picker.addEventListener("change", () => openConversation().catch(report));
input.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  send().catch(report);
});
start().catch(report);
