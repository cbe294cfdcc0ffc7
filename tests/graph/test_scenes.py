"""What the page is sent of a step, held against the graph of the whole listing."""

import pytest

from benchmarks.inputs import many_folds
from explorer.graph import excerpt
from explorer.graph.model import EdgeKind, Part
from explorer.render import graph_of
from explorer.web.feed import first_graph_key, graph_fields
from tests.support import SAMPLES, traced


def scene(trace, step, focus=""):
    return graph_fields(trace, first_graph_key(step) + focus)


def titled(fields):
    return {node["title"]: node for node in fields["nodes"]}


def hold_against_the_whole(trace, step):
    fields, whole = scene(trace, step), graph_of(trace, step, "dataflow", most_nodes=10**6)
    nodes, shown = {node.id: node for node in whole.nodes}, {n["id"]: n for n in fields["nodes"]}
    assert {id_: node.get("mark", "") for id_, node in shown.items()} == {
        id_: nodes[id_].mark for id_ in shown
    }
    edges = [edge for edge in whole.edges if nodes[edge.target].role is not Part.ARGUMENT]
    true = {(e.source, e.target, e.kind) for e in edges if e.kind is not EdgeKind.HIDDEN}
    drawn = {edge[:3] for edge in fields["edges"] if edge[2] != "hidden"}
    among = {edge for edge in true if edge[0] in shown and edge[1] in shown}
    assert drawn == among
    uses = [edge for edge in true - among if edge[2] in ("use", "former")]
    for id_, node in shown.items():
        if nodes[id_].role not in (Part.CONSTANT, Part.ARGUMENT, Part.REGION):
            lacking = {a for a, b, _ in uses if b == id_}, {b for a, b, _ in uses if a == id_}
            assert node.get("beyond", (0, 0)) == tuple(map(len, lacking))
    dim = Part.CONSTANT, Part.CAST, Part.ARGUMENT
    unseen = [n for n in whole.nodes if n.mark and n.id not in shown and n.role not in dim]
    assert fields["changesBeyond"] == len(unseen)
    return len(shown) < len(nodes)


@pytest.mark.parametrize(
    ("name", "every"),
    [("pass_tour", 1), ("contract_to_mma", 6), ("wgmma_gemm", 3), ("coopmatrix_gemm_16", 3)],
)
def test_an_excerpt_says_nothing_that_the_whole_does_not(name, every, monkeypatch):
    monkeypatch.setattr(excerpt, "WHOLE_LINES", 0)
    monkeypatch.setattr(excerpt, "_MOST_OPS", 10)
    trace = traced(SAMPLES[name].source, SAMPLES[name].pipeline)
    are_cut = [hold_against_the_whole(trace, n) for n in range(0, len(trace.steps) + 1, every)]
    assert any(are_cut)


def test_a_scene_does_not_grow_with_the_function_and_goes_where_it_is_asked():
    small, large = (traced(many_folds(ops), "") for ops in (200, 2000))
    assert len(scene(large, 0)["nodes"]) <= len(scene(small, 0)["nodes"]) + 10 < 80
    far = next(line.id for line in large.input if "%v1000 =" in line.text)
    names = {title.partition(" ")[0] for title in titled(scene(large, 0, far))}
    assert {"%v998", "%v1000", "%v1001"} <= names


def test_an_op_lists_its_constants_in_order_and_those_that_it_lost():
    first = next(iter(SAMPLES.values()))
    fields = scene(traced(first.source, first.pipeline), 1)
    literals, nodes = {node["id"]: node.get("literal") for node in fields["nodes"]}, titled(fields)
    box, launch = nodes["%a = nvgpu.tma.create.descriptor"], nodes["gpu.launch_func @gpu"]
    assert (fields["centre"], box["mark"]) == (box["id"], "changed")
    assert [literals[id_] for id_ in box["formerConstants"]] == ["64", "16"]
    assert [literals[id_] for id_ in launch["constants"]] == ["4", "4", "1", "32", "1", "1"]


def test_the_input_opens_on_the_product_and_all_of_it_is_drawn_by_graphviz():
    trace = traced(SAMPLES["mma_sync"].source)
    assert scene(trace, 0)["centre"] == titled(scene(trace, 0))["%d = nvgpu.mma.sync"]["id"]
    assert "nvgpu.ldmatrix" in graph_fields(trace, first_graph_key(0, "control", "all"))["svg"]
    drawn = graph_fields(trace, first_graph_key(0, "", "all"))
    ids = {line.title: line.id for line in trace.input}
    assert (ids["%q"], ids["%c4"]) in drawn["lines"] and (ids["%c4"],) not in drawn["lines"]
    assert "no step 99" in graph_fields(trace, first_graph_key(99))["error"]
