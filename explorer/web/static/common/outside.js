// What a component does to the page round it.

const ROOM_FOR_A_TAB = 340; // pixels

/** The tabs are at the foot of the window, where what they open would be out of sight. */
export function makeRoomBelow(tab) {
  if (!tab) return;
  const lacking = tab.getBoundingClientRect().bottom + ROOM_FOR_A_TAB - window.innerHeight;
  if (lacking > 0) tab.closest("[data-testid=stMain]")?.scrollBy(0, lacking);
}

export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** The editor is a component of its own. */
export function showSourceLine(line, shouldGoThere) {
  announce("line", { line, shouldGoThere });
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
