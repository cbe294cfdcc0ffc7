"""Ops as nodes, values as edges, and regions as clusters."""

import itertools

from explorer.graph.marks import MarkedTree
from explorer.graph.model import SIGNS, Cluster, Edge, EdgeKind, Graph, Mark, Node, Part
from explorer.graph.order import orderings
from explorer.hardware.ops import row_of
from explorer.ir.ids import ResultId
from explorer.ir.lexer import symbols
from explorer.ir.lines import plain_floats
from explorer.ir.read.listed import ListedOp
from explorer.ir.tree import Block

_REGION_NAMES = {
    "scf.if": ("then", "else"),
    "affine.if": ("then", "else"),
    "scf.while": ("before", "do"),
}
_LONGEST_LABEL, _LONGEST_RESULTS = 52, 14


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."


def title(op: ListedOp, mark: Mark) -> str:
    line = op.lines[0]
    name = " @".join([op.name, *symbols(line.text)[:1]])
    if line.is_constant:
        name = plain_floats(line.arguments.removeprefix("() ")) or name
    results = op.result_list
    if len(results) + len(name) + 3 > _LONGEST_LABEL and len(results) > _LONGEST_RESULTS:
        results = f"{results[: _LONGEST_RESULTS - 3]}..."  # its name says more
    return SIGNS[mark] + _clipped(f"{results} = {name}" if results else name)


def is_scope(op: ListedOp) -> bool:
    """A module or a function: it holds code, and takes no part in any."""
    return bool(op.regions) and (op.is_module or op.is_function)


def outermost(marked: MarkedTree) -> list[ListedOp]:
    """The ops of the top module, which is not drawn."""
    return [op for module in marked.tree.top.children() for op in module.children()]


def dataflow(marked: MarkedTree) -> Graph:
    graph, tree = Graph(), marked.tree
    for op in outermost(marked):
        _add(graph, marked, op, "")
    drawn, modules = {node.id for node in graph.nodes}, tree.top.children()
    constants = {node.id for node in graph.nodes if node.role is Part.CONSTANT}
    for id_, op in tree.ops.items():
        uses = [(value, marked.is_removed(op)) for value in op.operands]
        uses += [(value, True) for value in marked.former_operands.get(id_, ())]
        for value, is_former in dict.fromkeys(uses):
            if (source := value.owner) in drawn and id_ in drawn:
                kind = EdgeKind.CONSTANT if source in constants else EdgeKind.USE
                label = tree.names[value] if isinstance(value, ResultId) else ""
                graph.edges.append(Edge(source, id_, EdgeKind.FORMER if is_former else kind, label))
        acting = []
        if op.is_function or (op.parent in modules and not is_scope(op)):
            inside = list(op.walk())
            orders = orderings([inner for inner in inside if not marked.is_removed(inner)], tree)
            graph.edges += [
                Edge(a.id, b.id, EdgeKind.ORDER, why) for a, b, why in dict.fromkeys(orders)
            ]
            acting = [inner.id for inner in inside if _acts(inner) and inner.id in drawn]
        elif op.is_module:
            acting = [inner.id for inner in op.children() if not inner.regions and _acts(inner)]
        # Unseen edges stack what acts, rather than computes, in the order of the text.
        graph.edges += [Edge(*pair, EdgeKind.HIDDEN) for pair in itertools.pairwise(acting)]
    return graph


def _acts(op: ListedOp) -> bool:
    return not op.results or bool(op.regions)


def _node(op: ListedOp, cluster: str, mark: Mark) -> Node:
    row, words = row_of(op.name), title(op, mark)
    role = Part.REGION if op.regions else Part.CONSTANT if op.lines[0].is_constant else row.role
    if op.lines[0].is_cast:
        role, words = Part.CAST, SIGNS[mark] + "cast"
    label = words.replace(" = ", " =\n", len(words) > 22 and role is not Part.CONSTANT).split("\n")
    if tile := row.label(op, row) if row.label else "":
        label.append(tile)
    lines = tuple(line.id for line in op.lines)
    return Node(op.id, tuple(label), lines, cluster, role, mark, detail=tile)


def _add(graph: Graph, marked: MarkedTree, op: ListedOp, cluster: str) -> None:
    mark = marked.mark(op.id)
    if op.regions:
        label = title(op, mark) if is_scope(op) else ""
        graph.clusters.append(Cluster(f"c{op.id}", label, cluster, mark))
        cluster = f"c{op.id}"
    if not (is_scope(op) and op.children()):
        graph.nodes.append(_node(op, cluster, mark))
    for index, region in enumerate(op.regions):
        inside = cluster
        if len(op.regions) > 1:
            names = _REGION_NAMES.get(op.name, ())
            name = names[index] if index < len(names) else f"region {index}"
            graph.clusters.append(Cluster(inside := f"{cluster}r{index}", name, cluster))
        for number, block in enumerate(region):
            home = inside
            if len(region) > 1:
                home = f"{inside}b{number}"
                graph.clusters.append(Cluster(home, block.label or "entry", inside))
            _add_arguments(graph, marked, op, block, home)
            for child in block.ops:
                _add(graph, marked, child, home)


def _add_arguments(
    graph: Graph, marked: MarkedTree, op: ListedOp, block: Block, cluster: str
) -> None:
    for value in block.names:
        mark = marked.mark(value)
        if mark is Mark.REMOVED and any(node.id == value for node in graph.nodes):
            continue
        line = block.line.id if block.line else op.id
        label = SIGNS[mark] + _clipped(marked.tree.names[value])
        graph.nodes.append(Node(value, (label,), (line,), cluster, Part.ARGUMENT, mark))
        if not is_scope(op) and block is op.body:
            graph.edges.append(Edge(op.id, value, EdgeKind.CONSTANT))
