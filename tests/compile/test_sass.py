"""SASS, and the lines that instructions come from."""

import pytest

from explorer import compile_step
from explorer.compile import sass
from explorer.compile.origins import origins
from tests.support import SAMPLES, command, traced

CALLS = """gpu.module @m {
  func.func @twice(%x: f32) -> f32 {
    %y = arith.mulf %x, %x : f32
    return %y : f32
  }
  gpu.func @k(%out: memref<32xf32>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %out[%i] : memref<32xf32>
    %y = func.call @twice(%x) : (f32) -> f32
    memref.store %y, %out[%i] : memref<32xf32>
    gpu.return
  }
}"""
PRINTS = CALLS.replace("gpu.return", 'gpu.printf "%f", %y : f32\n    gpu.return')


def sources_of(ir, stage, instruction):
    pairs = zip(stage.content.split("\n"), stage.origins, strict=True)
    return [ir.split("\n")[line - 1] for text, line in pairs if instruction in text and line]


@pytest.mark.parametrize(
    ("source", "op", "instructions"),
    [
        (SAMPLES["mma_sync"].source, "nvgpu.mma.sync", ("nvvm.mma", "mma.sync", "HMMA")),
        (
            SAMPLES["tma_static_box"].source,
            "tma.async.store",
            ("tensor.s2g", "global.shared", "UTMASTG"),
        ),
        (PRINTS, "gpu.printf", ("call i32 @vprintf", "call.uni", "CALL")),
        (CALLS, "arith.mulf", ("fmul", "mul.rn.f32", "FMUL")),
    ],
    ids=["mma", "tma", "printf", "call"],
)
def test_instructions_are_traced_to_their_op_and_the_code_is_unchanged(source, op, instructions):
    trace = traced(source, "canonicalize,nvgpu-fold")
    found = compile_step(trace, sass=True, origins=True)
    assert found.bundle.code == compile_step(trace).bundle.code
    for stage, instruction in zip(found.stages[2:], instructions, strict=True):
        lines = sources_of(trace.ir(), stage, instruction)
        assert lines
        assert all(op in line for line in lines)


def test_line_tables_of_other_code_count_only_where_they_are_sure():
    located = "\t.loc\t1 7 3\n\tadd.s32 a;\n\t.loc\t1 0 0\n\tret;"
    assert origins("ptx", "// top\n\tadd.s32 a;\n\tret;", located) == (0, 7, 0)
    assert origins("ptx", "\tsub.s32 a;\n\tret;", located) == (0, 0)
    located = "\n".join(
        f"\t.loc\t1 {line} 1\n\t{text};"
        for line, text in enumerate(["ld %r1", "mov %r2", "ld %r3", "mov %r4", "st %r5"], 1)
    )
    plain = "\n".join(f"\t{text};" for text in ["ld %r1", "ld %r2", "mov %r3", "st %r4", "st %r5"])
    assert origins("ptx", plain, located) == (1, 3, 0, 5, 5)


def test_sass_and_its_resources():
    assert "HMMA.16816" in command("compile", "samples/mma_sync.mlir", "--emit", "sass").stdout
    bundle, other = (
        compile_step(traced(source, ""), sass=True).bundle
        for source in (SAMPLES["mma_sync"].source, CALLS)
    )
    assert (bundle.resources.shared_bytes, bundle.resources.spill_bytes) == (2 * (16 + 8) * 16, 0)
    assert 8 <= bundle.resources.registers <= 64
    assert bundle.sass_digest != other.sass_digest


def test_spills_are_read_from_the_log():
    log = "  96 bytes stack frame, 88 bytes spill stores, 80 bytes spill loads\nUsed 255 registers"
    found = sass.read_log(log, "x")
    assert (found.registers, found.local_bytes, found.spill_bytes) == (255, 96, 88)
