// What a plan comes to, and what must be agreed to before it is carried out.

import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { checkbox, notice, problemList, table } from "../widgets.js";
import { changeTree, harm } from "./tree.js";

const MOST_NAMED = 8;

/** Why it cannot be carried out, if it cannot. */
export function obstacle(plan) {
  if (plan.counts.refuse) return "This cannot be done, as some of its changes are refused.";
  if (plan.under_way) return "This is already under way.";
  return plan.settled ? "There is nothing to do." : null;
}

export function summary(plan) {
  const counts = Object.entries(plan.counts).map(([verb, count]) =>
    h(
      "span.verb",
      { class: verb },
      `${number(count)} ${verb === "refuse" ? "refused" : `to ${verb}`}`,
    ),
  );
  const harms = Object.entries(plan.disruptions).map(([name, count]) =>
    harm(name, `${name}: ${number(count)}`),
  );
  return [
    h(
      "p.tallies",
      counts.length ? counts : h("strong", "No resource changes."),
      plan.unchanged > 0 && h("span.faint", `${number(plan.unchanged)} unchanged`),
      harms.length
        ? harms
        : counts.length > 0 && plan.action !== "delete" && h("span.badge.done", "No disruption"),
    ),
    plan.supersedes &&
      h("p", "The operation that is running now will be stopped, and this one takes its place."),
    obstacle(plan) && h("p", h("strong", obstacle(plan))),
  ];
}

export function review(plan) {
  const short = plan.quota.filter((it) => it.exceeded);
  return [
    summary(plan),
    short.length > 0 &&
      notice(
        "bad",
        "Over quota",
        short.map((it) => h("p", `${plan.stack_name} ${it.message}.`)),
      ),
    plan.warnings.length > 0 && notice("warn", "Warnings", problemList(plan.warnings)),
    plan.suggested_moves.map((it) =>
      h(
        "p",
        `If ${it.from} was only renamed to ${it.to}, keep its object with `,
        h("code", `stoker up --move ${it.from}=${it.to}`),
        ".",
      ),
    ),
    changeTree(plan.resources, { explained: plan.action === "create" }),
    plan.quota.length > 0 &&
      h("details.quota", { open: short.length > 0 }, h("summary", "Quota"), quotaTable(plan.quota)),
  ];
}

const quotaTable = (quota) =>
  table("Quota", quota, {
    Quota: (it) => it.name,
    "In use": (it) => number(it.used),
    "Needed at the peak": (it) => h("span", { class: it.exceeded && "wrong" }, number(it.needed)),
    Limit: (it) => (it.limit === null ? "None" : number(it.limit)),
  });

/** Boxes that must be ticked before the form goes. */
export function consents({ data_loss: lost, quota }) {
  const box = (name, text) => checkbox(text, { name, required: true });
  const more = lost.length > MOST_NAMED ? ` and ${counted(lost.length - MOST_NAMED, "other")}` : "";
  return h(
    "div.consents",
    lost.length > 0 &&
      box("lose", `Lose the data of ${lost.slice(0, MOST_NAMED).join(", ")}${more}`),
    quota.some((it) => it.exceeded) && box("force", "Go ahead, though the quota is too small"),
  );
}

/** Binds a request to the plan that was shown. */
export const approval = (plan, form) => ({ digest: plan.digest, force: form.has("force") });
