// One visit to a page. Once it is closed, whatever it still had under way draws nothing.

import { update } from "./dom.js";
import { failure } from "./widgets.js";

const BUSY_MS = 1000;
const IDLE_MS = 5000;
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");

export class View {
  #closed = false;
  #shown = false;
  #isNewPage;
  #load;
  #round = 0;
  #timer;

  constructor(isNewPage) {
    this.#isNewPage = isNewPage;
    main.setAttribute("aria-busy", "true");
  }

  get isClosed() {
    return this.#closed;
  }

  show(title, ...content) {
    if (this.#closed) return;
    const arriving = this.#isNewPage && !this.#shown;
    this.#shown = true;
    document.title = `${title} · Stoker`;
    main.removeAttribute("aria-busy");
    if (arriving) main.replaceChildren();
    update(main, content);
    if (arriving) {
      (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }

  fail(error) {
    this.show("Error", failure(error));
  }

  /** Calls `load` now, and again after each pause: a short one if it says that work is under way. */
  follow(load) {
    this.#load = load;
    return this.refresh();
  }

  async refresh() {
    if (!this.#load || this.#closed) return;
    const [round, started] = [++this.#round, performance.now()];
    clearTimeout(this.#timer);
    let busy = false;
    try {
      busy = await this.#load();
      trouble.textContent = "";
    } catch (error) {
      if (this.#closed) return;
      if (this.#shown) trouble.textContent = `${error.message} This page may be out of date.`;
      else this.fail(error);
    }
    // A slow server is asked less often, and a hidden page asks nothing.
    const pause = Math.max(busy ? BUSY_MS : IDLE_MS, 3 * (performance.now() - started));
    if (round === this.#round)
      this.#timer = setTimeout(() => document.hidden || this.refresh(), pause);
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
    trouble.textContent = "";
  }
}

/** For screen readers. */
export function announce(text) {
  const announcer = document.querySelector("#announcer");
  if (announcer.textContent !== text) announcer.textContent = text;
}
