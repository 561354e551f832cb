/** Logging a socket in, and keeping it so. */

/** @import { Socket } from "./socket.js" */
import { Code, LinkLost, RpcError } from "./errors.js";
import { nextEvent, sleep } from "./waiting.js";

/** @typedef {string | (() => string | Promise<string>)} Token */

const RENEW_AT = 0.75; // Of the time that the token has left.
const SHORTEST_WAIT_MS = 250;

/**
 * @param {Socket} socket
 * @param {Token | undefined} token
 * @returns {Promise<number>} When the login expires.
 */
export async function logIn(socket, token) {
  if (!token) throw new RpcError({ code: Code.NOT_LOGGED_IN, message: "The gateway needs a token" });
  // A token function that hangs must not outlast the socket.
  const ended = new AbortController();
  const fresh = await Promise.race([
    typeof token === "function" ? token() : token,
    nextEvent(socket.signal, "abort", ended.signal),
  ]).finally(() => ended.abort());
  // One that was read from a file or a command ends in a newline.
  const trimmed = typeof fresh === "string" ? fresh.trim() : fresh;
  return (await socket.request("auth.login", { token: trimmed })).expiresAt;
}

/**
 * Logs in again before each token expires. If that fails to the end, or this device's clock is far
 * off, the gateway closes the socket, and the next one starts with a fresh token.
 * @param {Socket} socket
 * @param {Token} token
 * @param {number} expiresAt
 * @param {() => void} onRenewed
 */
export async function keepRenewing(socket, token, expiresAt, onRenewed) {
  while (expiresAt > Date.now()) {
    await sleep(Math.max((expiresAt - Date.now()) * RENEW_AT, SHORTEST_WAIT_MS), socket.signal);
    if (socket.signal.aborted) return;
    try {
      expiresAt = await logIn(socket, token);
      onRenewed();
    } catch (error) {
      if (!(error instanceof LinkLost)) console.warn("Feedback Gateway: could not renew the token.", error);
    }
  }
}
