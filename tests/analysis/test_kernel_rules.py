"""Rules on GPU ops that a careless choice of launches, data or callers would let pass."""

import pytest

from tests.analysis.planting import planted
from tests.support import SAMPLES

TILE = "memref<64xf32, #gpu.address_space<workgroup>>"
HALVES = "memref<64x64xf16, #gpu.address_space<workgroup>>"
ROW = "memref<64xf32>"


def kernel(body, arguments="", launch="// launch: grid=1 block=32"):
    return f"""{launch}
    gpu.module @kernels {{
      gpu.func @k(%m: {ROW}, %o: {ROW}{arguments}) workgroup(%s: {TILE}) kernel {{
        %t = gpu.thread_id x
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %u = arith.xori %t, %c1 : index
        %v = memref.load %m[%t] : {ROW}
        {body}
        gpu.return
      }}
    }}"""


def exchange(between):
    """Neighbours swap values."""
    return kernel(f"""%all = arith.constant -1 : i32
        memref.store %v, %s[%t] : {TILE}
        {between}
        %w = memref.load %s[%u] : {TILE}
        memref.store %w, %o[%t] : {ROW}""")


def device_function(body):
    return f"""func.func @f(%m: {ROW}, %s: {TILE}) {{
      %t = gpu.thread_id x
      %v = memref.load %m[%t] : {ROW}
      {body}
      return
    }}"""


def reduction(kind, element):
    body = f"%r = gpu.subgroup_reduce {kind} %v : (f32) -> f32\nmemref.store %r, %o[%t] : {ROW}"
    return kernel(body).replace("f32", element)


def shader(barrier):
    pointer = "!spirv.ptr<!spirv.struct<(!spirv.array<64 x f32, stride=4> [0])>, StorageBuffer>"
    tile, ids = "!spirv.ptr<!spirv.array<64 x f32>, Workgroup>", "!spirv.ptr<i32, Input>"
    return f"""spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {{
      spirv.GlobalVariable @m bind(0, 0) : {pointer}
      spirv.GlobalVariable @s : {tile}
      spirv.GlobalVariable @id built_in("LocalInvocationIndex") : {ids}
      spirv.func @main() "None" {{
        %zero = spirv.Constant 0 : i32
        %far = spirv.Constant 32 : i32
        %id = spirv.mlir.addressof @id : {ids}
        %m = spirv.mlir.addressof @m : {pointer}
        %s = spirv.mlir.addressof @s : {tile}
        %t = spirv.Load "Input" %id : i32
        %u = spirv.BitwiseXor %t, %far : i32
        %p = spirv.AccessChain %m[%zero, %t] : {pointer}, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
        %own = spirv.AccessChain %s[%t] : {tile}, i32 -> !spirv.ptr<f32, Workgroup>
        %other = spirv.AccessChain %s[%u] : {tile}, i32 -> !spirv.ptr<f32, Workgroup>
        %v = spirv.Load "StorageBuffer" %p : f32
        spirv.Store "Workgroup" %own, %v : f32
        {barrier}
        %w = spirv.Load "Workgroup" %other : f32
        spirv.Store "StorageBuffer" %p, %w : f32
        spirv.Return
      }}
      spirv.EntryPoint "GLCompute" @main, @id
      spirv.ExecutionMode @main "LocalSize", 64, 1, 1
    }}"""


CONTROL = "spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>"
STORE = f"memref.store %v, %s[%t] : {TILE}\n"
COPY = f"""%g0 = nvgpu.device_async_copy %m[%t], %s[%t], 1{{}} : {ROW} to {TILE}
    %g = nvgpu.device_async_create_group %g0
    nvgpu.device_async_wait %g
"""
READ_BACK = f"%w = memref.load %s[%t] : {TILE}\nmemref.store %w, %o[%t] : {ROW}"
MASKED = kernel(
    "%in = arith.cmpi ult, %t, %n : index\n%k = arith.select %in, %c1, %c0 : index\n"
    + COPY.format(", %k")
    + READ_BACK,
    ", %n: index",
    "// launch: grid=1 block=32\n// arg %n: 32",
)
LEADER = kernel(f"""%is = arith.cmpi eq, %t, %c0 : index
    scf.if %is {{
      memref.store %v, %o[%c0] : {ROW}
    }}""")
UNGUARDED = (
    "guard = op.parent_op(); old = make_op('memref.load', given[1:], 'f32'); "
    "put(0, make_op('arith.select', [guard.operands[0], given[0], old], 'f32')); "
    "[changes.move(own, guard) for own in list(op.parent.ops)[:-1]]"
)
GUARDED_LOAD = kernel(f"""gpu.barrier
    memref.store %v, %o[%t] : {ROW}
    %is = arith.cmpi eq, %t, %c0 : index
    scf.if %is {{
      %w = memref.load %o[%c0] : {ROW}
      memref.store %w, %m[%c0] : {ROW}
    }}""")
COUNTING = kernel(f"%r = memref.atomic_rmw addf %v, %o[%c0] : (f32, {ROW}) -> f32")
NOT_ATOMIC = (
    "old = make_op('memref.load', given[1:], 'f32'); "
    "new = make_op('arith.addf', [old, given[0]], 'f32'); "
    "changes.insert(make_op('memref.store', [new, *given[1:]], []), op); changes.replace(op, old)"
)
FRAGMENTS = f"""func.func @f(%s: {HALVES}, %i: index, %j: index) -> vector<1x2xf16> {{
  %r = nvgpu.ldmatrix %s[%i, %j] {{numTiles = 1 : i32, transpose = false}} : {HALVES} -> vector<1x2xf16>
  return %r : vector<1x2xf16>
}}"""
CORNER = kernel(
    f"""%g0 = nvgpu.device_async_copy %a[%i, %j], %s[%c0], 4 : memref<128x128xf32> to {TILE}
    %g = nvgpu.device_async_create_group %g0
    nvgpu.device_async_wait %g
    {READ_BACK}""",
    ", %a: memref<128x128xf32>, %i: index, %j: index",
    "// launch: grid=1 block=1",
)
SHUFFLED = """%one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %r, %ok = gpu.shuffle xor {}, %one, %width : f32
    memref.store %r, %o[%t] : memref<64xf32>"""
FACTORS = kernel(SHUFFLED.format("%x"), ", %x: f32, %y: f32")
RAMPS = kernel(
    f"%y = memref.load %b[%t] : {ROW}\n{SHUFFLED.format('%v')}\nmemref.store %y, %b[%t] : {ROW}",
    f", %b: {ROW}",
    "// launch: grid=1 block=32\n// arg %m: ramp\n// arg %b: ramp",
)
SHORT_RING = SAMPLES["wgmma_gemm"].source.replace("1024 cpu=256", "512 cpu=128")
KIND = "attribute('op', '#gpu<all_reduce_op {}>')".format
SCOPE = "attribute('{}_scope', '#spirv.scope<{}>')".format
FENCE = "attribute('address_spaces', '[#gpu.address_space<{}>]')".format

WRONG = {
    "a load above a warp's barrier": (exchange("nvvm.bar.warp.sync %all : i32"), "memref.load", "up()", 1, "race"),
    "a store for all threads": (LEADER, "memref.store", UNGUARDED, 0, "race"),
    "an atomic in pieces": (COUNTING, "memref.atomic_rmw", NOT_ATOMIC, 0, "race"),
    "a barrier for global memory": (exchange("gpu.barrier"), "gpu.barrier", FENCE("global"), 0, "race"),
    "a subgroup's memory scope": (shader(CONTROL), "spirv.ControlBarrier", SCOPE("memory", "Subgroup"), 0, "race"),
    "a subgroup's barrier": (shader(CONTROL), "spirv.ControlBarrier", SCOPE("execution", "Subgroup"), 0, "race"),
    "a function's last barrier": (device_function(STORE + "gpu.barrier"), "gpu.barrier", "drop()", 0, "caller"),
    "its first": (device_function(f"gpu.barrier\n{STORE}gpu.barrier"), "gpu.barrier", "drop()", 0, "caller"),
    "its only one": (device_function("gpu.barrier"), "gpu.barrier", "drop()", 0, "caller"),
    "its wait": (device_function(COPY.format("")), "nvgpu.device_async_wait", "drop()", 0, "caller"),
    "an unsigned maximum": (reduction("maxsi", "i32"), "gpu.subgroup_reduce", KIND("maxui"), 0, "at the end"),
    "a maximum that keeps NaN": (reduction("maxnumf", "f32"), "gpu.subgroup_reduce", KIND("maximumf"), 0, "nan"),
    "a false promise": (LEADER.replace("memref.store %v", "%r = gpu.subgroup_reduce add %v : (f32) -> f32\nmemref.store %r"), "gpu.subgroup_reduce", "attribute('uniform', 'unit')", 0, "marked uniform"),
    "swapped arguments": (FRAGMENTS, "nvgpu.ldmatrix", "swap(1, 2)", 0, "result"),
    "swapped arguments of a kernel": (CORNER, "nvgpu.device_async_copy", "swap(3, 4)", 0, "at the end"),
    "another float": (FACTORS, "gpu.shuffle", "put(0, op.parent.args[3])", 0, "at the end"),
    "another ramp": (RAMPS, "gpu.shuffle", "put(0, op.prev_op.prev_op.prev_op)", 0, "at the end"),
    "the parity of a later lap": (SHORT_RING, "nvgpu.mbarrier.try_wait.parity", "put(1, False)", 0, "n = 512"),
}  # fmt: skip
RIGHT = {
    "a barrier for shared memory": (exchange("gpu.barrier"), "gpu.barrier", FENCE("workgroup"), 0),
    "a wider scope": (shader(CONTROL), "spirv.ControlBarrier", SCOPE("memory", "Device"), 0),
    "a function's second barrier": (device_function(STORE + "gpu.barrier\n" * 2), "gpu.barrier", "drop()", 1),
    "a wait that says 0": (kernel(COPY.format("") + READ_BACK), "nvgpu.device_async_wait", "attribute('numGroups', '0 : i32')", 0),
    "a longer wait": (SAMPLES["tma_copy"].source, "nvgpu.mbarrier.try_wait.parity", "put(2, 1000)", 0),
    "expect_tx after its copy": (SAMPLES["tma_copy"].source, "nvgpu.tma.async.load", "up()", 0),
}  # fmt: skip
OPEN = {
    "a known size": (kernel(STORE + READ_BACK), "gpu.func", "attribute('known_block_size', 'array<i32: 16, 1, 1>')", 0, "keeps to that"),
    "the last barrier of what may be a kernel": (device_function(f"memref.store %v, %m[%t] : {ROW}\ngpu.barrier").replace(f", %s: {TILE}", ""), "gpu.barrier", "drop()", 0, "meant as a kernel"),
    "a load that more threads make": (GUARDED_LOAD, "memref.load", "changes.move(op, op.parent_op())", 1, "may go unused"),
    "a mask that this launch does not need": (MASKED, "nvgpu.device_async_copy", "put(4, 1)", 0, "another value"),
    "a narrower fence": (exchange("nvvm.memory.barrier #nvvm.mem_scope<gpu>\ngpu.barrier"), "nvvm.memory.barrier", "attribute('scope', '#nvvm.mem_scope<cta>')", 0, "scope"),
}  # fmt: skip


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rule_is_refuted(name):
    *edit, words = WRONG[name]
    verdict = planted(*edit)
    assert verdict.is_wrong, verdict
    assert words in str(verdict)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rule_agrees(name):
    verdict = planted(*RIGHT[name])
    assert verdict.verdict == "agrees", verdict


@pytest.mark.parametrize("name", OPEN)
def test_what_no_run_can_show_is_no_agreement(name):
    *edit, words = OPEN[name]
    verdict = planted(*edit)
    assert (verdict.verdict, words in verdict.reason) == ("unchecked", True), verdict
