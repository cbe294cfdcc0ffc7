"""`--device cuda` from end to end: the stand-in driver runs what it is given on our PTX machine."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from benchmarks import hardware_ptx
from explorer import DeviceError, ptx_bundle
from tests.support import ROOT, SAMPLES, compiled, shared

pytestmark = pytest.mark.usefixtures("running_kernels")

RANKS = """// launch: grid=4 block=1
// arg %X: ramp 4xf32
// arg %Y: zeros 4xf32
// arg %scale: -1.5
// expect: Y = X * -1.5 + X % 2 + 7
.version 8.3
.target sm_90a
.address_size 64
.visible .global .align 4 .f32 bias = 7.0;
.visible .entry k(.param .u64 X, .param .f32 scale, .param .u64 unused, .param .u64 Y)
.reqnctapercluster 2
{
  .reg .b32 %r<5>; .reg .b64 %rd<2>;
  ld.param.b64 %rd0, [X]; ld.param.b64 %rd1, [Y]; ld.param.f32 %r1, [scale];
  mov.u32 %r0, %ctaid.x; mad.wide.u32 %rd0, %r0, 4, %rd0; mad.wide.u32 %rd1, %r0, 4, %rd1;
  mov.u32 %r2, %cluster_ctarank; cvt.rn.f32.u32 %r2, %r2;
  ld.global.f32 %r3, [%rd0]; ld.global.f32 %r4, [bias];
  fma.rn.f32 %r3, %r3, %r1, %r2; add.f32 %r3, %r3, %r4;
  st.global.f32 [%rd1], %r3;
}
"""


def small(name, **options):
    bundle = compiled(SAMPLES[name].source, **options).bundle
    return replace(bundle, launch=bundle.launch.for_cpu())


def verdicts(result):
    return result.device.name, [output.check.matches for output in result.outputs]


@pytest.mark.parametrize(
    ("name", "options"),
    [("mma_sync", {}), ("tma_copy", {"tensor_maps": "value"}), ("wgmma_gemm", {})],
)
def test_memrefs_scalars_and_tensor_maps_reach_the_kernel(fake_cuda, name, options):
    result, _ = fake_cuda(small(name, **options))
    assert verdicts(result) == ("Fake GPU", [True])


def test_a_whole_program_prints_what_the_reference_does(fake_cuda):
    result, _ = fake_cuda(compiled(SAMPLES["host_program"].source).bundle)
    assert (len(result.launches), result.reference.verdict) == (2, "agrees")


def test_pointers_clusters_and_globals_of_a_ptx_file(fake_cuda):
    assert verdicts(fake_cuda(ptx_bundle(RANKS))[0]) == ("Fake GPU", [True])


def test_another_compilers_file(fake_cuda):
    bundle = ptx_bundle(shared("ptx/wgmma-swizzle-64.ptx").read_text())
    assert verdicts(fake_cuda(bundle, driver=13040)[0]) == ("Fake GPU", [True])


def test_a_wild_pointer_faults(fake_cuda):
    with pytest.raises(DeviceError, match="outside its buffers"):
        fake_cuda(ptx_bundle(RANKS.replace("[%rd1]", "[%rd1+16]")))


def tool(folder, name, script):
    """It runs the last four words, which are the launch, and then says what the test wants."""
    (folder / name).write_text(f'#!/bin/bash\n"${{@: -4}}" || exit 1\n{script}\n')
    (folder / name).chmod(0o755)


@pytest.mark.parametrize(("status", "sectors", "holds"), [(0, 12, True), (99, 13, False)])
def test_the_check_on_hardware_compares_outputs_verdicts_and_counts(
    tmp_path, status, sectors, holds
):
    (tmp_path / "ptx").mkdir()
    (tmp_path / "ptx" / "ranks.bundle").write_bytes(ptx_bundle(RANKS).to_bytes())
    counts = zip(hardware_ptx.METRICS.values(), (0, sectors, "1,000"), strict=True)
    rows = ['"ID","Metric Name","Metric Value"', *(f'"0","{name}","{n}"' for name, n in counts)]
    tool(tmp_path, "ncu", "cat <<END\n==PROF== Connected\n" + "\n".join(rows) + "\nEND")
    tool(tmp_path, "compute-sanitizer", f"echo '========= ERROR SUMMARY'; exit {status}")
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.hardware", "check", tmp_path, "--only", "ptx"],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    outputs, verdict, counted = done.stdout.splitlines()[-3:]
    assert outputs == "ok   ranks: Y is identical, on Fake GPU", done.stderr
    assert [line.startswith("ok") for line in (verdict, counted)] == [holds, holds]
    assert f"global_sectors 12 here, {sectors} by ncu" in counted
    assert done.returncode == (not holds)
