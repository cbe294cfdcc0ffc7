// The editor as a component of its own.

import { mounting } from "../common/dom.js";
import { announce, listenWhileThere } from "../common/outside.js";
import { withNewlines } from "./buffer.js";
import { Editor } from "./editor.js";

class OldPage {
  constructor(root) {
    root.classList.add("panel");
    root.style.cssText = "height: 252px; border: 1px solid var(--rule)";
    this.editor = new Editor(root, {
      onEdit: ({ isPaste }) => {
        this.tellTyped();
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.send(), isPaste ? 0 : 600);
      },
      onSubmit: () => this.send(),
    });
    listenWhileThere(root, "ir-explorer-line", ({ detail }) =>
      this.editor.point(detail.line, true),
    );
  }

  update(data, setStateValue) {
    const isNew = data.revision !== this.data?.revision || data.visit !== this.data?.visit;
    Object.assign(this, { data, setStateValue, checked: withNewlines(data.text) });
    if (isNew) this.editor.replace(data.text);
    if (isNew) this.sent = this.editor.text;
    if (this.checked === this.editor.text) this.editor.mark(data.marks);
    this.tellTyped();
  }

  tellTyped() {
    const { text } = this.editor;
    announce("typed", { visit: this.data.visit, text: text === this.checked ? null : text });
  }

  send() {
    const [{ text }, { visit, revision, mostBytes, marks }] = [this.editor, this.data];
    if (new TextEncoder().encode(text).length > mostBytes) {
      const message = `the input is larger than the limit of ${mostBytes / 1e6} MB`;
      this.editor.mark([{ severity: "error", message }]);
    } else if (text !== this.sent) {
      this.sent = text;
      this.setStateValue("edit", { visit, revision, text });
    } else if (text === this.checked) this.editor.mark(marks);
  }
}

export default mounting(".editor", OldPage);
