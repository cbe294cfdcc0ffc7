// Where a box lies in shared memory, and what its reads cost. The swizzle comes as data.

import { countUp, productOf } from "../common/counting.js";

export const PIECE_BYTES = 16;
export const BANK_COUNT = 32;
export const BANK_BYTES = 4;
export const LINE_BYTES = BANK_COUNT * BANK_BYTES;

export class SharedBox {
  /** A row counts through all but the last dimension. */
  constructor(sizes, elementBytes, pieces) {
    Object.assign(this, { sizes, elementBytes, pieces });
    this.columns = sizes.at(-1);
    this.rows = productOf(sizes.slice(0, -1));
    this.perPiece = PIECE_BYTES / elementBytes;
    this.rowBytes = this.columns * elementBytes;
    this.bytes = this.rows * this.rowBytes;
  }

  indices(row, column) {
    const found = [column];
    let rest = row;
    for (const size of this.sizes.slice(0, -1).reverse()) {
      found.unshift(rest % size);
      rest = Math.floor(rest / size);
    }
    return found;
  }

  /** `place` gives a piece's new number within its period. */
  moved(offset, place) {
    const piece = Math.floor(offset / PIECE_BYTES) % this.pieces.length;
    return offset + (place(piece) - piece) * PIECE_BYTES;
  }

  address(row, column) {
    const offset = row * this.rowBytes + column * this.elementBytes;
    return this.moved(offset, (piece) => this.pieces[piece]);
  }

  /** The row and the column of what lies at an address, if anything does. */
  at(address) {
    const offset = this.moved(address, (piece) => this.pieces.indexOf(piece));
    if (offset >= this.bytes) return null;
    return [Math.floor(offset / this.rowBytes), (offset % this.rowBytes) / this.elementBytes];
  }

  banks(address) {
    const first = Math.floor(address / BANK_BYTES) % BANK_COUNT;
    return countUp(Math.ceil(this.elementBytes / BANK_BYTES), first);
  }

  /**
   * The read that takes in an element: 16 bytes of 8 rows, as a tile of ldmatrix is, or one element
   * of each lane's row. Banks serve 128 bytes at once, so half a warp if elements have 8 bytes.
   */
  read(kind, row, column) {
    const bytes = kind === "ldmatrix" ? PIECE_BYTES : this.elementBytes;
    const count = Math.min(LINE_BYTES / bytes, BANK_COUNT);
    const first = row - (row % count);
    const rows = countUp(Math.min(count, this.rows - first), first);
    const start = column - (column % (bytes / this.elementBytes));
    const words = rows.flatMap((read) =>
      countUp(Math.ceil(bytes / BANK_BYTES), Math.floor(this.address(read, start) / BANK_BYTES)),
    );
    const loads = Array(BANK_COUNT).fill(0);
    for (const word of new Set(words)) loads[word % BANK_COUNT]++;
    return { rows, loads, ways: Math.max(...loads) };
  }
}
