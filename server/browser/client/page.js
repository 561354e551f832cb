/** The page's one client, which all its elements share. */

/** @import { Token } from "./login.js" */
import { Channel } from "./channel.js";
import { Client } from "./client.js";

const channel = new Channel();
const client = new Client(channel);
/** @type {{url: URL, token: Token | undefined} | undefined} */
let settings;

/**
 * Connects the page. Calling it again changes the address or token of the same client, and keeps
 * what is left out.
 * @param {object} [options]
 * @param {string | URL} [options.url] By default, the gateway that served this module.
 * @param {Token | null} [options.token] A JWT, a function that gives a fresh one each time, or null for none.
 */
export function connect({ url, token } = {}) {
  if (url === undefined && token === undefined && channel.state !== "closed") return client;
  settings = {
    url: socketUrl(url ?? settings?.url),
    token: token === null ? undefined : (token ?? settings?.token),
  };
  channel.open(settings.url, settings.token);
  return client;
}

/** The client, connected with the defaults if the page has not said otherwise. */
export function pageClient() {
  return settings ? client : connect();
}

/** @param {string | URL} url */
export function socketUrl(url = new URL("..", import.meta.url)) {
  const address = new URL(url, document.baseURI);
  address.protocol = address.protocol.replace("http", "ws");
  address.hash = "";
  if (!/^wss?:$/.test(address.protocol))
    throw new TypeError(`${url} is not a gateway's address, such as ws://127.0.0.1:8765`);
  return address;
}
