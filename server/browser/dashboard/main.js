/** The dashboard: picks the screen to show, and tells its views when to load again. */

import { connect } from "../client.js";
import { Code, hasCode } from "../client/errors.js";
import { setText } from "../element/dom.js";
import { causeOf } from "../element/words.js";
import { ConversationPanel } from "./conversation.js";
import { setUpExport } from "./export.js";
import { FilterBar } from "./filters.js";
import { showFirstSteps } from "./first-steps.js";
import { total } from "./format.js";
import { FeedbackList } from "./list.js";
import { byId } from "./nodes.js";
import { place } from "./place.js";
import { Refresher } from "./refresher.js";
import { askForToken, setUpSignIn, storedToken } from "./sign-in.js";
import { Summary } from "./summary.js";

const SCREENS = /** @type {const} */ (["sign-in", "empty", "overview"]);
const STATE_NAMES = {
  connecting: "Connecting…",
  online: "Live",
  stalled: "Retrying…",
  offline: "Reconnecting…",
  unauthorized: "Signed out",
  closed: "Signed out",
};

const client = connect({ token: storedToken() });
const filters = new FilterBar();
const summary = new Summary(client);
const conversation = new ConversationPanel(client);
const list = new FeedbackList(client, () => listRefresher.now());
// Apart, because a count under a search reads every note, and the list need not wait for that.
const summaryRefresher = new Refresher(loadSummary, fail);
const listRefresher = new Refresher((signal) => list.load(signal), fail);
let shownFilter = JSON.stringify(place.filter);

setUpSignIn();
setUpExport(client);

client.addEventListener("statechange", () => {
  const { state } = client;
  showConnection();
  if (state === "unauthorized") signIn("That token is not valid, or has expired.");
  if (state === "online") refreshNow();
});

client.addEventListener("stallchange", () => {
  showConnection();
  // The filters may be the way out: a single session can be what fails.
  if (client.stalled && SCREENS.every((id) => byId(id).hidden)) show("overview");
});

client.followAll({
  onStart() {
    list.startOver();
    conversation.reload();
    refreshNow();
  },
  onChange(change) {
    list.changed(change);
    conversation.changed(change);
    summaryRefresher.soon();
    listRefresher.soon();
  },
  onError: fail,
});

place.addEventListener("change", () => {
  conversation.follow();
  const filter = JSON.stringify(place.filter);
  if (filter === shownFilter) return;
  shownFilter = filter;
  list.startOver();
  refreshNow();
});

function showConnection() {
  const state = client.state === "online" && client.stalled ? "stalled" : client.state;
  byId("connection").dataset.state = state;
  setText(byId("connection"), STATE_NAMES[state]);
  for (const id of ["stalled", "conversation-stalled"]) byId(id).hidden = state !== "stalled";
}

function refreshNow() {
  summaryRefresher.now();
  listRefresher.now();
}

/** @param {AbortSignal} signal */
async function loadSummary(signal) {
  const [everything, info] = await Promise.all([
    summary.load(signal),
    client.call("gateway.info", {}, { signal }),
  ]);
  filters.offer(
    "model",
    everything.groups.flatMap(({ key }) => key ?? []),
  );
  filters.offer("category", info.categories);
  showFirstSteps(info.authRequired);
  show(total(everything) || info.indexing ? "overview" : "empty");
  conversation.follow();
  byId("indexing").hidden = !info.indexing;
  if (info.indexing) summaryRefresher.soon(); // No event says that it has ended.
}

/** @param {unknown} error */
function fail(error) {
  if (client.state === "unauthorized" || client.state === "closed") return; // The prompt has said why.
  if (hasCode(error, Code.FORBIDDEN)) {
    client.close();
    return signIn("That token may not review every session.");
  }
  const isBadFilter = hasCode(error, Code.INVALID_PARAMS);
  show("overview");
  byId("trouble").hidden = false;
  setText(
    byId("trouble"),
    isBadFilter
      ? `The filter ${error.data[0].path} in this address is not valid. Clear the filters to go on.`
      : `What is shown may be out of date. ${causeOf(error)}`,
  );
}

/** @param {string} problem */
function signIn(problem) {
  summaryRefresher.stop();
  listRefresher.stop();
  conversation.hide();
  show("sign-in");
  askForToken(problem);
}

/** @param {(typeof SCREENS)[number]} screen */
function show(screen) {
  for (const id of SCREENS) byId(id).hidden = id !== screen;
  if (screen === "sign-in" || !listRefresher.hasFailed) byId("trouble").hidden = true;
  byId("sign-out").hidden = screen === "sign-in" || !client.info?.authRequired;
}
