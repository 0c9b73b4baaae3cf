// Says what an action will do, and does it only once it is confirmed.

import { h, update } from "./dom.js";
import { failure } from "./widgets.js";

/**
 * `prepare` reads what must be shown. It gives `body(redraw)` and, unless there is nothing to
 * do, `act(form)`. Resolves to whether the action was carried out.
 */
export function confirmed({ title, verb, danger = false, prepare }) {
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" });
  let offer = null;
  let error = null;
  let waiting = true;

  async function attempt(work) {
    [error, waiting] = [null, true];
    draw();
    try {
      await work();
    } catch (refusal) {
      error = refusal;
    }
    waiting = false;
    draw();
  }

  function submit(event) {
    event.preventDefault();
    if (waiting || !offer?.act) return;
    attempt(async () => {
      await offer.act(new FormData(event.target));
      dialog.close("done");
    });
  }

  function draw() {
    const attributes = { class: danger ? "danger" : "primary", "aria-disabled": `${waiting}` };
    const isOver = !waiting && !offer?.act;
    update(
      dialog,
      h(
        "form",
        { onsubmit: submit },
        h("h2", { id: "dialog-title" }, title),
        h("div.body", offer ? offer.body(draw) : waiting && h("p.empty", "Working it out…")),
        error && failure(error),
        h(
          "footer",
          h(
            "button",
            { type: "button", autofocus: true, onclick: () => dialog.close() },
            isOver ? "Close" : "Cancel",
          ),
          offer?.act && h("button", attributes, verb),
        ),
      ),
    );
  }

  attempt(async () => {
    offer = await prepare();
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}
