// The list of stacks.

import { get, stackLink, stackPath, unlessForbidden } from "./api.js";
import { h } from "./dom.js";
import { moment, toneOf } from "./format.js";
import { BY_STATUS, Listing } from "./listing.js";
import { badge, empty, failure, table, time } from "./widgets.js";

export function stacksPage(view) {
  let stacks = [];
  let checking = null;
  let refusals = [];
  const listing = new Listing({
    noun: "stacks",
    words: (stack) => [stack.name, stack.id, stack.description, stack.state, ...(stack.tags ?? [])],
    filters: { ...BY_STATUS, Drifted: (stack) => stack.drift?.drifted },
    redraw: draw,
  });

  /** One stack at a time, as each look calls the cloud. */
  async function checkDrift() {
    if (checking) return;
    const settled = stacks.filter((stack) => toneOf(stack.state) !== "busy");
    refusals = [];
    for (const [index, stack] of settled.entries()) {
      if (view.isClosed) return;
      checking = `${index + 1} of ${settled.length}`;
      draw();
      await get(stackPath(stack, "drift")).catch((error) =>
        refusals.push(`${stack.name}: ${error.message}`),
      );
    }
    checking = null;
    view.refresh();
  }

  function draw() {
    const label = checking ? `Checking ${checking}…` : "Check for drift";
    const check = h(
      "button",
      { onclick: checkDrift, "aria-disabled": `${Boolean(checking)}` },
      label,
    );
    const actions = h(
      "div.actions",
      stacks.length > 0 && check,
      h("a.button.primary", { href: "#/new" }, "New stack"),
    );
    const none = empty(
      "There are no stacks yet. Make one here, or with ",
      h("code", "stoker up"),
      ".",
    );
    view.show(
      "Stacks",
      h("header.heading", h("div.title", h("h1", "Stacks"), actions)),
      refusals.length > 0 && failure({ message: refusals.join("\n") }),
      h("section.card", stacks.length ? listing.render(stacks, stackTable) : none),
    );
  }

  return view.follow(async () => {
    const [listed, watched] = await Promise.all([get("/stacks"), unlessForbidden(get("/drift"))]);
    const drifts = new Map(watched?.stacks.map((drift) => [drift.stack_id, drift]));
    stacks = listed.stacks.map((stack) => ({
      ...stack,
      name: stack.stack_name,
      state: stack.stack_status,
      drift: drifts.get(stack.id),
    }));
    draw();
    return stacks.some((stack) => toneOf(stack.state) === "busy");
  });
}

const stackTable = (stacks) =>
  table(
    "Stacks",
    stacks,
    {
      Name: (stack) => [
        h("a.name", { href: stackLink(stack) }, stack.name),
        (stack.tags ?? []).map((tag) => h("span.chip", tag)),
        h("small.clamped", stack.description),
      ],
      Status: (stack) => [
        badge(stack.state),
        toneOf(stack.state) === "bad" && h("small.clamped", stack.stack_status_reason),
      ],
      Drift: driftOf,
      Changed: (stack) => time(stack.updated_time ?? stack.creation_time),
    },
    (stack) => stack.id,
  );

function driftOf({ drift, ...stack }) {
  const href = stackLink(stack, "drift");
  const healing = { on: "Heals itself", stopped: "Healing has stopped" }[drift?.healing];
  const note = healing && h("small", healing);
  if (drift?.drifted == null) return [h("a.faint", { href }, "Not checked"), note];
  const found = Object.entries(drift.counts)
    .map(([kind, count]) => `${count} ${kind}`)
    .join(", ");
  const [tone, text] = drift.drifted
    ? ["warn", found]
    : drift.unknown
      ? ["idle", "Not known"]
      : ["done", "None"];
  return [
    h("a.badge", { href, class: tone, title: `Checked at ${moment(drift.checked_at)}` }, text),
    note,
  ];
}
