"""The lanes, against the formulas of the PTX ISA's "Matrix Fragments" sections."""

import pytest

from tests.pictures.sources import ldmatrix, mma, pictured

# The row and the column of element i in the lane with groupID g and threadID_in_group t.
FORMULAS = {
    "f16": (
        lambda g, t, i: (g + 8 * (i in (2, 3, 6, 7)), 2 * t + (i & 1) + 8 * (i >= 4)),
        lambda g, t, i: (2 * t + (i & 1) + 8 * (i >= 2), g),
    ),
    "f32": (lambda g, t, i: (g + 8 * (i % 2), t + 4 * (i >= 2)), lambda g, t, i: (t + 4 * i, g)),
    "f64": (
        lambda g, t, i: (g, 2 * i + t) if i % 2 == 0 else (g + 8, 2 * i - 2 + t),
        lambda g, t, i: (t + 4 * i, g),
    ),
    "i8": (
        lambda g, t, i: (g if i < 4 or 8 <= i < 12 else g + 8, 4 * t + (i & 3) + 16 * (i >= 8)),
        lambda g, t, i: (4 * t + (i & 3) + 16 * (i >= 4), g),
    ),
    "i4": (
        lambda g, t, i: (g if i < 8 or 16 <= i < 24 else g + 8, 8 * t + (i & 7) + 32 * (i >= 16)),
        lambda g, t, i: (8 * t + (i & 7) + 32 * (i >= 8), g),
    ),
}
SHAPES = {
    "f16": [(16, 8), (16, 16)],
    "bf16": [(16, 8), (16, 16)],
    "f32": [(16, 4), (16, 8)],
    "f64": [(8, 4), (16, 4), (16, 8), (16, 16)],
    "i8": [(8, 16), (16, 16), (16, 32)],
    "i4": [(8, 32), (16, 32), (16, 64)],
}


def accumulator(g, t, i):
    return g + 8 * (i >= 2), 2 * t + (i & 1)


@pytest.mark.parametrize(
    ("element", "m", "k"), [(element, *shape) for element in SHAPES for shape in SHAPES[element]]
)
def test_mma_sync_follows_the_ptx_isa(element, m, k):
    picture = pictured(mma(m, k, element), "mma.sync")
    formulas = (*FORMULAS[element.lstrip("b")], accumulator)
    assert [part.shape for part in picture.fragments] == [(m, k), (k, 8), (m, 8)]
    for fragment, formula in zip(picture.fragments, formulas, strict=True):
        count = fragment.shape[0] * fragment.shape[1] // 32
        wanted = [[formula(*divmod(lane, 4), i) for i in range(count)] for lane in range(32)]
        assert list(map(list, fragment.places)) == wanted


@pytest.mark.parametrize("source", [mma(16, 16, "f16", n=16), mma(8, 8, "f16"), ldmatrix(3)])
def test_a_shape_that_ptx_lacks_gets_no_layout(source):
    picture = pictured(source, "nvgpu.")
    assert picture.fragments == ()
    assert "there is no layout" in picture.warnings[0]


@pytest.mark.parametrize(
    ("source", "tiles", "lane_6"),
    [
        (ldmatrix(4), 4, ((1, 4), (1, 5))),
        (ldmatrix(2, transpose="true"), 2, ((4, 1), (5, 1))),
        (ldmatrix(1, 1, "f32"), 1, ((1, 2),)),
        (ldmatrix(2, 4, "i8"), 2, ((1, 8), (1, 9), (1, 10), (1, 11))),
    ],
)
def test_four_lanes_share_a_row_of_ldmatrix(source, tiles, lane_6):
    fragments = pictured(source, "nvgpu.ldmatrix").fragments
    assert [(part.first_row, part.first_supplier) for part in fragments] == [
        (tile, 8 * tile) for tile in range(tiles)
    ]
    assert {part.places[6] for part in fragments} == {lane_6}
