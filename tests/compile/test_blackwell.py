"""Code for sm_100a and sm_120. `ptxas` judges it, and the CPU runs what it can."""

import subprocess

import pytest

from explorer import ExplorerError, InputError, ptx_bundle, run_bundle
from tests.support import SAMPLES, compiled, program, stage

TENSOR_MEMORY = """// launch: block=32
// arg %o: zeros
!s = memref<4xi64, #gpu.address_space<workgroup>>
gpu.module @m {
gpu.func @k(%o: memref<32xi32>, %d: i64) workgroup(%s: !s) kernel {
  %t = gpu.thread_id x
  %index = memref.extract_aligned_pointer_as_index %s : !s -> index
  %int = arith.index_cast %index : index to i64
  %slot = llvm.inttoptr %int : i64 to !llvm.ptr<3>
  %n = arith.constant 32 : i32
  %yes = arith.constant true
  nvvm.tcgen05.alloc %slot, %n {group = #nvvm.tcgen05_group<cta_1>} : !llvm.ptr<3>, i32
  nvvm.tcgen05.relinquish_alloc_permit
  %tmem = llvm.load %slot : !llvm.ptr<3> -> !llvm.ptr<6>
  nvvm.tcgen05.mma %tmem, %d, %d, %n, %yes {kind = #nvvm.tcgen05_mma_kind<f16>, ctaGroup = #nvvm.cta_group<cta_1>} : (!llvm.ptr<6>, i64, i64, i32, i1)
  nvvm.tcgen05.commit %slot : !llvm.ptr<3>
  nvvm.tcgen05.fence #nvvm.tcgen05_fence<after>
  %v = nvvm.tcgen05.ld %tmem {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
  nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>
  nvvm.tcgen05.st %tmem, %v {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
  memref.store %v, %o[%t] : memref<32xi32>
  nvvm.tcgen05.dealloc %tmem, %n : !llvm.ptr<6>, i32
  gpu.return
} }"""


def assert_assembles(result, arch, folder):
    (file := folder / "k.ptx").write_text(stage(result, "ptx"))
    assert result.bundle.arch == arch
    assert f".target {arch}\n" in file.read_text()
    line = [program("ptxas"), f"-arch={arch}", file, "-o", folder / "k.cubin"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("name", "arch"), [("mma_sync", "sm_100a"), ("tma_copy", "sm_120")])
def test_a_sample_assembles_and_runs_on_the_cpu(name, arch, tmp_path):
    result = compiled(SAMPLES[name].source, arch=arch)
    assert_assembles(result, arch, tmp_path)
    run = run_bundle(result.bundle, device="cpu")
    assert (run.ran, run.outputs[0].check.matches) == ("ptx", True)


def test_tcgen05_takes_sm_100a_and_the_cpu_refuses_it(tmp_path):
    result = compiled(TENSOR_MEMORY)
    assert_assembles(result, "sm_100a", tmp_path)
    ptx = stage(result, "ptx")
    assert "tcgen05.mma.cta_group::1.kind::f16" in ptx
    for bundle in (result.bundle, ptx_bundle(ptx)):
        with pytest.raises(ExplorerError, match=r"CPU.*tcgen05\.alloc"):
            run_bundle(bundle, device="cpu")


def test_a_modifier_of_a_later_ptx_gets_that_version(tmp_path):
    scaled = TENSOR_MEMORY.replace(
        "mma %tmem, %d, %d, %n, %yes", "mma.block_scale %tmem, %d, %d, %n, %yes, %tmem, %tmem"
    )
    scaled = scaled.replace("<f16>", "<mxf8f6f4>").replace(
        "i32, i1)", "i32, i1, !llvm.ptr<6>, !llvm.ptr<6>)"
    )
    assert_assembles(compiled(scaled), "sm_100a", tmp_path)


def test_an_architecture_that_lacks_an_op_is_refused_at_its_line():
    with pytest.raises(
        InputError, match=r"tcgen05\.alloc needs sm_100a; sm_120 does not"
    ) as caught:
        compiled(TENSOR_MEMORY, arch="sm_120")
    assert caught.value.line == 12
    warpgroup = next(each for each in SAMPLES.values() if "nvgpu.warpgroup.mma" in each.source)
    with pytest.raises(InputError, match=r"nvgpu\.warpgroup\S+ needs sm_90a; sm_100a does not"):
        compiled(warpgroup.source, arch="sm_100a")
