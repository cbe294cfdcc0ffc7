from dataclasses import replace

import pytest

from explorer import Argument, Bundle, InputError, read_launch
from tests.support import DATA, SAMPLES, compiled

SOURCE = """// launch: grid={n / 8}x{(m+7)//8} shared={4*n} flops={2*n*n*m}
// arg %a: random {n}x{m}
// arg %n: {n}
// size n: 64 cpu=16 sweep=32, 8
// size m: 20
"""


def facts(launch):
    a, n = launch.arguments
    return launch.grid, launch.shared, launch.flops, a.shape, n.value


def test_all_follows_a_named_size():
    launch = read_launch(SOURCE)
    assert facts(launch) == ((8, 3, 1), 256, 163840, (64, 20), 64)
    assert facts(launch.resized({"n": 8})) == ((1, 3, 1), 32, 2560, (8, 20), 8)
    assert facts(launch.for_cpu()) == ((2, 3, 1), 64, 10240, (16, 20), 16)
    assert [size.points for size in launch.sizes] == [(8, 32), (20, 40, 80)]


def test_what_a_user_chose_is_kept_for_the_cpu():
    launch = read_launch(SOURCE)
    for chosen in (launch.resized({"n": 64}), replace(launch, grid=(1, 1, 1))):
        assert chosen.for_cpu() == chosen
    refilled = launch.with_argument(Argument("a", "ramp")).for_cpu()
    assert refilled.arguments[-1] == Argument("a", "ramp", (16, 20))


def test_a_size_that_cannot_be_followed_is_refused():
    launch = read_launch(SOURCE)
    with pytest.raises(InputError, match="12 is no multiple of 8"):
        launch.resized({"n": 12})
    with pytest.raises(InputError, match="no size 'k'; there is n, m"):
        launch.resized({"k": 8})
    with pytest.raises(InputError, match="the shape of a was set by hand"):
        launch.with_argument(Argument("a", "file", npy=b"x")).resized({"n": 8})


def test_a_size_that_no_formula_uses_is_prose():
    assert read_launch("// size n: the rows\n// launch: grid=2") == read_launch("// launch: grid=2")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("launch: grid={k}", "no size 'k'"),
        ("launch: grid={n**n}", "may use sizes"),
        ("launch: grid={n/0}", "divides by 0"),
        ("launch: grid={n-8}", "sizes above 0"),
        ("launch: block={n}", "can follow a size"),
        ("launch: flops=-1", "above 0"),
        ("size n: 8 gpu=4", "no setting of a size"),
    ],
)
def test_a_bad_formula_is_an_error_on_its_line(line, words):
    with pytest.raises(InputError, match=words) as caught:
        read_launch(f"// size n: 8\n// launch: grid={{n}}\n// {line}")
    assert caught.value.line == 3


def test_a_bundle_keeps_its_formulas():
    bundle = Bundle.from_bytes(compiled(SAMPLES["coopmatrix_gemm_8"].source).bundle.to_bytes())
    launch = bundle.launch.resized({"n": 128})
    assert launch.grid == (16, 16, 1)
    assert [argument.shape or argument.value for argument in launch.arguments] == [
        (128, 128)
    ] * 3 + [128]


def test_a_frozen_bundle_with_sizes_and_resources_opens():
    bundle = Bundle.from_bytes((DATA / "format1-sized.bundle").read_bytes())
    assert (bundle.launch.grid, bundle.launch.for_cpu().grid) == ((8, 8, 1), (2, 2, 1))
    assert (bundle.resources.registers, len(bundle.sass_digest)) == (154, 64)
