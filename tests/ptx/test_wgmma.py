"""wgmma.mma_async, on tiles laid out by the PTX ISA's table of canonical layouts."""

import numpy as np
import pytest

from explorer.errors import InputError
from tests.ptx.fragments import (
    A_16_ROWS,
    BITS,
    as_bytes,
    held,
    metadata,
    random,
    registers,
    run,
    sparsified,
)

GROUPS = 2
MODES = {16: 0, 128: 1, 64: 2, 32: 3}


def offset(index, sizes, strides):
    """As in CuTe, the first mode varies fastest. The last has no end."""
    total = 0
    for size, stride in zip((*sizes, 2**30), strides, strict=True):
        index, own = divmod(index, size)
        total += own * stride
    return total


class Shared:
    def __init__(self, rng):
        self.bytes, self.end = rng.integers(0, 256, 48 * 1024).astype("u1"), 0

    def add(self, matrix, type_, width, is_transposed, base_offset):
        """Lays out M or N rows by K, and gives the descriptor. T is 16, as all is in bytes."""
        lines = as_bytes(np.ascontiguousarray(matrix.T) if is_transposed else matrix, type_)
        atom, spans = 8 * width, -(-lines.shape[1] // width)
        near, far = 2 * atom, (2 * spans + 1) * atom  # with gaps, so that neither is implied
        if is_transposed and width == 16:
            sbo, lbo = near, far
            along, down = ((16, 1), (1, 16, sbo)), ((8,), (16, lbo))
        elif is_transposed:
            lbo, sbo = near, far
            along, down = ((16, width // 16), (1, 16, lbo)), ((8,), (width, sbo))
        else:
            lbo, sbo = (near, far) if width == 16 else (16, atom + 1024 * (len(lines) <= 32))
            along, down = ((16,), (1, lbo if width == 16 else 16)), ((8,), (width, sbo))
        line, byte = np.indices(lines.shape)
        places = offset(line, *down) + offset(byte, *along)
        places ^= (places >> 7) % (width // 16) << 4
        start = self.end + 128 * base_offset
        self.bytes[start + places] = lines
        self.end = (start + places.max()) // 1024 * 1024 + 1024
        fields = start >> 4, lbo >> 4, sbo >> 4, base_offset, MODES[width]
        return sum(int(one) << bit for one, bit in zip(fields, (0, 16, 32, 49, 62), strict=True))


def accumulator(thread, i):
    row = thread // 32 * 16 + thread % 32 // 4 + 8 * (i % 4 >= 2)
    return row, i // 4 * 8 + thread % 4 * 2 + i % 2


def around(instruction):
    return (
        "cvt.u64.u32 %w, %shared; shr.u64 %w, %w, 4; add.u64 %x0, %x0, %w; add.u64 %x1, %x1, %w;\n"
        "setp.ne.u32 %p, %keep0, 0; wgmma.fence.sync.aligned;\n"
        f"{instruction};\nwgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
    )


def check(
    types="f32.f16.f16",
    n=24,
    width=128,
    *,
    turned=(0, 0),
    scales=(1, 1),
    in_registers=False,
    base_offset=0,
    selector=None,
    keeps=(1, 1),
):
    rng, (sums, a_type, b_type) = np.random.default_rng(0), types.split(".")
    shared, bits, is_sparse = Shared(rng), BITS[a_type], selector is not None
    k = 256 // bits * (1 + is_sparse)
    packed, b = random(rng, (GROUPS, 64, 256 // bits), a_type), random(rng, (GROUPS, k, n), b_type)
    c, a = random(rng, (GROUPS, 64, n), sums), packed
    descriptors = [
        [
            shared.add(left, a_type, width, turned[0], base_offset),
            shared.add(right.T, b_type, width, turned[1], base_offset),
        ]
        for left, right in zip(packed, b, strict=True)
    ]
    given = {
        "d": registers(held(c, accumulator, 128), sums),
        "x": np.array(descriptors, "u8").repeat(128, 0),
        "keep": np.array(keeps, "u4").repeat(128)[:, None],
    }
    operands = ["{d}", "{a}" if in_registers else "%x0", "%x1"]
    if in_registers:
        place = lambda lane, i: A_16_ROWS[bits](lane >> 2, lane % 4, i)  # noqa: E731
        given["a"] = registers(held(packed.reshape(4 * GROUPS, 16, -1), place), a_type)
    if is_sparse:
        a, nibbles = sparsified(rng, packed, a_type)
        given["e"] = metadata(rng, nibbles, a_type, selector)
        operands += ["%e0", selector]
    operands += ["%p", *scales * (sums != "s32"), *turned[in_registers:] * (bits == 16)]
    name = f"wgmma.mma_async{'.sp' * is_sparse}.sync.aligned.m64n{n}k{k}.{types}"
    text = f"{name}{'.and.popc' * (bits == 1)} {', '.join(map(str, operands))}"
    result, after, _ = run(around(text), shared.bytes[: shared.end], **given)
    wanted = np.prod(scales) * a @ b + c * np.reshape(keeps, (-1, 1, 1))
    assert np.array_equal(after["d"], registers(held(wanted, accumulator, 128), sums))
    assert not result.warnings
    assert sum(line.tensor_flops for line in result.counters) == GROUPS * 2 * 64 * n * k


@pytest.mark.parametrize("turned", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("width", MODES)
def test_every_swizzle_and_transpose(width, turned):
    check(n=72, width=width, turned=turned)


@pytest.mark.parametrize("in_registers", [False, True])
@pytest.mark.parametrize(
    "types",
    [
        "f16.f16.f16",
        "f32.bf16.bf16",
        "f32.tf32.tf32",
        "f32.e4m3.e5m2",
        "f16.e5m2.e4m3",
        "s32.s8.u8",
        "s32.b1.b1",
    ],
)
def test_every_type(types, in_registers):
    check(types, in_registers=in_registers)


def test_b_is_transposed_beside_an_a_in_registers():
    check(n=256, turned=(0, 1), in_registers=True, width=64)


@pytest.mark.parametrize("width", [32, 64, 128])
def test_base_offset(width):
    check(width=width, base_offset=3, turned=(0, 1))


@pytest.mark.parametrize("scales", [(-1, 1), (1, -1), (-1, -1)])
def test_scales(scales):
    check(scales=scales, keeps=(0, 1))


@pytest.mark.parametrize("in_registers", [False, True])
@pytest.mark.parametrize(
    ("types", "selector", "width", "turned"),
    [
        ("f32.f16.f16", 0, 16, (0, 0)),
        ("f32.bf16.bf16", 1, 32, (1, 1)),
        ("f32.tf32.tf32", 1, 64, (0, 0)),
        ("f32.e4m3.e4m3", 0, 128, (0, 0)),
        ("s32.u8.s8", 0, 128, (0, 0)),
    ],
)
def test_sparse(types, selector, width, turned, in_registers):
    check(types, width=width, turned=turned, selector=selector, in_registers=in_registers)


def ones(instruction, sums, descriptors=0):
    given = {"x": np.zeros((128, 2), "u8") + descriptors, "keep": np.ones((128, 1), "u4")}
    text = around(f"wgmma.mma_async.sync.aligned.{instruction}")
    result, after, _ = run(text, np.ones(1024, "u1"), d=np.full((128, 4), sums, "u4"), **given)
    return result, set(after["d"].flat)


def test_integers_wrap_unless_they_saturate():
    assert ones("m64n8k32.s32.s8.s8 {d}, %x0, %x1, 1", 2**31 - 2)[1] == {2**31 + 30}
    assert ones("m64n8k32.s32.s8.s8.satfinite {d}, %x0, %x1, 1", 2**31 - 2)[1] == {2**31 - 1}


def test_a_nan_in_the_accumulator_is_dropped_with_it():
    _, (word,) = ones("m64n8k32.f32.e4m3.e4m3 {d}, %x0, %x1, 0, 1, 1", 0x7FC00000)
    assert word.view("f4") == 32 * 2.0**-18


@pytest.mark.parametrize("grid", [1, 3])
def test_a_block_may_have_a_warp_beside_its_warpgroup(grid):
    body = around("wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {d}, %x0, %x1, 0")
    body = f"setp.ge.u32 %p, %id, 128; @%p bra AFTER;\n{body}\nAFTER:"
    body += "mov.u32 %near, %ctaid.x; setp.ne.u32 %p, %near, " + f"{grid - 1}; @%p ret;"
    given = {"x": np.zeros((160, 2), "u8"), "keep": np.ones((160, 1), "u4")}
    _, after, _ = run(body, np.ones(1280, "u1"), grid, d=np.zeros((160, 4), "u4"), **given)
    assert after["d"].tolist() == [[32] * 4] * 128 + [[0] * 4] * 32


def test_warps_must_agree_on_a_descriptor():
    by_warp = np.arange(128, dtype="u8")[:, None] // 32
    (found,) = ones("m64n8k32.s32.s8.s8 {d}, %x0, %x1, 1", 0, by_warp)[0].warnings
    assert "different descriptors" in found.message


@pytest.mark.parametrize(
    ("instruction", "reason"),
    [
        ("m64n8k8.f32.f16.f16 {d}, %x0, %x1, 1, 1, 1, 0, 0", "a shape that PTX lacks"),
        ("m64n40k32.s32.s8.s8 {d}, %x0, %x1, 1", "a shape that PTX lacks"),
        ("m64n8k8.f32.tf32.tf32 {d}, %x0, %x1, 1, 1, 1, 0, 1", "takes 6 operands"),
        ("m64n8k16.f32.f16.f16 {d}, %x0, %x1, 1, 2, 1, 0, 0", "needs -1 or 1"),
        ("m64n16k16.f32.f16.f16 {d}, %x0, %x1, 1, 1, 1, 0, 0", "needs 8 in operand 1"),
    ],
)
def test_malformed(instruction, reason):
    with pytest.raises(InputError, match=reason):
        ones(instruction, 0)
