// The commands' keys. They work wherever the focus is, unless what has it needs them.

import { chordOf, UNDO_CHORDS } from "../editor/editor-keys.js";

export const TYPED_IN = "textarea, select, input:not([type=checkbox], [type=range])";
const USES_KEYS = `${TYPED_IN}, [role=radio], [role=slider], canvas`;
const USES_SPACE = "button, summary, a, input[type=checkbox]";
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", " ": "Space", Escape: "Esc" };

export class Keys {
  constructor(bench) {
    this.bench = bench;
    const early = { capture: true };
    document.addEventListener("pointerdown", () => this.cameBy(true), early);
    document.addEventListener("keydown", (event) => this.pressedEarly(event), early);
    document.addEventListener("click", (event) => this.clicked(event), early);
    // At the body, so that Streamlit's own keys, which listen above it, never hear a letter.
    document.body.addEventListener("keydown", (event) => this.pressed(event));
  }

  cameBy(wasPointer) {
    this.wasPointer = wasPointer;
  }

  /** Before the editor or a field can keep the key. */
  pressedEarly(event) {
    if (event.key === "Tab") this.cameBy(false);
    if (event.ctrlKey || event.metaKey) this.run(event, (command) => command.isEverywhere);
  }

  /** A list of Streamlit's would keep the arrows and the letters. */
  clicked({ target }) {
    if (!target.closest("[role=option]")) return;
    setTimeout(() => {
      if (document.activeElement.matches("[role=combobox]")) this.bench.root.focus();
    });
  }

  pressed(event) {
    if (/^[a-z]$/i.test(event.key)) event.stopPropagation();
    const path = event.composedPath();
    const [target] = path;
    const isInDialog = path.some((node) => node.matches?.("dialog, [role=dialog], [role=menu]"));
    if (event.defaultPrevented || isInDialog) return;
    const isUndo = chordOf(event) in UNDO_CHORDS && !target.matches("textarea, input:read-write");
    if (isUndo) return this.run(event, () => true);
    // The browser's own search would see only the lines that are drawn.
    const { editor } = this.bench;
    if (chordOf(event) === "Ctrl+F" && editor.area.checkVisibility({ visibilityProperty: true })) {
      event.preventDefault();
      return editor.finder.open("find");
    }
    if (target.matches(USES_KEYS) || (event.key === " " && target.matches(USES_SPACE))) return;
    const isScrolling = target.closest(".st-key-view") && /^(Home|End|Page| )/.test(event.key);
    if (!isScrolling && !this.bench.lesson.pressed(event)) this.run(event, () => true);
  }

  run(event, accepts) {
    const chord = chordOf(event).replace(/(Arrow\w+| |Escape)$/, (name) => KEY_NAMES[name] ?? name);
    const hasChord = (command) => [command.keys, command.also].includes(chord);
    const command = this.bench.commands.available().find((each) => hasChord(each) && accepts(each));
    if (!command) return;
    event.preventDefault();
    event.stopPropagation();
    const [target] = event.composedPath();
    // A field hands over what was typed only when it is left.
    if (command.isEverywhere && target.matches("input")) {
      target.blur();
      target.focus();
    }
    command.run(event);
  }
}
