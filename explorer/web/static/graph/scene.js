// A step's graph as graph/scene.py sends it, and what is left of it when only some nodes are shown.
// A region is open if a node in it is shown. Else its op stands for all that it holds.

export class GraphScene {
  constructor(fields) {
    Object.assign(this, fields);
    this.frames = new Map(fields.frames.map((frame) => [frame.id, frame]));
    const nodes = fields.nodes.map((node, order) => {
      return { lines: [node.id], frame: "", mark: "", beyond: [0, 0], ...node, order, inside: [] };
    });
    this.nodes = new Map(nodes.map((node) => [node.id, node]));
    const edges = fields.edges.map(([from, to, kind, label]) => ({ from, to, kind, label }));
    for (const node of nodes) this.place(node);
    for (const { from, to } of edges.filter((edge) => edge.kind === "hidden")) {
      for (const id of [from, to]) this.nodes.get(id).acts = true;
    }
    const uses = edges.filter((edge) => edge.kind !== "hidden");
    for (const { from, to } of uses) {
      const node = this.nodes.get(from);
      // A constant that an op has just become is the news, so it stays a node.
      if (node.role === "constant" && node.mark !== "changed") {
        node.carriers ??= [];
        node.carriers.push(to);
      }
    }
    this.edges = uses.filter(({ from }) => !this.nodes.get(from).carriers);
    this.drawable = nodes.filter((node) => !node.carriers);
  }

  /** `heads` are the ops whose regions it is in, outermost first. */
  place(node) {
    node.heads = [];
    for (let id = node.frame; this.frames.has(id); id = this.frames.get(id).parent) {
      const head = this.nodes.get(id.slice(1));
      if (head && head !== node) {
        node.heads.unshift(head.id);
        head.inside.push(node);
      }
    }
  }

  /** The nodes that stand for a line: an op's own, or else those of the arguments that it declares. */
  nodesOf(line) {
    const own = [...this.nodes.values()].filter((node) => node.lines.includes(line));
    const ops = own.filter((node) => node.role !== "argument");
    return ops.length ? ops : own;
  }

  /** Where a node can be seen: for a constant, on its users. */
  homesOf(node) {
    return node.carriers ?? [node.id];
  }

  /** The op whose region it is in comes along. Those further out only name their frames. */
  withHead(shown, id) {
    return new Set([...shown, ...this.nodes.get(id).heads.slice(-1), id]);
  }

  /** Each edge once, between the nodes that stand for its ends. */
  links(shown) {
    const open = new Set([...shown].flatMap((id) => this.nodes.get(id).heads));
    const standIn = (id) => this.nodes.get(id).heads.find((head) => !open.has(head)) ?? id;
    const links = new Map();
    for (const edge of this.edges) {
      const [from, to] = [standIn(edge.from), standIn(edge.to)];
      if (from === to && edge.from !== edge.to) continue;
      const key = `${from} ${to} ${edge.kind}`;
      const labels = new Set([...(links.get(key)?.labels ?? []), edge.label].filter(Boolean));
      links.set(key, { from, to, kind: edge.kind, labels });
    }
    return { open, links: [...links.values()] };
  }

  /** What is drawn of the shown nodes. `hidden` lists what each one's stubs would bring in. */
  part(shown) {
    const { open, links } = this.links(shown);
    const boxes = new Map();
    for (const id of shown) {
      const node = this.nodes.get(id);
      const isHead = node.frame === `c${id}`;
      const inside = node.inside.filter(
        (inner) => inner.heads.at(-1) === id && !inner.carriers && !shown.has(inner.id),
      );
      boxes.set(id, {
        node,
        isOpen: open.has(id),
        frame: isHead && !open.has(id) ? this.frames.get(node.frame).parent : node.frame,
        hidden: { above: new Set(), below: new Set(), inside: new Set(inside.map(({ id }) => id)) },
      });
    }
    for (const { from, to } of links) {
      if (!shown.has(from)) boxes.get(to)?.hidden.above.add(from);
      if (!shown.has(to)) boxes.get(from)?.hidden.below.add(to);
    }
    const edges = links.filter(({ from, to }) => shown.has(from) && shown.has(to));
    return { scene: this, boxes, edges, frames: this.framesRound(boxes) };
  }

  /** A frame that holds only another is merged with it, and adds its name to that one's `names`. */
  framesRound(boxes) {
    const parentOf = (id) => this.frames.get(id).parent;
    const contents = new Map();
    const note = (id, content) => contents.set(id, (contents.get(id) ?? new Set()).add(content));
    for (const box of boxes.values()) {
      for (let [id, inner] = [box.frame, box]; id; [id, inner] = [parentOf(id), id])
        note(id, inner);
    }
    const isMerged = (id) => {
      const [only, other] = contents.get(id);
      return !other && typeof only === "string" && !this.frames.get(id).mark;
    };
    const nameOf = (id) => {
      const head = !boxes.has(id.slice(1)) && this.nodes.get(id.slice(1));
      return head ? head.title.split(" = ").at(-1) : this.frames.get(id).label;
    };
    const frames = new Map();
    for (const id of [...contents.keys()].filter((each) => !isMerged(each))) {
      const names = [nameOf(id)];
      let parent = parentOf(id);
      for (; parent && isMerged(parent); parent = parentOf(parent)) names.unshift(nameOf(parent));
      frames.set(id, { parent, names: names.filter(Boolean), mark: this.frames.get(id).mark });
    }
    return frames;
  }
}
