"""Kernels that hold `nvvm` ops compile, and their PTX gives the values that the PTX ISA asks for."""

import numpy as np
import pytest

from explorer import compile_step, run_bundle
from tests.support import sampled, traced

KERNEL = """// launch: grid=1 block=THREADS
// arg %x: ramp
// arg %o: zeros
!s = memref<128xi32, #gpu.address_space<workgroup>>
!b = memref<2xi64, #gpu.address_space<workgroup>>
!p = !llvm.ptr<3>
gpu.module @m {
gpu.func @k(%x: memref<THREADSxi32>, %o: memref<THREADSxi32>) workgroup(%s: !s, %b: !b) kernel {
  %t = gpu.thread_id x
  %v = memref.load %x[%t] : memref<THREADSxi32>
  %last = arith.constant LAST : index
  %mirror = arith.subi %last, %t : index
  %all = arith.constant -1 : i32
  %threads = arith.constant THREADS : i32
  NUMBERS
  %first = arith.cmpi eq, %v, %0 : i32
  %low = arith.cmpi ult, %v, %4 : i32
  POINTERS
  BODY
  memref.store %r, %o[%t] : memref<THREADSxi32>
  gpu.return
} }"""
POINTER = """%N.index = memref.extract_aligned_pointer_as_index %N : TYPE -> index
  %N.int = arith.index_cast %N.index : index to i64
  %N.ptr = llvm.inttoptr %N.int : i64 to !llvm.ptr<SPACE>"""
POINTED = {"s": ("!s", 3), "b": ("!b", 3), "x": ("memref<THREADSxi32>", 1)}
POINTED["o"] = POINTED["x"]

STORE = "memref.store %v, %s[%t] : !s\n"
MIRROR = "\n%r = memref.load %s[%mirror] : !s"
INIT = "nvvm.mbarrier.init %b.ptr, COUNT, predicate = %first : !p, i32, i1\nnvvm.barrier\n"
ARRIVE = "%state = nvvm.mbarrier.arrive %b.ptr : !p -> i64\n"
PARITY = "nvvm.mbarrier.try_wait.parity %b.ptr, %0, %256 : !p, i32, i32"
SPIN = """scf.while : () -> () {
  %done = TEST
  %true = arith.constant true
  %again = arith.xori %done, %true : i1
  scf.condition(%again)
} do { scf.yield }"""
TEST_WAIT = SPIN.replace("TEST", "nvvm.mbarrier.test.wait %b.ptr, %state : !p, i64 -> i1")
TRY_WAIT = SPIN.replace("TEST", "nvvm.mbarrier.try_wait %b.ptr, %state : !p, i64 -> i1")
FOR_ALL, FOR_ONE = INIT.replace("COUNT", "%threads"), INIT.replace("COUNT", "%1")
CP_ASYNC = """%to = llvm.getelementptr %s.ptr[%v] : (!p, i32) -> !p, i32
%from = llvm.getelementptr %x.ptr[%v] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
nvvm.cp.async.shared.global %to, %from, 4, cache = ca : !p, !llvm.ptr<1>
"""
ROW = """%row = arith.remui %v, %8 : i32
%at = llvm.getelementptr %s.ptr[%row] : (!p, i32) -> !p, vector<4xi32>
"""
MATRIX = """layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>,
eltType = #nvvm.ld_st_matrix_elt_type<b16>"""
FRAGMENT = "%ones = arith.constant dense<1.0> : vector<2xf16>\n%z = arith.constant 2.0 : f32\n"
FIRST_F32 = "\n%d0 = llvm.extractvalue %d[0] : TYPE\n%r = arith.fptosi %d0 : f32 to i32"
FOUR, EIGHT = (f"!llvm.struct<({', '.join(['f32'] * count)})>" for count in (4, 8))
WMMA = "m = 16 : i32, n = 16 : i32, k = 16 : i32"
SAME = "\n%r = arith.addi %v, %0 : i32"

t = np.arange(64)
lane = t % 32
CASES = {
    "barrier": (STORE + "nvvm.barrier" + MIRROR, t[::-1]),
    "barrier0": (STORE + "nvvm.barrier0" + MIRROR, t[::-1]),
    "barrier with an id": (STORE + "nvvm.barrier id = %1" + MIRROR, t[::-1]),
    "barrier with a count": (
        STORE + "nvvm.barrier id = %1 number_of_threads = %threads" + MIRROR,
        t[::-1],
    ),
    "barrier with a reduction": (
        "%n = arith.extui %low : i1 to i32\n%r = nvvm.barrier #nvvm.reduction<popc> %n -> i32",
        0 * t + 4,
    ),
    "barrier before a quoted name": (
        STORE + """gpu.barrier
        "llvm.intr.memcpy"(%b.ptr, %s.ptr, %0) <{isVolatile = true}> : (!p, !p, i32) -> ()"""
        + MIRROR,
        t[::-1],
    ),
    "barrier.arrive": (
        STORE + """%leads = arith.cmpi ult, %v, %32 : i32
        %r = scf.if %leads -> i32 {
          nvvm.barrier.arrive id = %1 number_of_threads = %threads
          scf.yield %v : i32
        } else {
          nvvm.barrier id = %1 number_of_threads = %threads
          %w = memref.load %s[%mirror] : !s
          scf.yield %w : i32
        }""",
        np.minimum(t, 63 - t),
    ),
    "bar.warp.sync": (STORE + "nvvm.bar.warp.sync %all : i32" + MIRROR, t[31::-1]),
    "mbarrier.test.wait": (FOR_ALL + STORE + ARRIVE + TEST_WAIT + MIRROR, t[::-1]),
    "mbarrier.try_wait": (FOR_ALL + STORE + ARRIVE + TRY_WAIT + MIRROR, t[::-1]),
    "mbarrier.try_wait.parity": (FOR_ALL + STORE + ARRIVE + PARITY + MIRROR, t[::-1]),
    "mbarrier.arrive with no result": (
        FOR_ALL + STORE + "nvvm.mbarrier.arrive %b.ptr : !p\n" + PARITY + MIRROR,
        t[::-1],
    ),
    "mbarrier.arrive_drop": (
        INIT.replace("COUNT", "%256") + STORE + "nvvm.mbarrier.arrive_drop %b.ptr, %1 : !p\n"
        + "nvvm.mbarrier.arrive %b.ptr, %2 : !p\n" + ARRIVE + TEST_WAIT + MIRROR,
        t[::-1],
    ),
    "mbarrier.arrive.nocomplete": (
        INIT.replace("COUNT", "%256") + STORE
        + "%early = nvvm.mbarrier.arrive.nocomplete %b.ptr, %2 : !p, i32 -> i64\n"
        + "%early2 = nvvm.mbarrier.arrive_drop.nocomplete %b.ptr, %1 : !p, i32 -> i64\n"
        + ARRIVE + TEST_WAIT + MIRROR,
        t[::-1],
    ),
    "mbarrier.inval": (FOR_ALL + "scf.if %first { nvvm.mbarrier.inval %b.ptr : !p }" + SAME, t),
    "mbarrier.complete_tx": (
        FOR_ALL + STORE + """nvvm.mbarrier.expect_tx %b.ptr, %4 : !p, i32
        nvvm.mbarrier.complete_tx %b.ptr, %4 : !p, i32\n""" + ARRIVE + PARITY + MIRROR,
        t[::-1],
    ),
    "cp.async": (
        CP_ASYNC + "nvvm.cp.async.commit.group\nnvvm.cp.async.wait.group 0\nnvvm.barrier" + MIRROR,
        t[::-1],
    ),
    "cp.async.mbarrier.arrive": (
        FOR_ALL + CP_ASYNC + "nvvm.cp.async.mbarrier.arrive %b.ptr : !p\n" + ARRIVE + TEST_WAIT
        + MIRROR,
        t[::-1],
    ),
    "a bulk copy in": (
        FOR_ONE + """scf.if %first {
          nvvm.cp.async.bulk.prefetch %x.ptr, %256 : !llvm.ptr<1>
          nvvm.mbarrier.arrive.expect_tx %b.ptr, %256 : !p, i32
          %far = llvm.addrspacecast %s.ptr : !p to !llvm.ptr<7>
          nvvm.cp.async.bulk.shared.cluster.global %far, %x.ptr, %b.ptr, %256
            : !llvm.ptr<7>, !llvm.ptr<1>
        }\n""" + PARITY + MIRROR,
        t[::-1],
    ),
    "a bulk copy into the block's own memory": (
        FOR_ONE + """scf.if %first {
          nvvm.mbarrier.arrive.expect_tx %b.ptr, %256 : !p, i32
          nvvm.cp.async.bulk.shared.cluster.global %s.ptr, %x.ptr, %b.ptr, %256 : !p, !llvm.ptr<1>
        }\n""" + PARITY + MIRROR,
        t[::-1],
    ),
    "a bulk copy out": (
        STORE + """nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>,
          space = #nvvm.shared_space<cta>}
        nvvm.barrier
        scf.if %first {
          nvvm.cp.async.bulk.global.shared.cta %o.ptr, %s.ptr, %256 : !llvm.ptr<1>, !p
          nvvm.cp.async.bulk.commit.group
          nvvm.cp.async.bulk.wait_group 0
        }
        nvvm.barrier
        %copied = memref.load %o[%t] : memref<THREADSxi32>
        %r = arith.addi %copied, %1 : i32""",
        t + 1,
    ),
    "ldmatrix": (
        STORE + "nvvm.barrier\n" + ROW
        + f"%r = nvvm.ldmatrix %at {{num = 1 : i32, {MATRIX}}} : (!p) -> i32",
        lane,
    ),
    "stmatrix": (
        ROW + f"nvvm.stmatrix %at, %v {{{MATRIX}}} : !p, i32\nnvvm.barrier" + MIRROR,
        t[31::-1],
    ),
    "mma.sync": (
        FRAGMENT + """%d = nvvm.mma.sync A[%ones, %ones] B[%ones] C[%z, %z, %z, %z]
        {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
         shape = #nvvm.shape<m = 16, n = 8, k = 8>} : (vector<2xf16>, vector<2xf16>, f32) -> """
        + FOUR + FIRST_F32.replace("TYPE", FOUR),
        0 * t + 10,
    ),
    "wmma.mma": (
        FRAGMENT + f"""%d = nvvm.wmma.mma {", ".join(["%ones"] * 16 + ["%z"] * 8)}
        {{eltypeA = #nvvm.mma_type<f16>, eltypeB = #nvvm.mma_type<f32>, {WMMA},
          layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<row>}}
        : ({", ".join(["vector<2xf16>"] * 16 + ["f32"] * 8)}) -> """
        + EIGHT + FIRST_F32.replace("TYPE", EIGHT),
        0 * t + 18,
    ),
    "wgmma": (
        f"""%ones = arith.constant 0x3C003C00 : i32
        memref.store %ones, %s[%t] : !s
        nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async>}}
        nvvm.barrier
        %four = arith.constant 4 : i64
        %tile = arith.shrui %s.int, %four : i64
        %zero = llvm.mlir.zero : {FOUR}
        nvvm.wgmma.fence.aligned
        %d = nvvm.wgmma.mma_async %tile, %tile, %zero, #nvvm.shape<m = 64, n = 8, k = 16>,
          D [<f32>, <zero>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : {FOUR} -> {FOUR}
        nvvm.wgmma.commit.group.sync.aligned
        nvvm.wgmma.wait.group.sync.aligned 0""" + FIRST_F32.replace("TYPE", FOUR),
        np.full(128, 16),
    ),
    "shfl.sync": ("%r = nvvm.shfl.sync bfly %all, %v, %1, %31 : i32 -> i32", t ^ 1),
    "shfl.sync with its flag": (
        """%pair = nvvm.shfl.sync down %all, %v, %4, %31 {return_value_and_is_valid}
          : i32 -> !llvm.struct<(i32, i1)>
        %valid = llvm.extractvalue %pair[1] : !llvm.struct<(i32, i1)>
        %r = arith.extui %valid : i1 to i32""",
        lane < 28,
    ),
    "vote.sync": ("%r = nvvm.vote.sync ballot %all, %low -> i32", 15 * (t < 32)),
    "match.sync": (
        "%pair = arith.divui %v, %2 : i32\n%r = nvvm.match.sync any %all, %pair : i32 -> i32",
        (3 << (lane & 30)).astype(np.int32),
    ),
    "redux.sync": ("%r = nvvm.redux.sync add %v, %all : i32 -> i32", 496 + 1024 * (t // 32)),
    "elect.sync": (
        """%chosen = nvvm.elect.sync -> i1
        %n = arith.extui %chosen : i1 to i32
        %r = nvvm.redux.sync add %n, %all : i32 -> i32""",
        0 * t + 1,
    ),
    "fences": (
        """nvvm.memory.barrier #nvvm.mem_scope<cta>
        nvvm.memory.barrier #nvvm.mem_scope<gpu>
        nvvm.fence.sc.cluster
        nvvm.fence.mbarrier.init
        nvvm.fence.proxy {kind = #nvvm.proxy_kind<alias>}
        nvvm.fence.proxy.release #nvvm.mem_scope<gpu>""" + SAME,
        t,
    ),
    "cluster.arrive": (STORE + "nvvm.cluster.arrive\nnvvm.cluster.wait" + MIRROR, t[::-1]),
    "cluster.arrive.relaxed": (
        "nvvm.cluster.arrive.relaxed {aligned}\nnvvm.cluster.wait {aligned}" + SAME,
        t,
    ),
    "mapa": (
        STORE + """nvvm.barrier
        %far = nvvm.mapa %s.ptr, %0 : !p -> !llvm.ptr<7>
        %at = llvm.getelementptr %far[5] : (!llvm.ptr<7>) -> !llvm.ptr<7>, i32
        %r = llvm.load %at : !llvm.ptr<7> -> i32""",
        0 * t + 5,
    ),
    "inline_ptx": (
        """%r = nvvm.inline_ptx "mad.lo.s32 {$w0}, {$r0}, {$r0}, {$r1};"
          ro(%v, %1 : i32, i32) -> i32""",
        t * t + 1,
    ),
    "prmt": ("%r = nvvm.prmt #nvvm.permute_mode<default> %1, %v, %0 : i32", t * 0x01010100),
    "dot.accumulate.4way": (
        """%bytes = llvm.bitcast %v : i32 to vector<4xi8>
        %r = nvvm.dot.accumulate.4way %bytes <unsigned>, %bytes <unsigned>, %1
          : vector<4xi8>, vector<4xi8>""",
        t * t + 1,
    ),
    "float ops": (
        """%f = arith.sitofp %v : i32 to f32
        %sum = nvvm.addf %f, %f : f32
        %fused = nvvm.fma %f, %sum, %f {rnd = #nvvm.fp_rnd_mode<rn>} : f32
        %less = nvvm.subf %fused, %sum : f32
        %r = arith.fptosi %less : f32 to i32""",
        2 * t * t - t,
    ),
    "convert.float.to.tf32": (
        """%f = arith.sitofp %v : i32 to f32
        %r = nvvm.convert.float.to.tf32 %f {rnd = #nvvm.fp_rnd_mode<rna>}""",
        t.astype(np.float32).view(np.int32),
    ),
    "convert.f32x2.to.f8x2": (
        """%one = arith.constant 1.0 : f32
        %pair = nvvm.convert.f32x2.to.f8x2 %one, %one
          {rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>} : i16 (f8E4M3FN)
        %r = arith.extui %pair : i16 to i32""",
        0 * t + 0x3838,
    ),
    "hints": (
        """nvvm.nanosleep %1
        nvvm.prefetch level = L2, %x.ptr : !llvm.ptr<1>
        nvvm.griddepcontrol wait
        nvvm.griddepcontrol launch_dependents
        nvvm.pmevent id = 1""" + SAME,
        t,
    ),
    "setmaxregister": ("nvvm.setmaxregister decrease 40" + SAME, np.arange(128)),
    "exit": ("scf.if %low { nvvm.exit }" + SAME, t * (t >= 4)),
}  # fmt: skip


def source_of(name):
    body, expected = CASES[name]
    numbers = (f"%{n} = arith.constant {n} : i32" for n in (0, 1, 2, 4, 8, 31, 32, 256))
    pointers = (
        POINTER.replace("%N", f"%{key}").replace("TYPE", type_).replace("SPACE", str(space))
        for key, (type_, space) in POINTED.items()
        if f"%{key}.ptr" in body or f"%{key}.int" in body
    )
    text = KERNEL.replace("NUMBERS", "\n".join(numbers)).replace("POINTERS", "\n".join(pointers))
    text = text.replace("BODY", body).replace("LAST", str(len(expected) - 1))
    return text.replace("THREADS", str(len(expected)))


@pytest.mark.parametrize("name", sampled(CASES, 2))
def test_an_nvvm_op_compiles_and_gives_its_value(name):
    result = run_bundle(compile_step(traced(source_of(name)), 0).bundle, device="cpu")
    assert (result.ran, result.warnings) == ("ptx", ())
    (output,) = (output for output in result.outputs if output.name == "o")
    assert output.values.tolist() == CASES[name][1].astype(int).tolist()


@pytest.mark.parametrize("name", ["barrier", "barrier with a count", "barrier.arrive"])
def test_a_barrier_has_its_line(name):
    source = source_of(name)
    bundle = compile_step(traced(source), device="cpu").bundle
    pairs = zip(bundle.code.decode().split("\n"), bundle.lines, strict=True)
    found = {line for text, line in pairs if text.strip().startswith("bar")}
    assert found == {at for at, text in enumerate(source.split("\n"), 1) if "nvvm.barrier" in text}


CALLEE = """// launch: block=64
// arg %x: ramp
gpu.module @m {
func.func @mirrored(%x: memref<64xi32>) -> i32 {
  %t = gpu.thread_id x
  %last = arith.constant 63 : index
  %mirror = arith.subi %last, %t : index
  %v = memref.load %x[%mirror] : memref<64xi32>
  gpu.barrier
  %one = arith.constant 1 : i32
  %width = arith.constant 32 : i32
  %w, %valid = gpu.shuffle xor %v, %one, %width : i32
  return %w : i32
}
gpu.func @k(%x: memref<64xi32>) kernel {
  %t = gpu.thread_id x
  %v = func.call @mirrored(%x) : (memref<64xi32>) -> i32
  memref.store %v, %x[%t] : memref<64xi32>
  gpu.return
} }"""


def test_a_callee_with_ops_that_become_nvvm_is_inlined():
    bundle = compile_step(traced(CALLEE), 0).bundle
    result = run_bundle(bundle, device="cpu")
    assert (result.ran, result.warnings) == ("ptx", ())
    assert result.outputs[0].values.tolist() == (63 - (t ^ 1)).tolist()
    pairs = zip(bundle.code.decode().split("\n"), bundle.lines, strict=True)
    assert [line for text, line in pairs if "bar.sync" in text] == [9]
