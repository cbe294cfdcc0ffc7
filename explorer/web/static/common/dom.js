// Small builders of the DOM. Text goes in as text nodes, never as markup.

export function element(tag, className = "", text = "") {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text;
  return node;
}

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

/** The function that Streamlit calls with each change of a component's data. */
export function mounting(selector, View) {
  return ({ data, parentElement, setStateValue }) => {
    const root = parentElement.querySelector(selector);
    root.view ??= new View(root);
    root.view.update(data, setStateValue);
  };
}
