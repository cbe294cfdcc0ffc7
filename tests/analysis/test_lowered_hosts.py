"""Lowerings of what is no kernel: host code, and the declarations of a SPIR-V module."""

import pytest

import explorer
from tests.analysis.planting import planted, planted_trace
from tests.analysis.test_kernel_rules import CONTROL, shader
from tests.support import IS_SWEEP, SAMPLES, sampled, traced

_LONG = pytest.mark.skipif(not IS_SWEEP, reason="`make sweep` runs it")
ROW = "memref<4xi32>"
PROGRAM = f"""module attributes {{gpu.container_module}} {{
  func.func @main(%m: {ROW}) {{
    %one = arith.constant 1 : index
    %four = arith.constant 4 : index
    %0 = gpu.wait async
    %d, %1 = gpu.alloc async [%0] () : {ROW}
    %2 = gpu.memcpy async [%1] %d, %m : {ROW}, {ROW}
    %3 = gpu.launch_func async [%2] @kernels::@square blocks in (%one, %one, %one) threads in (%four, %one, %one) args(%d : {ROW})
    %4 = gpu.memcpy async [%3] %m, %d : {ROW}, {ROW}
    gpu.wait [%4]
    return
  }}
  gpu.module @kernels {{
    gpu.func @square(%d: {ROW}) kernel {{
      %t = gpu.thread_id x
      %v = memref.load %d[%t] : {ROW}
      %w = arith.muli %v, %v : i32
      memref.store %w, %d[%t] : {ROW}
      gpu.return
    }}
  }}
}}"""
TO_RUNTIME = "gpu.module(convert-gpu-to-nvvm),gpu-to-llvm"
MATMUL = SAMPLES["tma_matmul"].source.replace("%c4 = arith.constant 4", "%c4 = arith.constant 1")
TO_MAP = "convert-nvgpu-to-nvvm"
CALLS = {"copy": 2, "copy back": 3, "wait": 4}
"""Their places among the calls that `PROGRAM` is lowered to."""

WRONG = {
    "a short copy": (PROGRAM, "llvm.call", "put(2, 12)", CALLS["copy"], TO_RUNTIME, "%m[3] at the end"),
    "a swizzle": (MATMUL, "llvm.call", "put(4, 1)", 0, TO_MAP, "at the end"),
    "no wait": (PROGRAM, "llvm.call", "drop()", CALLS["wait"], TO_RUNTIME, "returns while a copy"),
    "a null map": (MATMUL, "gpu.launch_func", "put(6, make_op('builtin.unrealized_conversion_cast', [make_op('llvm.mlir.zero', [], '!llvm.ptr')], type_of(given[6])))", 0, TO_MAP, "no tensor map"),
    "a copy the other way": (PROGRAM, "llvm.call", "swap(0, 1)", CALLS["copy back"], TO_RUNTIME, "at the end"),
    "another element": (MATMUL, "llvm.call", "put(2, 7)", 0, TO_MAP, "the run was free"),
    "a size for a stride": (PROGRAM, "gpu.launch_func", "swap(9, 10)", 0, TO_RUNTIME, "out of bounds"),
    "a token that skips the launch": (PROGRAM, "gpu.memcpy", "put(0, op.prev_op.operands[0])", 1, "", "while a launch"),
    "a smaller block": (PROGRAM, "gpu.launch_func", "put(4, 2)", 0, "", "%m[2] at the end"),
}  # fmt: skip


@pytest.mark.parametrize("name", sampled(WRONG, 7))
def test_wrong_host_code_is_refuted(name):
    *edit, words = WRONG[name]
    *right, wrong = explorer.check(planted_trace(*edit)).steps
    assert {step.verdict for step in right} <= {"agrees", "skipped"}
    assert (wrong.is_wrong, words in str(wrong)) == (True, True), wrong


def test_other_sizes_that_do_the_same_work_agree():
    source = PROGRAM.replace("gpu.thread_id", "gpu.global_id")
    assert planted(source, "gpu.launch_func", "swap(1, 4)").verdict == "agrees"


@_LONG
def test_a_setting_that_no_output_shows_is_no_agreement():
    verdict = planted(MATMUL, "llvm.call", "put(6, 1)", 0, TO_MAP)
    assert (verdict.verdict, "oob='nan'" in verdict.reason) == ("unchecked", True)


@_LONG
def test_the_runtime_ignores_the_offset_of_a_tensor():
    view = "memref<64x16xf16, strided<[16, 1], offset: 1024>>"
    source = MATMUL.replace("%in: memref<64x16xf16>", "%all: memref<128x16xf16>").replace(
        "%t = memref.cast %in : memref<64x16xf16>",
        f"%in = memref.subview %all[64, 0] [64, 16] [1, 1] : memref<128x16xf16> to {view}\n"
        f"%t = memref.cast %in : {view}",
    )
    verdict = explorer.check(traced(source, TO_MAP))
    assert (verdict.verdict, "%c[0, 0] at the end" in verdict.summary) == ("wrong", True)


@_LONG
def test_two_conventions_that_do_not_fit():
    passes = TO_RUNTIME + "{use-bare-pointers-for-kernels=1}"
    assert "takes 5 values, and gets 1" in explorer.check(traced(PROGRAM, passes)).summary


@_LONG
def test_globals_prints_and_assertions():
    source = """memref.global "private" @g : memref<2xf32> = dense<[1.0, 2.0]>
    func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
    func.func @f(%a: memref<2xf32>, %c: i1, %x: f32) -> (f32, i1) {
      %g = memref.get_global @g : memref<2xf32>
      memref.copy %g, %a : memref<2xf32> to memref<2xf32>
      vector.print str "first "
      vector.print %x : f32
      cf.assert %c, "no"
      %u = memref.cast %a : memref<2xf32> to memref<*xf32>
      gpu.host_register %u : memref<*xf32>
      call @printMemrefF32(%u) : (memref<*xf32>) -> ()
      return %x, %c : f32, i1
    }"""
    edit = "attribute('value', 'dense<[1.0, 3.0]> : tensor<2xf32>') if 'f32' in attribute_of(op, 'value') else self.seen.pop() and 'another'"
    edit = f"return {edit}"
    *right, wrong = explorer.check(
        planted_trace(source, "llvm.mlir.global", edit, 0, "gpu-to-llvm")
    ).steps
    assert {step.verdict for step in right} == {"agrees"}, right
    assert (wrong.is_wrong, "[1,  3]" in str(wrong)) == (True, True), wrong


WHOLE = "to-llvm,convert-scf-to-cf,gpu-async-region,expand-strided-metadata,gpu-to-llvm"
LOWERED = [
    ("tma_matmul", "to-nvvm"),
    ("tma_static_box", "to-llvm"),
    ("tma_matmul", "to-llvm,convert-nvgpu-to-nvvm,gpu-to-llvm,reconcile-unrealized-casts"),
    ("host_program", f"{WHOLE},reconcile-unrealized-casts"),
    ("nv_matrices", "to-spirv"),
    ("coopmatrix_gemm_tuned", "to-spirv"),
]


@pytest.mark.parametrize(("name", "pipeline"), sampled(LOWERED, 4))
def test_a_sample_agrees_all_the_way_down(name, pipeline):
    verdict = explorer.check(traced(SAMPLES[name].source, pipeline))
    assert verdict.verdict == "agrees", verdict.summary


SHADER = shader(CONTROL)
NEEDS = "attribute('vce_triple', '#spirv.vce<{}, [{}], []>')".format
VULKAN = "attribute('memory_model', '#spirv.memory_model<Vulkan>')"
DECLARED = {
    "one more capability": ("spirv.module", NEEDS("v1.3", "Shader, Int8"), "agrees"),
    "no capability": ("spirv.module", NEEDS("v1.3", "Int8"), "no longer requires Shader"),
    "a version that lists more": ("spirv.module", NEEDS("v1.4", "Shader"), "wrong: the module is no longer valid: @main uses @m"),
    "no interface": ("spirv.EntryPoint", "attribute('interface', '[]')", "uses @id"),
    "another memory model": ("spirv.module", VULKAN, "needs the capability"),
    "with its capability": ("spirv.module", f"{VULKAN}; {NEEDS('v1.3', 'Shader, VulkanMemoryModel')}", "may need MakeAvailable"),
    "another block": ("spirv.ExecutionMode", "attribute('values', '[32 : i32, 1 : i32, 1 : i32]')", "unchecked"),
}  # fmt: skip


@pytest.mark.parametrize("name", DECLARED)
def test_declarations_must_still_cover_the_code(name):
    *edit, words = DECLARED[name]
    assert words in str(planted(SHADER, *edit))


def test_our_own_change_of_the_memory_model_agrees():
    source = SHADER.replace("[Shader]", "[Shader, VulkanMemoryModel]")
    trace = traced(source, "to-spirv")
    assert "NonPrivatePointer" in trace.ir()
    assert (verdict := explorer.check(trace)).verdict == "agrees", verdict.summary
