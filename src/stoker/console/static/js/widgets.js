// The small parts that many pages have.

import { h } from "./dom.js";
import { TONES, counted, dateOf, moment, number, placeOf, stateName, toneOf } from "./format.js";

export const badge = (state) => h("span.badge", { class: toneOf(state) }, stateName(state));

export const time = (when) =>
  when ? h("time", { datetime: dateOf(when).toISOString() }, moment(when)) : "";

export const empty = (...text) => h("p.empty", text);

export const card = (title, ...content) => h("section.card", h("h2", title), content);

export const notice = (tone, title, ...content) =>
  h("section.notice", { class: tone }, h("h2", title), content);

export function failure({ message, problems = [] }) {
  const listed = problems.length ? problemList(problems) : h("p.verbatim", message);
  return h("div.notice.bad", { role: "alert" }, listed);
}

export const problemList = (problems) =>
  h(
    "ul.plain",
    problems.map((problem) =>
      h("li.verbatim", h("code", placeOf(problem) || problem.path), " ", problem.message),
    ),
  );

/** `crumbs` are [text, link], from the top down. */
export function heading({ crumbs = [], title, state, about, actions }) {
  const trail = [["Stacks", "#/"], ...crumbs].map(([text, href]) =>
    h("li", h("a", { href }, text)),
  );
  return h(
    "header.heading",
    h("nav.crumbs", { "aria-label": "Breadcrumb" }, h("ol", trail)),
    h("div.title", h("h1", title), state && badge(state), h("div.actions", actions)),
    about ? h("p.about", about) : null,
  );
}

/** `columns` gives each heading with what makes its cell. On a phone, a row becomes a block. */
export function table(label, rows, columns, keyOf = () => null) {
  const cells = (row) =>
    Object.entries(columns).map(([name, cell]) =>
      h("td", { "data-label": name }, h("div", [cell(row)])),
    );
  return h(
    "table",
    { "aria-label": label },
    h(
      "thead",
      h(
        "tr",
        Object.keys(columns).map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", { key: keyOf(row) }, cells(row))),
    ),
  );
}

/** By label. What has no value is left out. */
export const facts = (values) =>
  h(
    "dl.facts",
    Object.entries(values)
      .filter(([, value]) => value || value === 0)
      .map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint ? h("small", hint) : null);
}

export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

/** A button that is really disabled would drop the keyboard's focus. */
export const pageTurner = (label, possible, onclick) =>
  h("button", { "aria-disabled": `${!possible}`, onclick: possible ? onclick : null }, label);

/** What a list has no room for, behind a count. `draw` is called only if there is any. */
export const overflow = (rest, noun, draw) =>
  rest.length > 0 && h("details", h("summary", counted(rest.length, noun)), draw(rest));

const tonesIn = (counts) => Object.keys(TONES).filter((tone) => counts[tone]);

export const toneSummary = (counts) =>
  tonesIn(counts)
    .map((tone) => `${number(counts[tone])} ${TONES[tone]}`)
    .join(", ");

export const meter = (counts) =>
  h(
    "span.meter",
    { role: "img", "aria-label": toneSummary(counts) || "none" },
    tonesIn(counts).map((tone) => h("span", { class: tone, style: { flexGrow: counts[tone] } })),
  );
