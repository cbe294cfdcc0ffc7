"""An output is drawn as it is: nothing is dropped, rounded away or hidden by sampling."""

import numpy as np
import pytest

from explorer.run.expect import checked_output
from explorer.run.remote import wire
from explorer.run.result import Output
from explorer.web.heat_map import ABOVE, BELOW, EMPTY, NAN, SHADES, WRONG, heat_map, texts


def drawn(values, dtype=None):
    return heat_map(Output("x", np.array(values, dtype)))


def test_a_column_that_is_not_finite_keeps_its_place():
    found = drawn([[0, np.nan, np.inf, 2], [1, np.nan, -np.inf, 2]], "f4")
    assert (found.rows, found.columns, found.low, found.high) == (2, 4, "0.0", "2.0")
    assert found.shades == [0, NAN, ABOVE, SHADES, SHADES // 2, NAN, BELOW, SHADES]
    assert found.counts == {"NaN": 2, "+inf": 1, "-inf": 1}
    assert (drawn([np.nan]).shades, drawn([np.nan]).low) == ([NAN], "")


@pytest.mark.parametrize(
    ("dtype", "values", "words"),
    [
        ("f4", [3e-8, -0.0, 3.4e38, 0.1], ["3e-08", "-0.0", "3.4e+38", "0.1"]),
        ("f8", [3e-8, 1 + 2**-52], ["3e-08", "1.0000000000000002"]),
        ("f2", [65504, 2**-24], ["65504.0", "5.9604645e-08"]),
        ("i8", [2**63 - 1, -(2**53) - 1], ["9223372036854775807", "-9007199254740993"]),
        ("u8", [2**64 - 1], ["18446744073709551615"]),
        ("?", [True, False], ["1", "0"]),
    ],
)
def test_a_value_is_written_exactly(dtype, values, words):
    assert texts(np.array(values, dtype)) == drawn(values, dtype).values == words


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("f8", [-1.7e308, 0, 1.7e308]),
        ("f8", [0, 1e-323, 2e-323]),
        ("f2", [-65504, 0, 65504]),
        ("i8", [2**63 - 3, 2**63 - 2, 2**63 - 1]),
        ("i8", [-(2**63), 0, 2**63 - 1]),
        ("i1", [-100, 0, 100]),
    ],
)
def test_the_scale_spans_any_values(dtype, values):
    assert drawn(values, dtype).shades == [0, SHADES // 2, SHADES]


def test_equal_values_have_one_shade():
    assert set(drawn(np.full((3, 3), 7)).shades) == set(drawn([0.0, -0.0]).shades) == {SHADES // 2}


@pytest.mark.parametrize("shape", [(1000, 777), (70_001,), (3, 50, 301), (5000, 1), (1, 5000)])
def test_sampling_hides_no_wrong_or_odd_element(shape):
    wanted = np.ones(shape)
    wanted.flat[[1234, 3001]] = np.nan, -7
    got = wanted.astype("f4")
    got.flat[-1] = 1.5
    output = wire.decode(wire.encode(checked_output("c", "a", wanted, got, "f32", None)))
    found = heat_map(output)
    assert max(found.rows, found.columns) <= 128
    assert found.counts == {"wrong": 1, "NaN": 1}
    at = found.shades.index(WRONG)
    assert (found.indices[at], found.values[at], found.expected[at]) == (got.size - 1, "1.5", "1.0")
    assert [found.indices[found.shades.index(shade)] for shade in (NAN, 0)] == [1234, 3001]


def test_a_vector_is_wrapped_with_nothing_added():
    found = drawn(np.arange(37))
    assert (found.rows, found.columns) == (3, 16)
    assert (found.values[:37], set(found.shades[37:])) == (list(map(str, range(37))), {EMPTY})
