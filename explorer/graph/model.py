"""A graph before layout."""

from collections import deque
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from explorer.hardware.model import Role
from explorer.ir.ids import Id


class Mark(StrEnum):
    NONE = ""
    ADDED = auto()
    CHANGED = auto()
    REMOVED = auto()


class Part(StrEnum):
    """What a node is, where no row of the table of GPU ops says."""

    BLOCK = auto()
    REGION = auto()
    ARGUMENT = auto()
    CONSTANT = auto()
    CAST = auto()


class EdgeKind(StrEnum):
    USE = auto()
    CONSTANT = auto()
    FORMER = auto()
    ORDER = auto()
    FLOW = auto()
    BACK = auto()
    HIDDEN = auto()


SIGNS = {Mark.NONE: "", Mark.ADDED: "+ ", Mark.CHANGED: "~ ", Mark.REMOVED: "\u2212 "}

_NODES_IN_A_PART = 48


@dataclass(frozen=True)
class Node:
    id: str
    label: tuple[str, ...]
    lines: tuple[Id, ...]
    """The ids of the lines that it stands for."""
    cluster: str
    role: Role | Part
    mark: Mark
    is_list: bool = False
    """Whether its label lists ops, one on a line."""
    detail: str = ""
    """The line of its label that is about its tile."""


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    kind: EdgeKind
    label: str = ""


@dataclass(frozen=True)
class Cluster:
    id: str
    label: str
    parent: str
    mark: Mark = Mark.NONE


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    clusters: list[Cluster] = field(default_factory=list)
    note: str = ""


def with_constants_on_users(graph: Graph) -> Graph:
    """Most long edges are those of constants. One that the step changed stays a node."""
    plain = {node.id: node for node in graph.nodes if node.role is Part.CONSTANT and not node.mark}
    carried: dict[str, list[Node]] = {}
    for edge in graph.edges:
        if edge.source in plain and edge.kind is EdgeKind.CONSTANT:
            carried.setdefault(edge.target, []).append(plain[edge.source])
    edges = [e for e in graph.edges if e.source not in plain or e.kind is not EdgeKind.CONSTANT]
    gone = {each.id for own in carried.values() for each in own} - {edge.source for edge in edges}

    def carrying(node: Node) -> Node:
        own = carried.get(node.id, [])
        values = [each.label[0] for each in own[:3]] + ["..."] * (len(own) > 3)
        lines = (line for each in own for line in each.lines)
        return replace(node, label=(*node.label, *values), lines=(*node.lines, *lines))

    nodes = [carrying(node) for node in graph.nodes if node.id not in gone]
    return replace(graph, nodes=nodes, edges=edges)


def near_the_change(
    graph: Graph, focus: str, most_nodes: int, part: int = _NODES_IN_A_PART
) -> Graph:
    """Layout takes seconds above a few hundred nodes, and nobody could read the result."""
    if len(graph.nodes) <= most_nodes:
        return graph
    neighbours: dict[str, list[str]] = {}
    for edge in (edge for edge in graph.edges if edge.kind is not EdgeKind.HIDDEN):
        neighbours.setdefault(edge.source, []).append(edge.target)
        neighbours.setdefault(edge.target, []).append(edge.source)
    seeds = [node.id for node in graph.nodes if focus in node.lines]
    where = "round the selected line" if seeds else "round the change"
    seeds = seeds or [node.id for node in graph.nodes if node.mark][: part * 2 // 3]
    if not seeds:  # a kernel begins with constants and declarations, which show nothing
        matrices = [node.id for node in graph.nodes if node.role is Role.TENSOR]
        linked = [node.id for node in graph.nodes if node.id in neighbours]
        seeds = matrices[:8] or linked[-8:] or [node.id for node in graph.nodes[:part]]
        where = (
            "round the first matrix ops" if matrices else "at the end" if linked else "at the start"
        )
    kept, queue = set(seeds), deque(seeds)
    while queue and len(kept) < part:
        near = neighbours.get(queue.popleft(), [])
        if len(near) > 12:  # a value that all use says nothing about what is near
            continue
        fresh = [node for node in dict.fromkeys(near) if node not in kept]
        kept.update(fresh)
        queue += fresh
    at = next(at for at, node in enumerate(graph.nodes) if node.id in kept)
    for _, node in sorted(enumerate(graph.nodes), key=lambda pair: abs(pair[0] - at)):
        if len(kept) < part and node.id in neighbours and node.role is not Part.CONSTANT:
            kept.add(node.id)  # the change is linked to few, so those near it in the text follow
    return replace(
        graph,
        nodes=[node for node in graph.nodes if node.id in kept],
        edges=[edge for edge in graph.edges if edge.source in kept and edge.target in kept],
        note=f"{len(kept)} of {len(graph.nodes)} nodes, {where}",
    )
