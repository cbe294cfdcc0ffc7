"""ldmatrix, stmatrix, movmatrix and mma, on data laid out by the PTX ISA's formulas."""

import numpy as np
import pytest

from explorer.errors import InputError
from tests.ptx.fragments import (
    A_8_ROWS,
    A_16_ROWS,
    BITS,
    B,
    accumulator,
    by_group,
    held,
    metadata,
    random,
    registers,
    run,
    sparsified,
)

WARPS = 2
MMA = "mma.sync.aligned."
DENSE = [
    (shape, *types.split("."))
    for all_types, shapes in {
        "f32.f16.f16 f16.f16.f16 f32.bf16.bf16": "16x8 16x16",
        "f32.tf32.tf32": "16x4 16x8",
        "f64.f64.f64": "8x4 16x4 16x8 16x16",
        "f32.e4m3.e5m2 f16.e5m2.e4m3": "16x16 16x32",
        "s32.s8.u8 s32.u8.s8": "8x16 16x16 16x32",
        "s32.s4.u4 s32.u4.s4": "8x32 16x32 16x64",
        "s32.b1.b1": "8x128 16x128 16x256",
    }.items()
    for types in all_types.split()
    for shape in shapes.split()
]
SPARSE = [
    (k, selector, *types.split("."))
    for all_types, selectors in {
        "f32.f16.f16 f16.f16.f16 f32.bf16.bf16": {16: (0, 3), 32: (0, 1)},
        "f32.tf32.tf32": {8: (1, 2), 16: (0, 1)},
        "f32.e4m3.e5m2": {64: (0,)},
        "s32.s8.u8": {32: (0, 1), 64: (0,)},
        "s32.u4.s4": {64: (0, 1), 128: (0,)},
    }.items()
    for types in all_types.split()
    for k in selectors
    for selector in selectors[k]
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fragments(a, b, c, a_type, b_type, c_type):
    a_place = (A_8_ROWS if a.shape[1] == 8 else A_16_ROWS)[BITS[a_type]]
    return {
        "a": registers(held(a, by_group(a_place)), a_type),
        "b": registers(held(b, by_group(B[BITS[b_type]])), b_type),
        "c": registers(held(c, accumulator), c_type),
    }


def multiplied(name, given, rest=""):
    result, after, _ = run(f"{name} {{c}}, {{a}}, {{b}}, {{c}}{rest};", **given)
    return result, after["c"]


@pytest.mark.parametrize(("shape", "sums", "a_type", "b_type"), DENSE)
def test_mma(rng, shape, sums, a_type, b_type):
    m, k = map(int, shape.split("x"))
    a, b = random(rng, (WARPS, m, k), a_type), random(rng, (WARPS, k, 8), b_type)
    c = random(rng, (WARPS, m, 8), sums)
    name = f"{MMA}m{m}n8k{k}.row.col.{sums}.{a_type}.{b_type}.{sums}"
    differing = (a[:, :, :, None] != b[:, None]).sum(2)
    for ending, product in (
        {".and.popc": a @ b, ".xor.popc": differing} if a_type == "b1" else {"": a @ b}
    ).items():
        result, found = multiplied(name + ending, fragments(a, b, c, a_type, b_type, sums))
        assert np.array_equal(found, registers(held(product + c, accumulator), sums))
        assert not result.warnings
        assert sum(line.tensor_flops for line in result.counters) == WARPS * 2 * m * 8 * k


@pytest.mark.parametrize(("modifier", "wanted"), [(".satfinite", 2**31 - 1), ("", -(2**31) + 14)])
def test_integers_wrap_unless_they_saturate(modifier, wanted):
    a, b, c = np.ones((1, 8, 16), int), np.ones((1, 16, 8), int), np.full((1, 8, 8), 2**31 - 2)
    name = f"{MMA}m8n8k16.row.col{modifier}.s32.s8.s8.s32"
    _, found = multiplied(name, fragments(a, b, c, "s8", "s8", "s32"))
    assert set(found.view("i4").flat) == {wanted}


def test_tf32_drops_13_bits():
    a, b, c = np.full((1, 16, 4), 1 + 2**-10 + 2**-11), np.ones((1, 4, 8)), np.zeros((1, 16, 8))
    name = f"{MMA}m16n8k4.row.col.f32.tf32.tf32.f32"
    _, found = multiplied(name, fragments(a, b, c, "tf32", "tf32", "f32"))
    assert set(found.view("f4").flat) == {4 + 2**-8}


@pytest.mark.parametrize(
    ("mode", "steps"), [("rn", (0, 0)), ("rp", (4, 0)), ("rm", (0, 4)), ("rz", (0, 0))]
)
def test_f64_rounds_each_sum_as_it_is_told(mode, steps):
    signs = np.array([1.0, -1.0] * 4)
    a, b, c = np.full((1, 8, 4), 2.0**-60), np.ones((1, 4, 8)) * signs, np.ones((1, 8, 8)) * signs
    name = f"{MMA}m8n8k4.row.col.f64.f64.f64.f64.{mode}"
    _, found = multiplied(name, fragments(a, b, c, "f64", "f64", "f64"))
    assert (found.view("f8") == [1 + steps[0] * 2.0**-52, -1 - steps[1] * 2.0**-52]).all()


def test_a_sum_is_rounded_once():
    a, b, c = np.ones((1, 16, 8)), np.ones((1, 8, 8)), np.full((1, 16, 8), 2048.0)
    name = f"{MMA}m16n8k8.row.col.f16.f16.f16.f16"
    _, found = multiplied(name, fragments(a, b, c, "f16", "f16", "f16"))
    assert set(found.view("f2").flat) == {2056}


@pytest.mark.parametrize("sums", ["f16.f16", "f32.f16", "f32.f32"])
@pytest.mark.parametrize("layouts", ["row.col", "col.row"])
def test_mma_m8n8k4_is_four_products(rng, layouts, sums):
    def spread(matrices, type_, count, place):
        elements = [
            [matrices[lane % 16 // 4][place(lane, 4 * (lane >= 16), i)] for i in range(count)]
            for lane in range(32)
        ]
        return registers(np.array(elements), type_)

    along_k = lambda lane, high, i: (lane % 4 + high, i)  # noqa: E731
    across_k = lambda lane, high, i: (i + high, lane % 4)  # noqa: E731
    of_f32 = lambda lane, high, i: ((lane & 1) + (i & 2) + high, (i & 4) + (lane & 2) + (i & 1))  # noqa: E731
    a, b, c = (random(rng, (4, *shape), "f16") for shape in ((8, 4), (4, 8), (8, 8)))
    (d_type, c_type), place = sums.split("."), along_k if layouts == "row.col" else across_k
    places = {"f16": along_k, "f32": of_f32}
    wanted = spread(a @ b + c, d_type, 8, places[d_type])
    _, after, _ = run(
        f"{MMA}m8n8k4.{layouts}.{d_type}.f16.f16.{c_type} {{d}}, {{a}}, {{b}}, {{c}};",
        a=spread(a, "f16", 4, place),
        b=spread(b.swapaxes(1, 2), "f16", 4, place),
        c=spread(c, c_type, 8, places[c_type]),
        d=0 * wanted,
    )
    assert np.array_equal(after["d"], wanted)


@pytest.mark.parametrize(("k", "selector", "sums", "a_type", "b_type"), SPARSE)
def test_sparse_mma(rng, k, selector, sums, a_type, b_type):
    packed, b = random(rng, (WARPS, 16, k // 2), a_type), random(rng, (WARPS, k, 8), b_type)
    c, variant = random(rng, (WARPS, 16, 8), sums), "sp::ordered_metadata" if selector else "sp"
    a, nibbles = sparsified(rng, packed, a_type, is_ordered=bool(selector))
    given = fragments(packed, b, c, a_type, b_type, sums)
    given["e"] = metadata(rng, nibbles, a_type, selector)
    name = f"mma.{variant}.sync.aligned.m16n8k{k}.row.col.{sums}.{a_type}.{b_type}.{sums}"
    result, found = multiplied(name, given, f", %e0, {selector}")
    assert np.array_equal(found, registers(held(a @ b + c, accumulator), sums))
    assert not result.warnings


@pytest.mark.parametrize(
    ("variant", "word", "is_meant"),
    [
        ("sp", 0x11111111, True),
        ("sp", 0x44444445, False),
        ("sp::ordered_metadata", 0x11111111, False),
    ],
)
def test_metadata_with_no_meaning(variant, word, is_meant):
    a, b, c = np.ones((1, 16, 8)), np.ones((1, 16, 8)), np.zeros((1, 16, 8))
    given = fragments(a, b, c, "f16", "f16", "f32") | {"e": np.full((32, 1), word, "u4")}
    name = f"mma.{variant}.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
    result, _ = multiplied(name, given, ", %e0, 0")
    assert ["metadata" in found.message for found in result.warnings] == [True] * (not is_meant)


def test_sparse_mma_does_not_read_the_rows_that_it_skips():
    a, b, c = np.ones((1, 16, 8)), np.ones((1, 16, 8)), np.zeros((1, 16, 8))
    b[:, 3::4] = np.nan
    given = fragments(a, b, c, "f16", "f16", "f32") | {"e": np.full((32, 1), 0x44444444, "u4")}
    _, found = multiplied("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", given, ", %e0, 0")
    assert set(found.view("f4").flat) == {8}


@pytest.mark.parametrize(
    ("name", "rest", "reason"),
    [
        (f"{MMA}m16n8k32.row.col.f32.f16.f16.f32", "", "a shape that PTX lacks"),
        (f"{MMA}m16n8k16.col.row.f32.f16.f16.f32", "", "must be .row.col"),
        (f"{MMA}m16n8k16.row.col.f32.f16.bf16.f32", "", "do not go together"),
        (f"{MMA}m16n8k8.row.col.f32.f16.f16.f32", "", "needs 2 in operand 2, not 4"),
        ("mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32", ", %a0, 2", "selector below 2"),
    ],
)
def test_malformed_mma(name, rest, reason):
    given = {
        role: np.zeros((32, count), "u4") for role, count in zip("abc", (4, 2, 4), strict=True)
    }
    with pytest.raises(InputError, match=reason):
        multiplied(name, given, rest)


def tiles_and_rows(rng, count, turned):
    """Memory, each lane's offset in it, and what the lanes hold of the tiles at those."""
    memory = rng.integers(0, 2**16, (WARPS * 32, 8)).astype("u2")
    rows = rng.permutation(WARPS * 32).reshape(WARPS, 4, 8)
    tiles = memory[rows[:, :count]]
    tiles = tiles.swapaxes(2, 3) if turned else tiles
    pairs = [
        [tile[lane // 4, lane % 4 * 2 :][:2] for tile in warp]
        for warp in tiles
        for lane in range(32)
    ]
    offsets = 16 * rows
    offsets[:, count:] = 0x7FFFFFF1  # these lanes give no row
    return memory, offsets.reshape(-1, 1).astype("u4"), np.array(pairs).view("u4")[..., 0]


@pytest.mark.parametrize("turned", ["", ".trans"])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_ldmatrix(rng, count, turned):
    memory, offsets, wanted = tiles_and_rows(rng, count, turned)
    name = f"ldmatrix.sync.aligned.m8n8.x{count}{turned}.shared.b16"
    body = f"add.u32 %o0, %o0, %shared; {name} {{d}}, [%o0];"
    result, after, _ = run(body, memory, o=offsets, d=0 * wanted)
    assert np.array_equal(after["d"], wanted)
    assert not result.warnings


@pytest.mark.parametrize("turned", ["", ".trans"])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_stmatrix(rng, count, turned):
    memory, offsets, given = tiles_and_rows(rng, count, turned)
    name = f"stmatrix.sync.aligned.m8n8.x{count}{turned}.shared.b16"
    body = f"add.u32 %o0, %o0, %shared; {name} [%o0], {{d}};"
    result, _, after = run(body, 0 * memory, o=offsets, d=given)
    is_written = np.isin(16 * np.arange(len(memory)), offsets)
    assert np.array_equal(after.view("u2").reshape(-1, 8), memory * is_written[:, None])
    assert not result.warnings


def test_movmatrix(rng):
    tiles = rng.integers(0, 2**16, (WARPS, 8, 8)).astype("u2")
    body = "movmatrix.sync.aligned.m8n8.trans.b16 %d0, %d0;"
    _, after, _ = run(body, d=tiles.view("u4").reshape(-1, 1))
    assert np.array_equal(after["d"].view("u2").reshape(-1, 8, 8), tiles.swapaxes(1, 2))
