// The graphs that the server has sent, by their keys in feed.graph_fields, and those still wanted.

const KEPT_GRAPHS = 60;
const GRAPHS_AHEAD = [0, 1, 2, -1, 3];

export class Graphs {
  drawn = new Map();
  /** The line that a large graph of the step on screen is cut round. */
  focus = "";

  add(graphs) {
    const { drawn } = this;
    for (const [key, graph] of Object.entries(graphs)) if (!drawn.has(key)) drawn.set(key, graph);
    for (const key of [...drawn.keys()].slice(0, -KEPT_GRAPHS)) drawn.delete(key);
  }

  key(number, kind, offset = 0) {
    return `${number + offset}:${kind}:${offset ? "" : this.focus}`;
  }

  get(number, kind) {
    return this.drawn.get(this.key(number, kind));
  }

  /** The most urgent first. While steps still come, only that of the step on screen. */
  missing(number, kind, last, isFinished) {
    return (isFinished ? GRAPHS_AHEAD : [0])
      .filter((offset) => number + offset >= 0 && number + offset <= last)
      .map((offset) => this.key(number, kind, offset))
      .filter((key) => !this.drawn.has(key));
  }
}
