// Repair, roll back and delete. Each shows its plan, and asks.

import { api, get, stackPath } from "../api.js";
import { confirmed } from "../dialog.js";
import { h } from "../dom.js";
import { approval, consents, obstacle, review } from "./review.js";

function offer(plan, lead, act) {
  const body = () => [h("p", lead), review(plan), !obstacle(plan) && consents(plan)];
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
      const { plan } = await get(`/plans/${encodeURIComponent(stack.id)}/delete`);
      return offer(plan, "This cannot be undone.", () => api("DELETE", stackPath(stack)));
    },
  });
