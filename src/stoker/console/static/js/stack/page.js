// One stack: its status, what is wrong with it, and one tab of details.

import { ApiError, get, stackLink, stackPath, unlessForbidden } from "../api.js";
import { h } from "../dom.js";
import { stateName, toneOf } from "../format.js";
import { deleteStack, repair, rollBack } from "../plan/actions.js";
import { announce } from "../view.js";
import { empty, failure, heading } from "../widgets.js";
import { causes } from "./causes.js";
import { driftTab } from "./drift.js";
import { eventsTab } from "./events.js";
import { graphTab } from "./graph.js";
import { historyTab } from "./history.js";
import { crumbsOf } from "./links.js";
import { resourcesTab } from "./resources.js";
import { timelineTab } from "./timeline.js";
import { outputsTab, parametersTab } from "./values.js";

// A tab gives `draw(data)`, and may give `load()`. With `once`, that is called again only when
// the stack has moved on.
const TABS = {
  graph: ["Graph", graphTab],
  timeline: ["Timeline", timelineTab],
  resources: ["Resources", resourcesTab],
  events: ["Events", eventsTab],
  outputs: ["Outputs", outputsTab],
  parameters: ["Parameters", parametersTab],
  drift: ["Drift", driftTab],
  history: ["History", historyTab],
};

export function stackPage(view, stack, part) {
  if (!Object.hasOwn(TABS, part)) throw new ApiError(404, { message: "A stack has no such page." });
  const page = { stack, graph: null, redraw: draw, reload, perform };
  const tab = TABS[part][1](page);
  let why = null;
  let loaded = null;
  let latestLoad = null;

  async function perform(action, ...details) {
    if (await action(stack, ...details)) reload();
  }

  function reload() {
    if (loaded) loaded.version = null;
    return view.refresh();
  }

  function draw() {
    const { stack: record, ancestors } = page.graph;
    const title = ancestors.at(-1)?.resource ?? stack.name;
    view.show(
      title,
      heading({
        crumbs: crumbsOf(ancestors),
        title,
        state: record.stack_status,
        about: record.description,
        // A nested stack is changed through its root.
        actions: !ancestors.length && !record.deletion_time && actions(page),
      }),
      h("div", causes(record, why)),
      h(
        "nav.tabs",
        { "aria-label": "Stack" },
        Object.entries(TABS).map(([name, [label]]) =>
          h("a", { href: stackLink(stack, name), "aria-current": name === part && "page" }, label),
        ),
      ),
      h("section.card", { key: part }, tabContent()),
    );
  }

  function tabContent() {
    if (tab.load && !loaded) return empty("Loading…");
    if (loaded?.error)
      return [failure(loaded.error), h("button", { onclick: reload }, "Try again")];
    return tab.draw(loaded?.data);
  }

  return view.follow(async () => {
    const graph = await get(stackPath(stack, "graph"));
    const { stack_status: state, updated_time: updated } = graph.stack;
    const isUnsettled = ["bad", "busy"].includes(toneOf(state));
    why =
      isUnsettled && !graph.stack.deletion_time
        ? (await unlessForbidden(get(stackPath(stack, "why"))))?.why
        : null;
    page.graph = graph;
    draw();
    announce(`${stack.name}: ${stateName(state)}`);
    const version = state + updated;
    if (tab.load && !(tab.once && loaded?.version === version)) {
      const load = (latestLoad = tab.load());
      const found = await load.then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (load === latestLoad) loaded = { ...found, version };
      draw();
    }
    const states = graph.resources.flatMap((it) => [it.state, ...Object.keys(it.members ?? {})]);
    return [state, ...states].some((each) => toneOf(each) === "busy");
  });
}

const actions = ({ stack, perform }) => [
  h("a.button.primary", { href: stackLink(stack, "plan") }, "Plan a change"),
  h("button", { onclick: () => perform(repair) }, "Repair"),
  h("button", { onclick: () => perform(rollBack) }, "Roll back"),
  h("button.risky", { onclick: () => perform(deleteStack) }, "Delete"),
];
