// How the user has set up a picture, as a link holds it.

const isWhole = (number, low) => Number.isInteger(number) && number >= low && number < 2 ** 31;
const listOf = (accepts) => (list) => Array.isArray(list) && list.every(accepts);

/** Each field, and what it may be. A field that is as at first is left out. */
const SETUP_FIELDS = {
  corner: listOf((start) => isWhole(start, -(2 ** 31))),
  tensor: listOf((size) => size === null || isWhole(size, 1)),
  read: (name) => name === "column",
  isFitted: (value) => value === true,
  stride: (number) => isWhole(number, 0),
  order: (name) => name === "columns",
};

/** Of anything, as anyone can write a link. */
export function setupIn(given) {
  const fields = Object.entries(SETUP_FIELDS).filter(([name, accepts]) => accepts(given?.[name]));
  return Object.fromEntries(fields.map(([name]) => [name, given[name]]));
}
