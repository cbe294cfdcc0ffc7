"""What one thread cannot show, and correct passes that change more than the check models."""

import pytest

import explorer
from tests.support import command, function, program, traced

SHARED = "memref<256xi32, #gpu.address_space<workgroup>>"
PAIR = "!spirv.struct<(i32, i32)>"
# MLIR folds %sum to 0, where it is %n.
CARRY = f"""%zero = arith.constant 0 : i32
%pair = spirv.IAddCarry %n, %zero : {PAIR}
%sum = spirv.CompositeExtract %pair[0 : i32] : {PAIR}"""
PASSED_ON = {
    "shared memory": f"memref.store %sum, %s[%t] : {SHARED}\ngpu.barrier\n%r = memref.load %s[%t] : {SHARED}",
    "a shuffle": "%w = arith.constant 32 : i32\n%r, %ok = gpu.shuffle xor %sum, %zero, %w : i32",
    "a reduction": "%r = gpu.subgroup_reduce maxsi %sum : (i32) -> i32",
}  # fmt: skip


def kernel(body, name="k"):
    return f"""gpu.module @{name}s {{
      gpu.func @{name}(%out: memref<?xi32>, %n: i32) workgroup(%s: {SHARED}) kernel {{
        %t = gpu.thread_id x
        {body}
        memref.store %r, %out[%t] : memref<?xi32>
        gpu.return
      }}
    }}
    """


@pytest.mark.parametrize("way", PASSED_ON)
def test_a_wrong_value_is_followed_between_threads(way):
    source = "// launch: grid=4096 block=64\n// arg %n: 7\n" + kernel(f"{CARRY}\n{PASSED_ON[way]}")
    verdict = explorer.check(traced(source))
    assert (verdict.verdict, verdict.rule) == ("wrong", "IAddCarryFold")
    assert "n = 7, out[0] at the end was 7 and is now 0" in str(verdict.counterexample)
    done = command("opt", "-", text=source)
    assert (done.returncode, done.stdout) == (1, "")
    assert "IAddCarry" in explorer.export_test(traced(source), verdict.step)


def test_a_kernel_without_comments_gets_the_default_launch():
    right = kernel("%r = arith.addi %n, %n : i32", "first")
    source = f"// arg %n: 0\n{right}" + kernel(f"{CARRY}\n{PASSED_ON['shared memory']}")
    assert "n = 1, out[0] at the end was 1" in str(explorer.check(traced(source)).counterexample)


def test_a_launch_that_is_undefined_before_the_step_shows_nothing():
    race = PASSED_ON["shared memory"] + "\n%q = arith.divsi %r, %zero : i32"
    source = kernel(f"{CARRY}\n{race}\nmemref.store %q, %s[%t] : {SHARED}")
    assert explorer.check(traced(source)).verdict != "wrong"


def product(attribute=""):
    arguments = ", ".join(f"%{name}: memref<4x4xf32> {attribute}" for name in "ABC")
    body = """affine.for %i = 0 to 4 { affine.for %j = 0 to 4 { affine.for %k = 0 to 4 {
      %a = affine.load %A[%i, %k] : memref<4x4xf32>
      %b = affine.load %B[%k, %j] : memref<4x4xf32>
      %c = affine.load %C[%i, %j] : memref<4x4xf32>
      %s = math.fma %a, %b, %c : f32
      affine.store %s, %C[%i, %j] : memref<4x4xf32>
    } } }
    return"""
    return function(arguments, body, "")


CALLS_IN_PARALLEL = "func.func private @tell(index, index)\n" + function(
    "",
    """%0 = arith.constant 0 : index
    %1 = arith.constant 1 : index
    %4 = arith.constant 4 : index
    scf.parallel (%i, %j) = (%0, %0) to (%4, %4) step (%1, %1) {
      func.call @tell(%i, %j) : (index, index) -> ()
    }
    return""",
    "",
)
RIGHT_PASSES = {
    "convert-vector-to-scf": function("%v: vector<4xf32>", "vector.print %v : vector<4xf32>\nreturn", ""),
    "convert-math-to-libm": function("%x: f32", "%r = math.exp %x : f32\nreturn %r : f32", "f32"),
    "convert-math-to-funcs": function("%x: f32, %n: i32", "%r = math.fpowi %x, %n : f32, i32\nreturn %r : f32", "f32"),
    "func.func(convert-affine-for-to-gpu)": product("{llvm.noalias}"),
    "affine-loop-tile{tile-size=2}": product(),
    "scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,2}": CALLS_IN_PARALLEL,
}  # fmt: skip


@pytest.mark.parametrize("pipeline", RIGHT_PASSES)
def test_a_right_pass_is_not_accused(pipeline):
    trace = explorer.trace_passes(RIGHT_PASSES[pipeline], pipeline, mlir_opt=program("mlir-opt-22"))
    assert trace.steps
    assert not any(step.is_wrong for step in explorer.check(trace).steps)


CONTRACTION = """// launch: grid=1 block=32
// arg %o: zeros
gpu.module @kernels {
  gpu.func @k(%a: memref<16xKxT>, %b: memref<8xKxT>, %c: memref<16x8xT>, %o: memref<16x8xT>) kernel {
    %i = arith.constant 0 : index
    %pad = arith.constant 0.0 : T
    %va = vector.transfer_read %a[%i, %i], %pad {in_bounds = [true, true]} : memref<16xKxT>, vector<16xKxT>
    %vb = vector.transfer_read %b[%i, %i], %pad {in_bounds = [true, true]} : memref<8xKxT>, vector<8xKxT>
    %vc = vector.transfer_read %c[%i, %i], %pad {in_bounds = [true, true]} : memref<16x8xT>, vector<16x8xT>
    %d = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<HOW>} %va, %vb, %vc : vector<16xKxT>, vector<8xKxT> into vector<16x8xT>
    vector.transfer_write %d, %o[%i, %i] {in_bounds = [true, true]} : vector<16x8xT>, memref<16x8xT>
    gpu.return
  }
}"""


@pytest.mark.parametrize(
    ("kind", "element", "k", "verdict"),
    [
        ("maxnumf", "f16", 16, "wrong"),
        ("add", "f16", 16, "agrees"),
        ("add", "f32", 8, "agrees"),
    ],
)
def test_a_step_to_tensor_cores_is_run_whole(kind, element, k, verdict):
    """MLIR takes any contraction for a sum; and it may round f32 to TF32."""
    source = CONTRACTION.replace("T", element).replace("K", str(k)).replace("HOW", kind)
    pipeline, tool = "convert-vector-to-gpu{use-nvgpu}", program("mlir-opt-22")
    trace = explorer.trace_passes(source, pipeline, mlir_opt=tool)
    assert "nvgpu.mma.sync" in trace.ir()
    assert explorer.check(trace).verdict == verdict
