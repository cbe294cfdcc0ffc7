// Pass on what is on screen: as a link, as a file of the state, or as an offline page.

import { action, element, holding } from "../common/dom.js";
import { download } from "../common/outside.js";
import { openDialog } from "../workbench/dialog.js";

export class Share {
  constructor(bench) {
    this.bench = bench;
  }

  /** Once the server has all that was typed. A link that could not be opened has no work. */
  async show() {
    const { work, address, root, stepper } = this.bench;
    await work.send();
    const way = (about, ...controls) =>
      holding("div", "way", holding("div", "", ...controls), element("p", "aside", about));
    const input = Object.assign(element("input"), { readOnly: true, ariaLabel: "The link" });
    input.value = address.href;
    input.addEventListener("focus", () => input.select());
    const copy = action("main copy", "Copy link", () => {
      input.select();
      // navigator.clipboard is missing on a classroom's plain HTTP.
      copy.textContent = document.execCommand("copy") ? "✓ Copied" : "Press Ctrl+C";
    });
    const { link, hasUploadedData } = work.fields;
    const exported = action("", "Export as HTML", () => this.exportPage(), {
      disabled: !stepper.history || stepper.isStale,
    });
    const parts = [
      link.fits && !work.isTooLarge
        ? way("It opens this source, pipeline, step and view, and runs nothing.", input, copy)
        : element("p", "banner", "This is too large for a link. Send the state as a file."),
      hasUploadedData &&
        element("p", "banner", "Uploaded data goes only in a bundle. All else asks for it again."),
      way(
        "Your source, with the rest in a comment. Open or paste it to come back here.",
        action("", "Download the state", () => this.saveState()),
      ),
      way("One file that steps through the diffs, graphs and pictures offline.", exported),
    ];
    return openDialog(root, "share", "Share", holding("div", "sheet-body", ...parts));
  }

  async copyLink() {
    (await this.show()).querySelector(".copy")?.click();
  }

  async saveState() {
    const { work, editor, server } = this.bench;
    work.send();
    const text = work.isTooLarge ? editor.text : await server.lookUp("state");
    if (text) download("state.mlir", text, "text/plain");
  }

  async exportPage() {
    const { notices, server, stepper, root } = this.bench;
    root.querySelector("dialog")?.close();
    notices.set("export", "Drawing each step for the file…", "info");
    const page = await server.lookUp("page", { trace: stepper.trace, request: Date.now() });
    notices.set("export", null);
    if (page) download("steps.html", page, "text/html");
  }
}
