// Lays a part of a graph out in a pane. An edge gets a lane of its own in each row that it passes,
// so it never runs through a node. Graphviz can keep neither to a width nor to earlier places.

import { clamped } from "../common/counting.js";
import { measureBox } from "./boxes.js";
import { FRAME_INSET, NODE_GAP, rowsOfPart } from "./layers.js";

const GRAPH_MARGIN = 8;
const LANE_WIDTH = 9;
const ROW_GAPS = { unlinked: 12, least: 22, most: 34 };
const FRAME_PADS = { titled: 22, plain: 9, foot: 10 };
/** Widths kept free for lanes. The next is tried if a row comes out too wide. */
const LANE_ROOMS = [10, 46, 110];
const ANCHOR_WEIGHT = 1000;
const totalOf = (items, part) => items.reduce((sum, item) => sum + part(item), 0);

/** Sets each cell's `at`, as near to its `want` as their order, sizes and the bounds allow. */
export function packCells(cells, low, high) {
  const runs = [];
  for (const cell of cells) {
    const weight = cell.weight ?? 1;
    let run = { cells: [cell], size: cell.size, weight, start: cell.want - cell.size / 2 };
    while (runs.length && runs.at(-1).start + runs.at(-1).size > run.start) {
      const left = runs.pop();
      const pull = left.start * left.weight + (run.start - left.size) * run.weight;
      const sum = left.weight + run.weight;
      const all = [...left.cells, ...run.cells];
      run = { cells: all, size: left.size + run.size, weight: sum, start: pull / sum };
    }
    runs.push(run);
  }
  let [edge, rest] = [low, totalOf(cells, (cell) => cell.size)];
  for (const run of runs) {
    edge = clamped(run.start, edge, high - rest);
    for (const cell of run.cells) {
      cell.at = edge + cell.size / 2;
      edge += cell.size;
    }
    rest -= run.size;
  }
}

/** Gives each row its `cells`, nodes and lanes, and returns each edge's way through them. */
function threadEdges(rows, edges, previous) {
  const cells = new Map();
  const add = (key, row, fields) => {
    cells.set(key, { row, ups: new Set(), downs: new Set(), ...fields });
    rows[row].cells.push(cells.get(key));
    return cells.get(key);
  };
  for (const [index, row] of rows.entries()) {
    row.cells = [];
    for (const box of row.boxes) {
      const anchor = previous?.get(box.node.id);
      const weight = anchor || box.isOpen ? ANCHOR_WEIGHT : 1;
      add(box.node.id, index, { box, anchor, weight, size: box.width + NODE_GAP });
    }
  }
  return edges.map((edge) => {
    const ends = [cells.get(edge.from), cells.get(edge.to)];
    const isUpward = ends[0].row > ends[1].row;
    const [top, bottom] = isUpward ? ends.reverse() : ends;
    const way = [top];
    for (let row = top.row + 1; row < bottom.row; row++) {
      const key = `${edge.from} ${edge.kind} ${[...edge.labels]} ${row}`;
      way.push(cells.get(key) ?? add(key, row, { size: LANE_WIDTH, weight: 2 }));
    }
    if (bottom !== top) way.push(bottom);
    for (const [index, cell] of way.slice(1).entries()) {
      cell.ups.add(way[index]);
      way[index].downs.add(cell);
    }
    return { ...edge, way, isUpward };
  });
}

function crossingsBelow({ cells }) {
  const pairs = cells.flatMap((cell) => [...cell.downs].map((lower) => [cell.at, lower.at]));
  const crosses = ([a, b]) => totalOf(pairs, ([c, d]) => a < c && b > d);
  return totalOf(pairs, crosses);
}

/** Each cell goes to the mean of its neighbours, in sweeps down and up. Returns the crossings. */
function orderCells(rows, width) {
  const pack = (row) => {
    const inset = GRAPH_MARGIN + FRAME_INSET * row.frames.length - NODE_GAP / 2;
    packCells(row.cells, inset, width - inset);
  };
  const settle = (row, neighboursOf, maySort) => {
    for (const cell of row.cells) {
      const near = neighboursOf(cell);
      const mean = near.length ? totalOf(near, ({ at }) => at) / near.length : cell.at;
      cell.want = cell.box?.isOpen ? 0 : (cell.anchor?.x ?? mean ?? width / 2);
    }
    if (maySort) row.cells.sort((one, other) => one.want - other.want);
    pack(row);
  };
  const untangle = (row, index) => {
    const count = () => totalOf(rows.slice(Math.max(index - 1, 0), index + 1), crossingsBelow);
    let least = count();
    for (let at = 1; least && at < row.cells.length; at++) {
      const [left, right] = row.cells.slice(at - 1, at + 1);
      const swap = () => {
        [row.cells[at - 1], row.cells[at]] = [row.cells[at], row.cells[at - 1]];
        [left.at, right.at] = [right.at, left.at];
      };
      if (left.anchor && right.anchor) continue;
      swap();
      if (count() < least) least = count();
      else swap();
    }
  };
  for (const row of rows) settle(row, () => [], true);
  let best = { crossings: Number.POSITIVE_INFINITY };
  for (let sweep = 0; sweep < 6 && (best.crossings || sweep < 2); sweep++) {
    const side = sweep % 2 ? "downs" : "ups";
    for (const row of sweep % 2 ? rows.toReversed() : rows) {
      settle(row, (cell) => [...cell[side]], true);
    }
    rows.forEach(untangle);
    const crossings = totalOf(rows, crossingsBelow);
    if (crossings < best.crossings)
      best = { crossings, cells: rows.map(({ cells }) => [...cells]) };
  }
  for (const [index, row] of rows.entries()) row.cells = best.cells[index];
  for (let sweep = 0; sweep < 8; sweep++) {
    for (const row of rows) settle(row, ({ ups, downs }) => [...ups, ...downs], false);
  }
  const cells = rows.flatMap((row) => row.cells).filter((cell) => !cell.box?.isOpen);
  if (!cells.some((cell) => cell.anchor)) {
    const left = Math.min(...cells.map(({ at, size }) => at - size / 2));
    const right = Math.max(...cells.map(({ at, size }) => at + size / 2));
    for (const cell of cells) cell.want = cell.at + (width - left - right) / 2;
    rows.forEach(pack);
  }
  return best.crossings;
}

/** Gives each row its `top` and `height`. Returns the frames, and the height that all need. */
function stackRows(rows, named, { width, height }) {
  const padOf = (id) => FRAME_PADS[named.get(id).names.length ? "titled" : "plain"];
  for (const [index, row] of rows.entries()) {
    const unshared = (other) => row.frames.filter((id) => !other?.frames.includes(id));
    Object.assign(row, { opens: unshared(rows[index - 1]), closes: unshared(rows[index + 1]) });
    row.height = Math.max(...row.boxes.map((box) => box.height));
    row.lead = totalOf(row.opens, padOf);
    const wires = row === rows.at(-1) ? 1 : totalOf(row.cells, (cell) => cell.downs.size);
    const more = wires ? clamped(3 * (wires - 5), 0, 30) : ROW_GAPS.unlinked - ROW_GAPS.least;
    row.bare = row.lead + row.height + row.closes.length * FRAME_PADS.foot + more;
  }
  const bare = totalOf(rows, (row) => row.bare) + 2 * GRAPH_MARGIN;
  const needed = bare + ROW_GAPS.least * (rows.length - 1);
  const gap = clamped((height - bare) / rows.length, ROW_GAPS.least, ROW_GAPS.most);
  let top = Math.max((height - bare - gap * (rows.length - 1)) / 2, 0) + GRAPH_MARGIN;
  for (const row of rows) {
    const anchor = row.cells.find((cell) => cell.anchor)?.anchor;
    row.size = row.bare + ROW_GAPS.least;
    row.want = top + row.bare / 2;
    row.shift = anchor && anchor.y - (top + row.lead + row.height / 2);
    row.weight = anchor ? ANCHOR_WEIGHT : 1;
    top += row.bare + gap;
  }
  let shift = rows.find((row) => row.shift !== undefined)?.shift ?? 0;
  for (const row of rows) {
    shift = row.shift ?? shift;
    row.want += shift;
  }
  const inset = GRAPH_MARGIN - ROW_GAPS.least / 2;
  packCells(rows, inset, Math.max(height, needed) - inset);
  const frames = new Map();
  for (const row of rows) {
    let y = row.at - row.bare / 2;
    for (const id of row.opens) {
      const x = 2 + FRAME_INSET * row.frames.indexOf(id);
      frames.set(id, { ...named.get(id), x, y, width: width - 2 * x });
      y += padOf(id);
    }
    row.top = y;
    for (const [index, id] of row.closes.toReversed().entries()) {
      frames.get(id).height = y + row.height + (index + 1) * FRAME_PADS.foot - frames.get(id).y;
    }
  }
  return { frames: [...frames.values()], needed };
}

/**
 * `room` is the pane's { width, height }, and `previous` the boxes of the last layout, by their ids.
 * Boxes get the `x` and `y` of their middles. The result is larger than `room` if it must be.
 */
export function layOutPart(part, room, previous) {
  const inner = room.width - 2 * GRAPH_MARGIN;
  for (const box of part.boxes.values()) {
    measureBox(
      part.scene,
      box,
      inner - 2 * FRAME_INSET * (Math.min(box.node.heads.length, 2) + 1) - 20,
    );
  }
  let [rows, edges, width] = [[], [], 0];
  for (const lanes of LANE_ROOMS) {
    rows = rowsOfPart(part, inner - lanes, previous);
    edges = threadEdges(rows, part.edges, previous);
    const span = ({ cells, frames }) =>
      totalOf(cells, ({ size }) => size) - NODE_GAP + 2 * FRAME_INSET * frames.length;
    width = Math.max(inner, ...rows.map(span)) + 2 * GRAPH_MARGIN;
    if (width <= room.width) break;
  }
  const crossings = orderCells(rows, width);
  const { frames, needed } = stackRows(rows, part.frames, { width, height: room.height });
  for (const [index, row] of rows.entries()) {
    for (const { box, at } of row.cells.filter((cell) => cell.box)) {
      Object.assign(box, { x: at, y: row.top + row.height / 2, row: index });
    }
  }
  const height = Math.max(needed, room.height);
  const lanes = totalOf(rows, (row) => row.cells.length - row.boxes.length);
  return { boxes: part.boxes, rows, edges, frames, width, height, crossings, lanes };
}
