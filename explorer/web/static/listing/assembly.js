// Colour a line of PTX, SASS, LLVM IR or SPIR-V assembly.

import { runsOf, tokensOf } from "../common/highlight.js";

const STRING = /(?<string>"(?:[^"\\]|\\.)*"?)/;
const NUMBER = /(?<number>(?<![\w.])-?\d[\w.]*(?:[+-]\d+)?)/;
const LONGEST_INSTRUCTION = 2000;
const joined = (...parts) => new RegExp(parts.map((part) => part.source).join("|"), "g");

const GRAMMARS = {
  ptx: joined(
    /(?<comment>\/\/.*)/,
    STRING,
    /(?<value>@?!?%[\w.]+)/,
    /(?<symbol>\$[\w$]+|\b\w+:(?!:))/,
    /(?<op>(?<=^\s*(?:@\S+\s+)?)[a-z][\w.:]*)/,
    /(?<type>\.[a-z]\w*)/,
    NUMBER,
  ),
  sass: joined(
    /(?<comment>\/\/.*|\/\*.*?\*\/)/,
    STRING,
    /(?<op>(?<=\*\/\s+(?:@\S+\s+)?)[A-Z][\w.]*)/,
    /(?<value>@?!?\b(?:U?[RP](?:\d+|[ZT])|SR\w+(?:\.[XYZ])?)\b)/,
    /(?<symbol>\.L_\w+)/,
    /(?<type>(?<=^\s*)\.[a-z]\w*)/,
    NUMBER,
  ),
  llvm: joined(
    /(?<comment>;.*)/,
    STRING,
    /(?<value>%[\w$.-]+)/,
    /(?<symbol>[@!#][\w$.-]+|^[\w.-]+:)/,
    /(?<op>(?<=^\s*(?:%\S+ = )?)(?:tail call|[a-z_]+)\b)/,
    /(?<type>\b(?:i\d+|ptr|half|b?float|double|void|label)\b)/,
    NUMBER,
  ),
  spvasm: joined(/(?<comment>;.*)/, STRING, /(?<value>%\w+)/, /(?<op>\bOp[A-Z]\w*)/, NUMBER),
  spv: /(?!)/g,
};

/** As [text, kind] pairs. A stage with no grammar here is MLIR. */
export function assemblyRuns(stage, text) {
  const grammar = GRAMMARS[stage];
  const tokens = grammar
    ? [...text.slice(0, LONGEST_INSTRUCTION).matchAll(grammar)]
    : tokensOf(text);
  return runsOf(text, tokens);
}

/** Without the columns that a disassembler leaves blank, for which a pane has no room. */
export function narrowed(stage, text) {
  if (stage === "sass") return text.replace(/^\s+(\/\*\w+\*\/)\s+/, "$1 ");
  return stage === "spvasm" ? text.trimStart() : text;
}
