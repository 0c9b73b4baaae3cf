// A plan's changes, as a tree. Members of a group that change alike share one row.

import { h } from "../dom.js";
import { asText, byName, counted, number, placeOf } from "../format.js";

export const DATA_LOSS = "lost data";
const MOST_ROWS = 200;
const ID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const SELF_EVIDENT = /^(it is new|it is no longer wanted|(?!its type|its metadata)[\w, ]+ changed)$/;
const SHOWN = ["type", "verdict", "reason", "certain", "changes", "drift", "causes", "disruptions"];

export const harm = (name, text = name) => h("span.badge", { class: name === DATA_LOSS ? "bad" : "warn" }, text);

/** Where a whole nested stack comes or goes, its own causes explain all that is in it. */
export function changeTree(rows, { inGroup = false, explained = false } = {}) {
  const notable = rows.filter(isNotable);
  const sets = [...Map.groupBy(notable, (row, index) => (inGroup ? likeness(row) : index)).values()];
  const items = (part) => part.map((alike) => item(alike, explained));
  const rest = sets.slice(MOST_ROWS);
  return sets.length > 0 && h("ul.changes",
    items(sets.slice(0, MOST_ROWS)),
    rest.length > 0 && h("li", h("details", h("summary", counted(rest.length, "more change")), h("ul.changes", items(rest)))),
  );
}

const isNotable = (row) =>
  row.verdict !== "keep" || row.drift.length > 0 || row.moved_from || row.children?.some(isNotable);

const likeness = (row) => JSON.stringify(outline(row)).replace(ID, "");

function outline(row) {
  const inside = (row.children ?? []).map((child) => JSON.stringify([row.group || child.name, outline(child)]));
  return [SHOWN.map((key) => row[key]), Boolean(row.moved_from), inside.sort()];
}

function item(alike, explained) {
  // No member's id may pass for that of all.
  const row = alike.length > 1 ? JSON.parse(JSON.stringify(alike[0]).replace(ID, "(its own)")) : alike[0];
  const verb = row.moved_from && row.verdict === "keep" ? "move" : row.verdict;
  const names = alike.map((it) => it.name).sort(byName);
  const passedOn = verb === "update" && row.children?.some((it) => it.verdict !== "keep");
  const whole = ["create", "replace", "delete"].includes(verb);
  return h("li",
    h("div.change",
      h("span.verb", { class: verb }, row.certain || verb === "keep" ? verb : `may ${verb}`),
      h("strong", names.length > 1 ? `${number(names.length)} members alike` : row.name),
      h("span.faint", row.type),
      row.disruptions.map((name) => harm(name)),
    ),
    h("div.account",
      names.length > 1 && h("details", h("summary", "Which"), names.join(", ")),
      row.moved_from && h("p", `Moved from ${row.moved_from}`),
      row.reason && !SELF_EVIDENT.test(row.reason) ? h("p.verbatim", row.reason) : null,
      properties(row.changes, explained || passedOn ? [] : row.causes),
      row.drift.map((it) => h("p", difference(it), h("span.faint", " changed by hand, and left so"))),
    ),
    changeTree(row.children ?? [], { inGroup: row.group, explained: explained || whole }),
  );
}

function properties(changes, causes) {
  const names = new Set([...causes, ...changes].map((it) => it.property));
  return [...names].map((name) => {
    const own = changes.filter((it) => it.property === name);
    return [
      own.map((change) => h("div.difference", difference(change))),
      name && !own.length && h("div.difference", h("code", name), h("span.faint", " is applied again")),
      causes.filter((it) => it.property === name).map(({ chain }) => h("ol.chain", chain.map((link) =>
        h("li", `from ${link.text} `, placeOf(link) && h("code", placeOf(link))),
      ))),
    ];
  });
}

function difference({ path, before, after, known }) {
  const name = h("code", `${path}: `);
  if (known && before === after) return [name, h("span.faint", "hidden, and changed")];
  const text = (value) => (value === null ? "(none)" : asText(value));
  const isLong = [before, after].some((value) => /\n|.{120}/.test(text(value)));
  const [old, fresh] = [h("del", text(before)), h("ins", text(after))];
  return isLong ? h("details", h("summary", name, "changed"), h("pre", old), h("pre", fresh)) : [name, old, " → ", fresh];
}
