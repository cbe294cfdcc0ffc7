import io

import numpy as np
import pytest

from explorer import Argument, Bundle, InputError, Launch
from explorer.ir import floats
from explorer.kernels.kernel import Kernel, Parameter
from explorer.run import expect
from explorer.run.data import from_device, make_inputs, to_device


def made(element, shape, argument, seed=0):
    kernel = Kernel("k", "cuda", (Parameter("a", "buffer", element, shape),), (1, 1, 1))
    return make_inputs(Bundle(kernel, Launch(seed=seed, arguments=(argument,)), b""))[0]


def file(values):
    np.save(data := io.BytesIO(), values)
    return Argument("a", "file", npy=data.getvalue())


def test_fills():
    assert made("i8", (2, 2), Argument("a", "ramp", (2, 2))).tolist() == [[0, 1], [2, 3]]
    assert made("i8", (), Argument("a", "value", (), 255)) == -1
    first, again, other = (
        made("f16", (None,), Argument("a", "random", (99,)), seed) for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


def test_bf16_rounds_to_even():
    values = made("bf16", (3,), file(np.array([1 + 2**-8, 1 + 3 * 2**-8, np.nan])))
    assert values[:2].tolist() == [1, 1 + 2**-6]
    assert to_device(values, "bf16").tolist() == [0x3F80, 0x3F82, 0x7FC0]


@pytest.mark.parametrize(
    ("element", "argument", "words"),
    [
        ("i32", file(np.array([0.5, 1])), "does not fit i32"),
        ("i8", file(np.array([300, 1])), "does not fit i8"),
        ("f16", file(np.array([1e9, 1])), "does not fit f16"),
        ("f32", file(np.zeros(3)), "must be 2, not 3"),
        ("f32", file(np.array([{}, {}])), "no .npy array"),
        ("f32", Argument("a", "file", npy=b"1,2"), "no .npy array"),
        ("i8", Argument("a", "value", (2,), 1.5), "cannot hold"),
        ("f32", Argument("a", "zeros", (2**30,)), "limit is 1 GiB"),
    ],
)
def test_data_that_would_be_misread_is_refused(element, argument, words):
    with pytest.raises(InputError, match=words):
        made(element, (2,), argument)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ((None,), "a must have 1 dimension of any size, such as 12, not 3x4"),
        ((None, 6), "a must have 2 dimensions of sizes (any, 6), such as 2x6, not 3x4"),
    ],
)
def test_a_wrong_shape_is_told_what_is_wanted(shape, words):
    with pytest.raises(InputError) as refusal:
        made("f32", shape, file(np.zeros((3, 4))))
    assert refusal.value.message == words


def test_expectations_are_numpy():
    inputs = {"in": np.array([[1, 2], [3, 4]], "f2"), "n": np.array(2, "i4")}
    assert expect.evaluate("where(in > n, in @ in.T, -1e0)", inputs).tolist() == [
        [-1, -1],
        [11, 25],
    ]


@pytest.mark.parametrize(
    "text", ["a.__class__", "open('x')", "a[0]", "lambda: 1", "b", "a +", "exp(a, a)"]
)
def test_expectations_are_nothing_else(text):
    with pytest.raises(InputError, match="cannot compute"):
        expect.evaluate(text, {"a": np.ones(2)})


@pytest.mark.parametrize(
    ("wanted", "actual", "element", "wrong"),
    [
        ([1.0, 2.0], np.array([1.00001, 2], "f4"), "f32", 0),
        ([1.0, 2.0], np.array([1.01, np.nan], "f4"), "f32", 2),
        ([np.nan, np.inf], np.array([np.nan, np.inf], "f4"), "f32", 0),
        ([np.nan, np.inf], np.array([0, 0], "f4"), "f32", 2),
        ([2**31, 5], np.array([-(2**31), 6], "i4"), "i32", 1),
    ],
)
def test_comparison(wanted, actual, element, wrong):
    check = expect.compare("e", np.array(wanted), actual, element, None)
    assert (check.wrong, check.matches) == (wrong, wrong == 0)


def test_a_buffer_of_bf16_is_rounded_as_the_evaluator_rounds():
    halves = np.arange(2**16, dtype="u4") << 16
    values = np.concatenate([halves + low for low in (0, 0x7FFF, 0x8000, 0x8001)]).view("f4")
    values = values[~np.isnan(values)]
    with np.errstate(all="ignore"):
        wanted = floats.encode(values.astype("f8"), "bf16")
    stored = to_device(values, "bf16")
    assert np.array_equal(stored, wanted)
    assert np.array_equal(from_device(stored, "bf16"), floats.decode(wanted, "bf16"))
