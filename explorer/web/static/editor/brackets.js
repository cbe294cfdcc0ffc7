// Which bracket closes which. Strings and comments end with their line, so a line is read alone.

const BRACKET = /\/\/.*|"(?:[^"\\]|\\.)*"?|->|[<>]=|([()[\]{}<>])/g;
const BRACKET_PAIRS = "()[]{}<>";
const FARTHEST_BRACKET = 1_000_000;

const bracketsIn = (line) => [...line.matchAll(BRACKET)].filter((match) => match[1]);

/** The offset of the bracket that pairs with the one at `offset`; -1 if it lacks one, and null if
 * no bracket is there. */
export function partnerOf(buffer, offset) {
  const own = buffer.text[offset];
  const kind = BRACKET_PAIRS.indexOf(own);
  if (kind < 0) return null;
  const [other, way] = [BRACKET_PAIRS[kind ^ 1], kind % 2 ? -1 : 1];
  let depth = 0;
  for (let line = buffer.lineAt(offset); line >= 0 && line < buffer.lineCount; line += way) {
    const [start, text] = [buffer.startOf(line), buffer.line(line)];
    if (Math.abs(start - offset) + text.length > FARTHEST_BRACKET) return null;
    const found = text.includes(own) || text.includes(other) ? bracketsIn(text) : [];
    for (const { 1: bracket, index } of way > 0 ? found : found.reverse()) {
      if (depth === 0 && start + index !== offset) continue;
      depth += (bracket === own) - (bracket === other);
      if (depth === 0) return start + index;
    }
    if (depth === 0) return null;
  }
  return -1;
}

/** The bracket before the caret, or else after it, and its partner. */
export function bracketsAt(buffer, caret) {
  for (const offset of [caret - 1, caret]) {
    const partner = partnerOf(buffer, offset);
    if (partner !== null) return [offset, partner];
  }
  return null;
}

export const opensBracket = (line) => {
  const last = bracketsIn(line).at(-1);
  return Boolean(last) && "([{".includes(last[1]) && /^.\s*(\/\/|$)/.test(line.slice(last.index));
};
