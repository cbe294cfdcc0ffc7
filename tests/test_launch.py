import pytest

from explorer import Argument, Bundle, InputError, Launch, read_launch
from explorer.kernel import Kernel, Parameter
from explorer.launch import completed
from tests.support import DATA, SAMPLES, compiled


def test_comments_are_read():
    source = "// launch: grid = 4, 2 block=64 shared=1024\r\n  // arg %a: ramp 8x4\n// arg @n: -0x10\n// expect: %a = a * n\n"
    assert read_launch(source) == Launch(
        grid=(4, 2, 1),
        block=(64, 1, 1),
        shared=1024,
        arguments=(Argument("a", "ramp", (8, 4)), Argument("n", "value", (), -16)),
        expectations=(("a", "a * n"),),
    )


def test_without_a_launch_line_comments_are_prose():
    assert read_launch("// arg %a: the input\n// expect: nothing") == Launch()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("launch: grid=0", "sizes above 0"),
        ("launch: grid=1x1x1x1", "up to three"),
        ("launch: threads=4", "no launch setting"),
        ("arg a: /etc/passwd.npy", "can be random, ramp"),
        ("expect: c", "write an expectation"),
    ],
)
def test_a_bad_comment_is_an_error_on_its_line(line, words):
    with pytest.raises(InputError, match=words) as caught:
        read_launch(f"// launch:\n// {line}")
    assert caught.value.line == 2


def test_the_signature_fills_in_the_rest():
    parameters = (
        Parameter("a", "buffer", "f16", (None, 8)),
        Parameter("N", "spec", "i32", default=64),
    )
    launch = completed(Launch(), Kernel("k", "cuda", parameters, (32, 1, 1)))
    assert launch.arguments == (Argument("a", "random", (256, 8)), Argument("N", "value", (), 64))
    assert (launch.grid, launch.block) == ((1, 1, 1), (32, 1, 1))


@pytest.mark.parametrize("name", ["tma_copy", "coopmatrix_gemm_8"])
def test_a_bundle_survives_its_file(name):
    launch = read_launch(SAMPLES[name].source).with_argument(Argument("src", "file", npy=b"data"))
    bundle = compiled(SAMPLES[name].source, launch=launch).bundle
    assert Bundle.from_bytes(bundle.to_bytes()) == bundle


def test_a_frozen_cuda_bundle_of_format_1_opens():
    bundle = Bundle.from_bytes((DATA / "format1-tma_copy.bundle").read_bytes())
    assert (bundle.arch, bundle.launch.grid, bundle.launch.expectations) == (
        "sm_90a",
        (8, 8, 1),
        (("dst", "src + 1"),),
    )
    assert bundle.kernel.parameters[0].tensor_map.box == (32, 64)
    assert b".entry tma_copy" in bundle.code


def test_a_damaged_bundle_is_refused():
    with pytest.raises(InputError, match="damaged"):
        Bundle.from_bytes((DATA / "format1-tma_copy.bundle").read_bytes()[:-40])
