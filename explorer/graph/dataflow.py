"""Ops as nodes, values as edges, and regions as clusters."""

import itertools
import re

from explorer.graph import hardware
from explorer.graph.model import SIGNS, Cluster, Edge, Graph, Node
from explorer.graph.tree import Block, Op, Tree
from explorer.ir.lexer import is_constant_op, split_outside_brackets

_REGION_NAMES = {
    "scf.if": ("then", "else"),
    "affine.if": ("then", "else"),
    "scf.while": ("before", "do"),
}
_LONGEST_LABEL = 46


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."


def title(op: Op) -> str:
    symbol = re.search(r'@(?:"[^"]*"|[\w$.-]+)', op.lines[0].text)
    name = f"{op.name} {symbol[0]}" if symbol else op.name
    if is_constant_op(op.name):
        words = op.text.partition(" = ")[2].partition(" ")[2]
        name = split_outside_brackets(words, " : ")[0].strip(": ") or name
        name = re.sub(r"-?\d\.\d+e[+-]\d+", lambda number: repr(float(number[0])), name)
    return SIGNS[op.mark] + clipped(f"{op.results} = {name}" if op.results else name)


def is_scope(op: Op) -> bool:
    """A module or a function: it holds code, and takes no part in any."""
    return bool(op.regions) and op.name.endswith((".module", ".func"))


def outermost(tree: Tree) -> list[Op]:
    """The ops of the top module, which is not drawn."""
    return [op for module in tree.top.children() for op in module.children()]


def dataflow(tree: Tree) -> Graph:
    graph = Graph()
    for op in outermost(tree):
        _add(graph, tree, op, "")
    drawn, modules = {node.id for node in graph.nodes}, tree.top.children()
    for op in tree.ops.values():
        uses = [(value, op.mark == "removed") for value in op.operands]
        for value, is_former in dict.fromkeys([*uses, *((v, True) for v in op.former_operands)]):
            source, _, result = value.partition("#")
            if source in drawn and op.id in drawn:
                is_constant = source in tree.ops and is_constant_op(tree.ops[source].name)
                kind = "former" if is_former else "constant" if is_constant else "use"
                graph.edges.append(Edge(source, op.id, kind, tree.names[value] if result else ""))
        if op.name.endswith(".func") or (op.parent in modules and not is_scope(op)):
            orders = dict.fromkeys(hardware.orderings(op, tree))
            graph.edges += [Edge(a.id, b.id, "order", why) for a, b, why in orders]
            # Unseen edges stack what acts, rather than computes, in the order of the text.
            acting = [one.id for one in op.walk() if one.id in drawn and _acts(one)]
            graph.edges += [Edge(*pair, "hidden") for pair in itertools.pairwise(acting)]
        elif op.name.endswith(".module"):
            declared = [one.id for one in op.children() if not one.regions and _acts(one)]
            graph.edges += [Edge(*pair, "hidden") for pair in itertools.pairwise(declared)]
    return graph


def _acts(op: Op) -> bool:
    return not op.results or bool(op.regions)


def _add(graph: Graph, tree: Tree, op: Op, cluster: str) -> None:
    lines = tuple(line.id for line in op.lines)
    if op.regions:
        label = title(op) if is_scope(op) else ""
        graph.clusters.append(Cluster(f"c{op.id}", label, cluster, op.mark))
        cluster = f"c{op.id}"
    if not (is_scope(op) and op.children()):
        role = "constant" if is_constant_op(op.name) else hardware.role(op)
        tile = hardware.tile(op, tree) if role not in ("op", "constant") else ""
        words = title(op)
        is_wide = len(words) > 22 and role != "constant"
        label = tuple(filter(None, [*(words.replace(" = ", " =\n", is_wide).split("\n")), tile]))
        graph.nodes.append(
            Node(op.id, label, lines, cluster, "region" if op.regions else role, op.mark)
        )
    for index, region in enumerate(op.regions):
        inside = cluster
        if len(op.regions) > 1:
            names = _REGION_NAMES.get(op.name, ())
            name = names[index] if index < len(names) else f"region {index}"
            graph.clusters.append(Cluster(inside := f"{cluster}r{index}", name, cluster))
        for number, block in enumerate(region):
            home = inside
            if len(region) > 1:
                name = block_name(block) or "entry"
                graph.clusters.append(Cluster(home := f"{inside}b{number}", name, inside))
            _add_arguments(graph, tree, op, block, home)
            for child in block.ops:
                _add(graph, tree, child, home)


def block_name(block: Block) -> str:
    return re.split("[(:]", block.label.text.strip())[0] if block.label else ""


def _add_arguments(graph: Graph, tree: Tree, op: Op, block: Block, cluster: str) -> None:
    for value in block.arguments:
        mark = tree.argument_marks.get(value, "")
        if mark == "removed" and any(node.id == value for node in graph.nodes):
            continue
        line = block.label.id if block.label else op.id
        label = SIGNS[mark] + clipped(tree.names[value])
        graph.nodes.append(Node(value, (label,), (line,), cluster, "argument", mark))
        if not is_scope(op) and block is op.regions[0][0]:
            graph.edges.append(Edge(op.id, value, "constant"))
