// Numbers, and text that is counted.

export const clamped = (number, low, high) => Math.max(low, Math.min(number, high));
export const countUp = (count, first = 0) => Array.from({ length: count }, (_, i) => first + i);
export const timesText = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const productOf = (sizes) => sizes.reduce((product, size) => product * size, 1);
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

/** Python counts code points, and JavaScript halves of them. */
export function inHalves(text, points) {
  return /[\ud800-\udbff]/.test(text) ? [...text].slice(0, points).join("").length : points;
}
