// The events of a stack and all below it, newest first.

import { get, stackPath } from "../api.js";
import { h } from "../dom.js";
import { badge, checkbox, empty, pageTurner, table, time } from "../widgets.js";

export function eventsTab(page) {
  let failed = false;
  let markers = []; // one for each page that was turned

  const change = (how) => () => {
    how();
    page.reload();
  };

  function draw({ events, more }) {
    const narrow = change(() => ([failed, markers] = [!failed, []]));
    // A second click may come while this page is still the one shown.
    const older = () => (markers = [...new Set([...markers, events.at(-1).id])]);
    const turn = (label, possible, how) => pageTurner(label, possible, change(how));
    const columns = {
      Time: (event) => time(event.time),
      Resource: (event) => h("span.name", event.path.join("/") || page.stack.name),
      Status: (event) => badge(event.state),
      Reason: (event) => event.reason !== "state changed" && h("span.verbatim", event.reason),
    };
    return [
      h("div.toolbar", checkbox("Failures only", { checked: failed, onclick: narrow })),
      h(
        "div",
        events.length ? table("Events", events, columns, (it) => it.id) : empty("There are none."),
      ),
      (more || markers.length > 0) &&
        h(
          "div.pager",
          turn("Newer", markers.length > 0, () => markers.pop()),
          turn("Older", more, older),
        ),
    ];
  }

  const load = () =>
    get(stackPath(page.stack, "activity"), { limit: 50, failed, marker: markers.at(-1) });
  return { load, draw };
}
