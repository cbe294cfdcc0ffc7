// An output as a heat map, with its wrong elements marked, and a read-out of one cell.

import { clamped, countUp } from "../common/counting.js";
import { element, holding } from "../common/dom.js";
import { mountingPacked } from "../common/packed.js";
import { colourOf, EMPTY, MARKS, mapSize, placeOf, SHADES, WRONG } from "./cells.js";

const LEGEND_WIDTH = 104;
const HEIGHT_OF_THE_REST = 400; // of the window: its bars, the verdict and the read-out
const [MOST_RINGS, RING_RADIUS, FADED] = [64, 7, 0.4];
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const css = (shade) => `rgb(${colourOf(shade)})`;

function swatch(background) {
  const node = element("i");
  node.style.background = background;
  return node;
}

class Heat {
  constructor(root) {
    this.root = root;
    this.find = (selector) => root.querySelector(selector);
    this.canvas = this.find("canvas");
    for (const type of ["pointermove", "pointerdown"]) {
      this.canvas.addEventListener(type, ({ offsetX, offsetY }) =>
        this.point(Math.floor(offsetY / this.cell[1]), Math.floor(offsetX / this.cell[0])),
      );
    }
    this.canvas.addEventListener("keydown", (event) => {
      const move = MOVES[event.key];
      if (!move) return;
      event.preventDefault();
      event.stopPropagation();
      this.point(this.row + move[0], this.column + move[1]);
    });
    new ResizeObserver(() => root.clientWidth !== this.width && this.draw()).observe(root);
  }

  update(map) {
    this.map = map;
    const type = [...map.shape, map.element].join("x");
    this.find(".title").replaceChildren(element("b", "", map.name), element("span", "", type));
    const marks = Object.entries(map.counts).map(([name, count]) => [
      MARKS[name],
      `${count.toLocaleString("en-US")} ${name}`,
    ]);
    const range = map.low ? [`from ${map.low} to ${map.high}`] : [];
    const summary = [type, ...range, ...marks.map(([, words]) => words)].join(", ");
    this.canvas.ariaLabel = `${map.name}: ${summary}. The arrow keys read its values.`;
    const keys = marks.map(([shade, words]) => holding("div", "", swatch(css(shade)), words));
    this.find(".legend").replaceChildren(...(map.low ? [this.scale()] : []), ...keys);
    const [tall, wide] = map.block;
    Object.assign(this.find(".note"), {
      hidden: tall * wide === 1,
      textContent: `A cell shows one of ${tall}x${wide} elements: a wrong, NaN or infinite one, if any.`,
    });
    const first = Math.max(map.shades.indexOf(WRONG), 0);
    [this.row, this.column] = placeOf(first, [map.rows, map.columns]);
    this.draw();
  }

  scale() {
    const { low, high } = this.map;
    if (low === high) return holding("div", "", swatch(css(SHADES / 2)), low);
    const stops = countUp(11).map((tenth) => css((tenth * SHADES) / 10));
    const ends = holding("div", "", element("span", "", high), element("span", "", low));
    return holding("div", "scale", swatch(`linear-gradient(to top, ${stops})`), ends);
  }

  draw() {
    const { rows, columns, shades, counts } = this.map;
    this.width = this.root.clientWidth;
    const room = Math.max(this.width - LEGEND_WIDTH, 100);
    const most = clamped(window.innerHeight - HEIGHT_OF_THE_REST, 160, 640);
    const [width, height] = mapSize(rows, columns, room, most);
    const [ratio, pen] = [window.devicePixelRatio, this.canvas.getContext("2d")];
    this.cell = [width / columns, height / rows];
    Object.assign(this.canvas, { width: width * ratio, height: height * ratio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.find(".scale")?.style.setProperty("height", `${clamped(height, 34, 120)}px`);
    const edge = (count, side) => Math.round(count * this.cell[side] * ratio);
    const gap = Math.min(...this.cell) >= 12 ? 1 : 0;
    shades.forEach((shade, index) => {
      if (shade === EMPTY) return;
      const [row, column] = [Math.floor(index / columns), index % columns];
      const [x, y] = [edge(column, 0), edge(row, 1)];
      pen.globalAlpha = counts.wrong && shade <= SHADES ? FADED : 1;
      pen.fillStyle = css(shade);
      pen.fillRect(x, y, edge(column + 1, 0) - x - gap, edge(row + 1, 1) - y - gap);
    });
    pen.globalAlpha = 1;
    pen.scale(ratio, ratio);
    if (Math.min(...this.cell) < RING_RADIUS) this.ring(pen);
    else this.write(pen);
    this.point(this.row, this.column);
  }

  centre(index) {
    const [row, column] = placeOf(index, [this.map.rows, this.map.columns]);
    return [(column + 0.5) * this.cell[0], (row + 0.5) * this.cell[1]];
  }

  /** A few small cells would be missed. */
  ring(pen) {
    const wrong = this.map.shades.flatMap((shade, index) => (shade === WRONG ? [index] : []));
    Object.assign(pen, { strokeStyle: css(WRONG), lineWidth: 2 });
    for (const index of wrong.length > MOST_RINGS ? [] : wrong) {
      pen.beginPath();
      pen.arc(...this.centre(index), RING_RADIUS, 0, 2 * Math.PI);
      pen.stroke();
    }
  }

  /** The values in their cells, if all of them fit whole. */
  write(pen) {
    const { values, shades, counts } = this.map;
    const { fontFamily } = getComputedStyle(this.find(".read-out"));
    Object.assign(pen, { font: `11px ${fontFamily}`, textAlign: "center", textBaseline: "middle" });
    const fits = (text) => pen.measureText(text).width + 3 <= this.cell[0];
    if (this.cell[1] < 14 || !values.every(fits)) return;
    shades.forEach((shade, index) => {
      if (shade === EMPTY) return;
      const [red, green, blue] = colourOf(shade);
      pen.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 110 ? "#000" : "#fff";
      if (counts.wrong && shade <= SHADES) pen.fillStyle = getComputedStyle(this.root).color;
      pen.fillText(values[index], ...this.centre(index));
    });
  }

  point(wantedRow, wantedColumn) {
    const { name, shape, rows, columns, shades, indices, values, expected } = this.map;
    const [row, column] = [clamped(wantedRow, 0, rows - 1), clamped(wantedColumn, 0, columns - 1)];
    const at = row * columns + column;
    if (shades[at] === EMPTY) return;
    Object.assign(this, { row, column });
    const [width, height] = this.cell.map((size) => `${size}px`);
    const [left, top] = [`${column * this.cell[0]}px`, `${row * this.cell[1]}px`];
    Object.assign(this.find(".cursor").style, { left, top, width, height });
    const readOut = this.find(".read-out");
    readOut.classList.toggle("wrong", shades[at] === WRONG);
    readOut.replaceChildren(
      `${name}[${placeOf(indices[at], shape).join(", ")}] = `,
      element("b", "", values[at]),
      element("span", "", expected.length ? `, expected ${expected[at]}` : ""),
    );
  }
}

export default mountingPacked(".heat", Heat);
