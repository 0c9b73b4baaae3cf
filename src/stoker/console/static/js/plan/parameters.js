// The fields for a template's parameters. Only what the user has changed is sent.

import { h } from "../dom.js";
import { asText } from "../format.js";
import { field } from "../widgets.js";

export class Parameters {
  #edits = new Map();
  #present;

  /** `present` are the stack's own, with their values. */
  constructor(present) {
    this.#present = new Map(present.map((it) => [it.name, it]));
    this.declared = present;
  }

  get request() {
    const edits = [...this.#edits].filter(([name]) => this.declared.some((it) => it.name === name));
    return {
      parameters: Object.fromEntries(edits.filter(([, value]) => value !== "")),
      clear_parameters: edits.filter(([, value]) => value === "").map(([name]) => name),
      parameters_win: true,
    };
  }

  render() {
    const fields = this.declared.map((it) =>
      h("div", { key: it.name }, field(it.name, this.#control(it), it.description)),
    );
    return fields.length > 0 && h("div", h("h2", "Parameters"), h("div.fields", fields));
  }

  #control(parameter) {
    const { name, hidden, choices, type } = parameter;
    const present = this.#present.get(name);
    const initial = present?.given && !hidden && !present.hidden ? present.value : "";
    const value = this.#edits.get(name) ?? initial;
    const oninput = ({ target }) =>
      target.value === initial ? this.#edits.delete(name) : this.#edits.set(name, target.value);
    const placeholder = present?.given && !initial ? "Unchanged" : whenEmpty(parameter);
    const options =
      type === "boolean"
        ? ["True", "False"]
        : type !== "comma_delimited_list" && choices?.map(String);
    if (options && !hidden) {
      return h(
        "select",
        { oninput },
        [...new Set(["", ...options, value])].map((option) =>
          h("option", { value: option, selected: option === value }, option || placeholder),
        ),
      );
    }
    const attributes = {
      placeholder,
      oninput,
      spellcheck: "false",
      autocomplete: hidden ? "new-password" : "off",
    };
    if (!hidden && (type === "json" || initial.includes("\n")))
      return h("textarea", { rows: 3, ...attributes }, value);
    return h("input", {
      type: hidden ? "password" : "text",
      value: hidden ? null : value,
      ...attributes,
    });
  }
}

/** An environment's `parameter_defaults` can stand in for the template's own default. */
function whenEmpty(parameter) {
  const fallback =
    parameter.given === false && !parameter.hidden ? parameter.value : parameter.default;
  if (fallback != null) return `Default: ${asText(fallback) || "empty"}`;
  return parameter.required ? "Required" : "Its default";
}
