// Why a stack failed, or what it waits for.

import { h } from "../dom.js";
import { duration, placeOf, toneOf } from "../format.js";
import { notice, overflow } from "../widgets.js";

const MOST_SHOWN = 3;
const MOST_LISTED = 100;

export function causes(stack, why) {
  const { failures = [], waiting = [] } = why ?? {};
  const hasFailed = toneOf(stack.stack_status) === "bad";
  if (failures.length) return notice("bad", "Root cause", few(failures, failed));
  if (hasFailed) return notice("bad", "Root cause", h("p.verbatim", stack.stack_status_reason));
  // Short waits come and go too fast to read, and would make the page jump.
  const long = waiting.filter((it) => it.hook || it.seconds >= 5);
  return long.length > 0 && notice("busy", "Waiting", few(long, waits));
}

function few(items, draw) {
  const list = (some) => h("ul.plain", some.slice(0, MOST_LISTED).map(draw));
  return [list(items.slice(0, MOST_SHOWN)), overflow(items.slice(MOST_SHOWN), "other", list)];
}

const whereabouts = (it) => [
  h("strong", it.path),
  h("span.faint", [" ", it.type, placeOf(it) && ` · ${placeOf(it)}`].join("")),
];

const failed = (it) => h("li", whereabouts(it), h("p.verbatim", it.message));

const waits = (it) =>
  h(
    "li",
    whereabouts(it),
    h(
      "p",
      it.waits_for ? `Waiting for ${it.waits_for}` : "At work",
      it.seconds ? `, for ${duration(it.seconds)}` : "",
    ),
    it.detail ? h("p.verbatim.faint", it.detail) : null,
  );
