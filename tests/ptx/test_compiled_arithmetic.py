"""Seeded kernels of arith, math and vector ops: LLVM's PTX against what the IR means."""

import io
import random
import re
from dataclasses import replace

import numpy as np
import pytest

from explorer import Argument, run_bundle
from explorer.evaluate.findings import Kind
from tests.ptx import exact
from tests.run.kernels import kernel
from tests.support import IS_SWEEP, compiled

SEEDS = range(400 if IS_SWEEP else 8)
BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}
THREADS, OPS = 64, 24
INTEGER_OPS = "addi subi muli andi ori xori minsi maxsi minui maxui"
DIVISIONS = "divsi divui remsi remui ceildivsi ceildivui floordivsi"
REAL_OPS = "addf subf mulf divf minimumf maximumf minnumf maxnumf"
EXACT_FUNCTIONS = "absf ceil floor round roundeven sqrt"
PREDICATES = {
    "i": "eq ne slt sle sgt sge ult ule ugt uge",
    "f": "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno",
}


class Body:
    """Ops on the inputs and on earlier results, of one type. Each result has its row of `%out`."""

    def __init__(self, rng, element, length):
        self.rng, self.element, self.length = rng, element, length
        self.kind, self.bits, self.type = (
            "i" if element[0] == "i" else "f",
            BITS[element],
            self.of(element),
        )
        self.lines, self.values = [], ["%x0", "%x1", "%x2"]

    def of(self, element):
        return f"vector<{self.length}x{element}>" if self.length > 1 else element

    def op(self, text, results=""):
        self.lines.append(f"%v{len(self.lines)}{results} = {text}")
        return f"%v{len(self.lines) - 1}"

    def some(self, words):
        return self.rng.choice(words.split())

    def value(self):
        if self.rng.random() < 0.15:
            return self.constant(self.rng.choice([1, 2, 3, 7, -1, -8, 100]))
        return self.rng.choice(self.values[:3] if self.rng.random() < 0.6 else self.values)

    def constant(self, number):
        text = float(number) if self.kind == "f" else number
        return self.op(
            f"arith.constant {f'dense<{text}>' if self.length > 1 else text} : {self.type}"
        )

    def plain(self, name, *values):
        return self.op(f"{name} {', '.join(values)} : {self.type}")

    def cast(self, name, value, before, after):
        return self.op(f"arith.{name} {value} : {self.of(before)} to {self.of(after)}")

    def binary(self):
        name = self.some(INTEGER_OPS if self.kind == "i" else REAL_OPS)
        return self.plain(f"arith.{name}", self.value(), self.value())

    def select(self):
        test = self.plain(
            f"arith.cmp{self.kind} {self.some(PREDICATES[self.kind])},", self.value(), self.value()
        )
        return self.op(
            f"arith.select {test}, {self.value()}, {self.value()} : {self.of('i1')}, {self.type}"
        )

    def resize(self):
        others = [
            each
            for each in BITS
            if (each[0] == "i") == (self.kind == "i") and BITS[each] != self.bits
        ]
        other, widen = (
            self.rng.choice(others),
            self.some("extsi extui" if self.kind == "i" else "extf"),
        )
        there, back = (widen, f"trunc{self.kind}")[:: 1 if BITS[other] > self.bits else -1]
        a, b = (self.cast(there, self.value(), self.element, other) for _ in range(2))
        product = self.op(f"arith.mul{self.kind} {a}, {b} : {self.of(other)}")
        return self.cast(back, product, other, self.element)

    def shuffle(self):
        if self.length == 1:
            return self.binary()
        places = [self.rng.randrange(2 * self.length) for _ in range(self.length)]
        return self.op(
            f"vector.shuffle {self.value()}, {self.value()} {places} : {self.type}, {self.type}"
        )

    def reduce(self):
        if self.length == 1:
            return self.select()
        name = self.some("add mul xor minsi maxui" if self.kind == "i" else "minimumf maximumf")
        one = self.op(
            f"vector.reduction <{name}>, {self.value()} : {self.type} into {self.element}"
        )
        place = self.rng.randrange(self.length)
        return self.op(
            f"vector.insert {one}, {self.value()}[{place}] : {self.element} into {self.type}"
        )

    def shift(self):
        count = self.plain("arith.andi", self.value(), self.constant(self.bits - 1))
        return self.plain(f"arith.{self.some('shli shrsi shrui')}", self.value(), count)

    def divide(self):
        """By neither 0 nor -1."""
        even = self.plain("arith.andi", self.value(), self.constant(-2))
        divisor = self.plain("arith.ori", even, self.constant(2))
        return self.plain(f"arith.{self.some(DIVISIONS)}", self.value(), divisor)

    def field(self):
        """LLVM makes `bfe`, `prmt` and funnel shifts of these."""
        value, count = self.value(), self.rng.randrange(1, self.bits)
        low = self.plain(f"arith.{self.some('shrui shrsi')}", value, self.constant(count))
        if self.rng.random() < 0.5:
            return self.plain("arith.andi", low, self.constant(self.rng.choice([1, 15, 127])))
        return self.plain(
            "arith.ori", low, self.plain("arith.shli", value, self.constant(self.bits - count))
        )

    def high(self):
        name = self.some("mulsi_extended mului_extended")
        return self.op(f"arith.{name} {self.value()}, {self.value()} : {self.type}", ":2") + "#1"

    def through_reals(self):
        """Rounded to a float, and then made small enough to come back."""
        real, sign = self.some("bf16 f32 f64"), self.some("si ui")
        rounded = self.cast(f"{sign}tofp", self.value(), self.element, real)
        half = self.op(
            f"arith.constant {'dense<0.5>' if self.length > 1 else 0.5} : {self.of(real)}"
        )
        small = self.op(f"arith.mulf {rounded}, {half} : {self.of(real)}")
        return self.cast(f"fpto{sign}", small, real, self.element)

    def function(self):
        return self.plain(
            self.rng.choice([f"math.{self.some(EXACT_FUNCTIONS)}", "arith.negf"]), self.value()
        )

    def step(self):
        """What a compiler may fuse, or give either sign of zero, is stored but not used again."""
        own = "shift divide field high through_reals" if self.kind == "i" else "function function"
        start = len(self.lines)
        value = getattr(self, self.some(f"binary binary select resize shuffle reduce {own}"))()
        if not re.search(r"mulf|divf|numf", "".join(self.lines[start:])):
            self.values.append(value)
        return value


def generated(seed):
    rng, element = random.Random(seed), list(BITS)[seed % len(BITS)]
    body = Body(rng, element, length := rng.choice([1, 2, 4]))
    given, out = (f"memref<{rows}x{THREADS * length}x{element}>" for rows in (3, OPS))
    dialect, tail = ("vector", f", {body.type}") if length > 1 else ("memref", "")
    body.lines.append(f"%at = arith.muli %t, %c{length} : index")
    for row in range(3):
        body.lines.append(f"%x{row} = {dialect}.load %in[%c{row}, %at] : {given}{tail}")
    for row in range(OPS):
        value = body.step()
        index = body.op(f"arith.constant {row} : index")
        body.lines.append(f"{dialect}.store {value}, %out[{index}, %at] : {out}{tail}")
    comments = [f"launch: grid=1 block={THREADS}", "arg %out: zeros"]
    bundle = compiled(kernel(comments, f"%in: {given}, %out: {out}", "\n".join(body.lines))).bundle
    np.save(data := io.BytesIO(), inputs(rng, element, 3 * THREADS * length).reshape(3, -1))
    argument = Argument("in", "file", npy=data.getvalue())
    arguments = tuple(argument if each.name == "in" else each for each in bundle.launch.arguments)
    return replace(bundle, launch=replace(bundle.launch, arguments=arguments))


def inputs(rng, element, count):
    bits = BITS[element]
    if element[0] == "i":
        edges = [0, 1, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))]
        numbers = (
            rng.choice(edges)
            if rng.random() < 0.2
            else rng.randint(edges[-1], edges[-2]) >> rng.randrange(bits)
            for _ in range(count)
        )
        return np.array(list(numbers), f"i{bits // 8}")
    edges, draw = exact.edges(element), exact.draw(element)
    words = (rng.choice(edges) if rng.random() < 0.2 else draw(rng) for _ in range(count))
    return np.array(
        [exact.value(word, element) for word in words],
        "f4" if element == "bf16" else f"f{bits // 8}",
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_ptx_gives_what_the_ir_means(seed):
    bundle = generated(seed)
    result, meant = run_bundle(bundle, "cpu"), run_bundle(replace(bundle, code=b""), "cpu")
    assert (result.ran, result.warnings, result.notes, meant.ran) == ("ptx", (), (), "ir")
    np.testing.assert_array_equal(result.outputs[0].values, meant.outputs[0].values)


@pytest.mark.parametrize(
    ("seed", "right", "wrong"), [(2, b"bfe.u32", b"bfe.s32"), (3, b"shr.u64", b"shl.b64")]
)
def test_a_wrong_instruction_would_be_noticed(seed, right, wrong):
    bundle = generated(seed)
    assert right in bundle.code
    result = run_bundle(replace(bundle, code=bundle.code.replace(right, wrong)), "cpu")
    assert Kind.LOWERING in [warning.kind for warning in result.warnings]
