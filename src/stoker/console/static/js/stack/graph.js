// The dependency graph, beside the details of whatever is chosen in it.

import { stackLink } from "../api.js";
import { h, svg } from "../dom.js";
import { byName, counted, number, stateName, tally, toneOf } from "../format.js";
import { badge, empty, facts, meter, time, toneSummary } from "../widgets.js";
import { fold, place } from "./layout.js";
import { linkInto } from "./links.js";

const BOX = { width: 188, height: 48 };
const SMALL_BOX = { width: 120, height: 44 };
const MOST_BOXES = 400;
const MOST_LISTED = 30;
const WORST_FIRST = ["bad", "busy", "idle", "done"];

const tones = (resources) => tally(resources.map((it) => [it.state, 1]));
const memberTones = (group) => tally(Object.entries(group.members));
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
const shortType = (type) => type.replace(/^OS::|^.*\//, "");

export function graphTab(page) {
  let chosen = null; // the id of a box
  let centred = false;

  function choose(box) {
    chosen = chosen === box.id ? null : box.id;
    page.redraw();
    document.querySelector(".graph aside").scrollIntoView({ block: "nearest" });
  }

  function centre() {
    const canvas = document.querySelector(".canvas");
    if (canvas) canvas.scrollLeft = (canvas.scrollWidth - canvas.clientWidth) / 2;
  }

  function draw() {
    const { resources } = page.graph;
    if (!resources.length) return empty("This stack has no resources.");
    const boxes = fold(resources);
    if (boxes.length > MOST_BOXES) {
      const list = h("a", { href: stackLink(page.stack, "resources") }, "list of resources");
      return empty("There are too many different resources to draw. See the ", list, ".");
    }
    const { edges, width, height } = place(boxes, innerWidth < 700 ? SMALL_BOX : BOX);
    const picked = boxes.find((box) => box.id === chosen);
    const inReadingOrder = boxes.toSorted((a, b) => a.y - b.y || a.x - b.x);
    if (!centred) queueMicrotask(centre);
    centred = true;
    return h(
      "div.graph",
      h(
        "div.canvas",
        { role: "group", "aria-label": "Dependency graph" },
        h(
          "div.sheet",
          { style: { width: `${width}px`, height: `${height}px` } },
          svg(
            "svg",
            { width, height, "aria-hidden": "true" },
            edges.map((edge) => line(edge, picked)),
          ),
          inReadingOrder.map((box) => drawBox(page.stack, box, box === picked, () => choose(box))),
        ),
      ),
      h("aside", { "aria-label": "Details" }, picked ? details(page, picked) : summary(page)),
    );
  }

  return { draw };
}

function line(slots, picked) {
  const steps = slots.slice(1).map((to, index) => {
    const from = slots[index];
    const middle = (from.y + from.height + to.y) / 2;
    const onward = to.held ? "" : `v${to.height}`;
    return `C${from.x},${middle} ${to.x},${middle} ${to.x},${to.y}${onward}`;
  });
  const d = `M${slots[0].x},${slots[0].y + slots[0].height}${steps.join("")}`;
  return svg("path.edge", { d, class: slots.includes(picked) && "lit" });
}

function drawBox(stack, box, isChosen, onclick) {
  const [first] = box.held;
  const isFolded = box.held.length > 1;
  const counts = isFolded ? tones(box.held) : first.members && memberTones(first);
  // A group that is being resized is at work, though its own status does not change.
  const tone = WORST_FIRST.find((it) => tones(box.held)[it] || (it !== "idle" && counts?.[it]));
  const name = isFolded ? counted(box.held.length, "resource") : first.name;
  const below =
    first.members && !isFolded ? counted(total(counts), "member") : shortType(first.type);
  const state = isFolded ? toneSummary(counts) : stateName(first.state);
  const href = !isFolded && linkInto(stack, first);
  const [left, top, width, height] = [box.x - box.width / 2, box.y, box.width, box.height].map(
    (it) => `${it}px`,
  );
  return h(
    "div.node",
    { key: box.id, class: [tone, (counts || href) && "deck"], style: { left, top, width, height } },
    h(
      "button",
      { onclick, "aria-pressed": `${isChosen}`, title: `${name}\n${first.type}\n${state}` },
      h("strong", name),
      h("small", below),
      h("span.unseen", state),
    ),
    href && h("a", { href, "aria-label": `Open ${name}`, title: `Open ${name}` }, "›"),
    counts && meter(counts),
  );
}

function summary({ stack, graph }) {
  const groups = graph.resources.filter((it) => it.members).slice(0, MOST_LISTED);
  const groupLine = (group) =>
    h(
      "div",
      h("a", { href: linkInto(stack, group) }, group.name),
      h("span.faint", ` ${toneSummary(memberTones(group)) || "empty"}`),
    );
  return [
    h("h2", counted(graph.resources.length, "resource")),
    meter(tones(graph.resources)),
    h("p.faint", toneSummary(tones(graph.resources))),
    facts({
      Groups: groups.length > 0 && groups.map(groupLine),
      Status: graph.stack.stack_status_reason,
      Created: time(graph.stack.creation_time),
      Updated: time(graph.stack.updated_time),
      Owner: graph.stack.stack_owner,
      Tags: graph.stack.tags?.join(", "),
      ID: h("code", stack.id),
    }),
    h("p.faint", "Each resource stands below what it depends on. Choose one for its details."),
  ];
}

function details({ stack, graph }, { held }) {
  if (held.length > 1) return foldedDetails(stack, held);
  const [resource] = held;
  const href = linkInto(stack, resource);
  const dependents = graph.resources.filter((it) => it.requires.includes(resource.name));
  return [
    h("h2", resource.name),
    badge(resource.state),
    facts({
      Type: resource.type,
      Reason: resource.reason !== "state changed" && resource.reason,
      ID: resource.physical_id && h("code", resource.physical_id),
      Created: time(resource.created_at),
      Members: resource.members && toneSummary(memberTones(resource)),
      "Depends on": someOf(resource.requires),
      "Needed by": someOf(dependents.map((it) => it.name)),
    }),
    href && h("a.button", { href }, resource.members ? "Open the group" : "Open the nested stack"),
  ];
}

function foldedDetails(stack, held) {
  const rank = (it) => WORST_FIRST.indexOf(toneOf(it.state));
  const listed = held.toSorted((a, b) => rank(a) - rank(b)).slice(0, 10);
  return [
    h("h2", counted(held.length, "resource")),
    h("p.faint", `${held[0].type}: ${toneSummary(tones(held))}`),
    h(
      "ul.plain",
      listed.map((it) => h("li", it.name, " ", badge(it.state))),
    ),
    h("a.button", { href: stackLink(stack, "resources") }, "List all resources"),
  ];
}

function someOf(names) {
  const rest = names.length - MOST_LISTED;
  return (
    names.toSorted(byName).slice(0, MOST_LISTED).join(", ") +
    (rest > 0 ? ` and ${number(rest)} more` : "")
  );
}
