// What goes into a stack, and what comes out.

import { get, stackPath } from "../api.js";
import { h } from "../dom.js";
import { empty, table } from "../widgets.js";

const named = (name, description) => [h("span.name", name), h("small", description)];

function shown(value) {
  if (value === null) return h("span.faint", "No value");
  return h(
    "pre",
    { tabindex: 0 },
    typeof value === "string" ? value : JSON.stringify(value, null, 2),
  );
}

export const outputsTab = (page) => ({
  once: true, // they may take calls to the cloud
  load: () => get(stackPath(page.stack)),
  draw({ stack: { outputs = [] } }) {
    if (!outputs.length) return empty("This stack has no outputs.");
    return [
      h("div.toolbar", h("span.grow"), h("button", { onclick: page.reload }, "Read again")),
      table("Outputs", outputs, {
        Output: (it) =>
          named(it.output_key, it.description !== "No description given" && it.description),
        Value: (it) =>
          it.output_error ? h("p.verbatim.wrong", it.output_error) : shown(it.output_value),
      }),
    ];
  },
});

export const parametersTab = (page) => ({
  once: true,
  load: () => get(stackPath(page.stack, "parameters")),
  draw({ parameters }) {
    if (!parameters.length) return empty("This stack has no parameters.");
    return table("Parameters", parameters, {
      Parameter: (it) => named(it.name, it.description),
      Type: (it) => it.type,
      Value: (it) => (it.hidden ? h("span.faint", "Hidden") : h("code.verbatim", it.value)),
    });
  },
});
