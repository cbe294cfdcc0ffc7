"""Straight runs of ops as nodes, and the ways that control can go as edges."""

import itertools

from explorer.graph.dataflow import is_scope, outermost, title
from explorer.graph.marks import MarkedTree
from explorer.graph.model import Cluster, Edge, EdgeKind, Graph, Mark, Node, Part
from explorer.hardware.model import Role
from explorer.hardware.ops import row_of
from explorer.ir.read.listed import ListedOp
from explorer.ir.tree import Block

_LOOPS = ("scf.for", "scf.forall", "scf.parallel", "affine.for", "affine.parallel")
_CHOICES = ("scf.if", "affine.if", "cf.cond_br", "llvm.cond_br", "spirv.BranchConditional")
_RETURNS = (
    *("func.return", "gpu.return", "llvm.return"),
    *("spirv.Return", "spirv.ReturnValue", "spirv.Unreachable", "spirv.Kill"),
)

Exits = list[tuple[str, str]]
"""Loose ends: a node, and the label of the edge that will leave it."""


def control_flow(marked: MarkedTree, most_lines: int = 10) -> Graph:
    """A node names `most_lines` of its ops."""
    builder = _Builder(marked, most_lines)
    builder.declarations(outermost(marked), "")
    return builder.graph


class _Builder:
    def __init__(self, marked: MarkedTree, most_lines: int) -> None:
        self.marked, self.most_lines, self.graph = marked, most_lines, Graph()

    def declarations(self, ops: list[ListedOp], cluster: str) -> None:
        if loose := [op for op in ops if not is_scope(op)]:
            self._run([inner for op in loose for inner in op.walk()], cluster)
        for op in filter(is_scope, ops):
            mark = self.marked.mark(op.id)
            self.graph.clusters.append(Cluster(f"c{op.id}", title(op, mark), cluster, mark))
            if op.is_module:
                self.declarations(op.children(), f"c{op.id}")
            elif self.marked.is_removed(op):
                self._run(list(op.walk()), f"c{op.id}")
            else:
                start = self._run([op], f"c{op.id}", part=Part.REGION)
                self._region(op.regions[0], [(start, "")], f"c{op.id}")

    def _run(
        self,
        ops: list[ListedOp],
        cluster: str,
        block: Block | None = None,
        part: Part | None = None,
    ) -> str:
        lines = [line.id for op in ops for line in op.lines]
        label = self._listed(ops)
        if block and block.line:
            lines, label = [block.line.id, *lines], [f"{block.label}:", *label]
        marks = {self.marked.mark(op.id) for op in ops} or {Mark.NONE}
        mark = marks.pop() if len(marks) == 1 else Mark.CHANGED
        roles = {row_of(op.name).role for op in ops} - {Role.OP}
        role = part or next((role for role in Role if role in roles), Part.BLOCK)
        node = Node(f"f{lines[0]}", tuple(label), tuple(lines), cluster, role, mark, is_list=True)
        self.graph.nodes.append(node)
        return node.id

    def _join(self, exits: Exits, target: str, back: bool = False) -> None:
        kind = EdgeKind.BACK if back else EdgeKind.FLOW
        self.graph.edges += [Edge(source, target, kind, label) for source, label in exits]

    def _region(self, blocks: list[Block], entries: Exits, cluster: str) -> Exits:
        starts: dict[str, tuple[int, str]] = {}
        jumps: list[tuple[int, Exits, str]] = []
        exits: Exits = []
        for number, block in enumerate(blocks):
            first = len(self.graph.nodes)
            ends = self._block(block, entries if number == 0 else [], cluster)
            if len(self.graph.nodes) > first:
                starts[block.label] = number, self.graph.nodes[first].id
            last = next(itertools.filterfalse(self.marked.is_removed, reversed(block.ops)), None)
            targets = last.successors if last else ()
            labels = ("true", "false") if last and last.name in _CHOICES else itertools.repeat("")
            for target, label in zip(targets, labels, strict=False):
                jumps.append((number, [(node, label) for node, _ in ends], target))
            if not targets and not (last.name in _RETURNS if last else number):
                exits += ends
        for number, ends, target in jumps:
            if target in starts:
                self._join(ends, starts[target][1], back=starts[target][0] <= number)
        return exits

    def _block(self, block: Block, exits: Exits, cluster: str) -> Exits:
        straight: list[ListedOp] = []
        heading = block if block.line else None
        for op in [*block.ops, None]:
            if op and (not op.regions or self.marked.is_removed(op)):
                straight += op.walk()
                continue
            if straight or heading:
                node = self._run(straight, cluster, heading)
                self._join(exits, node)
                exits, straight, heading = [(node, "")], [], None
            if op:
                exits = self._structured(op, exits, cluster)
        return exits

    def _structured(self, op: ListedOp, entries: Exits, outside: str) -> Exits:
        cluster = f"c{op.id}"
        self.graph.clusters.append(Cluster(cluster, "", outside, self.marked.mark(op.id)))
        head = self._run([op], cluster, part=Part.REGION)
        self._join(entries, head)
        if op.name in _LOOPS:
            self._join(self._region(op.regions[0], [(head, "body")], cluster), head, back=True)
            return [(head, "done")]
        if op.name == "scf.while" and len(op.regions) == 2:
            tests = self._region(op.regions[0], [(head, "")], cluster)
            body = self._region(op.regions[1], [(node, "true") for node, _ in tests], cluster)
            self._join(body, head, back=True)
            return [(node, "false") for node, _ in tests]
        labels = [""] * len(op.regions)
        if op.name in _CHOICES:
            labels = ["true", "false"]
        elif op.name == "scf.index_switch" and not op.lines[0].is_generic:
            pairs = itertools.pairwise(op.terms)
            labels = [*(f"case {number}" for word, number in pairs if word == "case"), "default"]
        exits = [(head, label) for label in labels[len(op.regions) :]]
        for region, label in zip(op.regions, labels, strict=False):
            exits += self._region(region, [(head, label)], cluster)
        return exits

    def _listed(self, ops: list[ListedOp]) -> list[str]:
        """A long run shows what changed, what the hardware does, and its ends."""
        marks = [self.marked.mark(op.id) for op in ops]

        def dullness(at: int) -> tuple[bool, bool, int]:
            return not marks[at], row_of(ops[at].name).role is Role.OP, min(at, len(ops) - 1 - at)

        named = sorted(range(len(ops)), key=dullness)[: self.most_lines]
        lines, last = [], -1
        for index in [*sorted(named), len(ops)]:
            if index == last + 2:
                lines.append(title(ops[index - 1], marks[index - 1]))
            elif index > last + 2:
                lines.append(f"... {index - last - 1} ops")
            if index < len(ops):
                lines.append(title(ops[index], marks[index]))
            last = index
        return lines
