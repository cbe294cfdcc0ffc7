import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import InputError, run_passes, trace_passes
from explorer.intake.patching import Source
from explorer.intake.respell import respell
from tests.support import SAMPLES, function, shared, traced

ARGUMENTS = (
    "%ta: vector<4x1xf32>, %tb: vector<2x1xf32>, %tc: vector<2x2xf32>, %b: vector<2x2xf16>, %md: vector<2xi16>, %h: memref<16x16xf16, 3>, "
    "%i: index, %g: memref<128xf32>, %s: memref<128xf32, 3>, %t: !nvgpu.device.async.token, %v: vector<4xf32>, %v2: vector<2xf32>, %f: f32, %p: i1, %n: i32, "
    "%wa: !nvgpu.warpgroup.descriptor<tensor = memref<128x64xf16, 3>>, %wb: !nvgpu.warpgroup.descriptor<tensor = memref<64x128xf16, 3>>, "
    "%wc: !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>, %mb: !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>, "
    "%d: !nvgpu.tensormap.descriptor<tensor = memref<32x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>, %tile: memref<32x32xf32, 3>, "
    '%A: !gpu.mma_matrix<16x16xf16, "AOp">, %B: !gpu.mma_matrix<16x16xf16, "BOp">, %C: !gpu.mma_matrix<16x16xf16, "COp">, '
    "%arr: !spirv.ptr<!spirv.array<4xf32>, Function>, %ptr: !spirv.ptr<f16, StorageBuffer>, %cm: !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>"
)
# The other release's spelling, and the engine's.
PAIRS = [
    ("%0 = nvgpu.ldmatrix %h[%i, %i] numTiles = 4\n  transpose = true {note} : memref<16x16xf16, 3> -> vector<4x2xf16>",
     "%0 = nvgpu.ldmatrix %h[%i, %i] {numTiles = 4 : i32, transpose = true, note} : memref<16x16xf16, 3> -> vector<4x2xf16>"),
    ("%0 = nvgpu.mbarrier.arrive %mb : !nvgpu.mbarrier.barrier<memorySpace = #gpu.address_space<workgroup>> -> !nvgpu.mbarrier.token",
     "%z = arith.constant 0 : index\n%0 = nvgpu.mbarrier.arrive %mb[%z] : <memorySpace = #gpu.address_space<workgroup>> -> !nvgpu.mbarrier.token"),
    ("%0 = vector.extractelement %v[%n : i32] : vector<4xf32>", "%z = arith.index_castui %n : i32 to index\n%0 = vector.extract %v[%z] : f32 from vector<4xf32>"),
    ("%0 = vector.extract %tc[1] : vector<2x2xf32>", "%0 = vector.extract %tc[1] : vector<2xf32> from vector<2x2xf32>"),
    ('%0 = "vector.extract"(%v) {position = [1]} : (vector<4xf32>) -> f32\n%1 = "vector.insertelement"(%0, %v, %i) : (f32, vector<4xf32>, index) -> vector<4xf32>\n%2 = "arith.maxf"(%f, %f) : (f32, f32) -> f32',
     "%0 = vector.extract %v[1] : f32 from vector<4xf32>\n%1 = vector.insert %0, %v[%i] : f32 into vector<4xf32>\n%2 = arith.maximumf %f, %f : f32"),
    ('gpu.printf "%f" %f : f32\n%0 = nvvm.vote.ballot.sync %n, %p : i32', 'gpu.printf "%f", %f : f32\n%0 = nvvm.vote.sync ballot %n, %p -> i32'),
    ("%0 = arith.minf %f, %f : f32 // arith.maxf", "%0 = arith.minimumf %f, %f : f32"),
    ("%0:2 = scf.parallel (%k) = (%i) to (%i) step (%i) init (%f, %n) -> (f32, i32) {\nscf.reduce(%f) : f32 {\n^b(%x: f32, %y: f32):\nscf.reduce.return %x : f32\n}\n"
     "scf.reduce(%n) : i32 {\n^b(%x: i32, %y: i32):\nscf.reduce.return %y : i32\n}\nscf.yield\n}",
     "%0:2 = scf.parallel (%k) = (%i) to (%i) step (%i) init (%f, %n) -> (f32, i32) {\nscf.reduce(%f, %n : f32, i32) {\n^b(%x: f32, %y: f32):\nscf.reduce.return %x : f32\n}, {\n"
     "^b(%x: i32, %y: i32):\nscf.reduce.return %y : i32\n}\n}"),
    ("scf.parallel (%k) = (%i) to (%i) step (%i) {\nscf.if %p {\nscf.yield\n}\nscf.yield\n}", "scf.parallel (%k) = (%i) to (%i) step (%i) {\nscf.if %p {\n}\n}"),
    ("%one = spirv.Constant 1 : i32\n%w = spirv.Variable : !spirv.ptr<!spirv.struct<(f32, !spirv.array<2 x vector<2xi32>>)>, Function>\n"
     "%0 = spirv.AccessChain %w[%one, %n, %n] : !spirv.ptr<!spirv.struct<(f32, !spirv.array<2 x vector<2xi32>>)>, Function>, i32, i32, i32", None),
]  # fmt: skip


def wrapped(body):
    return function(ARGUMENTS, f"{body}\nreturn", "")


@pytest.mark.parametrize(("other", "own"), PAIRS)
def test_a_respelling_is_a_step_to_the_same_ir(other, own):
    trace = traced(wrapped(other), "")
    assert [(step.kind, step.invalid) for step in trace.steps] == [("upgrade", None)]
    clean = run_passes(wrapped(own or other + " -> !spirv.ptr<i32, Function>"), "")
    assert run_passes(trace.ir(), "") == run_passes(wrapped(other), "") == clean
    assert run_passes(trace.ir(0), "") == clean


def test_step_0_shows_what_was_written():
    trace = traced(wrapped("%r = vector.splat %f : vector<4xf32>"), "")
    assert "%r = vector.splat %f : vector<4xf32>" in trace.ir(0)
    assert "%r = vector.broadcast %f : f32 to vector<4xf32>" in trace.ir(1)


def test_every_known_spelling_loads():
    for row in csv.DictReader(
        shared("spellings.tsv").read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
    ):
        texts = [
            row[side] if "memref.global" in row[side] else wrapped(row[side])
            for side in ("older", "newer")
        ]
        own = row["engine_reads"] == "newer"
        assert traced(texts[own], "").steps == (), row["what"]
        assert [step.kind for step in traced(texts[not own], "").steps] == ["upgrade"], row["what"]
        if not re.search("index|i1", row["what"]):  # these gain an op
            assert run_passes(texts[0], "") == run_passes(texts[1], ""), row["what"]


def test_strings_and_comments_stay():
    text = '// arith.maxf %a\n"a.b"() {s = "vector.splat %f : vector<4xf32>"} : () -> ()'
    assert respell(source := Source(text)) == {}
    assert source.text == text


def test_an_error_points_at_what_the_user_wrote():
    line = "nvgpu.mbarrier.init %mb, %nothing : !nvgpu.mbarrier.barrier<memorySpace = #gpu.address_space<workgroup>>"
    with pytest.raises(InputError) as caught:
        trace_passes(wrapped(f"{PAIRS[0][0]}\n{line}"))
    assert (caught.value.line, caught.value.column) == (4, line.index("%nothing") + 1)


PIECES = [piece for pair in PAIRS for piece in pair if piece] + [
    line for sample in SAMPLES.values() for line in sample.source.split("\n")[8:40:3]
]


@given(st.lists(st.sampled_from(PIECES) | st.sampled_from([pair[0] for pair in PAIRS]), max_size=6))
def test_respelling_is_idempotent_and_keeps_lines(pieces):
    respell(once := Source(text := wrapped("\n".join(pieces))))
    assert once.text.count("\n") == text.count("\n")
    assert respell(Source(once.text)) == {}


def test_a_phase_that_a_loop_carries_is_left_alone():
    wait = "nvgpu.mbarrier.try_wait.parity %mb[%i], {}, %i : <memorySpace = #gpu.address_space<workgroup>>"
    loop = "%r = scf.for %k = %i to %i step %i iter_args(%phase = %p) -> i1 {{\n{}\nscf.yield %phase : i1\n}}"
    assert traced(wrapped(loop.format(wait.format("%phase"))), "").steps == ()
    assert "arith.index_cast %k" in traced(wrapped(loop.format(wait.format("%k"))), "").ir()
