// The colours, places and sizes of a heat map's cells. `web/heat_map.py` numbers the shades.

import { clamped } from "../common/counting.js";

export const SHADES = 250;
export const [BELOW, ABOVE, NOT_A_NUMBER, WRONG, EMPTY] = [251, 252, 253, 254, 255];
export const MARKS = { wrong: WRONG, NaN: NOT_A_NUMBER, "+inf": ABOVE, "-inf": BELOW };

// From dark to light, so that it reads without hue, and with no red, which is for what is wrong.
const SCALE = [
  [30, 36, 98],
  [32, 92, 160],
  [36, 150, 164],
  [122, 200, 140],
  [244, 240, 160],
];
const OFF_SCALE = {
  [BELOW]: [0, 0, 0],
  [ABOVE]: [255, 150, 20],
  [NOT_A_NUMBER]: [214, 110, 240],
  [WRONG]: [224, 32, 40],
};
const [WIDEST_CELL, TALLEST_CELL, NARROWEST_MAP] = [64, 32, 96];

export function colourOf(shade) {
  if (shade > SHADES) return OFF_SCALE[shade];
  const place = (shade / SHADES) * (SCALE.length - 1);
  const stop = Math.min(Math.floor(place), SCALE.length - 2);
  return SCALE[stop].map((low, i) => Math.round(low + (SCALE[stop + 1][i] - low) * (place - stop)));
}

export function placeOf(index, shape) {
  const place = [];
  let rest = index;
  for (const size of shape.toReversed()) {
    place.unshift(rest % size);
    rest = Math.floor(rest / size);
  }
  return place;
}

/** Cells are square, unless there are few of them or that would leave a sliver. */
export function mapSize(rows, columns, width, height) {
  const wide = Math.min(width, columns * WIDEST_CELL);
  const tall = Math.min(height, rows * TALLEST_CELL);
  if (wide / columns >= TALLEST_CELL) return [wide, tall].map(Math.floor);
  const cell = Math.min(wide / columns, tall / rows);
  const size = (count, most) =>
    Math.floor(clamped(cell * count, Math.min(NARROWEST_MAP, most), most));
  return [size(columns, wide), size(rows, tall)];
}
