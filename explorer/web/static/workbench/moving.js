// If Streamlit draws its component anew, the workbench moves in with all that it holds. A node that
// leaves the page loses its focus and its scroll, so they are noted as they change.

/** Gives a function that puts `root` into another parent. */
export function moverOf(root) {
  const scrolls = new WeakMap();
  let focused = null;
  root.addEventListener("focusin", ({ target }) => {
    focused = target;
  });
  const note = ({ target }) => scrolls.set(target, [target.scrollLeft, target.scrollTop]);
  root.addEventListener("scroll", note, { capture: true, passive: true });
  return (parent) => {
    parent.append(root);
    for (const node of root.querySelectorAll("*")) {
      if (scrolls.has(node)) node.scrollTo(...scrolls.get(node));
    }
    if (document.activeElement === document.body) focused?.focus({ preventScroll: true });
  };
}
