// What a component does to the page round it.

export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** A component is not told when it is taken off the page. */
export function listenWhileThere(root, type, action, isEarly = false) {
  const listener = (event) =>
    root.isConnected ? action(event) : document.removeEventListener(type, listener, isEarly);
  document.addEventListener(type, listener, isEarly);
}

export function announce(topic, detail) {
  document.dispatchEvent(new CustomEvent(`ir-explorer-${topic}`, { detail }));
}
