// mma.sync and ldmatrix: which lane of the warp holds which element.

import { countUp } from "../common/counting.js";
import { element, holding } from "../common/dom.js";
import { Grid } from "./grid.js";
import { captioned, indexText, readOut, sizesText } from "./parts.js";

const WARP_LANES = 32;
const GROUP_LANES = 4;
const FEW_CELLS = 128;

export class LanesPicture {
  constructor({ title, fragments }, { readout, kept, notes }) {
    Object.assign(this, { title, fragments, readout, kept, nodes: [] });
    if (!fragments.length) return;
    this.isLoad = fragments[0].first_supplier !== null;
    this.holders = fragments.map(({ shape, places }) => {
      const found = countUp(shape[0]).map(() => []);
      places.forEach((held, lane) => {
        held.forEach(([row, column], slot) => {
          found[row][column] = { lane, slot };
        });
      });
      return found;
    });
    this.lanes = new Grid({
      label: "Lanes",
      rows: WARP_LANES / GROUP_LANES,
      columns: GROUP_LANES,
      labelWidth: 0,
      rowLabel: () => "",
      columnLabel: () => "",
      cell: (group, place) => this.laneCell(group * GROUP_LANES + place),
      onPoint: (group, place) => this.point({ lane: group * GROUP_LANES + place }),
    });
    this.grids = fragments.map((fragment, index) => this.grid(fragment, index));
    const figures = fragments.map(({ role, value, element: type, shape }, index) => {
      const name = this.isLoad ? indexText(value, [index]) : value;
      return captioned(role, `${name}, ${sizesText(shape)} ${type}`, this.grids[index].node);
    });
    this.held = element("div", "pic-held");
    const cells = fragments.reduce((sum, { shape }) => sum + shape[0] * shape[1], 0);
    const warp = captioned("Lanes", "", this.lanes.node);
    const key = element("p", "pic-note", "Each cell shows the lane that holds that element.");
    const look = cells <= FEW_CELLS ? "roomy" : "";
    const row = holding("div", `pic-figures ${look}`, warp, ...figures);
    this.nodes = [readout, row, this.held, key, ...notes];
    this.point(kept.at ?? { index: 0, row: 0, column: 0 });
  }

  laneCell(lane) {
    return { text: lane, hue: Math.floor(lane / GROUP_LANES), lit: lane === this.lane };
  }

  grid({ role, shape, first_supplier: first }, index) {
    const suppliers = first !== null && {
      labelWidth: 2.6,
      cellWidth: 1.55,
      corner: "lane",
      rowLabel: (row) => `${first + row}→`,
      isLitRow: (row) => first + row === this.supplier,
    };
    return new Grid({
      label: role,
      rows: shape[0],
      columns: shape[1],
      cellWidth: 1.75,
      ...suppliers,
      cell: (row, column) => this.laneCell(this.holders[index][row][column].lane),
      onPoint: (row, column) => this.point({ index, row, column }),
    });
  }

  /** An element of a lane's vector, as MLIR indexes it. */
  slotName({ value, width, first_row }, slot) {
    return indexText(value, [first_row + Math.floor(slot / width), slot % width]);
  }

  /** At a lane, or at an element of a fragment. */
  point(at) {
    this.kept.at = at;
    const { index, row, column } = at;
    const fragment = this.fragments[index];
    const { lane, slot } = fragment ? this.holders[index][row][column] : at;
    const { isLoad } = this;
    this.lane = lane;
    this.supplier = fragment ? fragment.first_supplier + row : lane;
    this.lanes.show([Math.floor(lane / GROUP_LANES), lane % GROUP_LANES], !fragment);
    this.grids.forEach((grid, other) => {
      grid.show(other === index ? [row, column] : null);
    });
    const chips = this.fragments.map((matrix) =>
      matrix.places[lane].map((place, held) => {
        const words = `${this.slotName(matrix, held)} = ${indexText(matrix.role.replace(" ", ""), place)}`;
        return element("code", matrix === fragment && held === slot ? "lit" : "", words);
      }),
    );
    const groups = isLoad ? [chips.flat()] : chips;
    const lists = groups.map((own) => holding("div", "pic-chips", ...own));
    this.held.replaceChildren(element("b", "", `All that lane ${lane} holds`), ...lists);
    if (fragment) {
      const ptx = isLoad ? "" : `, which PTX calls \`${fragment.role.toLowerCase()}${slot}\``;
      const name = indexText(fragment.role.replace(" ", ""), [row, column]);
      readOut(
        this.readout,
        `\`${name}\` is in lane \`${lane}\`, as \`${this.slotName(fragment, slot)}\`${ptx}.`,
        isLoad && `Lane \`${this.supplier}\` gives the address of its row.`,
      );
      return;
    }
    const counts = isLoad
      ? [`${this.fragments[0].width} of each tile`]
      : this.fragments.map(({ role, places }) => `${places[lane].length} of ${role}`);
    const gives =
      lane < 8 * this.fragments.length
        ? `It gives the address of row ${lane % 8} of Tile ${lane >> 3}.`
        : "Its address chooses no row.";
    readOut(this.readout, `Lane \`${lane}\` holds ${counts.join(", ")}.`, isLoad && gives);
  }
}
