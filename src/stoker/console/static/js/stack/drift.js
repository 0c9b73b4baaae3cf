// How the cloud differs from what the stack made. Opening the tab takes a fresh look.

import { get, stackPath } from "../api.js";
import { h } from "../dom.js";
import { asText, counted, moment, placeOf } from "../format.js";
import { Listing } from "../listing.js";
import { empty, table } from "../widgets.js";

const COLUMNS = {
  Resource: (it) => [
    h("span.name", it.path),
    h("small", [it.type, placeOf(it)].filter(Boolean).join(" · ")),
  ],
  Finding: (it) => h("span.badge", { class: it.kind === "unknown" ? "idle" : "warn" }, it.kind),
  Details: (it) => [
    h("p.verbatim", it.message),
    it.changes.map(({ property, expected, actual }) =>
      h("small", h("code", property), ` should be ${asText(expected)}, and is ${asText(actual)}`),
    ),
  ],
};

export function driftTab(page) {
  const listing = new Listing({
    noun: "findings",
    words: (it) => [it.path, it.type, it.kind, it.message],
    filters: { All: () => true, Missing: (it) => it.kind === "missing" },
    redraw: page.redraw,
  });

  function draw({ drift }) {
    const found = [...drift.findings, ...drift.unknown];
    const clean = empty("No drift: the cloud has all that the stack made, as it made it.");
    return [
      h(
        "div.toolbar",
        h(
          "span.faint.grow",
          `Checked ${counted(drift.checked, "object")} at ${moment(drift.checked_at)}`,
        ),
        h("button", { onclick: page.reload }, "Check again"),
      ),
      found.length ? listing.render(found, (rows) => table("Drift", rows, COLUMNS)) : clean,
    ];
  }

  return { once: true, load: () => get(stackPath(page.stack, "drift")), draw };
}
