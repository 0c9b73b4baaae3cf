// Repair, roll back and delete. Each shows its plan, and asks.

import { ApiError, api, get, stackPath } from "../api.js";
import { confirmed } from "../dialog.js";
import { h } from "../dom.js";
import { approval, consents, obstacle, review } from "./review.js";

const OTHER_LOSS = "The stack has changed, and so has the data that would be lost. Look again.";

const lossOf = (plan) => JSON.stringify([...plan.data_loss].sort());

function offer(plan, lead, act) {
  // The key clears a box that was ticked for another loss.
  const boxes = () => h("div", { key: lossOf(plan) }, consents(plan));
  const body = () => [h("p", lead), review(plan), !obstacle(plan) && boxes()];
  return { body, act: obstacle(plan) ? null : act };
}

export const repair = (stack) =>
  confirmed({
    title: `Repair ${stack.name}`,
    verb: "Repair",
    async prepare() {
      const path = stackPath(stack, "repair");
      const { plan } = await get(path);
      const lead = "A repair brings the cloud back to the stack's present template.";
      return offer(plan, lead, (form) => api("POST", path, approval(plan, form)));
    },
  });

/** Without a revision, Stoker chooses the last good one. */
export const rollBack = (stack, asked) =>
  confirmed({
    title: `Roll back ${stack.name}`,
    verb: "Roll back",
    async prepare() {
      const path = stackPath(stack, "rollback");
      const { plan, revision } = await get(path, { revision: asked });
      const lead = `The stack goes back to revision ${revision}.`;
      return offer(plan, lead, (form) => api("POST", path, { revision, ...approval(plan, form) }));
    },
  });

export const deleteStack = (stack) =>
  confirmed({
    title: `Delete ${stack.name}`,
    verb: "Delete",
    danger: true,
    async prepare() {
      const path = `/plans/${encodeURIComponent(stack.id)}/delete`;
      const fetchPlan = async () => (await get(path)).plan;
      const shown = await fetchPlan();
      return offer(shown, "This cannot be undone.", async () => {
        const agreed = lossOf(shown);
        Object.assign(shown, await fetchPlan());
        if (lossOf(shown) !== agreed) throw new ApiError(409, { message: OTHER_LOSS });
        await api("DELETE", stackPath(stack));
      });
    },
  });
