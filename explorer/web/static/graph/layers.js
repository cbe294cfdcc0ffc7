// Which row each node is in. Rows are no wider than the pane, and each lies in just one frame, so
// frames are bands that never overlap.

export const NODE_GAP = 14;
export const FRAME_INSET = 7;

/** What is in each frame: boxes, and frames as { id, inner }. Each has the ids of all its nodes. */
function nestedItems({ frames, boxes }) {
  const groups = new Map([["", { id: "", inner: [], ids: [] }]]);
  const groupOf = (id, order) => {
    if (!groups.has(id)) {
      groups.set(id, { id, inner: [], ids: [], order, acts: true });
      groupOf(frames.get(id).parent, order).inner.push(groups.get(id));
    }
    return groups.get(id);
  };
  for (const box of [...boxes.values()].sort((one, other) => one.node.order - other.node.order)) {
    const { id, order, acts } = box.node;
    groupOf(box.frame, order).inner.push({ box, ids: [id], order, acts });
    for (let at = box.frame; at; at = frames.get(at).parent) groups.get(at).ids.push(id);
  }
  return groups.get("");
}

function linkItems(items, edges) {
  const holder = new Map(items.flatMap((item) => item.ids.map((id) => [id, item])));
  for (const item of items) Object.assign(item, { above: new Set(), below: new Set() });
  for (const { from, to } of edges) {
    const ends = [holder.get(from), holder.get(to)];
    if (!ends[0] || !ends[1] || ends[0] === ends[1]) continue;
    const [upper, lower] = ends.sort((one, other) => one.order - other.order);
    upper.below.add(lower);
    lower.above.add(upper);
  }
}

/** From the bottom up, each item as low as it can be, or as `hintOf` says. */
function stackedLevels(items, width, hintOf) {
  const levels = [];
  const hasRoom = (level, item) =>
    !levels[level]?.length ||
    [...levels[level], item].reduce((sum, { box }) => sum + (box?.width ?? width) + NODE_GAP, 0) <=
      width + NODE_GAP;
  const put = (item, level) => {
    levels[level] = [item, ...(levels[level] ?? [])];
    item.level = level;
  };
  let acting = -1; // what acts, rather than computes, stays in the order of the text
  for (const item of items.toReversed()) {
    const lows = [...item.below].map((lower) => lower.level + 1);
    let level = Math.max(0, hintOf(item) ?? 0, item.acts ? acting + 1 : 0, ...lows);
    if (item.box?.isOpen) {
      const sharesTop = levels.at(-1)?.every(({ box }) => box?.node.role === "argument");
      level = Math.max(level, levels.length - (sharesTop ? 1 : 0));
    }
    while (!hasRoom(level, item)) level++;
    put(item, level);
    if (item.acts) acting = level;
  }
  for (const item of items) {
    if (item.acts || hintOf(item) !== undefined || item.above.size <= item.below.size) continue;
    let level = Math.min(...[...item.above].map((upper) => upper.level)) - 1;
    while (level > item.level && !hasRoom(level, item)) level--;
    levels[item.level] = levels[item.level].filter((other) => other !== item);
    put(item, level);
  }
  return levels.filter((level) => level.length).reverse();
}

/**
 * Rows as { boxes, frames }, with the frames round it from the outermost. Nodes that `previous`
 * has keep their rows, as far as the edges allow.
 */
export function rowsOfPart(part, width, previous) {
  const rowsIn = ({ inner }, frames) => {
    const room = width - 2 * FRAME_INSET * frames.length;
    linkItems(inner, part.edges);
    let levels = stackedLevels(inner, room, () => undefined);
    const former = (item) => previous?.get(item.ids.find((id) => previous.has(id)))?.row;
    const kept = inner.filter((item) => former(item) !== undefined);
    if (kept.length > 1) {
      const ranks = [...new Set(kept.map(former))].sort((one, other) => other - one);
      const rank = (item) => ranks.indexOf(former(item));
      const lift = Math.max(...kept.map((item) => item.level - rank(item)));
      const hint = (item) => (former(item) === undefined ? undefined : rank(item) + lift);
      levels = stackedLevels(inner, room, hint);
    }
    return levels.flatMap((items) =>
      items[0].box
        ? [{ boxes: items.map(({ box }) => box), frames }]
        : rowsIn(items[0], [...frames, items[0].id]),
    );
  };
  return rowsIn(nestedItems(part), []);
}
