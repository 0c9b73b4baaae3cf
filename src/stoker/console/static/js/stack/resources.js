// A stack's resources, as a list.

import { h } from "../dom.js";
import { byName } from "../format.js";
import { Listing } from "../listing.js";
import { badge, empty, table } from "../widgets.js";
import { linkInto } from "./links.js";

export const wordsOf = (it) => [it.name, it.type, it.physical_id, it.state, it.reason];

export function nameCell(stack, resource) {
  const href = linkInto(stack, resource);
  return href ? h("a.name", { href }, resource.name) : h("span.name", resource.name);
}

export const statusCell = ({ state, reason }) => [
  badge(state),
  reason !== "state changed" && h("small.verbatim", reason),
];

export const idCell = (resource) => h("code", resource.physical_id);

export function resourcesTab(page) {
  const listing = new Listing({ noun: "resources", words: wordsOf, redraw: page.redraw });
  const columns = {
    Name: (resource) => nameCell(page.stack, resource),
    Type: (resource) => resource.type,
    Status: statusCell,
    ID: idCell,
  };

  function draw() {
    const resources = page.graph.resources.toSorted((a, b) => byName(a.name, b.name));
    if (!resources.length) return empty("This stack has no resources.");
    return listing.render(resources, (rows) => table("Resources", rows, columns, (it) => it.name));
  }

  return { draw };
}
