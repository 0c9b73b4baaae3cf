// A group's size over time, with a mark for each alarm.

import { h, svg } from "../dom.js";
import { moment, number, roundStep } from "../format.js";
import { outcomeOf } from "./alarms.js";

export function sizeChart({ sizes, alarms, now }) {
  const from = sizes[0][0];
  // It ends soon after the last thing that happened, or that would shrink to nothing as time goes by.
  const last = Math.max(sizes.at(-1)[0], alarms[0]?.time ?? 0, from + 1);
  const to = Math.max(Math.min(now, last + (last - from) / 8), last);
  const highest = Math.max(...sizes.map(([, size]) => size), 1);
  const step = Math.max(roundStep(highest, 4), 1);
  const top = Math.ceil(highest / step) * step;
  const x = (time) => (100 * (time - from)) / (to - from);
  const y = (size) => 100 - (100 * size) / top;
  const line = `M0,${y(sizes[0][1])}${sizes.map(([time, size]) => `H${x(time)}V${y(size)}`).join("")}H100`;
  const levels = Array.from({ length: top / step + 1 }, (_, index) => index * step);
  const label = `Size since ${moment(from)}: at most ${number(highest)}, and now ${number(sizes.at(-1)[1])}`;
  return h(
    "div.chart",
    { role: "img", "aria-label": label },
    h(
      "div.plot",
      levels.map((level) =>
        h("div.level", { style: { top: `${y(level)}%` } }, h("span", number(level))),
      ),
      svg(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        svg("path.area", { d: `${line}V100H0Z` }),
        svg("path.line", { d: line }),
      ),
      alarms
        .filter((alarm) => alarm.time >= from)
        .map((alarm) =>
          h("span.mark", {
            class: outcomeOf(alarm).tone,
            title: `${moment(alarm.time)} ${alarm.resource}: ${alarm.reason}`,
            style: { left: `${x(alarm.time)}%` },
          }),
        ),
    ),
    h(
      "div.times",
      [from, (from + to) / 2, to].map((time) => h("span", moment(time))),
    ),
    alarms.length > 0 && h("p", "Each dot is an alarm. A hollow one changed nothing."),
  );
}
