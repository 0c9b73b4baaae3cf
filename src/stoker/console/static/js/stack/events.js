// The events of a stack and all below it, newest first.

import { get, stackPath } from "../api.js";
import { h } from "../dom.js";
import { badge, empty, table, time } from "../widgets.js";

export function eventsTab(page) {
  let failed = false;
  let markers = []; // one for each page that was turned

  const change = (how) => () => {
    how();
    page.reload();
  };

  function draw({ events, more }) {
    const narrow = change(() => ([failed, markers] = [!failed, []]));
    const turn = (label, possible, how) =>
      h(
        "button",
        { "aria-disabled": `${!possible}`, onclick: possible ? change(how) : null },
        label,
      );
    const columns = {
      Time: (event) => time(event.time),
      Resource: (event) => h("span.name", event.path.join("/") || page.stack.name),
      Status: (event) => badge(event.state),
      Reason: (event) => event.reason !== "state changed" && h("span.verbatim", event.reason),
    };
    return [
      h(
        "div.toolbar",
        h(
          "label.check",
          h("input", { type: "checkbox", checked: failed, onclick: narrow }),
          "Failures only",
        ),
      ),
      h(
        "div",
        events.length ? table("Events", events, columns, (it) => it.id) : empty("There are none."),
      ),
      (more || markers.length > 0) &&
        h(
          "div.pager",
          turn("Newer", markers.length > 0, () => markers.pop()),
          turn("Older", more, () => markers.push(events.at(-1).id)),
        ),
    ];
  }

  const load = () =>
    get(stackPath(page.stack, "activity"), { limit: 50, failed, marker: markers.at(-1) });
  return { load, draw };
}
