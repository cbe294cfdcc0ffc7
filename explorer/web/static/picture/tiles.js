// Cooperative matrices: a tile and its layout in memory, or the tiles of a product. No lanes.

import { clamped } from "../common/counting.js";
import { element, holding } from "../common/dom.js";
import { Grid } from "./grid.js";
import { captioned, indexText, numberField, readOut, sizesText, switcher } from "./parts.js";

const SKIPPED_CELLS = 4;
const MATRIX_ORDERS = { rows: "row-major", columns: "column-major" };

function tileFigure(title, { value, element: type, shape, details }, grid) {
  const below = details && element("p", "pic-aside", details);
  return captioned(title, `${value}, ${sizesText(shape)} ${type}`, grid.node, below);
}

export class AccessPicture {
  constructor(data, { readout, kept, notes, redraw }) {
    Object.assign(this, { data, readout, kept });
    const { tile, verb, pointer } = data;
    this.byColumns = data.by_columns ?? kept.order === "columns";
    this.word = this.byColumns ? "column" : "row";
    [this.lines, this.run] = this.turned(tile.shape);
    this.title = `${verb === "load" ? "Load" : "Store"} ${tile.value} ${verb === "load" ? "from" : "to"} ${pointer}`;
    this.figures = element("div", "pic-figures");
    this.spacing = element("span");
    const typed = (stride) => {
      kept.stride = stride;
      this.lay();
    };
    const tried = numberField("Example stride", kept.stride, typed, { min: 0 });
    const order = switcher("Example layout", MATRIX_ORDERS, `${this.word}s`, (chosen) => {
      kept.order = chosen;
      redraw();
    });
    const layout =
      data.by_columns === null
        ? ["unknown, as it is not constant. Try:", order]
        : [`${MATRIX_ORDERS[`${this.word}s`]}: each ${this.word} is contiguous.`];
    const stride =
      data.stride === null
        ? [`unknown, as ${data.stride_name} is not constant. Try:`, tried]
        : [`${data.stride_name} = ${data.stride}.`];
    this.nodes = [
      ...notes,
      holding("div", "pic-fields", element("b", "", "Layout"), ...layout),
      holding("div", "pic-fields", element("b", "", "Stride"), ...stride, this.spacing),
      readout,
      this.figures,
    ];
    this.lay();
  }

  /** From a row and a column to a line of memory and a place in it, or back. */
  turned(pair) {
    return this.byColumns ? pair.toReversed() : pair;
  }

  lay() {
    const { tile, pointee, pointee_bytes, element_bytes, stride_name } = this.data;
    const stride = this.data.stride ?? this.kept.stride ?? null;
    this.pitch = stride === null ? null : stride * pointee_bytes;
    const apart = stride === null ? "" : `, so ${this.word}s start ${this.pitch} bytes apart`;
    const unit = pointee === tile.element ? pointee : `${pointee}, not ${tile.element}`;
    this.spacing.textContent = `It counts ${unit}${apart}.`;
    const skipped = stride === null ? SKIPPED_CELLS : this.pitch / element_bytes - this.run;
    const gap = clamped(Math.ceil(skipped), 0, SKIPPED_CELLS);
    const isCut = stride === null || skipped > SKIPPED_CELLS;
    const start = (line) => (stride === null ? `${line}·s` : line * this.pitch);
    const spot = (line) => ({ hue: line, lit: line === this.turned(this.kept.point)[0] });
    this.tileGrid = new Grid({
      label: "The tile",
      rows: tile.shape[0],
      columns: tile.shape[1],
      cellWidth: 1.55,
      cell: (...place) => spot(this.turned(place)[0]),
      onPoint: (...place) => this.point(place),
    });
    this.memoryGrid = new Grid({
      label: "Memory",
      rows: this.lines,
      columns: this.run + gap,
      cellWidth: 1.55,
      labelWidth: Math.max(2.8, 0.6 * `${start(this.lines - 1)}`.length + 0.6),
      corner: "byte",
      rowLabel: start,
      columnLabel: (along) =>
        along < this.run && along % 2 === 0 ? `+${along * element_bytes}` : "",
      cell: (line, along) =>
        along < this.run
          ? spot(line)
          : { look: "skipped", text: isCut && along === this.run + gap - 1 ? "…" : "" },
      onPoint: (line, along) => this.point(this.turned([line, Math.min(along, this.run - 1)])),
    });
    const between =
      stride === null
        ? `s is ${stride_name} × ${pointee_bytes} bytes`
        : skipped > 0 && `${skipped * element_bytes} bytes between ${this.word}s are skipped`;
    const detail = `from ${this.data.pointer}, one ${this.word} to a line`;
    const aside = between && element("p", "pic-aside", between);
    const memory = captioned("Memory", detail, this.memoryGrid.node, aside);
    this.figures.replaceChildren(tileFigure("Tile", tile, this.tileGrid), memory);
    this.point(this.kept.point ?? [0, 0]);
  }

  point(place) {
    const { tile, pointer, pointee_bytes, element_bytes, stride_name } = this.data;
    this.kept.point = place;
    const [line, along] = this.turned(place);
    this.tileGrid.show(place);
    this.memoryGrid.show([line, along]);
    const pitch = this.pitch ?? `${stride_name} × ${pointee_bytes}`;
    const bytes = line * this.pitch + along * element_bytes;
    const sum = `${line} × ${pitch} + ${along} × ${element_bytes}`;
    const isWhole = this.pitch !== null && bytes % element_bytes === 0;
    readOut(
      this.readout,
      `\`${indexText(tile.value, place)}\` is \`${sum}${this.pitch === null ? "" : ` = ${bytes}`}\``,
      `bytes past \`${pointer}\`${isWhole ? `: ${tile.element} element \`${bytes / element_bytes}\`` : ""}.`,
    );
  }
}

export class ProductPicture {
  constructor({ tiles }, { readout, kept, notes }) {
    Object.assign(this, { tiles, readout, kept });
    const [[m, k], [, n]] = tiles.map((tile) => tile.shape);
    this.title = `MulAdd ${m}×${n}×${k}: D = A × B + C`;
    const isLit = [
      (row, column, at) => row === at.row && (at.k ?? column) === column,
      (row, column, at) => column === at.column && (at.k ?? row) === row,
      (row, column, at) => at.k === undefined && row === at.row && column === at.column,
      (row, column, at) => (at.row ?? row) === row && (at.column ?? column) === column,
    ];
    // An element of A meets a whole row of B, and one of B a whole column of A.
    const meets = [
      (_, column, at) => at.index === 1 && column === at.k,
      (row, _, at) => at.index === 0 && row === at.k,
    ];
    this.grids = tiles.map(({ role, shape: [rows, columns] }, index) => {
      const cell = (...place) => ({
        hue: [5, 1, 3, 6][index],
        lit: isLit[index](...place, kept.at) || meets[index]?.(...place, kept.at),
      });
      const columnLabel = (column) => (column % 2 ? "" : column);
      const onPoint = (...place) => this.point(index, place);
      return new Grid({ label: role, rows, columns, cellWidth: 1.05, columnLabel, cell, onPoint });
    });
    const signs = ["", "× ", "+ ", "= "];
    const figures = tiles.map((tile, i) => tileFigure(signs[i] + tile.role, tile, this.grids[i]));
    this.nodes = [...notes, readout, holding("div", "pic-figures", ...figures)];
    this.point(kept.at?.index ?? 3, kept.at?.place ?? [0, 0]);
  }

  point(index, place) {
    // A is row × k, B is k × column, and C and D are row × column.
    const axesOf = (matrix) => [matrix === 1 ? "k" : "row", matrix === 0 ? "k" : "column"];
    const axes = Object.fromEntries(axesOf(index).map((name, axis) => [name, place[axis]]));
    this.kept.at = { index, place, ...axes };
    this.grids.forEach((grid, other) => {
      const [row, column] = axesOf(other).map((name) => axes[name]);
      grid.show([row ?? grid.top, column ?? grid.left], other === index);
    });
    const { row, column, k } = axes;
    const last = this.tiles[0].shape[1] - 1;
    const sentence =
      [
        `\`A[${row}, ${k}]\` multiplies row ${k} of B, and adds into row ${row} of D.`,
        `\`B[${k}, ${column}]\` multiplies column ${k} of A, and adds into column ${column} of D.`,
      ][index] ??
      `\`D[${row}, ${column}]\` = \`C[${row}, ${column}]\` + the sum of ` +
        `\`A[${row}, k] × B[k, ${column}]\` for k from 0 to ${last}: ` +
        `row ${row} of A times column ${column} of B.`;
    readOut(this.readout, sentence);
  }
}
