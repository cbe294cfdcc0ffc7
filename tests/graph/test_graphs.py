from xml.etree import ElementTree

import pytest

from benchmarks.inputs import many_folds
from explorer import step_svg
from explorer.graph.control import control_flow
from explorer.graph.dataflow import dataflow
from explorer.graph.marks import marked_tree
from explorer.intake.text import split_cases
from explorer.render import graph_of
from tests.support import SAMPLES, function, shared, traced


def graph(source, step=0, view="dataflow", pipeline="canonicalize"):
    return graph_of(traced(source, pipeline), step, view)


def words(node):
    return " ".join(node.label)


def edges(graph, *kinds):
    names = {node.id: words(node) for node in graph.nodes}
    return {(names[e.source], names[e.target], e.label) for e in graph.edges if e.kind in kinds}


def test_a_constant_with_no_value_shows_its_op():
    nodes = graph(function("", "%p = ub.poison : i32\nreturn %p : i32")).nodes
    assert "%p = ub.poison" in map(words, nodes)


def test_changes_are_marked_with_signs():
    body = "%c = arith.constant 3 : i32\n%a = arith.addi %x, %c : i32\n%b = arith.addi %a, %c : i32\nreturn %b : i32"
    trace = traced(function("%x: i32", body))
    marked = [
        {(words(n), n.mark) for n in graph_of(trace, step, "dataflow").nodes if n.mark}
        for step in (0, 1, 2)
    ]
    assert marked == [
        set(),
        {("+ %c6 = 6", "added"), ("~ %b = arith.addi", "changed")},
        {("\u2212 %a = arith.addi", "removed"), ("\u2212 %c = 3", "removed")},
    ]
    assert ("%a = arith.addi", "~ %b = arith.addi", "") in edges(
        graph_of(trace, 1, "dataflow"), "former"
    )
    assert ("%x", "~ %b = arith.addi", "") in edges(graph_of(trace, 1, "dataflow"), "use")


def test_regions_are_nested_clusters():
    drawn = graph(SAMPLES["tma_copy"].source)
    parents = {cluster.id: cluster for cluster in drawn.clusters}
    load = next(node for node in drawn.nodes if "memref.load" in words(node))
    loop = next(node for node in drawn.nodes if words(node) == "scf.for")
    assert load.cluster == loop.cluster
    assert parents[parents[load.cluster].parent].label == "gpu.func @tma_copy"


def test_dashed_edges_order_copy_wait_and_read():
    wait = "nvgpu.mbarrier.try_wait.parity"
    assert edges(graph(SAMPLES["tma_copy"].source), "order") == {
        ("nvgpu.tma.async.load 32x64 f32", wait, "wait"),
        (wait, "%v = memref.load", "read"),
        (wait, "nvgpu.tma.async.store 32x64 f32", "read"),
    }
    assert any(
        a == wait and "warpgroup.mma" in b
        for a, b, _ in edges(graph(SAMPLES["wgmma_gemm"].source), "order")
    )
    assert len(edges(graph(SAMPLES["mma_sync"].source), "order")) == 4


def test_a_wait_on_another_slot_is_not_ordered():
    source = SAMPLES["tma_copy"].source.replace("parity %bar[%c0]", "parity %bar[%c1]")
    assert edges(graph(source), "order") == set()


@pytest.mark.parametrize(
    ("sample", "op", "tile"),
    [
        ("mma_sync", "nvgpu.mma.sync", "m16n8k16"),
        ("wgmma_gemm", "nvgpu.warpgroup.mma ", "128x64 f16 * 64x128 f16 + 128x128 f32"),
        ("coopmatrix_gemm_8", "MatrixMulAdd", "8x8 f16 * 8x8 f16 + 8x8 f32"),
        ("subgroup_mma", "store_matrix", "16x16 f32"),
    ],
)
def test_tensor_core_ops_show_their_tiles(sample, op, tile):
    node = next(node for node in graph(SAMPLES[sample].source).nodes if op in words(node))
    assert (node.role, node.label[-1]) == ("tensor", tile)


def test_control_flow_of_structured_ops_and_of_branches():
    body = 'scf.for %i = %n to %n step %n {\nscf.if %p {\n"test.work"() : () -> ()\n}\n}\nreturn'
    source = function("%n: index, %p: i1", body, "")
    assert edges(graph(source, view="control"), "flow", "back") == {
        ("func.func @f", "scf.for", ""),
        ("scf.for", "scf.if", "body"),
        ("scf.if", "test.work", "true"),
        ("scf.if", "scf.for", "false"),
        ("test.work", "scf.for", ""),
        ("scf.for", "func.return", "done"),
    }
    loop = graph(SAMPLES["coopmatrix_gemm_8"].source, view="control")
    assert [(a.split()[0], b.split()[0]) for a, b, _ in edges(loop, "back")] == [
        ("^continue:", "^header:")
    ]


def test_a_large_graph_shows_the_part_round_the_change():
    trace = traced(many_folds(600))
    part = graph_of(trace, 5, "dataflow")
    assert len(part.nodes) < 100
    assert any(node.mark for node in part.nodes)
    last = trace.listing(5)[-3].id
    assert any(last in node.lines for node in graph_of(trace, 5, "dataflow", last).nodes)


@pytest.mark.parametrize("view", ["dataflow", "control"])
def test_users_text_stays_text(view):
    name = r"<script>&amp;\5CN{|}"
    svg = step_svg(traced(f'func.func @"{name}"(%0: vector<4xf32>) {{ return }}'), view=view)
    texts = [
        text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    ]
    assert r'func.func @"<script>&amp;\\N{|}"' in texts


def test_every_step_of_upstreams_loops_has_both_graphs():
    for case in split_cases(shared("upstream/llvm-21/Dialect/SCF/canonicalize.mlir").read_text()):
        trace = traced(case)
        for before, step in zip(trace.listings(), trace.steps, strict=False):
            tree = marked_tree(before, step.edits)
            for drawn in (dataflow(tree), control_flow(tree)):
                ids = [node.id for node in drawn.nodes]
                assert len(ids) == len(set(ids))
                assert {end for edge in drawn.edges for end in (edge.source, edge.target)} <= set(
                    ids
                )


def test_the_ops_of_a_removed_block_stay_in_it():
    body = '%t = arith.constant true\ncf.cond_br %t, ^then, ^else\n^then:\nreturn\n^else:\n"test.never"() : () -> ()\nreturn'
    drawn = graph(function("", body, ""), 1, "control")
    assert [node.label[0] for node in drawn.nodes if "test.never" in words(node)] == ["^else:"]
