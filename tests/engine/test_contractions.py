"""Contractions that MLIR's conversions to MMA ops misread. NumPy judges what ours make of them."""

import pytest

import explorer
from tests.support import command

SHARED = "memref<16x16xf16, #gpu.address_space<workgroup>>"


def kernel(expect="", a="m, k", kind="add", c_map="i, j", o_map="i, j"):
    """A goes through shared memory, so that ldmatrix reads it."""
    out = f"memref<{'16x8' if o_map == 'i, j' else '8x16'}xf16>"
    bounds = "in_bounds = [true, true]"
    return f"""// launch: grid=1 block=32
// arg %o: zeros
{f"// expect: o = {expect}" * bool(expect)}
gpu.module @m {{
  memref.global "private" @s : {SHARED} {{alignment = 16 : i64}}
  gpu.func @k(%a: memref<16x16xf16>, %b: memref<8x16xf16>, %c: memref<16x8xf16>, %o: {out}) kernel {{
    %c0 = arith.constant 0 : index
    %pad = arith.constant 0.0 : f16
    %s = memref.get_global @s : {SHARED}
    %lane = gpu.thread_id x
    %row = affine.apply affine_map<(t) -> (t floordiv 2)>(%lane)
    %col = affine.apply affine_map<(t) -> ((t mod 2) * 8)>(%lane)
    %part = vector.load %a[%row, %col] : memref<16x16xf16>, vector<8xf16>
    vector.store %part, %s[%row, %col] : {SHARED}, vector<8xf16>
    gpu.barrier
    %va = vector.transfer_read %s[%c0, %c0], %pad {{{bounds}}} : {SHARED}, vector<16x16xf16>
    %vb = vector.transfer_read %b[%c0, %c0], %pad {{{bounds}}} : memref<8x16xf16>, vector<8x16xf16>
    %vc = vector.transfer_read %c[%c0, %c0], %pad {{{bounds}, permutation_map = affine_map<(i, j) -> ({c_map})>}} : memref<16x8xf16>, vector<16x8xf16>
    %d = vector.contract {{indexing_maps = [affine_map<(m, n, k) -> ({a})>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<{kind}>}} %va, %vb, %vc : vector<16x16xf16>, vector<8x16xf16> into vector<16x8xf16>
    vector.transfer_write %d, %o[%c0, %c0] {{{bounds}, permutation_map = affine_map<(i, j) -> ({o_map})>}} : vector<16x8xf16>, {out}
    gpu.return
  }}
}}
"""


def test_a_transposed_factor_in_shared_memory_is_multiplied_right():
    source = kernel("a.T @ b.T + c", a="k, m")
    assert "transpose = true" in explorer.run_passes(source, "vector-to-mma-sync")
    done = command("run", "-", "-p", "vector-to-mma-sync", "--device", "cpu", text=source)
    assert "matches NumPy" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("pipeline", "case"),
    [
        ("vector-to-mma-sync", {"kind": "maxnumf"}),
        ("vector-to-subgroup-mma", {"kind": "mul"}),
        ("vector-to-mma-sync", {"c_map": "0, j"}),
    ],
)
def test_what_would_be_misread_stays_a_contraction(pipeline, case):
    assert "vector.contract" not in explorer.run_passes(kernel(), pipeline)
    assert "vector.contract" in explorer.run_passes(kernel(**case), pipeline)


@pytest.mark.parametrize("case", [{"o_map": "j, i"}, {"c_map": "i, 0"}])
def test_permuted_transfers_unroll_to_what_llvm_takes(case):
    unrolled = explorer.run_passes(kernel(**case), "gpu-unroll-vectors", allow_wrong=True)
    assert "vector.transpose" not in unrolled
    assert "vector.transfer_" not in unrolled
