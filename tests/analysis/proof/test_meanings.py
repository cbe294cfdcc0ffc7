"""The solver and the evaluator mean the same by each op that is written for both."""

import itertools

import numpy as np
import pytest
import z3

from explorer.analysis.check.execution import Buffers, Execution
from explorer.analysis.check.inputs import Inputs
from explorer.analysis.proof import ideal, kinds, reals, solver
from explorer.analysis.proof.slices import Node, Slice
from explorer.analysis.proof.symbolic import MEANINGS, Symbolic
from explorer.analysis.proof.terms import either
from explorer.evaluate.values import POISON, UNKNOWN, Value, numbers
from explorer.ir import floats
from explorer.ir.tree import Op
from explorer.ir.types import type_of
from tests.support import IS_SWEEP, sampled

REALS = {name for names in reals.ROWS for name in names.split()}
AFFINE = {name for names in ideal.ROWS for name in names.split()}
UNARY = """SNegate Not LogicalNot absi SAbs s_abs SSign ctpop BitCount ctlz cttz BitReverse sqrt negf FNegate
absf FAbs fabs ceil Ceil floor Floor trunc Trunc round roundeven RoundEven rint""".split()  # noqa: SIM905
TESTS = ("isnan", "IsNan", "isinf", "IsInf", "isfinite", "IsFinite", "isnormal")
WRAPS = [
    {"overflowFlags": f"#arith.overflow<{flag}>"} for flag in ("none", "nsw", "nuw", "nsw, nuw")
]
FAST = [{"fastmath": f"#arith.fastmath<{flag}>"} for flag in ("none", "nnan", "ninf", "nsz")]
MAPS = ["d0 * 3 - s0 + 7", "d0 floordiv 4 + s0 mod 3", "5 - d0 ceildiv 3", "d0 * s0", "-d0 mod s0"]
ATTRIBUTES = {
    "addi subi muli shli trunci": WRAPS,
    "divsi divui shrsi shrui": [{}, {"isExact": ""}],
    "extui uitofp index_castui": [{}, {"nonNeg": ""}],
    "cmpi": [{"predicate": f"{number} : i64"} for number in range(10)],
    "cmp": [{"pred": f"#index<cmp_predicate {name}>"} for name in ("eq", "ne", "slt", "sge", "ule", "ugt")],
    "cmpf": [{"predicate": f"{number} : i64", **FAST[number % 3]} for number in range(16)],
    "addf subf mulf divf negf absf maximumf minnumf extf": FAST,
    "truncf": [{"roundingmode": f"{mode} : i32"} for mode in range(5)],
    "apply": [{"map": f"affine_map<(d0)[s0] -> ({result})>"} for result in MAPS],
    "min max": [{"map": "affine_map<(d0)[s0] -> (d0, 4, s0 + 1)>"}],
}  # fmt: skip
INTEGERS = ["i8", "i1", "i3", "i32", "i64", "i128"]
FLOATS = ["f32", "f16", "bf16", "f64", "f8E5M2", "f8E4M3", "f8E3M4"]


def signatures(name):
    verb, own = name.rpartition(".")[2], FLOATS if name in REALS else INTEGERS
    if name in AFFINE:
        return [(["index"] * 2, ["index"])]
    if "tofp" in verb or "ToF" in verb:
        return [([a], [b]) for a, b in itertools.product(INTEGERS, FLOATS[:5])]
    if "fpto" in verb:
        return [([a], [b]) for a, b in itertools.product(FLOATS[:5], INTEGERS)]
    if (
        any(part in verb.lower() for part in ("ext", "trunc", "cast", "convert"))
        and verb not in UNARY
        and "extended" not in verb.lower()
    ):
        pairs = list(itertools.permutations(own[:5], 2))
        is_narrowing = {"trunci": True, "extui": False}.get(verb)
        return [
            ([a], [b])
            for a, b in pairs
            if is_narrowing in (None, type_of(a).bits > type_of(b).bits)
        ]
    if verb.endswith(("Carry", "Borrow", "Extended")):
        return [([t, t], [f"!spirv.struct<({t}, {t})>"]) for t in ("i8", "i32", "i64")]
    if verb.endswith("_extended"):
        return [([t, t], [t, "i1" if verb.startswith("add") else t]) for t in own]
    is_test = verb in TESTS or any(part in verb for part in ("cmp", "Equal", "Than", "rdered"))
    count = 1 if verb in (*UNARY, *TESTS) else 3 if "Clamp" in verb else 2
    own = [t for t in own if t != "i1"] if verb == "SSign" else own
    shifts = [(["i8", "i32"], ["i8"]), (["i64", "i8"], ["i64"])] * verb.startswith("Shift")
    return shifts + [([t] * count, ["i1" if is_test else t]) for t in own]


def op_of(name, operands, results, attributes):
    types = (tuple(map(type_of, own)) for own in (operands, results))
    return Op(name, (), ("%r",) * len(results), (), None, [], str(attributes), attributes, *types)


def ops(name):
    verb = name.rpartition(".")[2]
    variants = next((own for verbs, own in ATTRIBUTES.items() if verb in verbs.split()), [{}])
    each = itertools.product(
        variants if not name.startswith("index") or verb == "cmp" else [{}], signatures(name)
    )
    return sampled((op_of(name, *types, attributes) for attributes, types in each), 5)


def alone(op):
    """A slice in which the op is the old side, on leaves."""
    leaves = [
        Node("", str(at), (), op_of("", [], [t.text], {})) for at, t in enumerate(op.operand_types)
    ]
    refs = tuple((at, 0) for at in range(len(leaves)))
    node = Node(op.name, op.signature, refs, op)
    return Slice((*leaves, node), frozenset({len(leaves)}), frozenset(), frozenset(), ())


def hold_together(op, lanes):
    execution = Execution(Inputs(1024, (), op.name in AFFINE).taken(lanes), Buffers())
    with np.errstate(all="ignore"):
        given = [execution.given(f"v{at}", type_) for at, type_ in enumerate(op.operand_types)]
        execution.op = op
        made = execution.handler(op)(execution, op, *given)
    made, machine = [made] if isinstance(made, Value) else made, Symbolic(alone(op))
    assert machine.is_exact
    leaves, trap = solver.leaves(machine).values(), either(*machine.traps[-1])
    assert kinds.may_trap(op.name, op.signature) or not machine.traps[-1]
    for lane in np.flatnonzero(~execution.abandoned):
        known = [(choice, z3.BoolVal(False)) for choice in machine.world.choices]
        for elements, value, type_ in zip(leaves, given, op.operand_types, strict=True):
            words = value.signed if op.name in AFFINE else value.bits
            for element, word in zip(
                elements, words[lane : lane + 1].ravel().tolist(), strict=False
            ):
                number = z3.IntVal(word) if op.name in AFFINE else z3.BitVecVal(word, type_.bits)
                known += [(element.value, number), (element.poison, z3.BoolVal(False))]

        def at(term, known=known):
            return z3.simplify(z3.substitute(term, *known))

        case = op, [value.bits[lane] for value in given]
        if not z3.is_false(is_undefined := at(trap)) or execution.faulted[lane]:
            assert z3.is_true(is_undefined) == execution.faulted[lane], case
            continue
        for value, symbolic, type_ in zip(made, machine.values[-1], op.types, strict=True):
            bits = np.broadcast_to(value.bits, (len(lanes), *value.bits.shape[1:]))
            taints = np.broadcast_to(0 if value.taint is None else value.taint, bits.shape)
            rows = (array[lane : lane + 1].ravel().tolist() for array in (bits, taints))
            for element, scalar, word, taint in zip(
                machine.of(symbolic), machine.scalars(type_), *rows, strict=False
            ):
                if taint >= UNKNOWN:
                    continue
                is_spoilt = z3.is_true(at(either(element.poison, element.undefined)))
                assert is_spoilt == (taint == POISON), case
                if is_spoilt:
                    continue
                if not isinstance(element.value, z3.FPRef):
                    is_nan = scalar.is_float and np.isnan(floats.from_bits(word, scalar.scalar))
                    assert is_nan or at(element.value).as_long() % 2**scalar.bits == word, case
                elif np.isnan(floats.from_bits(word, scalar.scalar)):
                    assert z3.is_true(at(z3.fpIsNaN(element.value))), case
                else:
                    assert at(z3.fpToIEEEBV(element.value)).as_long() == word, case


def some_lanes():
    return np.arange(0, 1024, 5 if IS_SWEEP else 61)


@pytest.mark.parametrize("name", MEANINGS)
def test_a_row_gives_what_the_evaluator_gives(name):
    for op in ops(name):
        hold_together(op, some_lanes())


@pytest.mark.parametrize(
    ("name", "operands", "result"),
    [
        ("vector.bitcast", ["vector<4xi8>"], "vector<2xi16>"),
        ("vector.bitcast", ["vector<2xi12>"], "vector<3xi8>"),
        ("spirv.Bitcast", ["i64"], "vector<2xf32>"),
        ("arith.select", ["i1", "vector<2xi8>", "vector<2xi8>"], "vector<2xi8>"),
        ("spirv.Any", ["vector<3xi1>"], "i1"),
        ("spirv.All", ["vector<3xi1>"], "i1"),
    ],
)
def test_so_do_casts_of_bits_and_selections(name, operands, result, monkeypatch):
    monkeypatch.setattr("explorer.analysis.proof.symbolic._is_elementwise", lambda _: False)
    hold_together(op_of(name, operands, [result], {}), some_lanes())


@pytest.mark.parametrize("name", sorted(kinds.COMMUTATIVE))
def test_what_is_taken_to_commute_does(name):
    operands, results = signatures(name)[0]
    op, execution = (
        op_of(name, operands, results, {}),
        Execution(Inputs(1024, (), False), Buffers()),
    )
    x, y = (execution.given(key, op.operand_types[0]) for key in "xy")
    with np.errstate(all="ignore"):
        sides = [execution.handler(op)(execution, op, *both) for both in ((x, y), (y, x))]
        for a, b in zip(*([s] if isinstance(s, Value) else s for s in sides), strict=True):
            is_nan = op.types[0].is_float and np.isnan(numbers(a, op.types[0]))
            assert ((a.bits == b.bits) | is_nan).all()
