// The template, the environment and the files that a user supplies for a plan.

import { h } from "../dom.js";
import { field } from "../widgets.js";

const LARGEST_FILE = 4 * 2 ** 20;
const TYPING_MS = 500;
const TEMPLATE = /heat_template_version|HeatTemplateFormatVersion|AWSTemplateFormatVersion/;

export class Sources {
  #files = new Map(); // text, by path
  #skipped = [];
  #chosen = ""; // the file that the template was last taken from
  #environment = "";
  #text = "";
  #typing;

  /** `presentName` is that of the stack's template. Files are put beside it, to stand in for its own. */
  constructor(presentName, { changed, templateChanged }) {
    Object.assign(this, { presentName, changed, templateChanged });
  }

  get template() {
    const name = this.#chosen ? this.#placed(this.#chosen) : this.presentName;
    return this.#text.trim() ? { template: this.#text, template_name: name } : null;
  }

  get request() {
    return {
      ...this.template,
      files: Object.fromEntries([...this.#files].map(([name, text]) => [this.#placed(name), text])),
      environment_files: this.#environment ? [this.#placed(this.#environment)] : [],
    };
  }

  render({ isRequired }) {
    const names = [...this.#files.keys()].sort();
    const options = (none, chosen) =>
      [["", none], ...names.map((name) => [name, name])].map(([value, text]) =>
        h(
          "option",
          { key: `${value} ${value === chosen}`, value, selected: value === chosen },
          text,
        ),
      );
    const picker = (attributes) =>
      h("input", { type: "file", onchange: ({ target }) => this.#add(target), ...attributes });
    const oninput = ({ target }) => {
      this.#text = target.value;
      clearTimeout(this.#typing);
      this.#typing = setTimeout(this.templateChanged, TYPING_MS);
    };
    return [
      h(
        "div.fields",
        field(
          "Files",
          picker({ multiple: true }),
          "A template, an environment, and the files that they name.",
        ),
        field(
          "Or a folder",
          picker({ webkitdirectory: true }),
          "If they name files in subfolders.",
        ),
        names.length > 0 && [
          field(
            "Template file",
            h(
              "select",
              { onchange: ({ target }) => this.#choose(target.value) },
              options("None", this.#chosen),
            ),
          ),
          field(
            "Environment file",
            h(
              "select",
              { onchange: ({ target }) => this.#useEnvironment(target.value) },
              options("None", this.#environment),
            ),
          ),
        ],
      ),
      names.length > 0 && h("p.faint.clamped", `Supplied: ${names.join(", ")}`),
      this.#skipped.length > 0 &&
        h("p.faint", `Left out, being large or not text: ${this.#skipped.join(", ")}`),
      field(
        "Template",
        h("textarea", {
          name: "template",
          rows: 8,
          spellcheck: "false",
          required: isRequired,
          oninput,
        }),
        !isRequired && "Leave it empty to keep the present one.",
      ),
    ];
  }

  #placed(name) {
    return this.presentName.slice(0, this.presentName.lastIndexOf("/") + 1) + name;
  }

  async #add(picker) {
    const files = [...picker.files];
    picker.value = ""; // so that a file can be chosen again once it has been edited
    this.#skipped = [];
    for (const file of files) {
      const name = file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
      if (file.webkitRelativePath && /(^|\/)\./.test(name)) continue; // such as .git
      const text = file.size <= LARGEST_FILE ? await file.text() : null;
      if (text === null || text.includes("\0")) this.#skipped.push(name);
      else this.#files.set(name, text);
    }
    this.#choose(this.#chosen || this.#likelyTemplate());
  }

  /** The stack's own, or else one that no other file names. */
  #likelyTemplate() {
    const templates = [...this.#files.keys()].filter((name) =>
      TEMPLATE.test(this.#files.get(name)),
    );
    const isNamed = (name) =>
      [...this.#files].some(
        ([other, text]) => other !== name && TEMPLATE.test(text) && text.includes(name),
      );
    const own = templates.find((name) => this.#placed(name) === this.presentName);
    return own ?? templates.find((name) => !isNamed(name)) ?? "";
  }

  #choose(name) {
    if (name || this.#chosen) this.#text = this.#files.get(name) ?? "";
    this.#chosen = name;
    document.querySelector("textarea[name=template]").value = this.#text;
    this.changed();
    this.templateChanged();
  }

  #useEnvironment(name) {
    this.#environment = name;
    this.changed();
  }
}
