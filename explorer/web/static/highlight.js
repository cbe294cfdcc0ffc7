// Colour a line of MLIR. Text goes in as text nodes, never as markup.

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

export function element(tag, className = "", text = "") {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text;
  return node;
}

function colourInto(parent, text, tokens, start, end) {
  let done = start;
  for (const token of tokens) {
    const from = Math.max(token.index, start);
    const to = Math.min(token.index + token[0].length, end);
    if (from < to) {
      const kind = Object.keys(token.groups).find((name) => token.groups[name]);
      parent.append(text.slice(done, from), element("span", `t-${kind}`, text.slice(from, to)));
      done = to;
    }
  }
  parent.append(text.slice(done, end));
}

/** `spans` are [start, end] pairs to wrap in <mark>. */
export function highlighted(text, spans = []) {
  const tokens = [...text.slice(0, LONGEST_COLOURED).matchAll(TOKEN)];
  const code = element("code");
  let done = 0;
  for (const [start, end] of spans) {
    colourInto(code, text, tokens, done, start);
    colourInto(code.appendChild(element("mark")), text, tokens, start, end);
    done = end;
  }
  colourInto(code, text, tokens, done, text.length);
  return code;
}
