// The ways up and down a tree of stacks. A group's page stands in for its nested stack's.

import { stackLink } from "../api.js";

export function linkInto(stack, resource) {
  if (resource.members) return stackLink(stack, "groups", resource.name);
  return resource.nested && stackLink(resource.nested);
}

/** [text, link] for each ancestor, from the root down. */
export const crumbsOf = (ancestors) =>
  ancestors.map((ancestor, index) => {
    const above = ancestors[index - 1];
    const link = above?.group ? stackLink(above, "groups", above.resource) : stackLink(ancestor);
    return [above?.resource ?? ancestor.name, link];
  });
