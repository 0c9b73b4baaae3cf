// Change parameters or supply a template, review the plan, and apply exactly that plan.

import { ApiError, api, get, stackLink, stackPath } from "../api.js";
import { confirmed } from "../dialog.js";
import { h } from "../dom.js";
import { card, failure, field, heading } from "../widgets.js";
import { Parameters } from "./parameters.js";
import { approval, consents, obstacle, review, summary } from "./review.js";
import { Sources } from "./sources.js";

/** With no `stack`, it makes one. */
export async function planPage(view, stack) {
  const present = stack
    ? await get(stackPath(stack, "parameters"))
    : { template_name: "", parameters: [] };
  const title = stack ? "Plan a change" : "New stack";
  const parameters = new Parameters(present.parameters);
  const sources = new Sources(present.template_name, {
    changed: () => show(null),
    templateChanged,
  });
  let templateError = null;
  let result = null; // one of: waiting; error; plan, with the request that it was made from

  /** An answer that comes after a further edit is dropped. */
  function show(next, instead = result) {
    if (instead !== result) return;
    result = next;
    draw();
  }

  async function templateChanged() {
    const { template } = sources;
    const found = template
      ? await api("POST", "/parameters", template).catch((error) => ({ error }))
      : present;
    if (sources.template?.template !== template?.template) return;
    parameters.declared = found.parameters ?? parameters.declared;
    templateError = found.error;
    draw();
  }

  async function makePlan(event) {
    event.preventDefault();
    const name = stack?.name ?? new FormData(event.target).get("name");
    const request = {
      stack_name: name,
      existing: Boolean(stack),
      ...sources.request,
      ...parameters.request,
    };
    const pending = { waiting: true };
    show(pending);
    try {
      const { plan } = await api("POST", "/plans", request);
      if (plan.stack_id !== (stack?.id ?? null))
        throw new ApiError(409, { message: `Another stack is named ${name}.` });
      show({ plan, request }, pending);
    } catch (error) {
      show({ error }, pending);
    }
    document.querySelector("#result")?.focus();
  }

  function apply({ plan, request }) {
    async function act(form) {
      const { stack: begun } = await api("POST", "/plans/apply", {
        ...request,
        ...approval(plan, form),
      });
      location.hash = stackLink({ name: begun.stack_name, id: begun.id });
    }
    const prepare = () => ({ body: () => [summary(plan), consents(plan)], act });
    confirmed({ title: `Apply the plan for ${plan.stack_name}`, verb: "Apply", prepare });
  }

  function outcome() {
    if (result.waiting) return h("p.empty", "Comparing with the cloud…");
    if (result.error) return failure(result.error);
    const button = h("button.primary", { onclick: () => apply(result) }, "Apply this plan");
    return [review(result.plan), !obstacle(result.plan) && h("footer.at-hand", button)];
  }

  function draw() {
    const supplied = sources.render({ isRequired: !stack });
    view.show(
      title,
      heading({
        title,
        crumbs: stack ? [[stack.name, stackLink(stack)]] : [],
        about: "Nothing changes until you apply the plan.",
      }),
      h(
        "form.card",
        { onsubmit: makePlan, oninput: () => result && show(null) },
        stack
          ? h("details.sources", h("summary", "Supply a template or files"), supplied)
          : [
              h(
                "div.fields",
                field("Name", h("input", { name: "name", required: true, autofocus: true })),
              ),
              supplied,
            ],
        templateError && !result && failure(templateError),
        parameters.render(),
        h("footer", h("button", { class: !result?.plan && "primary" }, "Review the plan")),
      ),
      result && h("div", { id: "result", tabindex: -1 }, card("Plan", outcome())),
    );
  }

  draw();
}
