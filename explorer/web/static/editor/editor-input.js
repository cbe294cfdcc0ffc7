// Keys, the clipboard and the pointer, as the editor hears them.

import { columnAt, meaningAt } from "../common/glossary.js";
import { withNewlines } from "./buffer.js";
import { chordOf, editingKeys, findingKeys } from "./editor-keys.js";
import { closingEdit } from "./edits.js";

const HISTORY_INPUTS = { historyUndo: -1, historyRedo: 1 };
const LONGEST_TYPED = 20;

function hearKeys(editor) {
  const { area, field, finder, completion } = editor;
  const tableOf = (keys) => new Map(keys.map(([chord, , run]) => [chord, run]));
  const anywhere = tableOf(findingKeys(editor));
  const inText = tableOf([...findingKeys(editor), ...editingKeys(editor)]);
  const leave = () => (finder.isOpen ? finder.close() : area.blur());
  for (const table of [anywhere, inText]) table.set("Escape", leave);
  editor.box.addEventListener("keydown", (event) => {
    const isInText = event.target === area;
    const isPlain = !(event.ctrlKey || event.metaKey);
    if (isPlain) event.stopPropagation(); // the page takes plain letters as shortcuts
    if (event.isComposing) return;
    editor.noticeSelection();
    let chord = chordOf(event);
    if (event.metaKey) chord = chord.replace("ArrowUp", "Home").replace("ArrowDown", "End");
    const run = (isInText ? inText : anywhere).get(chord);
    const isTaken = isInText && completion.takes(chord);
    if (isTaken || run) {
      event.preventDefault();
      event.stopPropagation();
      if (!isTaken) run();
    } else if (isInText && /^(Arrow|Home|End)/.test(event.key)) {
      const end = field.range[Number(/Right|Down|End/.test(event.key))];
      if (!field.holdsSelection)
        editor.goTo(...(event.shiftKey ? [field.anchor, field.head] : [end]));
    }
  });
}

function hearTyping(editor) {
  const { area, field, buffer } = editor;
  const put = (text, isPaste) => {
    const [from, to] = editor.range;
    editor.edit({ from, to, text: withNewlines(text) }, { isPaste });
  };
  area.addEventListener("beforeinput", (event) => {
    const { inputType, data } = event;
    editor.noticeSelection();
    const isLong = data?.length > LONGEST_TYPED;
    if (!event.cancelable || (field.holdsSelection && !isLong && !HISTORY_INPUTS[inputType]))
      return;
    event.preventDefault();
    const [from, to] = editor.range;
    if (HISTORY_INPUTS[inputType]) editor.undo(HISTORY_INPUTS[inputType]);
    else if (!inputType.startsWith("delete")) put(data ?? "\n", isLong);
    else if (from < to) put("", false);
    else {
      editor.goTo(from);
      document.execCommand(inputType.endsWith("Forward") ? "forwardDelete" : "delete");
    }
  });
  area.addEventListener("input", ({ inputType = "", data }) => {
    if (editor.isEditing) return;
    // The browser's own history knows nothing of what the page did to the text.
    if (HISTORY_INPUTS[inputType]) {
      field.hold(...editor.sheet.linesInView, true);
      return editor.undo(HISTORY_INPUTS[inputType]);
    }
    field.readText();
    const isTyping = /^(insertText|insertComposition|deleteContent)/.test(inputType);
    const isDeleting = inputType.startsWith("delete");
    const completes = isTyping && !field.isComposing && (!isDeleting || editor.completion.isOpen);
    editor.edited({ isPaste: inputType.startsWith("insertFrom"), isTyping }, completes);
    const closing = data === "}" && !field.isComposing && closingEdit(buffer, field.head);
    if (closing) editor.edit(closing, { isTyping });
  });
  area.addEventListener("compositionstart", () => {
    if (!field.holdsSelection) put("", false);
    field.isComposing = true;
  });
  area.addEventListener("compositionend", () => {
    field.isComposing = false;
  });
  area.addEventListener("paste", (event) => {
    event.preventDefault();
    const text = event.clipboardData.getData("text/plain");
    if (text) put(text, true);
  });
  for (const type of ["copy", "cut"]) {
    area.addEventListener(type, (event) => {
      editor.noticeSelection();
      const selected = editor.text.slice(...editor.range);
      if (field.holdsSelection || !selected) return;
      event.preventDefault();
      event.clipboardData.setData("text/plain", selected);
      if (type === "cut") put("", false);
    });
  }
}

function hearPointer(editor) {
  const { area, sheet, buffer, listeners } = editor;
  const clicked = (event) => {
    editor.noticeSelection();
    const [from, to] = editor.range;
    if (event.ctrlKey || event.metaKey) editor.goToDefinition();
    else if (from === to) listeners.onPick?.(buffer.lineAt(from) + 1);
  };
  // Inside a selection, the caret moves only after the click.
  area.addEventListener("click", (event) => {
    const [from, to] = editor.range;
    if (from === to) clicked(event);
    else setTimeout(clicked, 0, event);
  });
  sheet.numbers.addEventListener("click", (event) => {
    const line = sheet.lineUnder(event);
    if (line < buffer.lineCount) listeners.onPick?.(line + 1);
  });
  area.addEventListener("mousemove", (event) => {
    const line = sheet.lineUnder(event);
    const code = sheet.rows.get(line)?.code;
    const meaning = code && meaningAt(code.textContent, columnAt(code, event.clientX));
    area.title = meaning || editor.markOn(line)?.message || "";
  });
}

export function hearEditorInput(editor) {
  const { area } = editor;
  hearKeys(editor);
  hearTyping(editor);
  hearPointer(editor);
  for (const type of ["selectionchange", "select", "keyup"]) {
    area.addEventListener(type, () => editor.noticeSelection());
  }
  area.addEventListener("blur", () => {
    editor.completion.close();
    editor.listeners.onSubmit?.();
  });
}
