"""What a run asks of the CUDA driver. The stand-in reads as many words as the PTX declares."""

import os
import re
from dataclasses import replace

import pytest

from explorer import Argument, DeviceError, InputError, read_launch, run_bundle
from tests.support import SAMPLES, command, compiled


def bundle(name, *arguments):
    launch = read_launch(SAMPLES[name].source)
    for argument in arguments:
        launch = launch.with_argument(argument)
    return compiled(SAMPLES[name].source, launch=launch).bundle


def test_the_gemm_gets_tensor_maps_a_memref_and_a_scalar(fake_cuda):
    _, log = fake_cuda(bundle("wgmma_gemm", Argument("A", "random", (1024, 1024))))
    assert log == [
        "map type 6 sizes 1024 1024 strides 2048 box 64 128 interleave 0 swizzle 3 l2 0 oob 0",
        "map type 6 sizes 1024 1024 strides 2048 box 64 64 interleave 0 swizzle 3 l2 0 oob 0",
        "launch 8x8x1 128x1x1 shared 98304 words map map buffer buffer 0 1024 1024 1024 1 1024",
    ]


def test_tensor_map_sizes_go_innermost_first(fake_cuda):
    _, log = fake_cuda(bundle("tma_copy"))
    assert (
        log[0]
        == "map type 7 sizes 512 256 strides 2048 box 64 32 interleave 0 swizzle 0 l2 0 oob 0"
    )


def test_a_static_memref_is_seven_words(fake_cuda):
    _, log = fake_cuda(bundle("mma_sync"), sm=86)
    assert log == [
        "launch 1x1x1 32x1x1 shared 0 words buffer buffer 0 16 16 16 1 buffer buffer 0 8 16 16 1 buffer buffer 0 16 8 8 1"
    ]


def test_time_comes_from_graph_replay_and_a_wrong_output_is_caught(fake_cuda):
    result, _ = fake_cuda(bundle("mma_sync"))
    assert result.timing.median_us == pytest.approx(5 + 8 / 100)
    assert result.timing.method == "30 replays of a CUDA graph of 100 launches"
    assert (result.device.name, result.stdout) == ("Fake GPU", "hello from the kernel\n")
    assert not result.outputs[0].check.matches  # the stand-in computes nothing


def test_failures_are_explained(fake_cuda):
    with pytest.raises(DeviceError, match=r"needs a Hopper GPU.*sm_86"):
        fake_cuda(bundle("tma_copy"), sm=86)
    with pytest.raises(DeviceError, match=r"sm_90 needs a Hopper GPU .* or later.*sm_86"):
        fake_cuda(replace(bundle("mma_sync"), arch="sm_90"), sm=86)
    with pytest.raises(DeviceError, match=r"needs a Hopper GPU.*sm_100\)\. Compile for sm_100a,"):
        fake_cuda(bundle("tma_copy"), sm=100)
    with pytest.raises(DeviceError, match=r"sm_100a needs a Blackwell GPU .*sm_120"):
        fake_cuda(replace(bundle("mma_sync"), arch="sm_100a"), sm=120)
    with pytest.raises(DeviceError, match="outside its buffers"):
        fake_cuda(bundle("tma_copy"), fault=700)
    with pytest.raises(InputError, match="rejects the tensor map of src"):
        fake_cuda(bundle("tma_copy", Argument("src", "random", (100, 201))))


def test_all_four_attributes_reach_the_driver_by_value_too(fake_cuda):
    source = (
        SAMPLES["tma_static_box"]
        .source.replace("16x32", "2x8x8")
        .replace("[%c0, %c0]", "[%c0, %c0, %c0]")
        .replace("2048", "512")
    )
    source = (
        source.replace("box[", "box[2, ")
        .replace("swizzle_128b", "swizzle_32b")
        .replace("= zero", "= nan")
        .replace("interleave = none", "interleave = interleave_32b")
    )
    _, log = fake_cuda(compiled(source, tensor_maps="value").bundle)
    assert log[1:] == [
        "map type 7 sizes 8 8 2 strides 32 256 box 8 8 2 interleave 2 swizzle 1 l2 2 oob 1",
        "launch 1x1x1 1x1x1 shared 0 words map-by-value map-by-value",
    ]


def test_each_launch_of_a_program_is_timed(fake_cuda):
    program = bundle("host_program")
    result, _ = fake_cuda(program)
    assert [launch.timing.median_us > 0 for launch in result.launches] == [True, True]
    assert result.timing.median_us == sum(launch.timing.median_us for launch in result.launches)
    # The stand-in computes nothing, and the reference notices.
    assert result.reference.verdict == "differs"


@pytest.mark.parametrize("driver", [12030, 12070, 12080, 13000])
def test_every_driver_from_545_on_runs_and_times(fake_cuda, driver):
    kernel = bundle("tma_copy")
    assert b".version 8.3" in kernel.code
    assert fake_cuda(kernel, driver=driver)[0].timing.median_us == pytest.approx(5.08)


def test_an_older_driver_is_named_and_auto_falls_back(fake_cuda):
    with pytest.raises(DeviceError, match=r"CUDA 12\.2.*545 or later"):
        fake_cuda(bundle("mma_sync"), driver=12020)
    assert re.search(
        r"missing +cuda +the driver is for CUDA 12\.2", command("doctor", env=os.environ).stdout
    )
    result, _ = fake_cuda(bundle("mma_sync"), driver=12020, device="auto")
    assert (result.device.api, result.outputs[0].check.matches) == ("cpu", True)


def test_the_stand_in_refuses_newer_ptx(fake_cuda):
    kernel = bundle("mma_sync")
    with pytest.raises(DeviceError, match="UNSUPPORTED_PTX_VERSION"):
        fake_cuda(replace(kernel, code=kernel.code.replace(b".version 8.3", b".version 8.4")))


def program(*launches):
    return f"""module attributes {{gpu.container_module}} {{
  gpu.module @m {{
    memref.global "private" @count : memref<1xi32> = dense<0>
    gpu.func @add() kernel {{
      %i = arith.constant 0 : index
      %one = arith.constant 1 : i32
      %g = memref.get_global @count : memref<1xi32>
      %old = memref.load %g[%i] : memref<1xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %g[%i] : memref<1xi32>
      gpu.return
    }}
    gpu.func @show() kernel {{
      %i = arith.constant 0 : index
      %g = memref.get_global @count : memref<1xi32>
      %now = memref.load %g[%i] : memref<1xi32>
      gpu.printf "%d\\n", %now : i32
      gpu.return
    }}
  }}
  func.func @main() {{
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c16 = arith.constant 16 : index
    {" ".join(f"gpu.launch_func @m::{launch} threads in (%c1, %c1, %c1)" for launch in launches)}
    return
  }}
}}"""


ONE_BLOCK = "blocks in (%c1, %c1, %c1)"


def test_a_modules_globals_last_from_launch_to_launch(fake_cuda):
    source = program(f"@add {ONE_BLOCK}", f"@add {ONE_BLOCK}", f"@show {ONE_BLOCK}")
    whole = compiled(source).bundle
    assert run_bundle(whole, "cpu").stdout == "2\n"
    # The stand-in counts its launches there. Those that only take times must leave no trace.
    assert [re.search(r"count (\d+)", line)[1] for line in fake_cuda(whole)[1]] == ["0", "1", "2"]
    assert b"ld.global" in dict(whole.program.kernels)["m::show"].code


def test_a_launch_in_clusters(fake_cuda):
    clustered = "@add clusters in ({}, %c1, %c1) blocks in (%c16, %c1, %c1)".format
    result, log = fake_cuda(compiled(program(clustered("%c2"))).bundle)
    assert log[0].startswith("launch 16x1x1 1x1x1 cluster 2x1x1")
    assert result.timing.median_us == pytest.approx(5.08)
    with pytest.raises(DeviceError, match=r"in these clusters .CUDA_ERROR_INVALID_CLUSTER_SIZE"):
        fake_cuda(compiled(program(clustered("%c16"))).bundle)
