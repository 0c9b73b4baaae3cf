// Finds out who is signed in, and shows the page that the address names.

import { ApiError, send } from "./api.js";
import { h, update } from "./dom.js";
import { groupPage } from "./group/page.js";
import { planPage } from "./plan/page.js";
import { signInPage } from "./signin.js";
import { stackPage } from "./stack/page.js";
import { stacksPage } from "./stacks.js";
import { View } from "./view.js";

let account, view, place;

function openView(nextPlace) {
  view?.close();
  document.querySelector("dialog")?.close();
  view = new View(place !== nextPlace);
  place = nextPlace;
  return view;
}

async function route() {
  if (!account) return;
  if (!account.session) return signInPage(openView("sign-in"), account, welcome);
  const path = location.hash.slice(2);
  const [section, name, id, part = "graph", resource] = path.split("/").map(decoded);
  const stack = { name, id };
  const isTab = section === "stacks" && id && !["plan", "groups"].includes(part);
  const visit = openView(isTab ? id : path);
  try {
    if (!section) await stacksPage(visit);
    else if (section === "new") await planPage(visit, null);
    else if (isTab) await stackPage(visit, stack, part);
    else if (part === "plan") await planPage(visit, stack);
    else if (part === "groups" && resource) await groupPage(visit, stack, resource);
    else throw new ApiError(404, { message: "The console has no such page." });
  } catch (error) {
    visit.fail(error);
  }
}

function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function welcome(found) {
  account = found;
  const { session, sandbox } = account;
  update(
    document.querySelector("#account"),
    sandbox && h("span.chip", "Sandbox"),
    session && h("span.who", `${session.user} in ${session.project}`),
    session && !sandbox && h("button.quiet", { onclick: signOut }, "Sign out"),
  );
  route();
}

async function signOut() {
  try {
    await send("DELETE", "session");
    history.replaceState(null, "", "#/");
    welcome({ ...account, session: null, ended: false });
  } catch (error) {
    document.querySelector("#trouble").textContent = `You are still signed in. ${error.message}`;
  }
}

addEventListener("hashchange", route);
addEventListener("session-ended", () => {
  if (account.session) welcome({ ...account, session: null, ended: true });
});
document.addEventListener("visibilitychange", () => document.hidden || view?.refresh());
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
});
send("GET", "session").then(welcome, (error) => openView("error").fail(error));
