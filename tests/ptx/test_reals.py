"""The float instructions and conversions against exact arithmetic."""

import math
import operator
from fractions import Fraction

import pytest

from explorer.compile import sass
from explorer.evaluate.ptx.instructions.reals import unfused
from tests.ptx import exact
from tests.ptx.exact import flushed, rounded, value
from tests.ptx.registers import check, combinations, evaluate, kernel, spelled
from tests.support import sampled

ROWS = {}
"""By text: its cases, what it gives, and the type of that."""
MODES = "rn", "rz", "rm", "rp"
HALVES = "f16", "bf16"
INTEGERS = [f"{kind}{bits}" for kind in "su" for bits in (8, 16, 32, 64)]


def cases(seed, *types):
    return combinations(map(exact.edges, types), list(map(exact.draw, types)), seed)


def total(a, b, mode):
    if not (isinstance(a, Fraction) or math.isfinite(a)) or not math.isfinite(b):
        return (0.0 if isinstance(a, Fraction) else a) + b
    if a == b == 0 and math.copysign(1, a) == math.copysign(1, b):
        return b
    return Fraction(a) + Fraction(b) or (-0.0 if mode == "rm" else 0.0)


def product(a, b):
    return Fraction(a) * Fraction(b) if a and b and math.isfinite(a) and math.isfinite(b) else a * b


def quotient(a, b):
    if b == 0:
        return a * math.copysign(math.inf, b)
    return Fraction(a) / Fraction(b) if a and math.isfinite(a) and math.isfinite(b) else a / b


def root(a):
    """Exact, or so near that no format can tell."""
    if not 0 < a < math.inf:
        return math.nan if a < 0 else a
    square = int(Fraction(a) * 4**700)
    whole = math.isqrt(square)
    return Fraction(2 * whole + (whole * whole != square), 2**701)


OPERATIONS = {
    "add": (2, lambda mode, a, b: total(a, b, mode)),
    "sub": (2, lambda mode, a, b: total(a, -b, mode)),
    "mul": (2, lambda _, a, b: product(a, b)),
    "fma": (3, lambda mode, a, b, c: total(product(a, b), c, mode)),
    "div": (2, lambda _, a, b: quotient(a, b)),
    "rcp": (1, lambda _, a: quotient(1.0, a)),
    "sqrt": (1, lambda _, a: root(a)),
}


def limited(number, flags):
    if "sat" in flags:
        return min(number, 1) if number > 0 else 0
    return 0 if "relu" in flags and number <= 0 else number


def row(name, t, count, compute, mode="rn", more=list):
    """With its packed form, for a type that has one."""
    flags = name.split(".")
    flush = flushed if "ftz" in flags else lambda word, _: word

    def oracle(*words):
        number = compute(*(value(flush(word, t), t) for word in words))
        return flush(rounded(limited(number, flags), t, mode), t)

    def given():
        return cases(name, *[t] * count) + more()

    def paired():
        singles = given()
        return [
            tuple(a << 16 | b for a, b in zip(*two, strict=True))
            for two in zip(singles, singles[::-1], strict=True)
        ][::3]

    def both(*words):
        return oracle(*(word >> 16 for word in words)) << 16 | oracle(
            *(word % 2**16 for word in words)
        )

    ROWS[spelled(f"{name}.{t}", *[t] * (1 + count))] = given, oracle, t
    if t in HALVES:
        ROWS[spelled(f"{name}.{t}x2", *[32] * (1 + count))] = paired, both, ""


def hard_sums(t):
    """Addends that cancel the product, and ones that only break a tie."""
    found = []
    for a, b in cases(t, t, t)[::2]:
        nearest = rounded(product(value(a, t), value(b, t)), t)
        found += [(a, b, nearest ^ exact.sign_bit(t)), (a, b, 1 + a % 2 * exact.sign_bit(t))]
    one, half = rounded(1, t), rounded(Fraction(3, 2), t)
    return found + [(one + odd, half, c) for odd in (1, 3) for c in exact.edges(t)]


def arithmetic(opcode, t, mode, flags=""):
    count, compute = OPERATIONS["fma" if opcode == "mad" else opcode]
    more = (lambda: hard_sums(t)) if count == 3 else list
    row(f"{opcode}.{mode}{flags}", t, count, lambda *values: compute(mode, *values), mode, more)


def extreme(choose, flags):
    def compute(a, b):
        sign = math.copysign(1, a) * math.copysign(1, b)
        numbers = [abs(x) if "abs" in flags else x for x in (a, b) if x == x]
        if len(numbers) < (2 if "NaN" in flags else 1):
            return math.nan
        chosen = choose(numbers, key=lambda x: (x, math.copysign(1, x)))
        return math.copysign(chosen, sign) if "xorsign" in flags else chosen

    return compute


def comparisons(t):
    def add(name, test):
        def oracle(a, b):
            return int(test(value(a, t), value(b, t)))

        ROWS[spelled(f"setp.{name}.{t}", 1, t, t)] = lambda: cases(name, t, t), oracle, ""

    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        relation = getattr(operator, name)
        add(name, lambda a, b, relation=relation: a == a and b == b and relation(a, b))
        add(f"{name}u", lambda a, b, relation=relation: a != a or b != b or relation(a, b))
    add("num", lambda a, b: a == a and b == b)
    add("nan", lambda a, b: a != a or b != b)


def integer_cases(t):
    bits = int(t[1:])
    near = [
        2**high + 2 ** max(high - digits, 0) for high in range(bits) for digits in (8, 11, 24, 53)
    ]
    return [
        ((sign * each + step) % 2**bits,)
        for each in (0, *near)
        for step in (-1, 0, 1)
        for sign in (1, -1)
    ]


def with_integers(t, whole, mode):
    bits = int(whole[1:])
    low = -(2 ** (bits - 1)) if whole[0] == "s" else 0
    register = bits if t == "bf16" else max(bits, 32)

    def to_integer(word):
        number = value(word, t)
        if number != number:
            return (low or 2 ** (bits - 1)) % 2**register if 64 in (bits, int(t[-2:])) else 0
        to_whole = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}[mode]
        return to_whole(max(low, min(number, low + 2**bits - 1))) % 2**register

    def ends():
        words = [rounded(end, t) for end in (low or -1, low + 2**bits, 0.5, 2.5, -1.5)]
        return cases(whole, t) + [(word + step,) for word in words for step in (-1, 0, 1)]

    ROWS[spelled(f"cvt.{mode}i.{whole}.{t}", register, t)] = ends, to_integer, ""
    ROWS[spelled(f"cvt.{mode}.{t}.{whole}", t, register)] = (
        lambda: integer_cases(whole),
        lambda word: rounded((word - low) % 2**bits + low, t, mode),
        t,
    )


def conversion(flags, result, source):
    flags = flags.split()
    mode, to, of = (
        flags[0] if flags and flags[0][0] == "r" else "rn",
        result.removesuffix("x2"),
        source.removesuffix("x2"),
    )
    to_bits, of_bits = (exact.sign_bit(each).bit_length() for each in (to, of))

    def each(word):
        number = value(flushed(word, of) if "ftz" in flags and of == "f32" else word, of)
        if mode[-1] == "i" and math.isfinite(number):
            to_whole = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}[mode]
            number = math.copysign(to_whole(number), number)
        word = rounded(limited(number, flags), to, mode.removesuffix("i"), "satfinite" in flags)
        return (
            word << 13
            if to == "tf32"
            else flushed(word, to)
            if "ftz" in flags and to == "f32"
            else word
        )

    def singles():
        """With the ties between the result's edge values, and their neighbours."""
        ties = [value(word, to) / 2 + value(word + 1, to) / 2 for word in exact.edges(to)[:10]]
        ties += [value(exact.infinity(to) - 1, to) * 1.5 - value(exact.infinity(to) - 2, to) / 2]
        near = [
            (rounded(sign * tie, of) + step) % 2**of_bits
            for tie in ties
            for step in (-1, 0, 1)
            for sign in (1, -1)
        ]
        return cases(result, of) + [(word,) for word in near]

    def pairs():
        return [(a, b) for (a,), (b,) in zip(singles(), singles()[::-1], strict=True)]

    name = ".".join(["cvt", *flags, result, source])
    if to == result:
        ROWS[spelled(name, result, source)] = singles, each, result
    elif of == source:
        ROWS[spelled(name, result, source, source)] = (
            pairs,
            lambda a, b: each(a) << to_bits | each(b),
            "",
        )
    else:
        ROWS[spelled(name, result, source)] = (
            lambda: [(a << of_bits | b,) for a, b in pairs()],
            lambda a: each(a >> of_bits) << to_bits | each(a % 2**of_bits),
            "",
        )


for mode in MODES:
    for opcode in OPERATIONS:
        arithmetic(opcode, "f64", mode)
        arithmetic(opcode, "f32", mode)
        arithmetic(opcode, "f32", mode, ".ftz")
    for t in ("f16", "bf16", "f32", "f64"):
        conversion(f"{mode}i", t, t)
        for whole in INTEGERS:
            if t != "bf16" or whole[1:] != "8":
                with_integers(t, whole, mode)
    for result, source in (
        ("f32", "f64"),
        ("f16", "f64"),
        ("bf16", "f64"),
        ("f16", "f32"),
        ("bf16", "f32"),
        ("bf16", "f16"),
        ("f16", "bf16"),
    ):
        conversion(mode, result, source)
for opcode in ("add", "sub", "mul", "fma"):
    arithmetic(opcode, "f32", "rn", ".sat")
    arithmetic(opcode, "f16", "rn", ".ftz.sat")
    for t in HALVES:
        arithmetic(opcode, t, "rn")
arithmetic("mad", "f32", "rz")
for t in HALVES:
    arithmetic("fma", t, "rn", ".relu")
    conversion("", "f32", t)
    for flags in ("rn", "rz relu", "rn satfinite", "rn relu satfinite"):
        conversion(flags, t, "f32")
        conversion(flags, f"{t}x2", "f32")
for t in ("e4m3x2", "e5m2x2"):
    for flags in ("rn satfinite", "rn satfinite relu"):
        conversion(flags, t, "f32")
        conversion(flags, t, "f16x2")
    conversion("rn", "f16x2", t)
for flags in ("rna", "rna satfinite", "rn", "rz relu"):
    conversion(flags, "tf32", "f32")
for flags, result, source in (
    ("", "f64", "f32"),
    ("ftz", "f64", "f32"),
    ("rn ftz", "f32", "f64"),
    ("sat", "f32", "f32"),
    ("rpi ftz", "f32", "f32"),
    ("", "f64", "f16"),
):
    conversion(flags, result, source)
for t in ("f16", "bf16", "f32", "f64"):
    comparisons(t)
    for flags in [""] if t == "f64" else ["", ".NaN", ".xorsign.abs", *[".ftz"] * (t != "bf16")]:
        row(f"min{flags}", t, 2, extreme(min, flags))
        row(f"max{flags}", t, 2, extreme(max, flags))


def same(t):
    """The NaN of an f64 instruction is open."""
    if t != "f64":
        return operator.eq
    return lambda a, b: a == b or (math.isnan(value(a, t)) and math.isnan(value(b, t)))


@pytest.mark.parametrize("opcode", sampled(sorted({text.split(".")[0] for text in ROWS}), 2))
def test_each_form_rounds_the_exact_result_once(opcode):
    for text, (given, oracle, t) in ROWS.items():
        if text.startswith(f"{opcode}."):
            check(text, given(), oracle, same(t))


ONE, TWO, NEGATIVE, INFINITY, NAN = 0x3F800000, 0x40000000, 0x80000000, 0x7F800000, 0x7FFFFFFF
EXAMPLES = {
    "add.f32 r0, r1, 0f3F800000;": {(ONE,): TWO, (NAN - 5,): NAN},
    "mul.f64 d0, d1, 0.5;": {(0x4000 << 48,): 0x3FF0 << 48},
    "neg.f16x2 r0, r1;": {(0x3C008001,): 0xBC000001},
    "neg.f64 d0, d1;": {(0,): 1 << 63},
    "abs.bf16 h0, h1;": {(0xBF80,): 0x3F80},
    "abs.ftz.f32 r0, r1;": {(NEGATIVE | 5,): 0, (NEGATIVE | ONE,): ONE},
    "copysign.f32 r0, r1, r2;": {(NEGATIVE, TWO): NEGATIVE | TWO, (ONE, NEGATIVE | TWO): TWO},
    "slct.b32.f32 r0, r1, r2, r3;": {(1, 2, NEGATIVE): 1, (1, 2, NAN): 2, (1, 2, NEGATIVE | 1): 2},
    "slct.ftz.b32.f32 r0, r1, r2, r3;": {(1, 2, NEGATIVE | 1): 1},
    "setp.gt.ftz.f32 p0|p1, r0, r1;": {(1, 0): (0, 1), (ONE, 0): (1, 0), (NAN, 0): (0, 1)},
    "setp.lt.f16x2 p0|p1, r0, r1;": {(0x3C000000, 0x00003C00): (1, 0)},
    "set.lt.f16x2.f16x2 r0, r1, r2;": {(0x00003C00, 0x3C000000): 0x3C000000},
    "set.lt.u32.bf16x2 r0, r1, r2;": {(0x3F800000, 0x00003F80): 0xFFFF},
    "set.eq.f16.f32 h0, r1, r2;": {(0, NEGATIVE): 0x3C00, (0, ONE): 0},
    "testp.normal.f32 p0, r0;": {(0,): 1, (1,): 0, (1 << 23,): 1, (INFINITY,): 0, (NAN,): 0},
    "testp.subnormal.f64 p0, d0;": {(0,): 0, (1,): 1, (1 << 52,): 0},
    "testp.finite.f32 p0, r0;": {(ONE,): 1, (INFINITY,): 0, (NAN,): 0},
    "testp.infinite.f32 p0, r0;": {(ONE,): 0, (NEGATIVE | INFINITY,): 1, (NAN,): 0},
    "testp.number.f32 p0, r0;": {(INFINITY,): 1, (NAN,): 0},
    "testp.notanumber.f32 p0, r0;": {(INFINITY,): 0, (NAN,): 1},
    "div.full.f32 r0, r1, r2;": {(0x7F000000, 0x7F000000): ONE},
    "div.approx.f32 r0, r1, r2;": {
        (TWO, TWO): ONE,
        (0x7F000000, 0x7F000000): 0,
        (INFINITY, 0x7F000000): NAN,
    },
    "rcp.approx.ftz.f32 r0, r1;": {(NEGATIVE | 1,): NEGATIVE | INFINITY, (0x7F000000,): 0},
    "rcp.approx.ftz.f64 d0, d1;": {
        ((0x4008 << 48) + 9,): 0x3FD55555 << 32,
        (1,): 0x7FF0 << 48,
        (2**64 - 1,): NAN << 32,
    },
    "rsqrt.approx.f32 r0, r1;": {(NEGATIVE,): NEGATIVE | INFINITY, (NEGATIVE | ONE,): NAN},
    "lg2.approx.f32 r0, r1;": {(NEGATIVE,): NEGATIVE | INFINITY, (TWO,): ONE},
    "ex2.approx.ftz.bf16x2 r0, r1;": {(0xFF803F80,): 0x4000},
}


@pytest.mark.parametrize("text", EXAMPLES)
def test_the_corners_that_the_isa_lists(text):
    assert evaluate(text, list(EXAMPLES[text])) == list(EXAMPLES[text].values())


FUNCTIONS = {
    "sin.approx.f32": math.sin,
    "cos.approx.f32": math.cos,
    "tanh.approx.f32": math.tanh,
    "tanh.approx.f16": math.tanh,
    "tanh.approx.bf16": math.tanh,
    "ex2.approx.f32": math.exp2,
    "ex2.approx.f16": math.exp2,
    "lg2.approx.f32": math.log2,
    "sqrt.approx.f32": math.sqrt,
    "rcp.approx.f32": lambda x: 1 / x,
    "rsqrt.approx.f32": lambda x: x**-0.5,
    "rsqrt.approx.f64": lambda x: x**-0.5,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_approximation_is_within_a_unit(name):
    t = name.split(".")[-1]
    check(
        spelled(name, t, t),
        [(rounded(Fraction(n, 7), t),) for n in range(1, 60)],
        lambda word: rounded(FUNCTIONS[name](value(word, t)), t),
        lambda found, wanted: abs(found - wanted) <= 1,
    )


@pytest.mark.parametrize("t", ["f16", "bf16", "f32", "f64"])
def test_an_unfused_fma_rounds_twice(t):
    def twice(a, b, c):
        return rounded(total(value(rounded(product(a, b), t), t), c, "rn"), t)

    text, given = spelled(f"fma.rn.{t}", t, t, t, t), hard_sums(t)
    found = evaluate(text, given, unfused)
    assert all(map(same(t), found, (twice(*(value(word, t) for word in case)) for case in given)))
    assert found != evaluate(text, given)


@pytest.mark.skipif(not sass.is_installed(), reason=sass.HOW_TO_GET)
def test_nvidias_assembler_takes_every_spelling():
    functions = [spelled(name, *[name.split(".")[-1]] * 2) for name in FUNCTIONS]
    assert sass.assemble(kernel("\n".join([*ROWS, *EXAMPLES, *functions])), "sm_90a").text
