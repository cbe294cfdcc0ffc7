// A modal sheet over the workbench. Esc, its ✕ or a click beside it closes it.

import { action, element, holding } from "../common/dom.js";
import { icon } from "./icons.js";

/** With no `content`, the caller fills it, heading and all. */
export function openDialog(root, className, title, content = null) {
  for (const other of root.querySelectorAll("dialog")) other.close();
  const dialog = Object.assign(element("dialog", `sheet ${className}`), { ariaLabel: title });
  if (content) {
    const close = action("quiet", icon("close"), () => dialog.close(), { ariaLabel: "Close" });
    dialog.append(holding("div", "sheet-head", element("h2", "", title), close), content);
  }
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("mousedown", ({ target }) => {
    if (target === dialog) dialog.close();
  });
  root.append(dialog);
  // With nowhere to go back to, the focus would stay in the closed sheet, and lose the next key.
  if (document.activeElement === document.body) root.focus({ preventScroll: true });
  dialog.showModal();
  return dialog;
}
