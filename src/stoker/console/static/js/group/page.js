// One group: its size over time, its alarms and its members.

import { get, stackLink, stackPath } from "../api.js";
import { h } from "../dom.js";
import { byName, moment, number, toneOf } from "../format.js";
import { Listing } from "../listing.js";
import { crumbsOf } from "../stack/links.js";
import { idCell, nameCell, statusCell, wordsOf } from "../stack/resources.js";
import { card, empty, facts, heading, notice, table, time } from "../widgets.js";
import { alarmTable } from "./alarms.js";
import { sizeChart } from "./chart.js";
import { scale } from "./scale.js";

export async function groupPage(view, stack, name) {
  const { ancestors } = await get(stackPath(stack, "graph"));
  const root = ancestors[0] ?? stack;
  const path = [...ancestors.map((it) => it.resource), name].join("/");
  const listing = new Listing({ noun: "members", words: wordsOf, redraw: draw });
  let chosen = new Set(); // the members to remove
  let group;

  async function resize() {
    if (!(await scale(root, path, [...chosen]))) return;
    chosen.clear();
    view.refresh();
  }

  function checkbox(member) {
    const onclick = () => {
      if (!chosen.delete(member.name)) chosen.add(member.name);
      draw();
    };
    const label = `Choose ${member.name} for removal`;
    return h("input", {
      type: "checkbox",
      checked: chosen.has(member.name),
      "aria-label": label,
      onclick,
    });
  }

  const memberTable = (members) =>
    table(
      "Members",
      members,
      {
        Name: (member) => [group.bounds && checkbox(member), nameCell(group.stack, member)],
        Status: statusCell,
        Created: (member) => time(member.created_at),
        ID: idCell,
      },
      (member) => member.name,
    );

  function draw() {
    const { members, bounds } = group;
    const action = chosen.size ? `Remove ${number(chosen.size)} chosen` : "Scale";
    const planLink = h("a.button", { href: stackLink(root, "plan") }, "Plan a change");
    view.show(
      name,
      heading({
        crumbs: crumbsOf([...ancestors, stack]),
        title: name,
        state: group.state,
        about: bounds ? group.type : `${group.type}, whose template sets its size`,
        actions: bounds ? h("button.primary", { onclick: resize }, action) : planLink,
      }),
      group.failure && notice("bad", "Root cause", h("p.verbatim", group.failure)),
      card("Size", h("div.figures", figures(group)), sizeChart(group)),
      (bounds || group.alarms.length > 0) && card("Alarms", alarmTable(group)),
      card(
        "Members",
        members.length ? listing.render(members, memberTable) : empty("There are none."),
      ),
    );
  }

  return view.follow(async () => {
    group = await get(stackPath(stack, "groups", name));
    group.members.sort(
      (a, b) => (group.bounds && a.created_at - b.created_at) || byName(a.name, b.name),
    );
    chosen = new Set(group.members.map((it) => it.name).filter((it) => chosen.has(it)));
    draw();
    return group.resizing || [group, ...group.members].some((it) => toneOf(it.state) === "busy");
  });
}

function figures({ members, target, bounds, cool_at: coolAt, now }) {
  const count = (tone) => members.filter((it) => toneOf(it.state) === tone).length;
  return facts({
    "In service": number(count("done")),
    Target: target != null && number(target),
    Bounds: bounds?.map(number).join(" to "),
    "In progress": count("busy") > 0 && number(count("busy")),
    Failed: count("bad") > 0 && number(count("bad")),
    "Cooldown until": coolAt > now && moment(coolAt),
  });
}
