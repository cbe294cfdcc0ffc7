// What several pictures share.

import { clamped } from "../common/counting.js";
import { action, element, holding } from "../common/dom.js";

export const sizesText = (sizes) => sizes.map((size) => size ?? "?").join("×");
export const indexText = (name, indices) => `${name}[${indices.join(", ")}]`;

export function captioned(title, detail, ...children) {
  const caption = holding("figcaption", "", element("b", "", title), " ", detail);
  return holding("figure", "", caption, ...children);
}

/** One of a few; `options` maps each value to its words. */
export function switcher(label, options, chosen, onChoose) {
  const buttons = Object.entries(options).map(([value, words]) => {
    const button = action("", words, () => onChoose(value), { ariaPressed: value === chosen });
    button.dataset.control = `${label} ${value}`;
    return button;
  });
  const node = holding("span", "switcher", ...buttons);
  return Object.assign(node, { role: "group", ariaLabel: label });
}

/** `onNumber` gets null for an empty field. */
export function numberField(label, value, onNumber, limits = {}) {
  const input = Object.assign(element("input"), { type: "number", placeholder: "?", ...limits });
  Object.assign(input, { ariaLabel: label, value: value ?? "" });
  input.addEventListener("input", () => {
    const number = Math.trunc(input.valueAsNumber);
    const low = limits.min ?? -(2 ** 31);
    onNumber(Number.isNaN(number) ? null : clamped(number, low, 2 ** 31 - 1));
  });
  return input;
}

/** The sentences about the element under the pointer. Text between backticks is code. */
export function readOut(node, ...sentences) {
  const parts = sentences.filter(Boolean).join(" ").split("`");
  node.replaceChildren(...parts.map((part, i) => (i % 2 ? element("code", "", part) : part)));
}
