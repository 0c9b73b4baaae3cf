// A plan's changes, as a tree. Members of a group that change alike share one row.

import { h } from "../dom.js";
import { asText, byName, number, placeOf } from "../format.js";
import { overflow } from "../widgets.js";

export const DATA_LOSS = "lost data";
const MOST_ROWS = 200;
const VARIES = "(its own)";
const SELF_EVIDENT =
  /^(it is new|it is no longer wanted|(?!its type|its metadata)[\w, ]+ changed)$/;

export const harm = (name, text = name) =>
  h("span.badge", { class: name === DATA_LOSS ? "bad" : "warn" }, text);

/** Where a whole nested stack comes or goes, its own causes explain all that is in it. */
export function changeTree(rows, { inGroup = false, explained = false } = {}) {
  const notable = rows.filter(isNotable);
  const sets = [
    ...Map.groupBy(notable, (row, index) =>
      inGroup ? JSON.stringify(likeness(row)) : index,
    ).values(),
  ];
  const items = (part) => part.map((alike) => item(alike, explained));
  const more = overflow(sets.slice(MOST_ROWS), "more change", (rest) =>
    h("ul.changes", items(rest)),
  );
  return sets.length > 0 && h("ul.changes", items(sets.slice(0, MOST_ROWS)), more && h("li", more));
}

const isNotable = (row) =>
  row.verdict !== "keep" || row.drift.length > 0 || row.moved_from || row.children?.some(isNotable);

/** All that happens to a member, but for the values, which may be its own. */
function likeness(row) {
  const paths = [row.changes, row.drift].map((changes) => changes.map((it) => it.path));
  const chains = row.causes.map((cause) => [cause.property, cause.chain.length]);
  const inside = childrenOf(row).map((child) => [row.group || child.name, likeness(child)]);
  return [
    row.type,
    row.verdict,
    row.certain,
    row.disruptions,
    !row.moved_from,
    paths,
    chains,
    inside,
  ];
}

const childrenOf = (row) => (row.children ?? []).toSorted((a, b) => byName(a.name, b.name));

/** One row for many that are alike. A value that they do not share is marked as such. */
function merged(rows) {
  const shared = (items, ...keys) => {
    const differing = keys.filter(
      (key) => new Set(items.map((it) => JSON.stringify(it[key]))).size > 1,
    );
    return { ...items[0], ...Object.fromEntries(differing.map((key) => [key, VARIES])) };
  };
  const across = (lists, merge) =>
    lists[0].map((_, index) => merge(lists.map((list) => list[index])));
  const values = (key) =>
    across(
      rows.map((row) => row[key]),
      (changes) => shared(changes, "before", "after"),
    );
  const cause = (causes) => ({
    ...causes[0],
    chain: across(
      causes.map((it) => it.chain),
      (links) => shared(links, "text"),
    ),
  });
  return {
    ...shared(rows, "name", "reason", "moved_from"),
    changes: values("changes"),
    drift: values("drift"),
    causes: across(
      rows.map((row) => row.causes),
      cause,
    ),
    children: across(rows.map(childrenOf), merged),
  };
}

function item(alike, explained) {
  const row = alike.length > 1 ? merged(alike) : alike[0];
  const verb = row.moved_from && row.verdict === "keep" ? "move" : row.verdict;
  const names = alike.map((it) => it.name).sort(byName);
  // A change that is only handed down is shown where it takes effect.
  const passedOn = verb === "update" && row.children?.some((it) => it.verdict !== "keep");
  const whole = ["create", "replace", "delete"].includes(verb);
  return h(
    "li",
    h(
      "div.change",
      h("span.verb", { class: verb }, row.certain || verb === "keep" ? verb : `may ${verb}`),
      h("strong", names.length > 1 ? `${number(names.length)} members alike` : row.name),
      h("span.faint", row.type),
      row.disruptions.map((name) => harm(name)),
    ),
    h(
      "div.account",
      names.length > 1 && h("details", h("summary", "Which"), names.join(", ")),
      row.moved_from && h("p", `Moved from ${row.moved_from}`),
      row.reason && !SELF_EVIDENT.test(row.reason) ? h("p.verbatim", row.reason) : null,
      !passedOn && properties(row.changes, explained ? [] : row.causes),
      row.drift.map((it) =>
        h("p", difference(it), h("span.faint", " changed by hand, and left so")),
      ),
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
      name &&
        !own.length &&
        h("div.difference", h("code", name), h("span.faint", " is applied again")),
      causes
        .filter((it) => it.property === name)
        .map(({ chain }) =>
          h(
            "ol.chain",
            chain.map((link) =>
              h(
                "li",
                `${link.text.replace(/^-P /, "the value given for ")} `,
                placeOf(link) && h("code", placeOf(link)),
              ),
            ),
          ),
        ),
    ];
  });
}

function difference({ path, before, after, known }) {
  const name = h("code", `${path}: `);
  if (known && before === after && before !== VARIES)
    return [name, h("span.faint", "hidden, and changed")];
  const text = (value) => (value === null ? "(none)" : asText(value));
  const isLong = [before, after].some((value) => /\n|.{120}/.test(text(value)));
  const [old, fresh] = [h("del", text(before)), h("ins", text(after))];
  return isLong
    ? h("details", h("summary", name, "changed"), h("pre", old), h("pre", fresh))
    : [name, old, " → ", fresh];
}
