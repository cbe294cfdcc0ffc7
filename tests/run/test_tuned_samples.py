"""What can be known of the tuned GEMMs with no GPU. `benchmarks.hardware` times them on one."""

import subprocess
from dataclasses import replace

import pytest

from explorer import DeviceError, InputError, read_launch, run_bundle
from tests.support import SAMPLES, compiled, devices, need_lavapipe, program, stage


def test_the_vulkan_gemm_is_right_when_scaled_to_8x8():
    need_lavapipe()
    source = SAMPLES["coopmatrix_gemm_tuned"].source
    for old, new in {
        "16x16x": "8x8x",
        "%T = spirv.Constant 16": "%T = spirv.Constant 8",
        "%threads = spirv.Constant 128": "%threads = spirv.Constant 32",
        '"LocalSize", 128': '"LocalSize", 32',
        "n/128": "n/64",
        "(Unroll)": "(DontUnroll)",  # unrolled, lavapipe takes half a minute to compile it
    }.items():
        assert old in source
        source = source.replace(old, new)
    launch = read_launch(source).resized({"n": 192})
    if not any(device.is_gpu for device in devices("vulkan")):
        with pytest.raises(DeviceError, match=r"32768 bytes of shared memory.* takes 37888"):
            run_bundle(compiled(source, launch=launch).bundle, "vulkan")
    source = source.replace("array<2560", "array<1280")  # its tiles are half as high
    (output,) = run_bundle(compiled(source, launch=launch).bundle, "vulkan").outputs
    assert output.check.matches


def test_the_wgmma_gemm_keeps_its_ring_in_step_from_tile_to_tile():
    source = SAMPLES["wgmma_gemm_tuned"].source
    launch = replace(read_launch(source).resized({"n": 512}), grid=(3, 1, 1))  # for eight tiles
    (output,) = run_bundle(compiled(source, launch=launch).bundle, "cpu").outputs
    assert output.values.shape == (512, 512)
    assert output.check.matches


def test_the_wgmma_gemm_stores_pairs_and_neither_spills_nor_serializes(tmp_path):
    ptx = stage(compiled(SAMPLES["wgmma_gemm_tuned"].source), "ptx")
    stores = {line.split()[0] for line in ptx.splitlines() if line.strip().startswith("st.")}
    assert stores == {"st.global.v2.b32"}
    (tmp_path / "k.ptx").write_text(ptx)
    line = [program("ptxas"), "-v", "-arch=sm_90a", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin"]
    report = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert " 0 bytes spill stores" in report
    assert "serialized" not in report


def test_the_wgmma_gemm_refuses_a_size_that_does_not_fill_its_tiles():
    with pytest.raises(InputError, match="384 is no multiple of 256"):
        read_launch(SAMPLES["wgmma_gemm_tuned"].source).resized({"n": 384})
