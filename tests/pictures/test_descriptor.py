"""What a descriptor's picture knows. `tests/ui/test_pictures.py` checks what is drawn from it."""

import json

import pytest

from explorer.pictures.catalogue import picture_at, picture_finder, picture_json, pictures_of
from tests.pictures.sources import BARRIER, line_with, map_type, pictured, tma_load
from tests.support import SAMPLES, traced


def verdicts(picture):
    return [landing.verdict for landing in picture.landings.values()]


@pytest.fixture(scope="module")
def hosted():
    return traced(SAMPLES["tma_static_box"].source, "canonicalize,nvgpu-fold")


def test_coordinates_are_written_innermost_first():
    picture = pictured(tma_load("2x2x4x8x16xf16", "3x4x5x?x64", (1, 2, 3, -4, 8)), "async.load")
    assert (picture.box, picture.tensor) == ((2, 2, 4, 8, 16), (3, 4, 5, None, 64))
    assert (picture.corner, picture.copy, picture.element_bytes) == ((1, 2, 3, -4, 8), "load", 2)
    assert verdicts(picture) == ["known", "known", "unknown", "unknown"]


@pytest.mark.parametrize(
    ("text", "name", "tensor", "copy"),
    [
        ("!map = ", "", "%from", "load"),
        ("%dst = nvgpu", "", "%to", "store"),
        ("%spare = ", "", "%to", ""),
        ("gpu.func", "", "%from", "load"),
        ("gpu.func", "%dst", "%to", "store"),
        ("prefetch", "", "%to", "store"),
        ("async.load", "", "%from", "load"),
    ],
)
def test_a_descriptor_is_followed_from_the_host_to_its_copy(hosted, text, name, tensor, copy):
    picture = pictured(hosted, text, name)
    assert (picture.tensor, picture.tensor_from, picture.copy) == ((16, 32), tensor, copy)
    assert verdicts(picture) == ["known", "refused", "refused", "known"]


def test_launch_comments_size_a_kernels_tensor():
    source = SAMPLES["tma_copy"].source.replace("zeros 256x512", "zeros 100x200")
    picture = pictured(source, "async.store")
    assert (picture.tensor, picture.tensor_from) == ((100, 200), "// arg %dst")
    assert (picture.corner, picture.coordinates) == ((None, None), ("%row", "%col"))
    assert pictured(source.replace("// arg", "//"), "async.store").tensor == (None, None)


def test_a_fold_makes_a_coordinate_known():
    source = tma_load().replace("%at0 = arith.constant 12", "%six = arith.constant 6")
    trace = traced(source.replace("  %u =", "  %at0 = arith.addi %six, %six : index\n  %u ="))
    changes = pictures_of(trace)[line_with(trace, "async.load").id]
    assert [(step, picture["corner"]) for step, picture in changes] == [
        (0, (None, 32)),
        (1, (12, 32)),
    ]


@pytest.mark.parametrize(
    ("source", "verdict", "words", "fitting"),
    [
        (tma_load(swizzle="swizzle_64b"), "refused", "wider than swizzle_64b", 16),
        (tma_load("16x8xf32", swizzle="swizzle_64b"), "unknown", "narrower than", 16),
        (tma_load(tensor="20x41"), "refused", "the tensor's row is 164 bytes", None),
        (tma_load("16x32xi32", oob="nan"), "refused", "needs a floating-point", None),
        (tma_load(interleave="interleave_16b"), "refused", "needs rank 3", None),
        (
            tma_load("2x8x8xf32", "4x8x8", (0, 0, 0), interleave="interleave_16b"),
            "unknown",
            "interleaved",
            None,
        ),
        (f"func.func private @f(%d: {map_type('?x8xf32')}) {{ return }}", "unknown", "sizes", None),
        (f"func.func private @f(%d: {map_type('8x64xi4')}) {{ return }}", "unknown", "i4", None),
    ],
)
def test_no_landing_is_guessed(source, verdict, words, fitting):
    picture = pictured(source, "swizzle")
    landing = picture.landings[picture.settings["swizzle"]]
    assert (landing.verdict, landing.fitting_row) == (verdict, fitting)
    assert words in landing.reasons[0]


def test_the_box_is_the_one_that_the_driver_is_given():
    picture = pictured(tma_load().replace("box[16, 32]", "box[8, 32]"), "async.load")
    assert picture.box == (8, 32)
    assert "type says 16x32" in picture.warnings[0]


def test_an_old_spelling_is_pictured_before_it_is_respelled():
    old = BARRIER.replace("group<", "barrier<", 1)
    trace = traced(tma_load().replace(BARRIER, old).replace("%bar[%at0]", "%bar"), "")
    assert trace.steps[0].kind == "upgrade"
    assert pictured(trace, "async.load").corner == (12, 32)


@pytest.mark.parametrize("name", ["tma_static_box", "mma_sync", "nv_matrices", "subgroup_mma"])
def test_the_marked_lines_are_those_with_a_picture(name):
    trace = traced(SAMPLES[name].source, "")
    marked = {line.id for line in filter(picture_finder(trace.input), trace.input)}
    assert marked == {line.id for line in trace.input if picture_at(trace, 0, line.id)}
    assert len(marked) >= 3
    assert all(json.dumps(picture_json(trace, 0, line)) for line in marked)


def test_text_in_a_string_is_no_descriptor():
    trace = traced(f'func.func private @f() attributes {{note = "%d: {map_type()}"}}', "")
    assert pictures_of(trace) == {}


@pytest.mark.parametrize("name", ["tma_static_box", "tma_copy", "nv_matrices"])
def test_the_changes_give_each_steps_picture(name):
    trace = traced(SAMPLES[name].source, SAMPLES[name].pipeline)
    changes, has_picture = pictures_of(trace), picture_finder(trace.input)
    for step, listing in enumerate(trace.listings()):
        for line in filter(has_picture, listing):
            latest = [picture for first, picture in changes[line.id] if first <= step][-1]
            assert latest == picture_json(trace, step, line.id)
