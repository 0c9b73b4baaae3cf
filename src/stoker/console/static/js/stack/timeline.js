// When each resource of an operation was worked on, with the critical path marked.

import { get, stackPath } from "../api.js";
import { h } from "../dom.js";
import { counted, duration, moment, roundStep, stateName, toneOf } from "../format.js";
import { badge, checkbox, empty } from "../widgets.js";

const MOST_INSIDE = 12; // a rolling update has a step for each batch

export function timelineTab(page) {
  let operation = null;
  let criticalOnly = false;

  function toolbar({ operations, start, outcome }, length) {
    const option = (it) =>
      h(
        "option",
        { key: it.id, value: it.id, selected: it.id === start.id },
        `${stateName(it.state).split(" ")[0]} at ${moment(it.time)}`,
      );
    const onchange = ({ target }) => {
      operation = target.selectedIndex ? target.value : null; // the first follows new operations
      page.reload();
    };
    const onclick = () => {
      criticalOnly = !criticalOnly;
      page.redraw();
    };
    return h(
      "div.toolbar",
      h("select", { "aria-label": "Operation", onchange }, operations.map(option)),
      outcome && badge(outcome.state),
      h("span.faint.grow", duration(length)),
      checkbox("Critical path only", { checked: criticalOnly, onclick }),
    );
  }

  function draw(timeline) {
    const { start, outcome, spans, count, operations } = timeline;
    // One that was overtaken has no outcome: it ended when the next began.
    const next = operations[operations.findIndex((it) => it.id === start.id) - 1];
    const ends = spans.map((span) => span.end ?? next?.time ?? timeline.now);
    const end = Math.max(outcome?.time ?? next?.time ?? timeline.now, ...ends, start.time + 0.001);
    const scale = { from: start.time, end, length: end - start.time };
    const shown = spans.filter((span) => span.critical || !criticalOnly);
    if (!count) return [toolbar(timeline, scale.length), empty("No resource was touched.")];
    return [
      toolbar(timeline, scale.length),
      h("div.timeline", axis(scale), h("ol", { "aria-label": "Timeline" }, rows(shown, scale, []))),
      h(
        "p.legend",
        h("span.bar.critical"),
        "The critical path: each step waited for the one before. ",
        count > spans.length &&
          `Of ${counted(count, "step")}, the shortest ${count - spans.length} are left out.`,
      ),
    ];
  }

  return { load: () => get(stackPath(page.stack, "timeline"), { operation }), draw };
}

const percent = (seconds, scale) => `${(100 * seconds) / scale.length}%`;

function axis(scale) {
  const unit = scale.length > 300 ? 60 : 1;
  const step = unit * roundStep(scale.length / unit, 5);
  const ticks = Array.from(
    { length: Math.ceil((0.92 * scale.length) / step) },
    (_, index) => index * step,
  );
  return h(
    "div.axis",
    { "aria-hidden": "true" },
    h(
      "div.track",
      ticks.map((tick) =>
        h("span", { style: { left: percent(tick, scale) } }, tick ? duration(tick) : "0"),
      ),
    ),
  );
}

function rows(spans, scale, path) {
  return spans.map((span) => {
    const inside = span.inside.slice(-MOST_INSIDE);
    const hidden = span.inside.length - inside.length;
    return [
      row(span, scale, path),
      hidden > 0 && h("li.faint", `${counted(hidden, "earlier step")} in ${span.resource}`),
      rows(inside, scale, [...path, span.resource]),
    ];
  });
}

function row(span, scale, path) {
  const seconds = (span.end ?? scale.end) - span.start;
  const style = { left: percent(span.start - scale.from, scale), width: percent(seconds, scale) };
  const title = `${[...path, span.resource].join("/")}\n${span.type}\n${stateName(span.state)}`;
  const remark = span.state !== "CREATE_COMPLETE" && stateName(span.state).replace(" complete", "");
  return h(
    "li",
    { class: span.critical && "critical", title },
    h(
      "span.label",
      { style: { paddingLeft: `${path.length * 14}px` } },
      span.resource,
      remark && h("small", ` ${remark.toLowerCase()}`),
      span.critical && h("span.unseen", ", on the critical path"),
    ),
    h(
      "span.track",
      h("span.bar", { class: [toneOf(span.state), span.critical && "critical"], style }),
    ),
    h("span.took", duration(seconds)),
  );
}
