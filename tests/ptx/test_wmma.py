"""wmma, from memory to memory. The numbers of registers are those of the PTX ISA."""

import numpy as np
import pytest

from explorer.errors import InputError
from explorer.evaluate.findings import Kind
from tests.ptx.fragments import BITS, as_bytes, random, run

WIDE = "16x16x16", "8x32x16", "32x8x16"
CASES = [
    *(
        (shape, "f16", sums, (8, 8, count))
        for shape in WIDE
        for sums, count in (("f16", 4), ("f32", 8))
    ),
    *zip(WIDE, ["bf16"] * 3, ["f32"] * 3, ((4, 4, 8), (2, 8, 8), (8, 2, 8)), strict=True),
    *zip(WIDE, ["s8", "u8", "s8"], ["s32"] * 3, ((2, 2, 8), (1, 4, 8), (4, 1, 8)), strict=True),
    ("16x16x8", "tf32", "f32", (4, 4, 8)),
    ("8x8x4", "f64", "f64", (1, 1, 2)),
    ("8x8x32", "s4", "s32", (1, 1, 2)),
    ("8x8x128", "b1", "s32", (1, 1, 2)),
]
ROOM = 4096


def product(shape, type_, sums, counts, layouts, padding=0, shift=0, space="shared", between=""):
    """`padding` bytes follow each line, and each matrix starts `shift` bytes late. Gives the
    warnings, the memory after the run, and what it should be for a factor on A."""
    rng, (m, n, k) = np.random.default_rng(0), map(int, shape.split("x"))
    a, b, c = random(rng, (m, k), type_), random(rng, (k, n), type_), random(rng, (m, n), sums)
    name, base = f"m{m}n{n}k{k}", "%shared" if space == "shared" else "%memory"

    def laid_out(factor=None):
        memory, accesses = np.zeros(4 * ROOM, "u1"), []
        matrices = a, b, c, 0 * c if factor is None else factor * a @ b + c
        for index, (matrix, layout) in enumerate(zip(matrices, layouts, strict=True)):
            own, start = type_ if index < 2 else sums, index * ROOM + shift
            lines = as_bytes(matrix if layout == "row" else np.ascontiguousarray(matrix.T), own)
            lines = np.pad(lines, ((0, 0), (0, padding)))
            memory[start:][: lines.size] = lines.ravel()
            stride = f", {lines.shape[1] * 8 // BITS[own]}" * bool(padding)
            modifiers = f"sync.aligned.{layout}.{name}.{space}.{own}"
            accesses.append((modifiers, f"[{base}+{start}]", stride))
        return memory, accesses

    memory, (*loads, (modifiers, address, stride)) = laid_out()
    types = f"{sums}.{sums}" if type_ == "f16" else f"{sums}.{type_}.{type_}.{sums}"
    opcode = "wmma.mma" + ".and.popc" * (type_ == "b1")
    body = [
        *(
            f"wmma.load.{r}.{how} {{{r}}}, {at}{step};"
            for r, (how, at, step) in zip("abc", loads, strict=True)
        ),
        between,
        f"{opcode}.sync.aligned.{layouts[0]}.{layouts[1]}.{name}.{types} {{c}}, {{a}}, {{b}}, {{c}};",
        f"wmma.store.d.{modifiers} {address}, {{c}}{stride};",
    ]
    kind = "f8" if type_ == "f64" else "u4"
    given = {role: np.zeros((32, count), kind) for role, count in zip("abc", counts, strict=True)}
    result, _, after = run("\n".join(body), memory, **given)
    return result.warnings, after, lambda factor: laid_out(factor)[0]


@pytest.mark.parametrize("is_plain", [True, False])
@pytest.mark.parametrize(("shape", "type_", "sums", "counts"), CASES)
def test_every_shape_and_type(shape, type_, sums, counts, is_plain):
    factors = ("row", "col") if is_plain or BITS[type_] < 8 else ("col", "row")
    layouts = (*factors, *(("row", "col") if is_plain else ("col", "row")))
    how = {} if is_plain else {"padding": 32, "space": "global"}
    warnings, after, wanted = product(shape, type_, sums, counts, layouts, **how)
    assert np.array_equal(after, wanted(1))
    assert not warnings


@pytest.mark.parametrize("shape", WIDE)
def test_a_fragment_can_be_scaled_register_by_register(shape):
    doubled = " ".join(f"add.f16x2 %a{index}, %a{index}, %a{index};" for index in range(8))
    _, after, wanted = product(shape, "f16", "f32", (8, 8, 8), ["row"] * 4, between=doubled)
    assert np.array_equal(after, wanted(2))


@pytest.mark.parametrize(
    ("padding", "shift", "reason"),
    [(16, 0, ""), (4, 0, "needs a multiple of 16"), (0, 16, "16 bytes past a multiple of 32")],
)
def test_alignment(padding, shift, reason):
    warnings, after, wanted = product(WIDE[0], "f16", "f32", (8, 8, 8), ["row"] * 4, padding, shift)
    assert [(found.kind, reason in found.message) for found in warnings] == [
        (Kind.ALIGNMENT, True)
    ] * (4 if reason else 0)
    assert np.array_equal(after, wanted(1))


def test_lanes_must_agree_on_the_address():
    body = "add.u32 %o0, %o0, %shared; wmma.load.a.sync.aligned.row.m16n16k16.shared.s8 {a}, [%o0];"
    offsets = np.arange(32, dtype="u4")[:, None] * 16
    result, _, _ = run(body, bytes(1024), a=np.zeros((32, 2), "u4"), o=offsets)
    assert ["different addresses" in found.message for found in result.warnings] == [True]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("a.sync.aligned.row.m16n16k8.f16", "a shape that PTX lacks"),
        ("c.sync.aligned.row.m8n8k4.f32", "a shape that PTX lacks"),
        ("a.sync.aligned.col.m8n8k32.s4", "A by rows"),
        ("a.sync.aligned.row.m16n16k16.f16", "needs 8 in operand 1, not 4"),
    ],
)
def test_malformed(name, reason):
    with pytest.raises(InputError, match=reason):
        run(f"wmma.load.{name} {{a}}, [%memory];", a=np.zeros((32, 4), "u4"))
