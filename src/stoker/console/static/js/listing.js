// A list that can be searched and narrowed by status, and shows one page at a time.

import { h } from "./dom.js";
import { number, toneOf } from "./format.js";
import { empty, pageTurner } from "./widgets.js";

const PAGE_SIZE = 50;
export const BY_STATUS = {
  All: () => true,
  "In progress": (row) => toneOf(row.state) === "busy",
  Failed: (row) => toneOf(row.state) === "bad",
};

export class Listing {
  #search = "";
  #filter = "All";
  #page = 0;

  /** `words` gives the texts of a row that a search looks in. */
  constructor({ noun, words, redraw, filters = BY_STATUS }) {
    Object.assign(this, { noun, words, redraw, filters });
  }

  render(rows, draw) {
    const terms = this.#search.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => {
      const text = this.words(row).join(" ").toLowerCase();
      return terms.every((term) => text.includes(term));
    });
    const chosen = found.filter(this.filters[this.#filter]);
    this.#page = Math.min(this.#page, Math.max(Math.ceil(chosen.length / PAGE_SIZE) - 1, 0));
    const shown = chosen.slice(this.#page * PAGE_SIZE, (this.#page + 1) * PAGE_SIZE);
    return h(
      "div",
      h("div.toolbar", this.#searchBox(), this.#choices(found)),
      shown.length ? draw(shown) : empty(`No ${this.noun} match.`),
      chosen.length > PAGE_SIZE && this.#pager(chosen.length),
    );
  }

  #narrow(search, filter) {
    [this.#search, this.#filter, this.#page] = [search, filter, 0];
    this.redraw();
  }

  #searchBox() {
    const label = `Search ${this.noun}`;
    const oninput = (event) => this.#narrow(event.target.value, this.#filter);
    return h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
  }

  #choices(rows) {
    const choice = ([name, passes]) =>
      h(
        "button",
        {
          "aria-pressed": `${name === this.#filter}`,
          onclick: () => this.#narrow(this.#search, name),
        },
        name,
        " ",
        h("span.count", number(rows.filter(passes).length)),
      );
    return h(
      "div.choices",
      { role: "group", "aria-label": "Show" },
      Object.entries(this.filters).map(choice),
    );
  }

  #pager(total) {
    const [first, last] = [
      this.#page * PAGE_SIZE + 1,
      Math.min((this.#page + 1) * PAGE_SIZE, total),
    ];
    const turn = (by) => () => {
      this.#page += by;
      this.redraw();
    };
    return h(
      "div.pager",
      h("span", { role: "status" }, `${number(first)} to ${number(last)} of ${number(total)}`),
      pageTurner("Previous", first > 1, turn(-1)),
      pageTurner("Next", last < total, turn(1)),
    );
  }
}
