// What the values of nvgpu's five attributes mean, for hovering.

const swizzle = (bytes) =>
  `Swizzle: in shared memory, the 16-byte chunks of each ${bytes}-byte span are permuted from row to row, so that a column spreads over the banks. A box row may be at most ${bytes} bytes.`;
const promotion = (bytes) =>
  `L2 promotion: requests fill the L2 cache in units of ${bytes} bytes. It changes speed, never results.`;
const interleave = (bytes) =>
  `Interleave: the tensor's channels lie in groups of ${bytes} bytes, as in NC/8HWC8. It needs rank 3 or more. Upstream MLIR rejects it.`;
const rounding = (how) =>
  `Rounding: the exact reciprocal, rounded ${how}. Upstream MLIR rejects it, and cannot lower it.`;

const MEANINGS = {
  swizzle: {
    none: "No swizzle: the box lands in shared memory row after row.",
    swizzle_32b: swizzle(32),
    swizzle_64b: swizzle(64),
    swizzle_128b: swizzle(128),
  },
  l2promo: {
    none: "No L2 promotion: requests are not widened.",
    l2promo_64b: promotion(64),
    l2promo_128b: promotion(128),
    l2promo_256b: promotion(256),
  },
  oob: {
    zero: "Out of bounds: the part of a box outside the tensor loads as zeros.",
    nan: "Out of bounds: the part of a box outside the tensor loads as NaN. Only for floats.",
  },
  interleave: {
    none: "No interleave: the tensor is plain rows.",
    interleave_16b: interleave(16),
    interleave_32b: interleave(32),
  },
  rounding: {
    approx: "Rounding: a fast approximation, within 1 ulp. With ftz, subnormals count as zero.",
    rn: rounding("to the nearest, ties to even"),
    rz: rounding("toward zero"),
    rm: rounding("toward minus infinity"),
    rp: rounding("toward plus infinity"),
  },
};
const SETTING =
  /\b(?:rcp_)?(swizzle|l2promo|oob|interleave|rounding)(?:_mode)?(?:\s*=\s*(?:#[\w.]+<)?|[ <])(\w+)/g;

export function meaningOf(setting, value) {
  return Object.hasOwn(MEANINGS[setting], value) ? MEANINGS[setting][value] : "";
}

/** The explanation of the setting at a column of a line, or "". */
export function meaningAt(line, column) {
  const covers = (match) => match.index <= column && column < match.index + match[0].length;
  const [, setting, value] = [...line.matchAll(SETTING)].find(covers) ?? [];
  return setting ? meaningOf(setting, value) : "";
}

/** The column under the pointer, in a <code> element that holds one line. */
export function columnAt(code, x) {
  const range = document.createRange();
  range.selectNodeContents(code);
  const { left, width } = range.getBoundingClientRect();
  return Math.floor(((x - left) / width) * code.textContent.length);
}
