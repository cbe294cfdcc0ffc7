"""The integer and bit instructions against the PTX ISA's definitions, in Python's integers."""

import operator

import pytest

from explorer.compile import sass
from explorer.errors import DeviceError, InputError
from tests.ptx.registers import check, combinations, decoded, evaluate, kernel, spelled

ROWS = {}
"""By text: the widths of its sources, and what it gives."""
COUNT = 0
"""In place of a width: a 32-bit number of bits."""


def number(word, type_):
    bits = int(type_[1:])
    word %= 1 << bits
    return word - (1 << bits) if type_[0] == "s" and word >> bits - 1 else word


def clamped(value, type_):
    bits = int(type_[1:])
    low = -(1 << bits - 1) if type_[0] == "s" else 0
    return max(low, min(value, low + (1 << bits) - 1))


def from_bits(bits):
    return sum(int(bit) << at for at, bit in enumerate(bits))


def row(name, types, oracle):
    """The oracle takes numbers of the sources' types."""
    result, *sources = types.replace("count", "u32").split()
    widths = [int(type_[1:]) for type_ in (result, *sources)]
    ROWS[spelled(name, *widths)] = (
        [COUNT if each == "count" else int(each[1:]) for each in types.split()[1:]],
        lambda *words: oracle(*map(number, words, sources)) % (1 << widths[0]),
    )


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def extracted(a, start, count, type_):
    top, start, count = int(type_[1:]) - 1, start & 0xFF, count & 0xFF
    sign = a >> min(start + count - 1, top) & 1 if type_[0] == "s" and count else 0
    return from_bits(
        a >> start + i & 1 if i < count and start + i <= top else sign for i in range(top + 1)
    )


def inserted(a, b, start, count):
    start, count = start & 0xFF, count & 0xFF
    return from_bits(
        (a >> i - start if start <= i < start + count else b >> i) & 1 for i in range(64)
    )


def nth_set(mask, base, offset):
    places = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    found = [place for place in places if mask >> place & 1]
    return found[max(abs(offset), 1) - 1] if max(abs(offset), 1) <= len(found) else -1


def permuted(a, b, digits):
    source = (b << 32 | a).to_bytes(8, "little")
    chosen = (255 * (source[d - 8] > 127) if d > 7 else source[d] for d in digits)
    return int.from_bytes(bytes(chosen), "little")


RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def arithmetic(t):
    n = int(t[1:])
    two, three, four, wide = f"{t} {t}", f"{t} {t} {t}", f"{t} {t} {t} {t}", f"{t[0]}{2 * n}"
    for name, oracle in {
        "add": operator.add,
        "sub": operator.sub,
        "mul.lo": operator.mul,
        "mul.hi": lambda a, b: a * b >> n,
        "div": lambda a, b: quotient(a, b) if b else -1,
        "rem": lambda a, b: a - b * quotient(a, b) if b else -1,
        "min": min,
        "max": max,
    }.items():
        row(f"{name}.{t}", three, oracle)
    row(f"mad.lo.{t}", four, lambda a, b, c: a * b + c)
    row(f"mad.hi.{t}", four, lambda a, b, c: (a * b >> n) + c)
    row(f"sad.{t}", four, lambda a, b, c: abs(a - b) + c)
    row(f"shr.{t}", f"{two} count", operator.rshift)
    row(f"selp.{t}", f"{three} u1", lambda a, b, c: a if c else b)
    row(f"slct.{t}.s32", f"{three} s32", lambda a, b, c: a if c >= 0 else b)
    for name, relation in RELATIONS.items():
        row(f"setp.{name}.{t}", f"u1 {two}", relation)
    row(f"set.lt.u32.{t}", f"u32 {two}", lambda a, b: -(a < b))
    row(f"set.ge.xor.f32.{t}", f"u32 {two} u1", lambda a, b, c: ((a >= b) ^ c) * 0x3F800000)
    if t[0] == "s":
        row(f"abs.{t}", two, abs)
        row(f"neg.{t}", two, operator.neg)
    else:
        for name, same in {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}.items():
            row(f"setp.{name}.{t}", f"u1 {two}", RELATIONS[same])
    if n < 64:
        row(f"mul.wide.{t}", f"{wide} {two}", operator.mul)
        row(f"mad.wide.{t}", f"{wide} {two} {wide}", lambda a, b, c: a * b + c)
    if n > 16:
        row(f"bfe.{t}", f"{two} count count", lambda *given: extracted(*given, t))
        row(f"bfind.{t}", f"u32 {t}", lambda a: max(a, ~a).bit_length() - 1)
        row(
            f"bfind.shiftamt.{t}",
            f"u32 {t}",
            lambda a: n - max(a, ~a).bit_length() if max(a, ~a) else -1,
        )
        for name, part in (("add", None), ("sub", None), ("mad.lo", 0), ("mad.hi", n)):
            for reads, writes in ((0, 1), (1, 0), (1, 1)):
                with_carry(name, part, t, reads, writes)


def with_carry(name, shift, t, reads, writes):
    n, count = int(t[1:]), 2 if shift is None else 3

    def oracle(*words):
        if shift is not None:
            words = ((number(words[0], t) * number(words[1], t) >> shift) % 2**n, *words[2:])
        total = sum(words)
        if name == "sub":  # as in the SASS, a flag of 0 is a borrow
            total = 2**n + words[0] - words[1] - (reads and not words[2])
        return (total % 2**n, int(not 0 <= total < 2**n)) if writes else total % 2**n

    spelling = f"{name[:3]}{'c' * reads}{name[3:]}{'.cc' * writes}.{t}"
    ROWS[spelled(spelling, *[n] * (1 + count))] = [n] * count + [1] * reads, oracle


def logic(n):
    t, name = f"b{n}", "pred" if n == 1 else f"b{n}"
    for opcode, oracle in LOGIC.items():
        row(f"{opcode}.{name}", f"{t} {t} {t}", oracle)
    row(f"not.{name}", f"{t} {t}", operator.invert)
    row(f"mov.{name}", f"{t} {t}", lambda a: a)
    if n > 1:
        row(f"cnot.{t}", f"{t} {t}", operator.not_)
        row(f"shl.{t}", f"{t} {t} count", lambda a, b: a << min(b, n))
        row(f"shr.{t}", f"{t} {t} count", operator.rshift)
    if n > 16:
        row(f"popc.{t}", f"u32 {t}", int.bit_count)
        row(f"clz.{t}", f"u32 {t}", lambda a: n - a.bit_length())
        row(f"brev.{t}", f"{t} {t}", lambda a: int(f"{a:0{n}b}"[::-1], 2))
        row(f"bfi.{t}", f"{t} {t} {t} count count", inserted)


def pairs(kind):
    def both(oracle):
        return lambda a, b: sum(
            oracle(number(a >> at, f"{kind}16"), number(b >> at, f"{kind}16")) % 2**16 << at
            for at in (0, 16)
        )

    for name, oracle in {"add": operator.add, "min": min, "max": max}.items():
        row(f"{name}.{kind}16x2", "b32 b32 b32", both(oracle))
    if kind == "s":
        row("min.relu.s16x2", "b32 b32 b32", both(lambda a, b: max(min(a, b), 0)))

    def product(a, b):
        return number(a, f"{kind}24") * number(b, f"{kind}24")

    row(f"mul24.lo.{kind}32", "b32 b32 b32", product)
    row(f"mad24.hi.{kind}32", "b32 b32 b32 b32", lambda a, b, c: (product(a, b) >> 16) + c)


def dots(left, right):
    def dot(bits, first):
        return lambda a, b, c: (
            c
            + sum(
                number(a >> bits * i, f"{left}{bits}") * number(b >> 8 * (first + i), f"{right}8")
                for i in range(32 // bits)
            )
        )

    for name, oracle in {"dp4a": dot(8, 0), "dp2a.lo": dot(16, 0), "dp2a.hi": dot(16, 2)}.items():
        row(f"{name}.{left}32.{right}32", "b32 b32 b32 b32", oracle)


def amounts(mode, amount):
    row(
        f"shf.l.{mode}.b32",
        "b32 b32 b32 count",
        lambda a, b, c: b << amount(c) | a >> 32 - amount(c),
    )
    row(
        f"shf.r.{mode}.b32",
        "b32 b32 b32 count",
        lambda a, b, c: b << 32 - amount(c) | a >> amount(c),
    )
    row(
        f"bmsk.{mode}.b32",
        "b32 count count",
        lambda a, b: from_bits(0 <= i - amount(a) < amount(b) for i in range(32)),
    )
    for kind in "su":
        row(
            f"szext.{mode}.{kind}32",
            "b32 b32 count",
            lambda a, b, kind=kind: amount(b) and number(a, f"{kind}{amount(b)}"),
        )


def conversions(result, source):
    for register in {max(int(result[1:]), 16), 64}:
        types = f"b{register} b{max(int(source[1:]), 32)}"
        row(f"cvt.{result}.{source}", types, lambda a: number(number(a, source), result))
        if any(
            clamped(end, source) != clamped(clamped(end, source), result)
            for end in (-(2**64), 2**64)
        ):
            row(f"cvt.sat.{result}.{source}", types, lambda a: clamped(number(a, source), result))


def packs(t):
    n = int(t[1:])

    def oracle(a, b, c=0):
        return (c << n | clamped(a, t) % 2**n) << n | clamped(b, t) % 2**n

    row(f"cvt.pack.sat.{t}.s32{'.b32' * (n < 16)}", f"b32 s32 s32{' b32' * (n < 16)}", oracle)


BYTE_OF = {
    "f4e": lambda c, i: c + i,
    "b4e": lambda c, i: (c - i) % 8,
    "rc8": lambda c, i: c,
    "ecl": max,
    "ecr": min,
    "rc16": lambda c, i: c % 2 * 2 + i % 2,
}
for kind in "su":
    pairs(kind)
    for bits in (16, 32, 64):
        arithmetic(f"{kind}{bits}")
    for bits in (2, 4, 8, 16):
        packs(f"{kind}{bits}")
    for other in "su":
        dots(kind, other)
        for bits in (8, 16, 32, 64):
            for before in (8, 16, 32, 64):
                conversions(f"{kind}{bits}", f"{other}{before}")
for bits in (1, 16, 32, 64):
    logic(bits)
amounts("clamp", lambda count: min(count, 32))
amounts("wrap", lambda count: count % 32)
for mode, byte in BYTE_OF.items():
    row(
        f"prmt.b32.{mode}",
        "b32 b32 b32 b32",
        lambda a, b, c, byte=byte: permuted(a, b, [byte(c % 4, i) for i in range(4)]),
    )
row(
    "prmt.b32",
    "b32 b32 b32 b32",
    lambda a, b, c: permuted(a, b, [c >> 4 * i & 15 for i in range(4)]),
)
row("add.sat.s32", "s32 s32 s32", lambda a, b: clamped(a + b, "s32"))
row("sub.sat.s32", "s32 s32 s32", lambda a, b: clamped(a - b, "s32"))
row("mad.hi.sat.s32", "s32 s32 s32 s32", lambda a, b, c: clamped((a * b >> 32) + c, "s32"))
row("max.relu.s32", "s32 s32 s32", lambda a, b: max(a, b, 0))
for table in (0, 0x1A, 0x80, 0x96, 0xE8, 0xFF):
    ROWS[f"lop3.b32 r0, r1, r2, r3, {table};"] = (
        [32] * 3,
        lambda a, b, c, table=table: from_bits(
            table >> (a >> i & 1) * 4 + (b >> i & 1) * 2 + (c >> i & 1) & 1 for i in range(32)
        ),
    )
ROWS |= {
    "lop3.or.b32 r0|p0, r1, r2, r3, 0x80, p1;": (
        [32, 32, 32, 1],
        lambda a, b, c, q: (a & b & c, int(bool(a & b & c or q))),
    ),
    "setp.lt.and.u32 p0|p1, r0, r1, !p2;": (
        [32, 32, 1],
        lambda a, b, c: (int(a < b and not c), int(a >= b and not c)),
    ),
    "setp.eq.b64 _|p1, d0, d1;": ([64, 64], lambda a, b: (int(a == b), int(a != b))),
    "mov.b64 d0, {r0, r1};": ([32, 32], lambda a, b: b * 2**32 + a),
    "mov.b32 r0, {h0, 7};": ([16], lambda a: 7 * 2**16 + a),
    "mov.b64 {h0, _, h2, h3}, d0;": (
        [64],
        lambda a: tuple(a >> at & 0xFFFF for at in (0, 16, 32, 48)),
    ),
    "mov.b16 {c0, c1}, h0;": ([16], lambda a: (a % 256, a // 256)),
    "add.s16 h0, h1, -3;": ([16], lambda a: (a - 3) % 2**16),
    "mul.wide.s32 d0, r0, -4;": ([32], lambda a: -4 * number(a, "s32") % 2**64),
}


def edges(bits):
    if bits == COUNT:
        return [0, 1, 15, 16, 31, 32, 33, 63, 64, 65, 255, 256, 260, 2**31, 2**32 - 1]
    near = (0, 2**7, 2**15, 2 ** (bits // 2), 2 ** (bits - 1))
    return sorted({(each + step) % 2**bits for each in near for step in (-1, 0, 1)})


def draw(bits):
    if bits == COUNT:
        return lambda rng: rng.randrange(70)
    return lambda rng: (
        rng.choice((1, -1))
        * (rng.getrandbits(bits) >> rng.choice((0, rng.randrange(bits))))
        % 2**bits
    )


@pytest.mark.parametrize("opcode", sorted({text.split(".")[0] for text in ROWS}))
def test_each_form_gives_what_the_isa_defines(opcode):
    for text, (widths, oracle) in ROWS.items():
        if text.startswith(f"{opcode}."):
            check(text, combinations(map(edges, widths), list(map(draw, widths)), text), oracle)


def test_fns_finds_the_nth_set_bit_from_a_base():
    pools = (
        [0, 0xAAAAAAAA, 0x80000001, 2**32 - 1],
        [0, 2, 3, 31],
        [0, 1, 2, 32, 33, 2**31, 2**32 - 1],
    )
    draws = draw(32), lambda rng: rng.randrange(32), lambda rng: rng.randint(-9, 9) % 2**32
    check(
        "fns.b32 r0, r1, r2, r3;",
        combinations(pools, draws, 0),
        lambda mask, base, offset: nth_set(mask, base, number(offset, "s32")) % 2**32,
    )


@pytest.mark.skipif(not sass.is_installed(), reason=sass.HOW_TO_GET)
def test_nvidias_assembler_takes_every_spelling():
    assert sass.assemble(kernel("\n".join(ROWS)), "sm_90a").text


def test_only_moves_of_registers_are_copies():
    texts = "mov.b32 r0, r1;", "mov.b64 {r0, r1}, d0;", "mov.b64 d0, {r0, r1};", "mov.b32 r0, 1;"
    assert [decoded(text)[0].is_copy for text in texts] == [True, True, True, False]
    assert evaluate("mov.v2.b32 {r0, r1}, {r2, 0f3F800000};", [(5,)]) == [(5, 0x3F800000)]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("add.s64 r0, d1, d2;", InputError, "needs 64 bits as operand 1, not 32 bits"),
        ("selp.b32 r0, r1, r2, r3;", InputError, "needs a predicate as operand 4, not 32 bits"),
        ("add.s32 r0, r1;", InputError, "takes 3 operands, not 2"),
        ("add.s32 1, r1, r2;", InputError, "must write to a register"),
        ("mov.b32 {h0, h1, h2}, r0;", InputError, "cannot hold 3 elements"),
        ("cvt.u64.u32 r0, r1;", InputError, "needs 64 bits as operand 1"),
        ("mul.wide.s64 d0, d1, d2;", DeviceError, "no semantics for mul.wide.s64"),
        ("add.sat.u32 r0, r1, r2;", DeviceError, "with .sat"),
        ("cvt.rs.f16x2.f32 r0, r1, r2, r3;", DeviceError, "no semantics for cvt.rs"),
        ("vadd.s32.s32.s32 r0, r1.b0, r2.h1;", DeviceError, "no semantics for vadd"),
    ],
)
def test_a_form_that_cannot_run_is_refused_with_its_line(text, error, message):
    with pytest.raises(error, match=message) as refusal:
        decoded(text)
    assert refusal.value.line == 5
