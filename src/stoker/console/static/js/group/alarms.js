// Each alarm that reached a group, and what became of it.

import { h } from "../dom.js";
import { toneOf } from "../format.js";
import { empty, overflow, table, time } from "../widgets.js";

const MOST_SHOWN = 5;

export function outcomeOf({ state, reason }) {
  if (toneOf(state) === "bad") return { tone: "bad", word: "Failed" };
  if (reason.startsWith("Self-healing")) return { tone: "warn", word: "Healing" };
  return reason.startsWith("Applied")
    ? { tone: "done", word: "Applied" }
    : { tone: "idle", word: "No change" };
}

export function alarmTable({ alarms, policies, name }) {
  if (!alarms.length) return empty("No alarm has reached this group.");
  const source = ({ resource }) =>
    resource === name
      ? h("span.faint", "None: sent to the group")
      : [
          h("span.name", resource),
          policies[resource].length > 0 && h("small", `wired to ${policies[resource].join(", ")}`),
        ];
  const columns = {
    Time: (alarm) => time(alarm.time),
    Policy: source,
    Outcome: (alarm) => h("span.badge", { class: outcomeOf(alarm).tone }, outcomeOf(alarm).word),
    Details: (alarm) => h("span.verbatim", alarm.reason),
  };
  const rows = (label, some) => table(label, some, columns, (alarm) => alarm.id);
  return [
    rows("Alarms", alarms.slice(0, MOST_SHOWN)),
    overflow(alarms.slice(MOST_SHOWN), "earlier alarm", (rest) => rows("Earlier alarms", rest)),
  ];
}
