// The editor's keys. Those with a title are commands of the palette too.

import { commentEdit, indentEdit, newlineEdit } from "./edits.js";

/** Such as "Ctrl+Shift+Z". The Command key counts as Ctrl, and AltGr as neither Ctrl nor Alt. */
export function chordOf(event) {
  const { key = "", code = "", ctrlKey, metaKey, altKey, shiftKey } = event;
  const isTyped = event.getModifierState?.("AltGraph");
  const isForeign = /^[^ -~]$/.test(key) && code.startsWith("Key");
  const name = isForeign ? code.slice(3) : key.length === 1 ? key.toUpperCase() : key;
  const held = {
    Ctrl: (ctrlKey || metaKey) && !isTyped,
    Alt: altKey && !isTyped,
    Shift: shiftKey && !/^[^A-Z ]$/.test(name),
  };
  const words = Object.keys(held).filter((word) => held[word]);
  return [...words, name === " " ? "Space" : name].join("+");
}

export const UNDO_CHORDS = { "Ctrl+Z": -1, "Ctrl+Shift+Z": 1, "Ctrl+Y": 1 };

/** Each is `[keys, title, run]`. These work in the find bar too. */
export const findingKeys = ({ finder }) => [
  ["Ctrl+F", "Find in the source", () => finder.open("find")],
  ["Ctrl+H", "Replace in the source", () => finder.open("replace")],
  ["F3", "Find the next", () => finder.step(1)],
  ["Shift+F3", "Find the one before", () => finder.step(-1)],
  ["Ctrl+G", "Go to a line", () => finder.open("line")],
];

export function editingKeys(editor) {
  const { buffer } = editor;
  const edit = (make, way) => () => editor.edit(make(buffer, editor.range, way));
  const moves = {
    "Ctrl+Home": () => 0,
    "Ctrl+End": () => editor.text.length,
    PageUp: () => editor.turnPage(-1),
    PageDown: () => editor.turnPage(1),
  };
  const movingKeys = Object.entries(moves).flatMap(([keys, target]) => [
    [keys, "", () => editor.goTo(target())],
    [keys.replace(/\w+$/, "Shift+$&"), "", () => editor.goTo(editor.field.anchor, target())],
  ]);
  return [
    ["F12", "Go to the definition", () => editor.goToDefinition()],
    ["Shift+F12", "Go to the next use", () => editor.goToNextUse()],
    ["Ctrl+\\", "Go to the matching bracket", () => editor.goToPartner()],
    ["F8", "Go to the next problem", () => editor.goToNextProblem()],
    ["Ctrl+/", "Comment or uncomment the lines", edit(commentEdit)],
    ["Ctrl+]", "Indent the lines", edit(indentEdit, 1)],
    ["Ctrl+[", "Outdent the lines", edit(indentEdit, -1)],
    ["Ctrl+Space", "Complete the name", () => editor.completion.offer(true)],
    ["Ctrl+Enter", "", () => editor.listeners.onSubmit?.()],
    ["Ctrl+A", "", () => editor.select(0, editor.text.length)],
    ["Enter", "", edit(newlineEdit)],
    ...Object.entries(UNDO_CHORDS).map(([keys, way]) => [keys, "", () => editor.undo(way)]),
    ...movingKeys,
  ];
}
