// Small builders of the DOM. Text goes in as text nodes, never as markup.

export function element(tag, className = "", textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

/** `content` is words, or a list of nodes. */
export function action(className, content, onclick, properties = {}) {
  const button = holding("button", className, ...[content].flat());
  return Object.assign(button, { type: "button", onclick, ...properties });
}

export function holding(tag, className, ...children) {
  const node = element(tag, className);
  node.append(...children.filter(Boolean));
  return node;
}

/** Words as text, and what stands between backticks as code. */
export function withCode(words) {
  return words
    .split(/`([^`]*)`/)
    .map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/** The function that Streamlit calls with each change of a component's data. */
export function mounting(selector, View) {
  return ({ data, parentElement, setStateValue }) => {
    const root = parentElement.querySelector(selector);
    root.view ??= new View(root);
    root.view.update(data, setStateValue);
  };
}
