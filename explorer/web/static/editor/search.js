// What find and completion look for in the text.

/** The words as they stand, never as a pattern. */
export function searchPattern(words, { isCased, isWhole }) {
  if (!words) return null;
  const before = isWhole && /^\w/.test(words) ? "(?<![\\w$])" : "";
  const after = isWhole && /\w$/.test(words) ? "(?![\\w$])" : "";
  const literal = words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(before + literal + after, isCased ? "g" : "gi");
}

export const offsetsOf = (pattern, text) =>
  pattern ? Array.from(text.matchAll(pattern), (match) => match.index) : [];

const BEGUN_NAME = /[%@^!#][\w$.-]*$/;
const BEGUN_OP = /(?<=(?:^|\{|%[\w$.:-]+\s*=)\s*"?)(?:[a-z_][\w.]*)?$/;

/** The start of a name or of an op at the end of `before`, a line up to the caret; or null. */
export function begunWord(before) {
  const code = before.replace(/"(?:[^"\\]|\\.)*"/g, '""');
  if (code.includes("//")) return null;
  return (
    ((code.split('"').length % 2 && BEGUN_NAME.exec(code)) || BEGUN_OP.exec(code))?.[0] ?? null
  );
}

/** Names that start with the word come first, then those with a part that does, then the rest. */
export function completionsOf(word, names) {
  const wanted = word.toLowerCase();
  const bare = wanted.replace(/^\W/, "");
  const [dialect, rest] = /^(\w+\.)(.*)/.exec(wanted)?.slice(1) ?? ["", bare];
  const ranks = [[], [], [], []];
  for (const name of names) {
    const low = name.toLowerCase();
    const holds = low.startsWith(dialect) && low.includes(rest, dialect.length);
    const fits = [name.startsWith(word), low.startsWith(wanted), low.includes(`.${bare}`), holds];
    ranks[fits.indexOf(true)]?.push(name);
  }
  return ranks.flat();
}
