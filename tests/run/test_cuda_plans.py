"""What a run asks of the CUDA driver. The stand-in reads as many words as the PTX declares."""

import pytest

from explorer import Argument, DeviceError, InputError, read_launch
from tests.support import SAMPLES, compiled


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
    assert [one.timing.median_us > 0 for one in result.launches] == [True, True]
    assert result.timing.median_us == sum(one.timing.median_us for one in result.launches)
    # The stand-in computes nothing, and the reference notices.
    assert result.reference.verdict == "differs"
