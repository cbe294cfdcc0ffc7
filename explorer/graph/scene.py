"""A graph as the page takes it. The browser picks what fits its pane, and lays that out."""

from collections import Counter
from dataclasses import replace

from explorer.graph.control import control_flow
from explorer.graph.dataflow import dataflow, title
from explorer.graph.excerpt import Excerpt
from explorer.graph.marks import MarkedTree, marked_between
from explorer.graph.model import SIGNS, EdgeKind, Graph, Mark, Node, Part, near_the_change
from explorer.ir.ids import Id
from explorer.ir.read.listed import ListedOp

Fields = dict[str, object]

_LINES_OF_A_RUN, _MOST_RUNS = 4, 80


def dataflow_scene(part: Excerpt) -> Fields:
    marked = marked_between(part.before, part.after, part.touched)
    graph = dataflow(marked)
    arguments = {node.id for node in graph.nodes if node.role is Part.ARGUMENT}
    graph.edges = [  # a region's frame ties its arguments to its op
        edge
        for edge in graph.edges
        if edge.target not in arguments and (part.has_order or edge.kind is not EdgeKind.ORDER)
    ]
    constants = {node.id for node in graph.nodes if node.role is Part.CONSTANT}

    def described(node: Node) -> Fields:
        beyond = part.beyond.get(Id(node.id), ())
        op = marked.tree.ops.get(Id(node.id))
        fields: Fields = {"beyond": any(beyond) and beyond}
        if op is None:
            return fields | {"title": node.label[0].removeprefix(SIGNS[node.mark])}
        former = marked.former_operands.get(op.id, ())
        return fields | {
            "title": "cast" if node.role is Part.CAST else title(op, Mark.NONE),
            "detail": node.detail or _keyword(op),
            "literal": op.lines[0].literal,
            "constants": [value for value in op.operands if value in constants],
            "formerConstants": [value for value in dict.fromkeys(former) if value in constants],
            "isPartial": op.id in part.partial,
        }

    return _scene(graph, marked, list(map(described, graph.nodes))) | {
        "centre": part.centre,
        "opCount": part.op_count,
        "changesBeyond": part.changes_beyond,
        "isPartial": bool(part.beyond),
    }


def control_scene(part: Excerpt, focus: str) -> Fields:
    marked = marked_between(part.before, part.after, part.touched)
    all_ = control_flow(marked, _LINES_OF_A_RUN)
    graph = near_the_change(all_, focus, _MOST_RUNS)
    kept = {node.id for node in graph.nodes}
    entering = Counter(edge.target for edge in all_.edges if edge.source not in kept)
    leaving = Counter(edge.source for edge in all_.edges if edge.target not in kept)
    described: list[Fields] = [
        {"list": node.label, "beyond": (entering[node.id], leaving[node.id])}
        for node in graph.nodes
    ]
    return _scene(graph, marked, described) | {
        "isControl": True,
        "centre": part.centre,
        "nodeCount": len(all_.nodes),
        "changesBeyond": sum(bool(node.mark) and node.id not in kept for node in all_.nodes),
        "isPartial": graph is not all_,
    }


def _keyword(op: ListedOp) -> str:
    """Such as the `x` of `gpu.thread_id x`, or the `eq` of a comparison."""
    word = op.lines[0].text.partition(f"{op.name} ")[2].lstrip().partition(" ")[0].strip(',"')
    return word if word.isalpha() and word.islower() and len(word) < 9 and not op.regions else ""


def _scene(graph: Graph, marked: MarkedTree, descriptions: list[Fields]) -> Fields:
    """Modules get no frames: in a small pane, the function says enough of where an op is."""
    ops = marked.tree.ops
    modules = {f"c{id_}" for id_, op in ops.items() if op.is_module}
    frames = [
        replace(frame, parent="") if frame.parent in modules else frame
        for frame in graph.clusters
        if frame.id not in modules
    ]
    nodes = [
        {
            "id": node.id,
            "lines": node.lines != (node.id,) and node.lines,
            "frame": node.cluster not in modules and node.cluster,
            "role": str(node.role),
            "mark": str(node.mark),
        }
        | description
        for node, description in zip(graph.nodes, descriptions, strict=True)
    ]
    return {
        "nodes": [{key: value for key, value in node.items() if value} for node in nodes],
        "edges": [(edge.source, edge.target, str(edge.kind), edge.label) for edge in graph.edges],
        "frames": [vars(frame) for frame in frames],
    }
