// The input's lines and each step's edits. Any step is reached by applying or undoing edits.
// A line is [id, text, source line, has a picture]; an edit is [start, rows]; a row is as in
// render.DiffRow.

/** Of arguments to one call. */
const MOST_SPLICED = 10_000;

export class History {
  constructor(lines) {
    this.lines = [...lines];
    this.applied = 0;
    this.steps = [];
  }

  /** The lines after `count` steps, until the next call. */
  linesAfter(count) {
    while (this.applied < count) this.replace(this.complete(this.steps[this.applied++]), 0, 1);
    while (this.applied > count) this.replace(this.steps[--this.applied], 1, 0);
    return this.lines;
  }

  /** The server sends only `true` for an old line, as we have it already. */
  complete(step) {
    for (const [start, rows] of step.edits) {
      let index = start;
      for (const row of rows) if (row[0]) row[0] = this.lines[index++];
    }
    return step;
  }

  /** In place, so that a jump over thousands of steps costs what they change. An edit's start is
   * of the lines before the step, so edits are made from the last, and undone from the first. */
  replace(step, from, to) {
    for (const [start, rows] of from === 0 ? step.edits.toReversed() : step.edits) {
      const [gone, added] = [from, to].map((side) => rows.map((row) => row[side]).filter(Boolean));
      this.lines.splice(start, gone.length, ...added.slice(0, MOST_SPLICED));
      for (let at = MOST_SPLICED; at < added.length; at += MOST_SPLICED) {
        this.lines.splice(start + at, 0, ...added.slice(at, at + MOST_SPLICED));
      }
    }
  }

  /** Every line of a step as { old, new, oldSpans, newSpans, moved, same, oldNumber, newNumber }. */
  diff(number) {
    const before = this.linesAfter(Math.max(number - 1, 0));
    const rows = [];
    let oldNumber = 0;
    let newNumber = 0;
    const add = (old, now, oldSpans, newSpans, moved) => {
      oldNumber += old ? 1 : 0;
      newNumber += now ? 1 : 0;
      const same = Boolean(old && now) && !oldSpans?.length && !newSpans?.length;
      rows.push({ old, new: now, oldSpans, newSpans, moved, same, oldNumber, newNumber });
    };
    const keepUpTo = (end) => {
      while (oldNumber < end) add(before[oldNumber], before[oldNumber]);
    };
    for (const [start, edited] of number ? this.complete(this.steps[number - 1]).edits : []) {
      keepUpTo(start);
      for (const row of edited) add(...row);
    }
    keepUpTo(before.length);
    return rows;
  }
}
