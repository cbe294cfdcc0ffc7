// A TMA descriptor: its box over the tensor, and where each element lands in shared memory.

import { clamped, countUp, timesText } from "../common/counting.js";
import { action, element, holding } from "../common/dom.js";
import { Placement } from "./corner.js";
import { Grid } from "./grid.js";
import { captioned, indexText, readOut, sizesText, switcher } from "./parts.js";
import { settingControls } from "./settings.js";
import { BANK_COUNT, LINE_BYTES, PIECE_BYTES, SharedBox } from "./shared-memory.js";

const BANK_READS = { ldmatrix: "ldmatrix", column: "one column" };
const PIECES_NOTE =
  "A cell is 16 bytes, named by its first element and coloured by its column in the box. " +
  "The tile is taken to start at a multiple of 1,024 bytes.";
const conflictText = (ways) => (ways > 1 ? `${ways}-way conflict` : "no conflict");

export class DescriptorPicture {
  /** `kept` holds what the user chose, from one drawing of this descriptor to the next. */
  constructor(data, { readout, kept, mostRows, onChange, redraw }) {
    Object.assign(this, { data, readout, kept, mostRows, redraw });
    kept.read ??= "ldmatrix";
    this.landing = data.landings[data.settings.swizzle];
    const row = kept.isFitted && this.landing.fitting_row;
    const sizes = row ? [...data.box.slice(0, -1), row] : data.box;
    this.isLanded = this.landing.verdict === "known" || Boolean(row);
    this.title = `${data.name}: a box of ${sizesText(data.box)} ${data.element}`;
    this.nodes = [settingControls(data, this.costs(), onChange), readout];
    const isDrawable = sizes.length && sizes.every(Boolean) && data.element_bytes;
    if (!isDrawable) {
      this.nodes.push(this.verdict());
      return;
    }
    this.box = new SharedBox(sizes, data.element_bytes, this.landing.pieces);
    kept.point ??= [0, 0];
    this.placement = new Placement(data, this.box, kept, (...at) => this.point(...at));
    const figures = [this.placement.node, this.boxFigure(row), this.sharedFigure()];
    this.nodes.push(row && this.verdict(), holding("div", "pic-figures tma", ...figures));
    if (this.isLanded) this.nodes.push(element("p", "pic-note", PIECES_NOTE));
    this.point();
  }

  costs() {
    const { landings, box, element_bytes } = this.data;
    const cost = ({ verdict, pieces }) =>
      verdict === "known"
        ? conflictText(new SharedBox(box, element_bytes, pieces).read(this.kept.read, 0, 0).ways)
        : verdict;
    return Object.fromEntries(Object.keys(landings).map((name) => [name, cost(landings[name])]));
  }

  /** Why the landing is not drawn, and a box for which it could be. */
  verdict() {
    const { verdict, reasons, fitting_row: row } = this.landing;
    const fitted = sizesText([...this.data.box.slice(0, -1), row]);
    const words = this.isLanded ? "Back to my box" : `Show it on a box of ${fitted}`;
    const toggle = action("", words, () => {
      this.kept.isFitted = !this.isLanded;
      this.redraw();
    });
    toggle.dataset.control = "fitted";
    const said = this.isLanded
      ? [`This is an example: a box of ${fitted}, whose rows are as wide as the swizzle.`]
      : reasons;
    const sentences = said.map((reason) => element("p", "", reason));
    const look = this.isLanded ? "" : verdict;
    return holding("div", `pic-verdict ${look}`, ...sentences, row && toggle);
  }

  /** The cell of the 16 bytes that start at an element. */
  piece(row, column) {
    const last = Math.min(column + this.box.perPiece, this.box.columns) - 1;
    const inside = countUp(last - column + 1, column).filter((along) =>
      this.placement.holds(this.box.indices(row, along)),
    );
    const fill =
      this.data.copy === "store" ? "✕" : { zero: "0", nan: "NaN" }[this.data.settings.oob];
    const hue = column / this.box.perPiece;
    return {
      text: inside.length ? this.pieceName(row, column) : fill,
      hue,
      look: inside.length > last - column ? "" : "outside",
      lit:
        this.read?.rows.includes(row) && Math.floor(this.kept.point[1] / this.box.perPiece) === hue,
    };
  }

  pieceName(row, column) {
    return this.box.sizes.length > 1 ? this.box.indices(row, column).join(",") : `[${column}]`;
  }

  /** A grid whose cells are pieces of 16 bytes. */
  pieceGrid(options) {
    const longest = this.pieceName(this.box.rows - 1, this.box.columns - 1);
    const cellWidth = Math.max(2.9, 0.6 * longest.length + 0.45);
    return new Grid({ mostRows: this.mostRows, parts: this.box.perPiece, cellWidth, ...options });
  }

  boxFigure(isExample) {
    const { box } = this;
    const { perPiece } = box;
    const rowLabel = (row) => box.indices(row, 0).slice(0, -1).join(",");
    this.boxGrid = this.pieceGrid({
      label: "The box",
      rows: box.rows,
      columns: Math.ceil(box.columns / perPiece),
      labelWidth: 0.6 * rowLabel(box.rows - 1).length + 0.6,
      rowLabel,
      columnLabel: (piece) => piece * perPiece,
      cell: (row, piece) => this.piece(row, piece * perPiece),
      onPoint: (row, column) => this.point(row, column),
    });
    const detail = `${sizesText(box.sizes)}, rows of ${box.rowBytes} bytes`;
    return captioned(isExample ? "Example box" : "Box", detail, this.boxGrid.node);
  }

  sharedFigure() {
    const { box } = this;
    if (!this.isLanded) return captioned("Shared memory", "", this.verdict());
    const at = (line, bytes) => box.at(line * LINE_BYTES + bytes);
    this.bars = countUp(BANK_COUNT).map(() => element("span"));
    this.sharedGrid = this.pieceGrid({
      foot: holding("div", "pic-banks", ...this.bars),
      label: "Shared memory",
      rows: Math.ceil(box.bytes / LINE_BYTES),
      columns: LINE_BYTES / PIECE_BYTES,
      labelWidth: Math.max(2.8, 0.6 * `${box.bytes}`.length + 0.5),
      corner: "bank",
      rowLabel: (line) => line * LINE_BYTES,
      columnLabel: (piece) => `${4 * piece}–${4 * piece + 3}`,
      cell: (line, piece) => {
        const start = at(line, piece * PIECE_BYTES);
        return start && this.piece(...start);
      },
      onPoint: (line, along) => {
        const found = at(line, along * box.elementBytes);
        if (found) this.point(...found);
      },
    });
    this.cost = element("p", "pic-cost");
    const reads = switcher("Read", BANK_READS, this.kept.read, (read) => {
      this.kept.read = read;
      this.redraw();
    });
    const detail = `${box.bytes} bytes, 128 to a line`;
    const below = holding("div", "pic-fields", element("span", "", "Read"), reads);
    return captioned("Shared memory", detail, this.sharedGrid.node, this.cost, below);
  }

  point(wantedRow = this.kept.point[0], wantedColumn = this.kept.point[1]) {
    const { box, data, placement } = this;
    const row = clamped(wantedRow, 0, box.rows - 1);
    const column = clamped(wantedColumn, 0, box.columns - 1);
    this.kept.point = [row, column];
    const indices = box.indices(row, column);
    const address = this.isLanded && box.address(row, column);
    if (this.isLanded) {
      this.read = box.read(this.kept.read, row, column);
      const along = (address % LINE_BYTES) / box.elementBytes;
      this.sharedGrid.show([Math.floor(address / LINE_BYTES), along]);
      this.showBanks();
    }
    this.boxGrid.show([row, column]);
    placement.show(indices);
    const there = indexText("tensor", placement.inTensor(indices));
    const outside = placement.holds(indices) ? "" : `, out of bounds: ${placement.fate("it")}`;
    const banks = this.isLanded && box.banks(address);
    readOut(
      this.readout,
      `\`${indexText("box", indices)}\` is \`${there}\`${outside}.`,
      banks &&
        `It ${data.copy === "store" ? "lies" : "lands"} at byte \`${address}\` of shared memory, ` +
          `in ${banks.length > 1 ? "banks" : "bank"} \`${banks.join(" and ")}\`.`,
    );
  }

  showBanks() {
    const { rows, loads, ways } = this.read;
    this.bars.forEach((bar, bank) => {
      bar.style.setProperty("--share", loads[bank] / rows.length);
      bar.className = loads[bank] > 1 ? "clash" : loads[bank] ? "used" : "";
      bar.title = `Bank ${bank} is asked for ${timesText(loads[bank], "word")}`;
    });
    const banks = timesText(loads.filter(Boolean).length, "bank");
    const what = this.kept.read === "ldmatrix" ? "An ldmatrix of" : "A column of";
    const verdict = element("b", ways > 1 ? "pic-fault" : "pic-fine", conflictText(ways));
    this.cost.replaceChildren(`${what} ${timesText(rows.length, "row")} hits ${banks}: `, verdict);
  }
}
