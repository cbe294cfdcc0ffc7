// Where each %value, @symbol, ^block, !type and #attribute is defined, and where it is used. It
// knows few ops, and reads text that does not parse.

const SCOPE_TOKEN = new RegExp(
  [
    /(?<split>^\/\/ -----)/,
    /\/\/.*/,
    /\bsym_name\s*=\s*"(?<named>[^"\n]*)"/,
    /(?<name>@"[^"\n]*"|%[\w$.-]+|[@^!#][\w$.]+(?:-[\w$.]+)*)(?:#\d+)?/,
    /(?<op>"\w+\.[\w.]+"(?=\()|\b[a-z_]\w*\.[\w.]+|\b(?:module|return|call)\b)/,
    /"(?:[^"\\\n]|\\.)*"?/,
    /(?<bracket>[(){}])/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gm",
);

/** What follows a name of each kind. */
const AFTER_NAME = {
  result: /(?::\d+)?(?:\s*,\s*%[\w$.-]+(?::\d+)?){0,99}\s*=\s*(?!max\b|min\b|affine_map)["a-z_]/y,
  bound: /\s*=|[\s,%\w$.-]{0,400}\)\s*(?:in\b|=)/y,
  typed: /\s*:/y,
  label: /(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?[ \t]*:/y,
  alias: /\s*=/y,
};
const DEFINES_SYMBOL =
  /(?:^|\.)(?:func|module|global|binary|executable|named_sequence|GlobalVariable|SpecConstant\w*)$/;

const newScope = (parent) => ({ parent, defined: new Map() });

function visibleFrom(scope, name) {
  for (let outer = scope; outer; outer = outer.parent) {
    if (outer.defined.has(name)) return outer.defined.get(name);
  }
  return null;
}

/** A region's scope lies in that of its op, which holds the arguments that the op's head names. */
class ScopeReader {
  constructor(text) {
    Object.assign(this, { text, names: [], regions: [], outer: [], labelEnd: 0 });
    this.enter(null, 0);
    for (const token of text.matchAll(SCOPE_TOKEN)) {
      const { split, named, name, op, bracket } = token.groups;
      const end = token.index + token[0].length;
      if (name) this.readName(name, token.index, end);
      else if (op && !this.depth) this.beginOp(op);
      else if (bracket) this.readBracket(bracket, end);
      else if (named) this.readSymbolName(named, end - 1);
      else if (split) this.beginFile(end);
    }
  }

  beginFile(at) {
    this.outer = [];
    this.enter(null, at);
  }

  enter(parent, at) {
    Object.assign(this, { region: newScope(parent), depth: 0 });
    this.regions.push([at, this.region]);
    this.beginOp("");
  }

  beginOp(name) {
    this.op = { name, scope: null, arguments: [], symbol: null };
  }

  readBracket(bracket, end) {
    const { op, region, depth } = this;
    if (bracket === "(") this.depth++;
    else if (bracket === ")") this.depth = Math.max(depth - 1, 0);
    else if (bracket === "{") {
      op.scope ??= newScope(region);
      for (const argument of op.arguments.splice(0)) this.define(argument, op.scope);
      this.outer.push({ op, region, depth });
      this.enter(op.scope, end);
      if (op.symbol) op.symbol.body = this.region;
    } else if (this.outer.length) {
      Object.assign(this, this.outer.pop());
      this.regions.push([end, this.region]);
    }
  }

  define(found, scope) {
    found.definition = found;
    if (!scope.defined.has(found.name)) scope.defined.set(found.name, found);
  }

  /** In the generic form, the name is in a dictionary. */
  readSymbolName(name, end) {
    const found = { name: `@${name}`, start: end - name.length, end };
    const { op, region } = this.outer.at(-1) ?? this;
    this.names.push(found);
    this.define(found, region);
    op.symbol = found;
  }

  readName(name, start, end) {
    const { text, op, region, depth } = this;
    const found = { name, start, end, scope: region };
    const follows = (kind) => {
      AFTER_NAME[kind].lastIndex = end;
      return AFTER_NAME[kind].test(text);
    };
    const isFirst = () => /(?:^|[\n{])[ \t]*$/.test(text.slice(Math.max(start - 200, 0), start));
    if (name[0] === "%") {
      if (start < this.labelEnd || (!depth && follows("result"))) this.define(found, region);
      else if (follows("bound") || (depth && follows("typed"))) {
        const isOwn = DEFINES_SYMBOL.test(op.name) || !visibleFrom(region, name);
        if (isOwn) op.arguments.push(found);
      }
    } else if (name[0] === "@") {
      found.name = name.replaceAll('"', "");
      if (text.startsWith("::", start - 2)) found.within = this.names.at(-1);
      else if (!op.symbol && !depth && DEFINES_SYMBOL.test(op.name)) {
        this.define(found, region);
        op.symbol = found;
      }
    } else if (name[0] === "^") {
      if (follows("label") && isFirst()) {
        this.labelEnd = AFTER_NAME.label.lastIndex;
        this.define(found, region);
        this.beginOp("");
      }
    } else if (!this.outer.length && follows("alias") && isFirst()) this.define(found, region);
    else if (name.includes(".")) return;
    this.names.push(found);
  }
}

export class Scopes {
  /** `text` starts at the offset `base` of the whole, in which all offsets count. */
  constructor(text, base = 0) {
    const { names, regions } = new ScopeReader(text);
    Object.assign(this, { names, regions, base, end: base + text.length });
    for (const found of names) {
      found.start += base;
      found.end += base;
      found.definition ??= found.within
        ? found.within.definition?.body?.defined.get(found.name)
        : visibleFrom(found.scope, found.name);
    }
  }

  /** `{ name, start, end, definition }` of the name that touches the offset. */
  nameAt(offset) {
    return this.names.find(({ start, end }) => start <= offset && offset <= end);
  }

  /** With the definition, in the order of the text. */
  usesOf({ name, definition }) {
    return this.names.filter((other) => other.name === name && other.definition === definition);
  }

  /** The names with that sign that can be used at the offset, the nearest first. */
  visibleAt(offset, sign) {
    const found = [];
    let scope = this.regions.findLast(([start]) => start + this.base <= offset)[1];
    for (; scope; scope = scope.parent) {
      const isThere = ({ name, start, end }) =>
        name[0] === sign && (end < offset || (sign !== "%" && start > offset));
      found.push([...scope.defined.values()].filter(isThere).reverse());
    }
    return [...new Set(found.flat().map(({ name }) => name))];
  }
}
