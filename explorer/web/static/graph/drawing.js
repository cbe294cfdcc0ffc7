// A layout as SVG, and its way there from the one before.

import { shortened } from "../common/counting.js";
import { GRAPH_SIGNS, GRAPH_TYPE } from "./boxes.js";
import { packCells } from "./layout.js";

const GRAPH_MOTION = { duration: 260, easing: "cubic-bezier(0.2, 0, 0, 1)" };
const ARROW_LENGTH = 6;
const STUB_WORDS = { above: "leads here", below: "follows" };

function svgPart(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

const roundedOutline = (w, h, r) =>
  `M${r} 0H${w - r}a${r} ${r} 0 0 1 ${r} ${r}V${h - r}a${r} ${r} 0 0 1 ${-r} ${r}H${r}` +
  `a${r} ${r} 0 0 1 ${-r} ${-r}V${r}a${r} ${r} 0 0 1 ${r} ${-r}Z`;

/** A role shows in a shape, as in graph/dot.py. */
const NODE_OUTLINES = {
  argument: (w, h) => roundedOutline(w, h, h / 2),
  tensor: (w, h) => `M0 0l3 -3H${w + 3}V${h - 3}l-3 3H0ZM0 0H${w}V${h}M${w} 0l3 -3`,
  tma: (w, h) => `M0 0H${w}V${h}H0V${h - 4}h-3v-5h3V9h-3v-5h3Z`,
  barrier: (w, h) => `M6 0H${w - 6}l6 6V${h - 6}l-6 6H6l-6 -6V6Z`,
};

function pieceShape({ text, kind, x, y, width, mark, constant, opens }) {
  const words = (at) => svgPart("text", { class: `graph-${kind}`, x: at, y: y + 3.5 }, text);
  if (!constant && !opens) return words(x);
  const plate = svgPart("rect", { x, y: y - 7, width, height: 14.5, rx: 3 });
  const [name, value] = constant ? ["data-constant", constant.id] : ["data-opens", opens];
  const hint = opens && (opens === "fold" ? "Fold this region" : "Show more of this region");
  const attributes = { class: constant ? `chip ${mark}` : "opener", [name]: value };
  return svgPart("g", attributes, hint && svgPart("title", {}, hint), plate, words(x + 3.5));
}

const stubWidth = (count) => (count ? `+${count}`.length * 6.6 + 6 : 0);

function stubShape(box, side) {
  const count = box.stubs[side];
  if (!count) return null;
  const width = stubWidth(count);
  const [x, y] = [box.width - width - 3, side === "above" ? -10 : box.height - 3];
  return svgPart(
    "g",
    { class: "opener stub", "data-opens": side },
    svgPart("title", {}, `Show what ${STUB_WORDS[side]}: ${count} not in view`),
    svgPart("rect", { x, y, width, height: 13, rx: 6.5 }),
    svgPart("text", { x: x + 3, y: y + 10 }, `+${count}`),
  );
}

const cornerOf = ({ x, y, width, height }) =>
  `translate(${Math.round(x - width / 2)}px, ${Math.round(y - height / 2)}px)`;

function boxShape(box) {
  const { role = "op", mark } = box.node;
  const outline = NODE_OUTLINES[role]?.(box.width, box.height);
  const sign = () => [svgPart("circle", { r: 6 }), svgPart("text", { y: 3.7 }, GRAPH_SIGNS[mark])];
  const shape = svgPart(
    "g",
    { class: `node ${role} ${mark}` },
    svgPart("path", { class: "outline", d: outline ?? roundedOutline(box.width, box.height, 5) }),
    mark && svgPart("g", { class: "sign" }, ...sign()),
    ...box.pieces.map(pieceShape),
    stubShape(box, "above"),
    stubShape(box, "below"),
  );
  shape.style.transform = cornerOf(box);
  return shape;
}

/** Where each edge leaves and enters its nodes: in order, and as straight as there is room for. */
function edgePorts(edges) {
  const sides = new Map();
  const port = (cell, side, toward, key) => {
    const name = `${cell.box.node.id} ${side}`;
    if (!sides.has(name)) sides.set(name, { box: cell.box, side, ports: [] });
    const { ports } = sides.get(name);
    const same = ports.find((other) => other.toward === toward && other.key === key);
    const want = toward.box ? (cell.at + toward.at) / 2 : toward.at;
    return same ?? ports[ports.push({ toward, key, want }) - 1];
  };
  const found = edges.map(({ way, kind }) => [
    port(way[0], "below", way[1], kind),
    port(way.at(-1), "above", way.at(-2), kind),
  ]);
  for (const { box, side, ports } of sides.values()) {
    const low = box.x - box.width / 2 + 7;
    const high = box.x + box.width / 2 - 6 - stubWidth(box.stubs[side]);
    for (const each of ports) each.size = Math.min(14, (high - low) / ports.length);
    ports.sort((one, other) => one.toward.at - other.toward.at);
    packCells(ports, low, high);
    for (const [at, each] of ports.entries()) each.side = at ? 1 : -1;
  }
  return found;
}

/** -1 for left of its edge, 1 for right, 0 for on it: clear of stubs, and of a fork's other label. */
function labelSide([upper, lower], start, x) {
  const isNearStub = ({ box }, side) => box?.stubs[side] && box.x + box.width / 2 - x < 50;
  if (isNearStub(upper, "below") || isNearStub(lower, "above")) return -1;
  return upper.downs.size > 1 ? start.side : 0;
}

function edgeShape({ way, kind, labels, isUpward }, [start, end], rows) {
  const edgeOf = ({ box }, side) => box.y + (side * box.height) / 2;
  const [top, bottom] = [edgeOf(way[0], 1), edgeOf(way.at(-1), -1)];
  const places = [start.at, ...way.slice(1, -1).map((cell) => cell.at), end.at];
  let d = `M${start.at} ${top + (isUpward ? ARROW_LENGTH : 0)}`;
  let middle;
  for (let index = 1; index < way.length; index++) {
    const [above, below] = [rows[way[index - 1].row], rows[way[index].row]];
    const from = Math.max(above.top + above.height, isUpward ? top + ARROW_LENGTH : 0);
    const to = Math.min(below.top, isUpward ? bottom : bottom - ARROW_LENGTH);
    const [x, next, y] = [places[index - 1], places[index], (from + to) / 2];
    d += `V${from}C${x} ${y} ${next} ${y} ${next} ${to}`;
    if (index === 1 || isUpward) middle = [(x + next) / 2, y];
  }
  d += `V${bottom - (isUpward ? 0 : ARROW_LENGTH)}`;
  const [tip, back] = isUpward ? [`${start.at} ${top}`, 1] : [`${end.at} ${bottom}`, -1];
  const words = [...labels].slice(0, 2).join(" ");
  const aside = labelSide(way, start, middle[0]) * (words.length * 3.4 + 2);
  return svgPart(
    "g",
    { class: `edge ${kind}` },
    svgPart("path", { class: "wire", d }),
    svgPart("path", { class: "arrow", d: `M${tip}l-3 ${back * ARROW_LENGTH}h6Z` }),
    words && svgPart("text", { x: middle[0] + aside, y: middle[1] + 3 }, words),
  );
}

/** A block that jumps to itself. */
function loopShape({ way: [{ box }], kind }) {
  const [x, y] = [box.x + box.width / 2, box.y];
  const path = svgPart("path", { class: "wire", d: `M${x} ${y + 6}c14 0 14 -12 5 -12` });
  const arrow = svgPart("path", { class: "arrow", d: `M${x} ${y - 6}l6 -3v6Z` });
  return svgPart("g", { class: `edge ${kind}` }, path, arrow);
}

function frameShapes({ x, y, width, height, names, mark }) {
  const columns = Math.floor(width / GRAPH_TYPE.advance) - 3;
  const without = (count) => (count ? names.toSpliced(1, count, "…") : names).join(" › ");
  const labels = names.map((_, count) => without(count));
  const label = labels.find((text) => text.length <= columns) ?? shortened(names[0] ?? "", columns);
  const words = svgPart("text", { x: x + 8, y: y + 13 }, label);
  return [svgPart("rect", { x, y, width, height, rx: 8 }), label && words].map((shape) =>
    svgPart("g", { class: `frame ${mark}` }, shape),
  );
}

/** Returns the SVG, and its nodes in reading order. Each box gets its `shape`. */
export function drawLayout({ rows, edges, frames, width, height }) {
  const lines = edges.filter(({ way }) => way.length > 1);
  const ports = edgePorts(lines);
  const framing = frames.map(frameShapes);
  const back = svgPart(
    "g",
    { class: "graph-back", "aria-hidden": true },
    ...framing.map(([plate]) => plate),
    ...lines.map((edge, index) => edgeShape(edge, ports[index], rows)),
    ...edges.filter(({ way }) => way.length === 1).map(loopShape),
    ...framing.map(([, words]) => words),
  );
  const boxes = rows.flatMap(({ cells }) => cells.flatMap(({ box }) => box ?? []));
  for (const box of boxes) box.shape = boxShape(box);
  const shapes = boxes.map((box) => box.shape);
  const svg = svgPart("svg", { class: "near", viewBox: `0 0 ${width} ${height}` }, back, ...shapes);
  return { svg, boxes };
}

/** Nodes glide from their places in `previous`, new ones fade in, and the change pulses once. */
export function animateLayout(svg, boxes, previous, isNewStep) {
  if (!previous || matchMedia("(prefers-reduced-motion: reduce)").matches) return [];
  const motions = [];
  const play = (shape, frames) => motions.push(shape.animate(frames, GRAPH_MOTION));
  let hasMoved = false;
  for (const box of boxes) {
    const former = previous.get(box.node.id);
    const from = former && cornerOf({ ...box, x: former.x, y: former.y });
    if (!former) play(box.shape, { opacity: [0.3, 1] });
    else if (from !== cornerOf(box)) {
      play(box.shape, { transform: [from, cornerOf(box)] });
      hasMoved = true;
    }
    if (isNewStep && box.node.mark) play(box.shape.firstChild, [{ strokeWidth: 7, offset: 0 }]);
  }
  if (hasMoved) play(svg.querySelector(".graph-back"), { opacity: [0, 0, 0.2, 1] });
  return motions;
}

/** Graphviz's drawing, with its nodes as `drawLayout` gives them. */
export function parsedDrawing({ svg: text, lines, arguments: values }) {
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  for (const extra of svg.querySelectorAll("title, .graph > polygon, .graph > text"))
    extra.remove();
  for (const part of svg.querySelectorAll(".edge, .cluster")) part.ariaHidden = true;
  svg.querySelector(".graph")?.removeAttribute("class");
  const numbered = [...svg.querySelectorAll(".node")].map((shape) => [+shape.id.slice(1), shape]);
  const boxes = numbered
    .sort(([one], [other]) => one - other)
    .map(([at, shape]) => {
      const role = values[at] ? "argument" : "op";
      return { shape, node: { id: values[at] ?? lines[at][0], lines: lines[at], role } };
    });
  return { svg, boxes };
}

const KEPT_STYLES = [
  ...["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "paint-order"],
  ...["font-family", "font-size", "font-weight", "text-anchor", "text-decoration-line"],
];

/** The drawing as a file that needs no style sheet. */
export function standaloneSvg(svg, background) {
  const copy = svg.cloneNode(true);
  const originals = svg.querySelectorAll("*");
  const asRgb = (_, ...parts) => `rgb(${parts.slice(0, 3).map((part) => Math.round(part * 255))})`;
  for (const [index, part] of copy.querySelectorAll("*").entries()) {
    const style = getComputedStyle(originals[index]);
    if (part.style.transform)
      part.setAttribute("transform", part.style.transform.replace(/px/g, ""));
    part.removeAttribute("style");
    for (const name of part.matches("g, title") ? [] : KEPT_STYLES) {
      const value = style.getPropertyValue(name).replace(/color\(srgb (\S+) (\S+) (\S+)\)/, asRgb);
      part.setAttribute(name.replace("-line", name.startsWith("text") ? "" : "-line"), value);
    }
  }
  copy.prepend(svgPart("rect", { width: "100%", height: "100%", fill: background }));
  return new XMLSerializer().serializeToString(copy);
}
