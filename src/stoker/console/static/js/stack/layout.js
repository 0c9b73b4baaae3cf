// Places a dependency graph in rows, each resource below what it depends on. It draws nothing.

import { byName } from "../format.js";

const GAP = { x: 14, y: 26 };
const FOLD_FROM = 6;
const SWEEPS = 6;

/** A box holds one resource, or all those of one type in a row that has many of them. */
export function fold(resources) {
  const rows = rowsOf(resources);
  const sorted = [...resources].sort((a, b) => byName(a.name, b.name));
  const alike = Map.groupBy(sorted, (it) => `${rows.get(it.name)} ${it.type}`);
  const boxes = [...alike].flatMap(([id, held]) =>
    held.length >= FOLD_FROM
      ? [{ id, held }]
      : held.map((it) => ({ id: `/${it.name}`, held: [it] })),
  );
  const boxOf = new Map(boxes.flatMap((box) => box.held.map((it) => [it.name, box])));
  for (const box of boxes) box.row = rows.get(box.held[0].name);
  for (const box of boxes) {
    const needed = box.held.flatMap((it) => it.requires.map((name) => boxOf.get(name)));
    box.needs = new Set(needed.filter((other) => other?.row < box.row));
  }
  return boxes.sort((a, b) => a.row - b.row);
}

/** Gives each box of this `size` an `x` and a `y`. An edge passes through a gap in each row that it crosses. */
export function place(boxes, size) {
  const rows = Array.from({ length: boxes.at(-1).row + 1 }, () => []);
  const enter = (slot, row, width) => {
    const y = row * (size.height + GAP.y);
    rows[row].push(
      Object.assign(slot, {
        width,
        height: size.height,
        y,
        x: rows[row].length * size.width,
        up: [],
        down: [],
      }),
    );
    return slot;
  };
  for (const box of boxes) enter(box, box.row, size.width);
  const edges = essentialEdges(boxes).map(([from, to]) => {
    const slots = [from];
    for (let row = from.row + 1; row <= to.row; row++) {
      const slot = row < to.row ? enter({}, row, 0) : to;
      slots.at(-1).down.push(slot);
      slot.up.push(slots.at(-1));
      slots.push(slot);
    }
    return slots;
  });
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of rows) settle(row, (slot) => slot.up);
    for (const row of rows.toReversed()) settle(row, (slot) => slot.down);
  }
  for (const row of rows) settle(row, (slot) => [...slot.up, ...slot.down]);
  const slots = rows.flat();
  const left =
    slots.reduce((least, slot) => Math.min(least, slot.x - slot.width / 2), Infinity) - 2;
  for (const slot of slots) slot.x = Math.round(slot.x - left);
  const width = slots.reduce((most, slot) => Math.max(most, slot.x + slot.width / 2), 0) + 2;
  return { edges, width, height: boxes.at(-1).y + size.height };
}

function rowsOf(resources) {
  const rows = new Map(resources.map((it) => [it.name, 0]));
  const dependents = new Map(resources.map((it) => [it.name, []]));
  const unmet = new Map();
  for (const { name, requires } of resources) {
    const known = requires.filter((other) => rows.has(other));
    unmet.set(name, known.length);
    for (const other of known) dependents.get(other).push(name);
  }
  const sources = [...unmet.keys()].filter((name) => !unmet.get(name));
  const ready = [...sources];
  for (const name of ready) {
    for (const next of dependents.get(name)) {
      rows.set(next, Math.max(rows.get(next), rows.get(name) + 1));
      if (unmet.set(next, unmet.get(next) - 1).get(next) === 0) ready.push(next);
    }
  }
  // What needs nothing stands just above the first that needs it.
  for (const name of sources.filter((it) => dependents.get(it).length)) {
    rows.set(name, Math.min(...dependents.get(name).map((next) => rows.get(next))) - 1);
  }
  return rows;
}

/** Without those that a longer way already implies. */
function essentialEdges(boxes) {
  const above = new Map();
  return boxes.flatMap((box) => {
    const implied = new Set([...box.needs].flatMap((other) => [...above.get(other)]));
    above.set(box, new Set([...implied, ...box.needs]));
    return [...box.needs].filter((other) => !implied.has(other)).map((other) => [other, box]);
  });
}

/** Moves each slot of a row towards its neighbours. Those that would overlap move as one block. */
function settle(row, neighbours) {
  for (const slot of row) {
    const others = neighbours(slot);
    if (others.length) slot.x = others.reduce((sum, other) => sum + other.x, 0) / others.length;
  }
  const blocks = [];
  for (const slot of row.sort((a, b) => a.x - b.x)) {
    let block = { slots: [slot], left: slot.x - slot.width / 2, width: slot.width + GAP.x };
    while (blocks.length && blocks.at(-1).left + blocks.at(-1).width > block.left) {
      const before = blocks.pop();
      const slots = [...before.slots, ...block.slots];
      const share = block.slots.length / slots.length;
      const left = before.left * (1 - share) + (block.left - before.width) * share;
      block = { slots, left, width: before.width + block.width };
    }
    blocks.push(block);
  }
  for (let { slots, left } of blocks) {
    for (const slot of slots) {
      slot.x = left + slot.width / 2;
      left += slot.width + GAP.x;
    }
  }
}
