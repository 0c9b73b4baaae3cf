// Scaling a group by hand.

import { api, get, stackPath } from "../api.js";
import { confirmed } from "../dialog.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { field } from "../widgets.js";

/** `path` leads from the root `stack` to the group. `remove` names members that are to go. */
export const scale = (stack, path, remove) =>
  confirmed({
    title: `Scale ${path}`,
    verb: remove.length ? "Remove and scale" : "Scale",
    danger: remove.length > 0,
    async prepare() {
      const { group } = await get(stackPath(stack, "scale"), { group: path });
      let size = Math.max(group.target - remove.length, group.least);

      function body(redraw) {
        const oninput = ({ target }) => {
          size = target.validity.valid ? target.valueAsNumber : null;
          redraw();
        };
        const input = h("input", {
          type: "number",
          required: true,
          min: group.least,
          max: group.most,
          value: size,
          oninput,
        });
        return [
          field("New size", input, `From ${number(group.least)} to ${number(group.most)}.`),
          h(
            "div",
            { role: "status" },
            size != null && consequences(group, size, remove).map((it) => h("p", it)),
          ),
        ];
      }

      return {
        body,
        act: () => api("POST", stackPath(stack, "scale"), { group: path, size, remove }),
      };
    },
  });

function consequences(group, asked, remove) {
  const size = Math.max(asked, group.protected.length);
  const change = size - (group.target - remove.length);
  if (size === group.target && !remove.length) return [`It stays at ${counted(size, "member")}.`];
  const others = counted(-change, remove.length ? "other member" : "member");
  return [
    `The size goes from ${number(group.target)} to ${number(size)}.`,
    remove.length > 0 && `${remove.join(", ")} will be deleted.`,
    change > 0 && `${counted(change, "member")} will be made. The others are not touched.`,
    change < 0 &&
      `${others} will be deleted: first the missing and the failed, then the outdated, then the oldest.`,
    (change < 0 || remove.length > 0) && "A member's servers and volumes go with it.",
    change < 0 &&
      group.protected.length > 0 &&
      `Protected, and staying: ${group.protected.join(", ")}.`,
  ].filter(Boolean);
}
