// Small builders of the inspector's DOM. Text goes in as text nodes, never as markup.

import { element } from "./highlight.js";

export function action(className, words, onClick) {
  const node = element("button", className, words);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

export function holding(tag, className, ...children) {
  const node = element(tag, className);
  node.append(...children.filter(Boolean));
  return node;
}
