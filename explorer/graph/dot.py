"""Write a graph as DOT. A change shows in a sign, a border and a colour; a role in a shape."""

import functools

import graphviz
from graphviz.quoting import attr_list

from explorer.graph.model import Cluster, EdgeKind, Graph, Mark, Node, Part
from explorer.hardware.model import Role

_GREY, _BLUE, _RED = "#6b7585", "#1668b0", "#c02626"
_ROLES: dict[Role | Part, dict[str, str]] = {
    Role.OP: {},
    Part.BLOCK: {},
    Part.REGION: {"fillcolor": "#e8ebf0"},
    Part.ARGUMENT: {"shape": "ellipse", "margin": "0.02,0.02"},
    Part.CONSTANT: {"color": "#c3c9d2", "fontcolor": "#566070", "margin": "0.06,0.03"},
    Part.CAST: {"color": "#c3c9d2", "fontcolor": "#8a93a1", "margin": "0.06,0.03"},
    Role.TENSOR: {"shape": "box3d", "fillcolor": "#e9ddff", "color": "#6b3fd0"},
    Role.TMA: {"shape": "component", "fillcolor": "#d5ecff", "color": _BLUE},
    Role.BARRIER: {
        "style": "filled,diagonals",
        "fillcolor": "#d3f3f0",
        "color": "#0f7a72",
        "margin": "0.16,0.05",
    },
}
_MARKS: dict[Mark, dict[str, str]] = {
    Mark.NONE: {},
    Mark.ADDED: {"color": "#15803d", "fillcolor": "#d7f5df", "penwidth": "1.5", "peripheries": "2"},
    Mark.CHANGED: {"color": "#b45309", "fillcolor": "#fff0c2", "penwidth": "3"},
    Mark.REMOVED: {
        "color": _RED,
        "fillcolor": "#ffe1e1",
        "penwidth": "2",
        "style": "filled,dotted",
    },
}
_EDGES: dict[EdgeKind, dict[str, str]] = {
    EdgeKind.USE: {"weight": "3"},
    EdgeKind.HIDDEN: {"style": "invis", "weight": "12"},
    EdgeKind.FLOW: {"weight": "4"},
    EdgeKind.BACK: {"constraint": "false"},
    EdgeKind.CONSTANT: {"color": "#c3c9d2", "arrowsize": "0.5"},
    EdgeKind.FORMER: {"color": _RED, "style": "dotted"},
    EdgeKind.ORDER: {"color": _BLUE, "fontcolor": _BLUE, "style": "dashed", "penwidth": "1.8"},
}
_NODES_PLACED_WITH_CARE = 160
_FONT = {"fontname": "Courier", "fontsize": "11"}


def _text(text: str) -> str:
    """Graphviz reads backslashes and entities in any label."""
    return text.replace("\\", "\\\\").replace("&", "&amp;")


def to_dot(graph: Graph) -> str:
    spacing = {"nodesep": "0.18", "ranksep": "0.26", "newrank": "true"}
    if len(graph.nodes) > _NODES_PLACED_WITH_CARE:
        spacing |= {"nslimit": "2", "splines": "line"}
    heading = {"label": graphviz.nohtml(_text(graph.note)), "labelloc": "t"}
    dot = graphviz.Digraph("step", graph_attr=_FONT | spacing | heading)
    dot.node_attr.update(_FONT, shape="box", style="filled", fillcolor="white", color=_GREY)
    dot.node_attr.update(height="0.26", width="0.3", margin="0.09,0.05")
    dot.edge_attr.update(_FONT, fontsize="10", color=_GREY, arrowsize="0.65")
    numbers = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    nodes: dict[str, list[Node]] = {}
    clusters: dict[str, list[Cluster]] = {}
    for node in graph.nodes:
        nodes.setdefault(node.cluster, []).append(node)
    for cluster in graph.clusters:
        clusters.setdefault(cluster.parent, []).append(cluster)

    def fill(target: graphviz.Digraph, inside: str) -> bool:
        for node in nodes.get(inside, []):
            target.node(numbers[node.id], id=numbers[node.id], **_node_style(node))
        has_content = inside in nodes
        for cluster in clusters.get(inside, []):
            frame = graphviz.Digraph(f"cluster_{cluster.id}", graph_attr=_cluster_style(cluster))
            if fill(frame, cluster.id):
                target.subgraph(frame)
                has_content = True
        return has_content

    fill(dot, "")
    for edge in graph.edges:
        ends = f"{numbers[edge.source]} -> {numbers[edge.target]}"
        dot.body.append(f"\t{ends}{_edge_style(edge.kind, edge.label)}\n")
    return dot.source


@functools.lru_cache(256)
def _edge_style(kind: EdgeKind, label: str) -> str:
    """Quoting is the slow part of writing DOT, and most edges are alike."""
    text = graphviz.nohtml(f" {_text(label)}") if label else None
    return attr_list(text, kwargs={"class": kind, **_EDGES[kind]})


def _node_style(node: Node) -> dict[str, str]:
    lines = [_text(line) for line in node.label]
    label = "".join(f"{line}\\l" for line in lines) if node.is_list else "\\n".join(lines)
    style = _ROLES[node.role] | _MARKS[node.mark]
    if node.role is Part.CAST:  # dim, whatever happens to it
        style = _ROLES[node.role]
    if node.is_list:
        style |= {"shape": "box", "margin": "0.09,0.05"}
    return {"label": graphviz.nohtml(label), "class": f"{node.role} {node.mark}".strip(), **style}


def _cluster_style(cluster: Cluster) -> dict[str, str]:
    return {
        "label": graphviz.nohtml(_text(cluster.label)),
        "labeljust": "l",
        "style": "rounded,dotted" if cluster.mark is Mark.REMOVED else "rounded",
        "color": _MARKS[cluster.mark].get("color", "#aab2bf"),
        "class": cluster.mark,
    }
