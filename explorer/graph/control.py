"""Straight runs of ops as nodes, and the ways that control can go as edges."""

import re

from explorer.graph import hardware
from explorer.graph.dataflow import block_name, is_scope, outermost, title
from explorer.graph.model import Cluster, Edge, Graph, Node
from explorer.graph.tree import Block, Mark, Op, Tree
from explorer.ir.lexer import SUFFIX, code_only

_LOOP = re.compile(r"(scf|affine)\.(for|forall|parallel)")
_IF = re.compile(r"(scf|affine)\.if")
_RETURN = re.compile(r"(func|gpu|llvm|spirv)\.([rR]eturn\w*|Unreachable|Kill)")
_MOST_LINES = 10

Exits = list[tuple[str, str]]
"""Loose ends: a node, and the label of the edge that will leave it."""


def control_flow(tree: Tree) -> Graph:
    builder = _Builder()
    builder.declarations(outermost(tree), "")
    return builder.graph


class _Builder:
    def __init__(self) -> None:
        self.graph = Graph()

    def declarations(self, ops: list[Op], cluster: str) -> None:
        if loose := [op for op in ops if not is_scope(op)]:
            self._run([inner for op in loose for inner in op.walk()], cluster)
        for op in filter(is_scope, ops):
            self.graph.clusters.append(Cluster(f"c{op.id}", title(op), cluster, op.mark))
            if op.name.endswith(".module"):
                self.declarations(op.children(), f"c{op.id}")
            elif op.mark == "removed":
                self._run(list(op.walk()), f"c{op.id}")
            else:
                start = self._run([op], f"c{op.id}", role="region")
                self._region(op.regions[0], [(start, "")], f"c{op.id}")

    def _run(self, ops: list[Op], cluster: str, block: Block | None = None, role: str = "") -> str:
        lines = [line.id for op in ops for line in op.lines]
        heading = [f"{block_name(block)}:"] if block and block.label else []
        if block and block.label:
            lines.insert(0, block.label.id)
        marks: set[Mark] = {op.mark for op in ops}
        mark: Mark = marks.pop() if len(marks) == 1 else "changed" if marks else ""
        roles = [one for one in map(hardware.role, ops) if one != "op"]
        role = role or min(roles, key=["tensor", "tma", "barrier"].index, default="block")
        label = (*heading, *_listed(ops))
        self.graph.nodes.append(Node(f"f{lines[0]}", label, tuple(lines), cluster, role, mark))
        return f"f{lines[0]}"

    def _join(self, exits: Exits, target: str, back: bool = False) -> None:
        kind = "back" if back else "flow"
        self.graph.edges += [Edge(source, target, kind, label) for source, label in exits]

    def _region(self, blocks: list[Block], entries: Exits, cluster: str) -> Exits:
        starts: dict[str, tuple[int, str]] = {}
        jumps: list[tuple[int, Exits, str]] = []
        exits: Exits = []
        for number, block in enumerate(blocks):
            first = len(self.graph.nodes)
            ends = self._block(block, entries if number == 0 else [], cluster)
            if len(self.graph.nodes) > first:
                starts[block_name(block)] = number, self.graph.nodes[first].id
            last = next((op for op in reversed(block.ops) if op.mark != "removed"), None)
            targets = re.findall(rf"\^{SUFFIX}", code_only(last.text)) if last else []
            is_choice = last and len(targets) == 2 and "cond" in last.name.lower()
            for target, label in zip(
                targets, ("true", "false") if is_choice else [""] * len(targets), strict=True
            ):
                jumps.append((number, [(node, label) for node, _ in ends], target))
            if not targets and not (_RETURN.fullmatch(last.name) if last else number):
                exits += ends
        for number, ends, target in jumps:
            if target in starts:
                self._join(ends, starts[target][1], back=starts[target][0] <= number)
        return exits

    def _block(self, block: Block, exits: Exits, cluster: str) -> Exits:
        straight: list[Op] = []
        heading = block if block.label else None
        for op in [*block.ops, None]:
            if op and (not op.regions or op.mark == "removed"):
                straight += op.walk()
                continue
            if straight or heading:
                node = self._run(straight, cluster, heading)
                self._join(exits, node)
                exits, straight, heading = [(node, "")], [], None
            if op:
                exits = self._structured(op, exits, cluster)
        return exits

    def _structured(self, op: Op, entries: Exits, outside: str) -> Exits:
        self.graph.clusters.append(Cluster(cluster := f"c{op.id}", "", outside, op.mark))
        head = self._run([op], cluster, role="region")
        self._join(entries, head)
        if _LOOP.fullmatch(op.name):
            self._join(self._region(op.regions[0], [(head, "body")], cluster), head, back=True)
            return [(head, "done")]
        if op.name == "scf.while" and len(op.regions) == 2:
            tests = self._region(op.regions[0], [(head, "")], cluster)
            body = self._region(op.regions[1], [(node, "true") for node, _ in tests], cluster)
            self._join(body, head, back=True)
            return [(node, "false") for node, _ in tests]
        labels = [""] * len(op.regions)
        if _IF.fullmatch(op.name):
            labels = ["true", "false"]
        elif op.name == "scf.index_switch":
            labels = re.findall(r"(case -?\d+|default) \{", op.text)
        exits = [(head, label) for label in labels[len(op.regions) :]]
        for region, label in zip(op.regions, labels, strict=False):
            exits += self._region(region, [(head, label)], cluster)
        return exits


def _listed(ops: list[Op]) -> list[str]:
    """A long run shows what changed, what the hardware does, and its ends."""
    by_interest = sorted(
        range(len(ops)),
        key=lambda i: (not ops[i].mark, hardware.role(ops[i]) == "op", min(i, len(ops) - 1 - i)),
    )
    lines, last = [], -1
    for index in [*sorted(by_interest[:_MOST_LINES]), len(ops)]:
        if index == last + 2:
            lines.append(title(ops[index - 1]))
        elif index > last + 2:
            lines.append(f"... {index - last - 1} ops")
        if index < len(ops):
            lines.append(title(ops[index]))
        last = index
    return lines
