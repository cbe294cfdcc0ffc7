import re
import subprocess

import pytest

from explorer import InputError, Launch, compile_step, run_bundle
from explorer.compile.client import step_kernels
from tests.support import SAMPLES, compiled, function, program, sampled, shared, stage, traced

CUDA = [name for name, sample in SAMPLES.items() if "nvgpu" in sample.title]
VULKAN = [name for name in SAMPLES if name not in CUDA]


def steps_of(trace):
    """`test_pipelines.py` has the steps of a named pipeline."""
    last = len(trace.steps)
    steps = range(0, last, last // 3 if ",to-" in trace.pipeline else 1)
    return [*sampled(steps, 2), last]


def assemble(result, tmp_path):
    (tmp_path / "k.ptx").write_text(stage(result, "ptx"))
    line = [
        program("ptxas"),
        f"-arch={result.bundle.arch}",
        tmp_path / "k.ptx",
        "-o",
        tmp_path / "k.cubin",
    ]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", CUDA)
def test_ptxas_accepts_every_step(name, tmp_path):
    trace = traced(SAMPLES[name].source, SAMPLES[name].pipeline)
    assert trace.steps
    results = [compile_step(trace, step) for step in steps_of(trace)]
    assert [result.warnings for result in results if result.warnings] == []
    results.append(compile_step(trace, arch="sm_90a"))
    for result in {
        stage(each, "ptx"): each for each in results
    }.values():  # most steps give the same
        assemble(result, tmp_path)


@pytest.mark.parametrize("name", VULKAN)
def test_spirv_val_accepts_every_step(name):
    validator = program("spirv-val")
    trace = traced(SAMPLES[name].source, SAMPLES[name].pipeline)
    assert trace.steps
    for step in steps_of(trace):
        if "vector.contract" in trace.ir(step):  # SPIR-V has no such vectors
            continue
        result = compile_step(trace, step, allow_wrong=name == "wrong_carry")
        assert result.warnings == result.bundle.faults
        done = subprocess.run(
            [validator, "--target-env", "vulkan1.3", "-"],
            input=stage(result, "spv"),
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr


def test_the_stages_of_a_tma_copy():
    result = compiled(SAMPLES["tma_copy"].source)
    assert "nvvm.cp.async.bulk.tensor" in stage(result, "nvvm")
    assert "llvm.nvvm.cp.async.bulk.tensor" in stage(result, "llvm")
    assert re.search(r"\.target sm_90a.*\.maxntid 64, 1, 1", stage(result, "ptx"), re.DOTALL)


def test_dynamic_shared_memory_is_external_and_aligned():
    assert ".extern .shared .align 1024" in stage(compiled(SAMPLES["wgmma_gemm"].source), "ptx")


def test_compiling_folds_nothing_in_spirv():
    trace = traced(SAMPLES["spirv_scalar_folds"].source)
    first, last = (stage(compile_step(trace, step), "spirv") for step in (0, -1))
    assert (first.count("spirv.IMul"), last.count("spirv.IMul")) == (2, 1)


def test_sm_80_refuses_hopper_ops_on_their_source_line():
    source = SAMPLES["tma_copy"].source
    assert ".target sm_80" in stage(compiled(SAMPLES["mma_sync"].source), "ptx")
    with pytest.raises(InputError, match=r"nvvm\.fence\.proxy needs sm_90a") as caught:
        compiled(source, "canonicalize", arch="sm_80")
    assert "nvvm.fence.proxy" in source.split("\n")[caught.value.line - 1]


TWO_KERNELS = """gpu.module @m {
  gpu.func @good(%n: i32, %m: memref<4x?xbf16>, %s: memref<4xf32, 3>) kernel { gpu.return }
  gpu.func @bad() kernel {
    "test.mystery"() : () -> ()
    gpu.return
  }
}"""


def test_one_kernel_of_several_is_compiled():
    good, _ = step_kernels(traced(TWO_KERNELS, ""))
    assert [(p.name, p.kind, p.shape) for p in good.parameters] == [
        ("n", "scalar", ()),
        ("m", "buffer", (4, None)),
        ("s", "unsupported", ()),
    ]
    assert ".entry good" in stage(compiled(TWO_KERNELS), "ptx")
    with pytest.raises(InputError, match=r"test\.mystery") as caught:
        compiled(TWO_KERNELS, launch=Launch(kernel="bad"))
    assert caught.value.line == 4


def test_device_code_in_a_plain_function_is_a_kernel(tmp_path):
    body = "%t = gpu.thread_id x\nmemref.store %t, %out[%t] : memref<?xindex>\nreturn"
    assemble(compiled(function("%out: memref<?xindex>", body, "")), tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "func.func @f() { return }",
        'spirv.module Logical GLSL450 { spirv.func @f() "None" { spirv.Return } }',
    ],
)
def test_without_a_kernel_the_message_says_what_one_is(source):
    with pytest.raises(InputError, match="no kernel to compile"):
        compiled(source)


def test_upstreams_host_programs_compile(tmp_path):
    paths = sorted(shared("upstream/llvm-21/Integration").rglob("*.mlir"))
    assert paths
    for path in paths:
        assemble(compiled(path.read_text(), "canonicalize"), tmp_path)


@pytest.mark.parametrize("tensor_maps", ["pointer", "value"])
@pytest.mark.parametrize("rank", range(1, 6))
def test_tma_of_every_rank_reaches_its_intrinsics(rank, tensor_maps, tmp_path):
    source = SAMPLES["tma_static_box"].source.partition("module attributes")
    kernels = "gpu.module" + source[2].partition("gpu.module")[2].removesuffix("}\n")
    shape = "x".join(["2"] * (rank - 1) + ["32"])
    text = (source[0].replace("16x32", shape) + kernels).replace(
        "[%c0, %c0]", f"[{', '.join(['%c0'] * rank)}]"
    )
    result = compiled(text, "nvgpu-fold", tensor_maps=tensor_maps)
    assemble(result, tmp_path)
    llvm, ptx = stage(result, "llvm"), stage(result, "ptx")
    assert all(
        f"llvm.nvvm.cp.async.bulk.tensor.{way}.tile.{rank}d" in llvm for way in ("g2s", "s2g")
    )
    assert ptx.count(f"cp.async.bulk.tensor.{rank}d") == 2
    assert len(re.findall(r"\.param \.align 64 \.b8 \w+\[128\]", ptx)) == 2 * (
        tensor_maps == "value"
    )
    assert ".local" not in ptx


@pytest.mark.parametrize(
    "body",
    [
        "%x = memref.load %a[%t] : memref<64xf32>\n%y = func.call @square(%x) : (f32) -> f32\nmemref.store %y, %a[%t] : memref<64xf32>",
        "%p = arith.constant 0.0 : f32\n%v = vector.transfer_read %a[%t], %p : memref<64xf32>, vector<2xf32>\n%w = arith.mulf %v, %v : vector<2xf32>\n"
        "vector.transfer_write %w, %a[%t] {in_bounds = [true]} : vector<2xf32>, memref<64xf32>",
        "%v = vector.load %a[%t] : memref<64xf32>, vector<2xf32>\n%w = vector.bitcast %v : vector<2xf32> to vector<1xf64>\n%n = arith.negf %w : vector<1xf64>\n"
        "%x = vector.bitcast %n : vector<1xf64> to vector<2xf32>\n%y = arith.mulf %x, %x : vector<2xf32>\nvector.store %y, %a[%t] : memref<64xf32>, vector<2xf32>",
    ],
    ids=["call", "transfer", "bitcast"],
)
def test_calls_and_vector_transfers_compile(body, tmp_path):
    square = "func.func @square(%x: f32) -> f32 {\n%y = arith.mulf %x, %x : f32\nreturn %y : f32\n}"
    result = compiled(
        f"gpu.module @m {{\n{square}\ngpu.func @k(%a: memref<64xf32>) kernel {{\n%t = gpu.thread_id x\n{body}\ngpu.return\n}}\n}}"
    )
    assemble(result, tmp_path)
    assert re.search(r"mul(\.rn)?\.f32", stage(result, "ptx"))


LAUNCHED_IN_CLUSTERS = """module attributes {gpu.container_module} {
gpu.module @m { gpu.func @k(%o: memref<4x3xindex>) kernel {
  %block = gpu.block_id x
  %thread = gpu.thread_id x
  %rank = gpu.cluster_block_id x
  memref.store %rank, %o[%block, %thread] : memref<4x3xindex>
  gpu.return
} }
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %o = gpu.alloc () : memref<4x3xindex>
  gpu.launch_func @m::@k clusters in (%c2, %c1, %c1) blocks in (%c4, %c1, %c1)
    threads in (%c3, %c1, %c1) args(%o : memref<4x3xindex>)
  return
} }"""


@pytest.mark.parametrize(
    ("cluster", "ranks"), [(None, [0, 1, 0, 1]), ((4, 1, 1), [0, 1, 2, 3])], ids=["own", "given"]
)
def test_a_kernel_alone_takes_its_sizes_from_its_launch(cluster, ranks):
    result = compiled(LAUNCHED_IN_CLUSTERS, launch=Launch(kernel="k", cluster=cluster))
    (output,) = run_bundle(result.bundle, device="cpu").outputs
    assert output.values.tolist() == [[rank] * 3 for rank in ranks]
