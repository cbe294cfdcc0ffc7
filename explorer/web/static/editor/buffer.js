// The editor's text, and where its lines start. Lines count from 0 here.

export const withNewlines = (text) => (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text);

const COMPARED_AT_ONCE = [65_536, 256, 1];

/** The shortest change `{ at, removed, inserted }` that makes `after` of `before`. */
export function changeBetween(before, after) {
  const shared = (most, part) => {
    let count = 0;
    for (const stride of COMPARED_AT_ONCE) {
      const isSame = () => part(before, count, stride) === part(after, count, stride);
      while (count + stride <= most && isSame()) count += stride;
    }
    return count;
  };
  const most = Math.min(before.length, after.length);
  const at = shared(most, (text, done, size) => text.slice(done, done + size));
  const tail = shared(most - at, (text, done, size) =>
    text.slice(text.length - done - size, text.length - done),
  );
  const middle = (text) => text.slice(at, text.length - tail);
  return { at, removed: middle(before), inserted: middle(after) };
}

export const withChange = (text, { at, removed, inserted }) =>
  text.slice(0, at) + inserted + text.slice(at + removed.length);

/** The index of the last of the sorted `numbers` that is at most `wanted`, or -1. */
export function lastUpTo(numbers, wanted) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= wanted) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export class TextBuffer {
  constructor(text = "") {
    Object.assign(this, { text: "", starts: [0], widest: 0 });
    this.change({ at: 0, removed: "", inserted: text });
  }

  get lineCount() {
    return this.starts.length;
  }

  lineAt(offset) {
    return lastUpTo(this.starts, offset);
  }

  startOf(line) {
    return this.starts[Math.max(line, 0)] ?? this.text.length;
  }

  endOf(line) {
    return (this.starts[Math.max(line, 0) + 1] ?? this.text.length + 1) - 1;
  }

  line(line) {
    return this.text.slice(this.startOf(line), this.endOf(line));
  }

  /** The nearest place that there is. */
  offsetOf(line, column) {
    return Math.min(this.startOf(line) + column, this.endOf(line));
  }

  change(change) {
    const { at, removed, inserted } = change;
    const first = this.lineAt(at);
    const later = this.starts.slice(this.lineAt(at + removed.length) + 1);
    this.text = withChange(this.text, change);
    this.starts.length = first + 1;
    for (let end = inserted.indexOf("\n"); end >= 0; end = inserted.indexOf("\n", end + 1)) {
      this.starts.push(at + end + 1);
    }
    const last = this.starts.length - 1;
    for (const start of later) this.starts.push(start + inserted.length - removed.length);
    if (inserted.length === this.text.length) this.widest = 0;
    for (let line = first; line <= last; line++) {
      this.widest = Math.max(this.widest, this.endOf(line) - this.startOf(line));
    }
  }
}
