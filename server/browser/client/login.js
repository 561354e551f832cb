/** Getting a token, logging a socket in with it, and keeping it logged in. */

/** @import { Socket } from "./socket.js" */
/** @import { Token } from "../types/index.js" */
import { Code, LinkLost, RpcError } from "./errors.js";
import { nextEvent, sleep } from "./waiting.js";

/** The `data.reason` of a -32001 for text that is no JWT, such as a proxy's error page. */
export const NOT_A_TOKEN = "not-a-token";

const RENEW_AT = 0.75; // Of the time that the token has left.
const SHORTEST_WAIT_MS = 250;

/**
 * Text that differs between two tokens if they rate as different users. Undefined for what is no JWT.
 * A personal token counts as another user, since it sees other items.
 * @param {string} token
 */
export function userOf(token) {
  try {
    const [, claims = ""] = token.split(".");
    const { sub, personal } = JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/")));
    return JSON.stringify([sub, personal === true]);
  } catch {
    return undefined;
  }
}

/**
 * The token to log in with now. It throws -32001 if there is none, and any other error if asking failed.
 * @param {Token | undefined} token
 * @param {AbortSignal} signal Ends the wait for a function that hangs.
 */
export async function freshToken(token, signal) {
  const ended = new AbortController();
  const text = await Promise.race([
    typeof token === "function" ? ask(token) : token,
    nextEvent(signal, "abort", ended.signal),
  ]).finally(() => ended.abort());
  signal.throwIfAborted();
  if (!text || typeof text !== "string")
    throw new RpcError({ code: Code.NOT_LOGGED_IN, message: "The gateway needs a token" });
  return text.trim(); // One that was read from a file or a command ends in a newline.
}

/** @param {Exclude<Token, string>} getToken */
async function ask(getToken) {
  let answer = await getToken();
  if (answer instanceof Response) {
    if (answer.status === 401 || answer.status === 403) return null;
    if (!answer.ok) throw new Error(`The token route answered ${answer.status}`);
    answer = await answer.text();
  }
  if (typeof answer === "string" && userOf(answer) === undefined) {
    const message = "The token function gave text that is not a JWT";
    throw new RpcError({ code: Code.NOT_LOGGED_IN, message, data: { reason: NOT_A_TOKEN } });
  }
  return answer;
}

/**
 * Logs in again before each token expires. If that fails to the end, or this device's clock is far
 * off, the gateway closes the socket, and the next one starts with a fresh token.
 * @param {Socket} socket
 * @param {number} expiresAt
 * @param {() => Promise<number>} renew Logs in, and gives the new expiry.
 */
export async function keepRenewing(socket, expiresAt, renew) {
  while (expiresAt > Date.now()) {
    await sleep(Math.max((expiresAt - Date.now()) * RENEW_AT, SHORTEST_WAIT_MS), socket.signal);
    if (socket.signal.aborted) return;
    try {
      expiresAt = await renew();
    } catch (error) {
      if (!(error instanceof LinkLost)) console.warn("Feedback Gateway: could not renew the token.", error);
    }
  }
}
