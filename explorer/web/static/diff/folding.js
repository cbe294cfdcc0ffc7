// Far from any change, the lines of a diff fold away.

import { countUp } from "../common/counting.js";

export const CONTEXT = 3;

/** Which rows show: those round each change; or null for all, if the changes fit the view. */
function visibleRows(rows, capacity, unfolded) {
  const changes = rows.flatMap((row, index) => (row.same ? [] : [index]));
  if (!changes.length || changes.at(-1) - changes[0] + changes.length + 2 <= capacity) return null;
  const near = changes.flatMap((index) => countUp(2 * CONTEXT + 1, index - CONTEXT));
  return new Set([...unfolded, ...near]);
}

/** An item is { row, sides }, or { gap: [first, end] }. `longest` is the longest line shown. */
export function foldedItems(rows, capacity, unfolded, isSplit) {
  const visible = visibleRows(rows, capacity, unfolded);
  const items = [];
  let longest = 0;
  rows.forEach((row, index) => {
    const isLone = visible?.has(index - 1) && visible.has(index + 1);
    if (visible && !visible.has(index) && !isLone) {
      if (!items.at(-1)?.gap) items.push({ gap: [index, index] });
      items.at(-1).gap[1] = index + 1;
      return;
    }
    longest = Math.max(longest, row.old?.[1].length ?? 0, row.new?.[1].length ?? 0);
    if (isSplit) items.push({ row, sides: ["old", "new"] });
    else if (row.same || !row.old) items.push({ row, sides: ["new"] });
    else items.push({ row, sides: ["old"] }, ...(row.new ? [{ row, sides: ["new"] }] : []));
  });
  return { items, longest };
}
