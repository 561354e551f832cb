// The npm package's declarations are written by hand. This fails if the code does not provide what they promise.

import * as index from "../../server/browser/index.js";
import * as react from "../../server/browser/react.js";
import * as server from "../../server/browser/server.js";

index satisfies typeof import("../../server/browser/types/index.js");
react satisfies typeof import("../../server/browser/types/react.js");
server satisfies typeof import("../../server/browser/types/server.js");
