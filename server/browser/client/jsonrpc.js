/** Requests and responses, as a socket and HTTP both carry them. */

import { Refusal, RpcError } from "./errors.js";

/**
 * @param {number} id
 * @param {string} method
 * @param {object} params
 */
export function encodeRequest(id, method, params) {
  return JSON.stringify({ jsonrpc: "2.0", id, method, params }, wellFormed);
}

/**
 * The value in a JSON-RPC response. It throws the response's error or refusal.
 * @param {{result?: any, error?: any}} response
 */
export function valueOf({ result, error }) {
  if (error) throw new RpcError(error);
  if (result?.ok === false) throw new Refusal(result.error);
  return result?.ok ? result.value : result;
}

/**
 * Text that was cut inside an emoji would be refused.
 * @param {string} _key
 * @param {unknown} value
 */
function wellFormed(_key, value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}
