"""What a bundle for the CPU holds, and the line of the source that each instruction has."""

import re

import pytest

from explorer import Bundle, EngineError, compile_step, run_bundle
from explorer.analysis.instructions import ops_of_rows
from explorer.compile import client, sass
from explorer.workers.child import Activity
from explorer.workers.pool import WorkerLostError
from tests.support import SAMPLES, compiled, program, traced

CUDA = [name for name, sample in SAMPLES.items() if "nvgpu" in sample.title]
OPS = {
    r"bar\.sync": "gpu.barrier",
    r"ld\.(global|shared)\.[bv]": r"load|transfer_read",
    r"st\.(global|shared)": r"store|transfer_write",
    r"ldmatrix": "nvgpu.ldmatrix|transfer_read",
    r"(?<!wg)mma\.sync": "nvgpu.mma.sync|vector.contract|subgroup_mma_compute",
    r"wgmma\.mma_async": "nvgpu.warpgroup.mma ",
    r"cp\.async\.bulk\.tensor": "nvgpu.tma.async",
    r"mbarrier\.init": "mbarrier.init",
    r"mbarrier\.arrive": "mbarrier.arrive",
    r"mbarrier\.try_wait": "mbarrier.try_wait",
    r"fence\.proxy": "nvvm.fence.proxy",
}


def traced_lines(bundle, source, instruction):
    pairs = zip(bundle.code.decode().split("\n"), bundle.lines, strict=True)
    written = ["", *source.split("\n")]
    return [written[line] for text, line in pairs if re.search(instruction, text)]


@pytest.mark.parametrize("name", CUDA)
def test_each_access_and_barrier_has_the_line_of_its_op(name):
    source = SAMPLES[name].source
    bundle = compile_step(traced(source, SAMPLES[name].pipeline), device="cpu").bundle
    for kernel in Bundle.from_bytes(bundle.to_bytes()).kernels:
        found = {op: traced_lines(kernel, source, pattern) for pattern, op in OPS.items()}
        assert any(found.values())
        assert [line for op in found for line in found[op] if not re.search(op, line)] == []


def test_an_instruction_with_no_line_inherits_none():
    source = SAMPLES["wgmma_gemm"].source
    lines = traced_lines(compiled(source).bundle, source, "")
    assert sum("gpu.barrier" in line for line in lines) == source.count("gpu.barrier")


def test_no_stage_credits_an_op_with_what_has_no_origin():
    trace = traced(SAMPLES["wgmma_gemm"].source, SAMPLES["wgmma_gemm"].pipeline)
    ir, seen = ["", *trace.ir().split("\n")], []
    barrier = {"llvm": "nvvm.barrier", "ptx": "bar.sync", "sass": "BAR.SYNC"}
    # What zeroes the accumulator, carries it round the loop, or only pads.
    nobodys = {"llvm": " = phi [{]", "ptx": r"mov\.b32\s+%r\d+, 0", "sass": "CS2R.*SRZ|BSYNC|NOP"}
    for stage in compile_step(trace, sass=True, origins=True).stages:
        if stage.origins:
            rows = list(zip(stage.content.split("\n"), stage.origins, strict=True))
            own = [text for text, at in rows if "gpu.barrier" in ir[at]]
            assert [barrier[stage.name] in text for text in own] == [True, True]
            assert {at for text, at in rows if re.search(nobodys[stage.name], text)} == {0}
            seen.append(stage.name)
    assert seen == ["llvm", "ptx", "sass"][: 2 + sass.is_installed()]


HOISTED = """!s = memref<32x32xf32, #gpu.address_space<workgroup>>
gpu.module @m { gpu.func @k(%a: memref<32x32xf32>, %n: index) workgroup(%s: !s) kernel {
  %x = gpu.thread_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %v = memref.load %a[%c0, %x] : memref<32x32xf32>
  memref.store %v, %s[%x, %x] : !s
  gpu.barrier
  scf.for %i = %c0 to %n step %c1 {
    %first = memref.load %s[%x, %c0] : !s
    %eighth = memref.load %s[%x, %c7] : !s
    %z = arith.mulf %first, %eighth : f32
    memref.store %z, %a[%i, %x] : memref<32x32xf32>
  }
  gpu.barrier
  scf.for %i = %c0 to %n step %c1 {
    %second = memref.load %s[%x, %c1] : !s
    %u = memref.load %a[%i, %x] : memref<32x32xf32>
    %sum = arith.addf %second, %u : f32
    memref.store %sum, %s[%x, %c1] : !s
  }
  gpu.barrier
  %last = memref.load %s[%c1, %x] : !s
  memref.store %last, %a[%c0, %x] : memref<32x32xf32>
  gpu.return
} }"""


def test_accesses_that_llvm_moves_out_of_a_loop_keep_their_lines():
    bundle = compiled(HOISTED).bundle
    for instruction, value in {
        r"ld\.shared.*\+28\]": "%eighth =",
        r"ld\.shared.*\+4\]": "%second =",
        r"st\.shared.*\+4\]": "store %sum",
    }.items():
        (line,) = traced_lines(bundle, HOISTED, instruction)
        assert value in line
    assert "%first =" in traced_lines(bundle, HOISTED, r"ld\.shared")[0]


def test_inline_ptx_on_one_line_has_the_line_of_its_op():
    source = """gpu.module @m { gpu.func @k() kernel {
      %t = gpu.thread_id x
      llvm.inline_asm has_side_effects "{\\0A.reg .b32 t; mov.b32 t, 1; bar.sync 3;\\0A}", "" : () -> ()
      gpu.return } }"""
    (line,) = traced_lines(compiled(source).bundle, source, "bar.sync 3")
    assert "inline_asm" in line


def test_a_lowering_that_crashes_leaves_the_ir_to_the_cpu(monkeypatch):
    real = client.POOL.shared_call

    def crashing(task, text, launch, options, lowered, progress):
        if not options.why_no_code:
            raise WorkerLostError("MLIR", "crashed (SIGSEGV)", Activity("lowering to NVVM"))
        return real(task, text, launch, options)

    monkeypatch.setattr(client.POOL, "shared_call", crashing)
    source = SAMPLES["mma_sync"].source
    result = compiled(source, device="cpu")
    assert result.bundle.kernel.refusal in result.warnings[0]
    assert run_bundle(result.bundle, "cpu").ran == "ir"
    with pytest.raises(EngineError, match="crashed"):
        compiled(source)


def test_the_cpu_gets_ptx_where_there_is_any():
    source = SAMPLES["mma_sync"].source
    assert compiled(source, device="cpu").bundle.code == compiled(source).bundle.code
    assert compiled(source, lines=False).bundle.lines == ()
    assert compiled(SAMPLES["fold_iadd"].source, device="cpu").bundle.code == b""
    odd = 'gpu.module @m { gpu.func @k() kernel { "test.mystery"() : () -> ()\ngpu.return } }'
    bundle = compiled(odd, device="cpu").bundle
    assert (bundle.code, bool(bundle.ir)) == (b"", True)
    assert "test.mystery" in bundle.kernel.refusal


def test_a_row_of_spirv_assembly_has_its_op():
    program("spirv-dis")
    trace = traced(SAMPLES["coopmatrix_gemm_8"].source)
    made, ops = compile_step(trace), {line.id: line.op for line in trace.listing() if line.op}
    stage = next(stage for stage in made.stages if stage.name == "spvasm")
    ids = ops_of_rows(trace.listing(), made.bundle.kernel.name, stage)
    rows = zip(stage.content.split("\n"), ids, strict=True)
    products = [ops.get(id_) for text, id_ in rows if "OpCooperativeMatrixMulAddKHR" in text]
    assert products == ["spirv.KHR.CooperativeMatrixMulAdd"]
