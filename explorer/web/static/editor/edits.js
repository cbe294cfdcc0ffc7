// What the editing keys do. Each gives `{ from, to, text, selection? }`: put `text` there.

import { opensBracket, partnerOf } from "./brackets.js";

const INDENT = "  ";
const indentOf = (line) => /^[ \t]*/.exec(line)[0];

/** `rewrite(lines)` gives a function that changes the start of each selected line. */
function lineEdit(buffer, [start, end], rewrite) {
  const from = buffer.startOf(buffer.lineAt(start));
  const to = buffer.endOf(buffer.lineAt(Math.max(end - 1, start)));
  const lines = buffer.text.slice(from, to).split("\n");
  const changed = lines.map(rewrite(lines));
  const text = changed.join("\n");
  const moved = Math.max(start + changed[0].length - lines[0].length, from);
  const first = start === from && start < end ? from : moved;
  const last = start === end ? moved : Math.max(end + text.length - (to - from), first);
  return { from, to, text, selection: [first, last] };
}

export const commentEdit = (buffer, range) =>
  lineEdit(buffer, range, (lines) => {
    const filled = lines.filter((line) => line.trim());
    if (!filled.length) return (line) => `${line}// `;
    if (filled.every((line) => /^\s*\/\//.test(line))) return (line) => line.replace(/\/\/ ?/, "");
    const depth = filled.reduce((least, line) => Math.min(least, indentOf(line).length), Infinity);
    return (line) => (line.trim() ? `${line.slice(0, depth)}// ${line.slice(depth)}` : line);
  });

export const indentEdit = (buffer, range, way) =>
  lineEdit(buffer, range, (lines) => (line) => {
    if (way < 0) return line.replace(/^(?: {1,2}|\t)/, "");
    return line || lines.length === 1 ? INDENT + line : line;
  });

export function newlineEdit(buffer, [from, to]) {
  const before = buffer.text.slice(buffer.startOf(buffer.lineAt(from)), from);
  const opens = opensBracket(before) || /^\s*\^.*:\s*$/.test(before);
  return { from, to, text: `\n${indentOf(before)}${opens ? INDENT : ""}` };
}

/** A brace that was just typed first on its line goes under the line that opened it. */
export function closingEdit(buffer, caret) {
  const from = buffer.startOf(buffer.lineAt(caret));
  const typed = buffer.text.slice(from, caret);
  const partner = /^[ \t]+\}$/.test(typed) ? partnerOf(buffer, caret - 1) : null;
  if (partner === null || partner < 0) return null;
  const text = `${indentOf(buffer.line(buffer.lineAt(partner)))}}`;
  return text.length < typed.length ? { from, to: caret, text } : null;
}
