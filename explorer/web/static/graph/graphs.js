// The graphs that the server has sent, by their keys in feed.graph_fields, and those still wanted.

const KEPT_GRAPHS = 80;
/** Once one of the first steps lacks its graph, all are asked for: few questions, and early ones. */
const SCENES_AHEAD = { soon: [0, 1, 2, -1, 3, 4, 5], later: [6, 7, 8, -2] };
const DRAWINGS_AHEAD = { soon: [0, 1], later: [] };

export class Graphs {
  held = new Map();

  add(graphs) {
    const { held } = this;
    for (const [key, graph] of Object.entries(graphs)) if (!held.has(key)) held.set(key, graph);
    for (const key of [...held.keys()].slice(0, -KEPT_GRAPHS)) held.delete(key);
  }

  get(number, kind, focus = "") {
    const key = `${number}:${kind}:${focus}`;
    const graph = this.held.get(key);
    if (this.held.delete(key)) this.held.set(key, graph);
    return graph;
  }

  /** The most urgent first. While steps still come, only that of the step on screen. */
  missing(number, kind, focus, last, isFinished) {
    const lacking = (offsets, lines = "") =>
      offsets
        .filter((offset) => number + offset >= 0 && number + offset <= last)
        .map((offset) => `${number + offset}:${kind}:${lines}`)
        .filter((key) => !this.held.has(key));
    const { soon, later } = kind.endsWith(".all") ? DRAWINGS_AHEAD : SCENES_AHEAD;
    const urgent = lacking(isFinished ? soon : [0]);
    const focused = focus ? lacking([0], focus) : [];
    return [...focused, ...urgent, ...(isFinished && urgent.length ? lacking(later) : [])];
  }
}
