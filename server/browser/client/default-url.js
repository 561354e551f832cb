/** Makes the gateway that served this file the default. A bundle has no such gateway, and leaves it out. */

import { setDefaultUrl } from "./page.js";

setDefaultUrl(new URL("..", import.meta.url));
