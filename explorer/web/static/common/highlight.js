// Colour a line of MLIR. Text goes in as text nodes, never as markup.

import { element, holding } from "./dom.js";

const TOKEN = new RegExp(
  [
    /(?<comment>\/\/.*)/,
    /(?<string>"(?:[^"\\]|\\.)*"?)/,
    /(?<value>%[\w$.#-]+)/,
    /(?<symbol>[@^][\w$.-]+)/,
    /(?<type>[!#][\w$.]+|\b(?:[su]?i\d+|b?f\d+|index|memref|vector|tensor)\b(?!\.))/,
    /(?<op>\b[a-z_]\w*(?:\.\w+)+|\b(?:module|return|call)\b)/,
    /(?<number>(?<![\w.])-?\d[\w.]*(?:[+-]\d+)?|\b(?:true|false)\b)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);
const LONGEST_COLOURED = 2000;

export const tokensOf = (text) => [...text.slice(0, LONGEST_COLOURED).matchAll(TOKEN)];

/** The text from `start` to `end` as [text, kind] pairs. What is no token has no kind. */
export function runsOf(text, tokens, start = 0, end = text.length) {
  const runs = [];
  let done = start;
  for (const token of tokens) {
    const from = Math.max(token.index, start);
    const to = Math.min(token.index + token[0].length, end);
    if (from < to) {
      const kind = Object.keys(token.groups).find((name) => token.groups[name]);
      runs.push([text.slice(done, from)], [text.slice(from, to), kind]);
      done = to;
    }
  }
  return [...runs, [text.slice(done, end)]].filter(([run]) => run);
}

/** `spans` are [start, end] pairs to wrap in <mark>. Only the text `from` and `to` is drawn. */
export function highlighted(text, spans = [], from = 0, to = text.length) {
  const tokens = tokensOf(text);
  const node = ([run, kind]) => (kind ? element("span", `t-${kind}`, run) : run);
  const nodes = (start, end) => runsOf(text, tokens, start, end).map(node);
  const code = element("code");
  let done = from;
  for (const span of spans) {
    const [start, end] = [Math.max(span[0], from), Math.min(span[1], to)];
    if (start >= end) continue;
    code.append(...nodes(done, start), holding("mark", "", ...nodes(start, end)));
    done = end;
  }
  code.append(...nodes(done, to));
  return code;
}
