/** The module that the gateway serves: the npm package's main entry, with that gateway as its default. */

import "./client/default-url.js"; // First, since elements that are in the page connect as they are defined.

export * from "./index.js";
