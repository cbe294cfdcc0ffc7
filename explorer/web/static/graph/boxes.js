// What a node says and how large it is. The type is monospace, so nothing has to be measured.

import { shortened, timesText } from "../common/counting.js";

export const GRAPH_TYPE = { size: 11.5, advance: 7, leading: 16, padding: 8 };
const NODE_COLUMNS = 24;
const MOST_CHIPS = 6;
export const GRAPH_SIGNS = { added: "+", changed: "~", removed: "−" };

/** A long title breaks after its `=` or a dot of its name, wherever that leaves it narrowest. */
function titleRows(title) {
  if (title.length <= NODE_COLUMNS) return [title];
  const breaks = [...title.matchAll(/= |\.(?=\D)| (?=@)/g)]
    .map((at) => at.index + at[0].length)
    .filter((at) => at > title.indexOf("= "));
  const longest = (at) => Math.max(at, title.length - at, NODE_COLUMNS);
  const [at] = breaks.sort((one, other) => longest(one) - longest(other));
  return at ? [title.slice(0, at), title.slice(at)] : [title];
}

/** The constants that an op uses, in order, and then those that it used before the step. */
function constantChips(scene, node) {
  const chip = (isFormer) => (id) => {
    const constant = scene.nodes.get(id);
    if (!constant.carriers) return [];
    const mark = isFormer && constant.mark !== "removed" ? "former" : constant.mark;
    const value = shortened(constant.literal ?? constant.title, 14);
    const name = constant.title.split(" = ")[0];
    const text = mark ? `${GRAPH_SIGNS[mark] ?? "was"} ${shortened(name, 10)}=${value}` : value;
    return [{ text, kind: "chip", mark, constant }];
  };
  const chips = [
    ...(node.constants ?? []).flatMap(chip(false)),
    ...(node.formerConstants ?? []).flatMap(chip(true)),
  ].filter(({ mark, text }, at, all) => !mark || at === all.findIndex((c) => c.text === text));
  if (chips.length <= MOST_CHIPS) return chips;
  const kept = chips.toSorted((one, other) => !one.mark - !other.mark).slice(0, MOST_CHIPS - 1);
  return [...chips.filter((each) => kept.includes(each)), { text: "…", kind: "detail" }];
}

function foldChips({ node, isOpen, hidden }) {
  const ops = node.inside.filter((inner) => inner.role !== "argument").length;
  if (!ops && !node.isPartial) return [];
  const more = hidden.inside.size || node.isPartial;
  const opener = (text) => ({ text: `▸ ${text}`, kind: "fold", opens: "inside" });
  if (!isOpen) return [opener(node.isPartial ? "open" : timesText(ops, "op"))];
  const closer = { text: "▾", kind: "fold", opens: "fold" };
  return more ? [closer, opener(node.isPartial ? "more" : `${more} more`)] : [closer];
}

const pieceWidth = ({ text, kind }) =>
  text.length * GRAPH_TYPE.advance + (kind === "chip" || kind === "fold" ? 7 : 0);

function typesetBox(scene, box, mostWidth) {
  const { advance, leading, padding } = GRAPH_TYPE;
  const { node } = box;
  const columns = Math.max(Math.floor((mostWidth - 2 * padding) / advance), 12);
  const clipped = (text, kind) => ({ text: shortened(text, columns - 1), kind });
  const titles = (node.list ?? titleRows(node.title)).map((text) =>
    clipped(text, text.startsWith("...") ? "detail" : "title"),
  );
  const chips = constantChips(scene, node);
  const details = (node.detail ?? "").split(/(?<=[,*+]) /).filter(Boolean);
  const extras = [...details.map((text) => clipped(text, "detail")), ...chips, ...foldChips(box)];
  const room = Math.max(
    Math.min(NODE_COLUMNS + (box.isOpen ? 18 : 2), columns) * advance,
    ...titles.map(pieceWidth),
  );
  const isDetailShort = (node.detail ?? "").length < 9;
  let [end, row] = [0, -1];
  const pieces = [...titles, ...extras].map((piece, index) => {
    const width = pieceWidth(piece);
    const isLaterChip = piece.kind === "chip" && piece !== chips[0];
    const gap = isLaterChip ? 3 : 6;
    const span = piece === chips[0] ? chips.reduce((sum, c) => sum + pieceWidth(c) + 3, -3) : width;
    const startsRow = index < titles.length + !isDetailShort || end + gap + span > room;
    const x = startsRow ? 0 : end + gap;
    [end, row] = [x + width, row + startsRow];
    return { ...piece, width, x: padding + x, y: 3 + (row + 0.5) * leading };
  });
  const width = Math.max(...pieces.map((piece) => piece.x + piece.width)) + padding;
  return { pieces, width, height: (row + 1) * leading + 6 };
}

/** Gives a box its `pieces` of text, each at its `x` and `y` from the corner, and its size. */
export function measureBox(scene, box, mostWidth) {
  const { node, isOpen, hidden } = box;
  const key = `${mostWidth} ${isOpen} ${hidden.inside.size}`; // a step tries many layouts
  if (node.typeset?.key !== key) node.typeset = { key, ...typesetBox(scene, box, mostWidth) };
  const { pieces, width, height } = node.typeset;
  const [above, below] = [hidden.above.size + node.beyond[0], hidden.below.size + node.beyond[1]];
  Object.assign(box, { pieces, height, stubs: { above, below } });
  box.width = Math.max(width, above || below ? 52 : 0);
}
