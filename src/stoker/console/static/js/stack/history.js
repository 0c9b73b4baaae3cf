// A stack's revisions: who changed what, and the way back to each.

import { get, stackPath } from "../api.js";
import { h } from "../dom.js";
import { asText, counted, fileName } from "../format.js";
import { rollBack } from "../plan/actions.js";
import { badge, table, time } from "../widgets.js";

const MOST_CHANGES = 8;

export function historyTab(page) {
  function wayBack({ present, number }) {
    if (present) return h("span.chip", "Present");
    const attributes = {
      onclick: () => page.perform(rollBack, number),
      "aria-label": `Roll back to revision ${number}`,
    };
    return !page.graph.ancestors.length && h("button", attributes, "Roll back");
  }

  const draw = ({ revisions }) =>
    table(
      "History",
      revisions,
      {
        Revision: (it) => [h("span.name", it.number), h("small", it.author)],
        Time: (it) => time(it.created_at),
        Outcome: (it) =>
          it.status === "SUPERSEDED"
            ? h("span.badge.idle", "Superseded")
            : badge(`${it.action}_${it.status}`),
        Changes: changesOf,
        Action: wayBack,
      },
      (it) => it.id,
    );

  return { once: true, load: () => get(stackPath(page.stack, "history"), { limit: 50 }), draw };
}

function changesOf({ number, restores, changes }) {
  if (number === 1) return `Made with ${counted(changes.resources.length, "resource")}`;
  const lines = [
    ...(restores ? [`Back to revision ${restores}`] : []),
    ...changes.parameters.map(
      (it) => `${it.name}: ${asText(it.before ?? "(none)")} → ${asText(it.after ?? "(none)")}`,
    ),
    ...changes.resources.map((it) => `${it.name} ${it.change}`),
    ...changes.files.map((it) => `${fileName(it.name)} ${it.change}`),
    ...changes.other,
  ];
  const rest = lines.length - MOST_CHANGES;
  return [
    lines.slice(0, MOST_CHANGES).map((line) => h("div", line)),
    rest > 0 && h("small", `and ${rest} more`),
  ];
}
