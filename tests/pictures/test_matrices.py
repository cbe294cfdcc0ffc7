import pytest

from tests.pictures.sources import MATRICES, pictured
from tests.support import traced


@pytest.fixture(scope="module")
def trace():
    return traced(MATRICES, "")


@pytest.mark.parametrize(
    ("text", "tile", "stride", "pointee_bytes", "by_columns"),
    [
        ("%a =", ("A", "%a", "f16", (16, 8)), 40, 2, False),
        ("%b =", ("B", "%b", "f16", (8, 32)), 2, 16, True),
        ("KHR.CooperativeMatrixStore", ("C", "%d", "f32", (16, 32)), None, 4, False),
        ("%old =", ("M", "%old", "i32", (8, 16)), 40, 4, True),
        ("NV.CooperativeMatrixStore", ("M", "%old", "i32", (8, 16)), 2, 4, None),
        ("%g =", ("B", "%g", "f16", (16, 16)), 64, 2, True),
    ],
)
def test_an_access_has_its_tile_stride_and_layout(
    trace, text, tile, stride, pointee_bytes, by_columns
):
    found = pictured(trace, text)
    assert (found.tile.role, found.tile.value, found.tile.element, found.tile.shape) == tile
    assert (found.stride, found.pointee_bytes) == (stride, pointee_bytes)
    assert (found.by_columns, found.warnings) == (by_columns, ())
    assert "driver's secret" in found.notes[0]


def test_a_short_stride_is_pointed_out():
    found = pictured(MATRICES.replace("Constant 40", "Constant 7"), "%a =")
    assert "shorter than a row of 16 bytes" in found.warnings[0]


def test_a_product_has_four_tiles(trace):
    tiles = pictured(trace, "MulAdd").tiles
    assert [(tile.value, tile.shape) for tile in tiles] == [
        ("%a", (16, 8)),
        ("%b", (8, 32)),
        ("%c", (16, 32)),
        ("%d", (16, 32)),
    ]


def test_a_product_of_integers_says_which_are_signed():
    integers = MATRICES.replace("xf16, S", "xi8, S").replace("xf32, S", "xi32, S")
    notes = pictured(integers.replace("%b, %c :", "%b, %c, <BSigned|AccSat> :"), "MulAdd").notes
    assert notes[1].endswith("it names B.")
    assert "saturates" in notes[2]
