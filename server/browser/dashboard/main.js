/**
 * The dashboard: shows the view that the address names, and tells it when its data has changed.
 *
 * The address is the state (`address.js`). Each view (`views.js`) has a *screen*, which makes its own markup
 * and loads its own data through a `Loader`. Each review has one home, `review/reviews.js`, and an action
 * reaches the gateway through `review/outbox.js`.
 */

import { Code, hasCode } from "../client/errors.js";
import { address } from "./address.js";
import { Compare } from "./compare/compare.js";
import { Desk } from "./desk/desk.js";
import { Export } from "./export/export.js";
import { currentFilter } from "./filters/filter.js";
import { call, caller, client, health } from "./gateway.js";
import { Overview } from "./overview/overview.js";
import { resumeActions } from "./review/actions.js";
import { drafts } from "./review/drafts.js";
import { outbox } from "./review/outbox.js";
import { reviews } from "./review/reviews.js";
import { FirstSteps } from "./shell/first-steps.js";
import { Shell } from "./shell/shell.js";
import { SignIn } from "./shell/sign-in.js";
import { addCommands, ignoreSecondClick, runShortcut, showCommands } from "./ui/commands.js";
import { picker } from "./ui/picker.js";
import { currentView } from "./views.js";

const desk = new Desk();
const screens = { desk, overview: new Overview(), compare: new Compare(), export: new Export() };
const firstSteps = new FirstSteps(route, refresh);
const signIn = new SignIn({ onLeave: stop, onAsk: () => (shell.element.hidden = true) });
const shell = new Shell([...Object.values(screens), firstSteps], signIn.signOutButton, firstSteps.banner);
const parts = [firstSteps.loader, shell.navigation.loader, ...Object.values(screens)];
let isStarted = false;
let hasHadCaller = false;
let loadedKey = "";
/** Queries wait for the feed to start, or a change between the two would be missed. */
const feedStart = Promise.withResolvers();

document.body.append(shell.element, signIn.element);
addCommands({ commands: { name: "Show every command", keys: ["?", "Mod+k"], run: showCommands } });
addEventListener("keydown", (event) => isStarted && runShortcut(event));
addEventListener("click", ignoreSecondClick, true);
address.addEventListener("change", route);
signIn.start();

client.addEventListener("statechange", () => {
  if (client.state === "unauthorized") signIn.refuse("That token is not valid, or has expired.");
  if (client.state !== "online") return;
  start().catch((error) => {
    if (hasCode(error, Code.FORBIDDEN)) signIn.refuse("That token may not review every session.");
    else health.report(client, error);
  });
});

client.followAll({
  onStart() {
    feedStart.resolve(null);
    reviews.expire();
    if (isStarted) restart();
  },
  onChange(change) {
    reviews.applyChange(change);
    desk.applyChange(change);
    refresh();
  },
  onError: (error) => hasCode(error, Code.FORBIDDEN) || health.report(client, error), // `start` reports that.
});

/** Runs on each new socket, since its token may have different scopes, or be someone else's. */
async function start() {
  const [{ actor, scopes }] = await Promise.all([
    call("gateway.info", {}),
    call("session.list", { limit: 1 }), // Fails unless the token may review every session.
  ]);
  signIn.accept();
  // Loading the page again is the one sure way to leave nothing of the last user in it.
  if (hasHadCaller && actor !== caller.actor) return location.reload();
  Object.assign(caller, { actor, mayTriage: scopes.includes("triage") });
  shell.showCaller();
  await feedStart.promise;
  health.report(client);
  if (!hasHadCaller) drafts.restore();
  hasHadCaller = true;
  if (isStarted) return refresh();
  isStarted = true;
  resumeActions();
  restart();
}

function stop() {
  isStarted = false;
  outbox.pause();
  picker.close();
  for (const part of parts) part.stop();
  desk.show(false);
}

function restart() {
  loadedKey = "";
  firstSteps.loader.start();
  shell.navigation.loader.start();
  route();
}

function refresh() {
  for (const part of parts) part.refresh(); // Stopped parts ignore this.
}

function route() {
  if (!isStarted) return;
  const view = currentView();
  const screen = screens[view.screen];
  shell.show(firstSteps.replaces(view) ? firstSteps : screen);
  const key = JSON.stringify([view.id, currentFilter(), screen.parameters.map((name) => address.get(name))]);
  if (key !== loadedKey) {
    loadedKey = key;
    for (const each of Object.values(screens)) each.stop();
    screen.start();
  }
  desk.show(screen === desk);
}
