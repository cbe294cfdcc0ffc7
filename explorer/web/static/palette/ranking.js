// Which entries a query finds, and in what order.

/** Lower is better. A word counts most at the start of a word of the title, and least in the rest. */
function costOf(word, title, rest) {
  const at = title.indexOf(word);
  if (at < 0) return rest.includes(word) ? 4 : Number.POSITIVE_INFINITY;
  if (title.split(/[\s:,]+/).includes(word)) return at ? 0.5 : 0;
  return at === 0 ? 1 : /\W/.test(title[at - 1]) ? 2 : 3;
}

/** Each word must be in an entry. Of equals, a shorter title is nearer to what was typed. */
export function ranked(entries, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return entries;
  const cost = ({ title, hint = "", about = "" }) => {
    const texts = [title.toLowerCase(), `${hint} ${about}`.toLowerCase()];
    return words.reduce((sum, word) => sum + costOf(word, ...texts), title.length / 1000);
  };
  return entries
    .map((entry) => [cost(entry), entry])
    .filter(([each]) => Number.isFinite(each))
    .sort(([one], [other]) => one - other)
    .map(([, entry]) => entry);
}
