"""What is proved of a step, and above all what is not."""

import json
import random
import subprocess
import sys

import pytest

import explorer
from benchmarks.inputs import many_folds
from explorer import limits
from explorer.analysis.check.tasks import verdicts
from explorer.analysis.proof import prover
from explorer.analysis.proof.steps import StepProver
from explorer.engine.builtin import mlir
from explorer.ir.change import compare
from explorer.ir.ids import ArgumentId, Id, OpId
from explorer.ir.lexer import split_results, value_names
from explorer.ir.lines import Line, by_id
from tests.support import DATA, IS_SWEEP, command, function, traced

RARE = DATA / "rare_rules.py"
MATRIX = "!spirv.coopmatrix<8x8xi32, Subgroup, MatrixAcc>"


def listing(text):
    """One op in each part between semicolons. A value's name is its id, on both sides of a step."""
    parts = [part.strip() for part in text.split(";")]
    made = {name for part in parts for name, _ in split_results(part)[0]}
    lines = []
    for part in parts:
        results, rest = split_results(part)
        values = tuple(
            (OpId if name in made else ArgumentId)(("o" if name in made else "a") + name[1:])
            for name in value_names(part)
        )
        op = rest.split()[0]
        lines.append(Line(values[0] if results else Id(f"o{op}"), part, op, values))
    return lines


def attempt(before, after, type_="i32"):
    """`T` stands for the type, and `%r` is returned unless something else is."""
    old, new = (
        listing((text if "return" in text else f"{text}; return %r").replace(" T", f" {type_}"))
        for text in (before, after)
    )
    with mlir.session():
        return StepProver(old).advance(compare(by_id(old), by_id(new)).edits)


def c(name, value):
    return f"%{name} = arith.constant {value} : T"


def s(name, value):
    return f"%{name} = spirv.Constant {value} : T"


DIVIDED = "%q = arith.divui %x, %y : T"
FILLED = f"%m = spirv.CompositeConstruct %x : (i32) -> {MATRIX}"
INSERTED = f"%m = spirv.CompositeInsert %x, %n[1 : i32] : i32 into {MATRIX}"
APPLY = "%{} = affine.apply affine_map<(d0) -> ({})>(%{})".format
PROVED = {
    "a dead division goes": (f"{DIVIDED}; return %x", "return %x"),
    "equal ops merge": (f"{DIVIDED}; %p = arith.divui %x, %y : T; return %q, %p", f"{DIVIDED}; return %q, %q"),
    "a flag goes": ("%r = arith.addi %x, %y overflow<nsw> : T", "%r = arith.addi %x, %y : T"),
    "no wrap": (f"{c('k', 1)}; %s = arith.addi %x, %k overflow<nsw> : T; %r = arith.maxsi %s, %x : T", f"{c('k', 1)}; %s = arith.addi %x, %k overflow<nsw> : T; return %s"),
    "exact": (f"{c('k', 2)}; %r = arith.divsi %x, %k exact : T", f"{c('j', 1)}; %r = arith.shrsi %x, %j : T"),
    "nneg": ("%r = arith.extui %x nneg : i8 to T", "%r = arith.extsi %x : i8 to T"),
    "one trap for another": (f"{DIVIDED}; return %x", "%p = arith.remui %x, %y : T; return %x"),
    "a safe division is hoisted": (f"{c('k', 3)}; cf.assert %b; %r = arith.divui %x, %k : T", f"{c('k', 3)}; %r = arith.divui %x, %k : T; cf.assert %b"),
    "a shift too far": (f"{c('k', 32)}; %r = arith.shli %x, %k : T", "return %y"),
    "undefined becomes any": ("%r = spirv.Undef : T", s("r", 5)),
    "a constant changes with its user": (f"{c('k', 3)}; %r = arith.subi %x, %k : T", f"{c('k', -3)}; %r = arith.addi %x, %k : T"),
    "nsz": (f"{c('k', 0.0)}; %r = arith.addf %x, %k fastmath<nsz> : T", "return %x", "f32"),
    "nnan": ("%r = arith.subf %x, %x fastmath<nnan> : T", c("r", 0.0), "f16"),
    "inexact operands swap": ("%r = arith.mulf %x, %y fastmath<fast> : T", "%r = arith.mulf %y, %x fastmath<fast> : T", "f32"),
    "any length": ("%r = arith.xori %x, %x : T", c("r", "dense<0>"), "vector<[4096]xi8>"),
    "a shuffle": ("%s = vector.shuffle %x, %y [2, 0] : T, T; %r = vector.extract %s[1] : i8 from T", "%r = vector.extract %x[0] : i8 from T", "vector<2xi8>"),
    "a position": ("%s = vector.insert %x, %v [%i] : i8 into T; %r = vector.extract %s[%i] : i8 from T", "return %x", "vector<3xi8>"),
    "a sum": ("%v = vector.from_elements %x, %y : vector<2xi32>; %r = vector.reduction <add>, %v : vector<2xi32> into T", "%r = arith.addi %y, %x : T"),
    "a map": (f"{APPLY('s', 'd0 * 4 + 1', 'x')}; {APPLY('r', 'd0 floordiv 2', 's')}", APPLY("r", "d0 * 2", "x")),
    "a matrix's element": (f"{INSERTED}; %r = spirv.CompositeExtract %m[1 : i32] : {MATRIX}", "return %x"),
}  # fmt: skip
UNPROVED = {
    "a dead division comes": ("return %x", f"{DIVIDED}; return %x"),
    "a division leaves its guard": (f"cf.assert %b; {DIVIDED}; return %q", f"{DIVIDED}; cf.assert %b; return %q"),
    "its twin leaves the guard": (f"cf.assert %b; {DIVIDED}; return %q", "%p = arith.divui %x, %y : T; cf.assert %b; return %p"),
    "the guard is far": (f"{c('k', 1)}; cf.assert %b; {c('j', 1)}; {c('i', 1)}; {DIVIDED}; return %q", f"{DIVIDED}; {c('k', 1)}; cf.assert %b; {c('j', 1)}; {c('i', 1)}; return %q"),
    "a signed trap for an unsigned": (f"{DIVIDED}; return %x", "%p = arith.divsi %x, %y : T; return %x"),
    "a poison divisor": (f"{c('k', 1)}; %d = arith.ori %y, %k : T; return %d", f"{c('k', 1)}; %d = arith.ori %y, %k : T; {DIVIDED.replace('%y', '%d')}; return %d"),
    "a remainder may overflow": (f"{c('r', 0)}", f"{c('k', -1)}; %p = arith.remsi %x, %k : T; {c('r', 0)}"),
    "effects swap": ("cf.assert %b; vector.print %x; return %x", "vector.print %x; cf.assert %b; return %x"),
    "an effect goes": ("vector.print %x; return %x", "return %x"),
    "nsw comes": ("%r = arith.addi %x, %y : T", "%r = arith.addi %x, %y overflow<nsw> : T"),
    "nuw comes": ("%r = arith.trunci %x : T to i8", "%r = arith.trunci %x overflow<nuw> : T to i8"),
    "exact comes": ("%r = arith.shrui %x, %y : T", "%r = arith.shrui %x, %y exact : T"),
    "nneg comes": ("%r = arith.extui %x : i8 to T", "%r = arith.extui %x nneg : i8 to T"),
    "a decoration comes": ("%r = spirv.IAdd %x, %y : T", "%r = spirv.IAdd %x, %y {no_signed_wrap} : T"),
    "a select spreads poison": ("%f = arith.constant false; %r = arith.select %x, %y, %f : i1", "%r = arith.andi %x, %y : i1"),
    "poison comes": (c("r", 0), "%r = arith.subi %x, %x : T"),
    "undefined is no poison": (f"%u = spirv.Undef : T; {s('k', 0)}; %r = spirv.BitwiseAnd %u, %k : T", s("r", 5)),
    "nor is a shift too far": (f"{s('k', 40)}; %u = spirv.ShiftLeftLogical %x, %k : T; %r = spirv.BitwiseAnd %u, %k : T", s("r", 1)),
    "undefined becomes poison": ("%r = spirv.Undef : T", "%r = ub.poison : T"),
    "undefined is used twice": (f"%u = spirv.Undef : T; {s('k', 2)}; %r = spirv.IMul %u, %k : T", "%u = spirv.Undef : T; %r = spirv.IAdd %u, %u : T"),
    "a constant changes under a user": (f"{c('k', 3)}; %r = arith.subi %x, %k : T; return %r, %k", f"{c('k', -3)}; %r = arith.addi %x, %k : T; return %r, %k"),
    "a use stands above its value": (f"%s = arith.addi %x, %k : T; {c('k', 3)}; return %s", f"%s = arith.addi %k, %x : T; {c('k', 4)}; return %s"),
    "a zero's sign": (f"{c('k', 0.0)}; %r = arith.addf %x, %k : T", "return %x", "f32"),
    "a constant zero's sign": (f"{c('k', 0.0)}; %r = arith.negf %k : T", c("r", 0.0), "f32"),
    "nsz is another op's": (f"{c('k', 0.0)}; %s = arith.addf %x, %k fastmath<nsz> : T; %r = arith.negf %s : T; return %r, %s", f"{c('k', 0.0)}; %s = arith.addf %x, %k fastmath<nsz> : T; %r = arith.negf %x : T; return %r, %s", "f16"),
    "nsz comes": ("%r = arith.addf %x, %y : T", "%r = arith.addf %x, %y fastmath<nsz> : T", "f16"),
    "contract comes": ("%r = arith.mulf %x, %y : T", "%r = arith.mulf %x, %y fastmath<contract> : T", "f16"),
    "a maximum's zero": ("%r = arith.maximumf %x, %y fastmath<nnan> : T", "%r = arith.maxnumf %x, %y : T", "f16"),
    "a NaN's payload": ("return %x", f"{c('k', -0.0)}; %r = arith.addf %x, %k : T", "f16"),
    "a constant NaN's": (c("r", "0x7E00"), c("r", "0x7E01"), "f16"),
    "a NaN's sign": ("%s = arith.mulf %x, %x : T; %r = math.absf %s : T", "%s = arith.mulf %x, %x : T; return %s", "f16"),
    "a NaN is computed": (c("r", "0x7E00"), f"{c('k', '0x7E00')}; %r = arith.addf %k, %k : T", "f16"),
    "one zero gets two signs": (f"{c('k', 0.0)}; %s = arith.addf %x, %k fastmath<nsz> : T; return %s, %s", f"{c('k', 0.0)}; %t = arith.addf %x, %k : T; return %t, %x", "f16"),
    "no element traps": ("%q = arith.divui %t, %u : tensor<0xi32>; return %x", "%p = arith.divui %x, %y : T; return %x"),
    "a library function": ("%s = math.exp %x : T; %r = math.log %s : T", "return %x", "f32"),
    "it may be inexact": (c("r", 1.0), f"{c('k', 0.0)}; %r = math.exp %k : T", "f32"),
    "a sum's order": ("%r = arith.addf %x, %y : T", "%v = vector.from_elements %x, %y : vector<2xf16>; %r = vector.reduction <add>, %v : vector<2xf16> into T", "f16"),
    "a 32-bit index": ("%k = index.constant 4294967296; %j = index.constant 2; %r = index.divu %k, %j", "%r = index.constant 2147483648"),
    "one element of many": ("%k = arith.constant dense<[0, 0, 0, 1]> : T; %r = arith.addi %x, %k : T", "return %x", "vector<4xi8>"),
    "one length of many": (f"%s = vector.step : T; {c('k', 'dense<4>')}; %r = arith.remui %s, %k : T", "%r = vector.step : T", "vector<[2]xindex>"),
    "another position": ("%s = vector.insert %x, %v [%i] : i8 into T; %r = vector.extract %s[%j] : i8 from T", "return %x", "vector<3xi8>"),
    "a map rounds": (f"{APPLY('s', 'd0 floordiv 4', 'x')}; {APPLY('r', 'd0 * 4', 's')}", "return %x"),
    "a matrix's other elements": (f"{INSERTED}; return %m", f"{FILLED}; return %m"),
    "an element that a lane may lack": ("return %x", f"{FILLED}; %r = spirv.CompositeExtract %m[9 : i32] : {MATRIX}"),
    "a value of itself": ("%r = arith.andi %r, %r : T", c("r", 0)),
}  # fmt: skip


@pytest.mark.parametrize("name", PROVED)
def test_a_right_rewrite_is_proved(name):
    assert attempt(*PROVED[name]).is_proved


@pytest.mark.parametrize("name", UNPROVED)
def test_a_wrong_rewrite_is_not(name):
    assert not attempt(*UNPROVED[name]).is_proved


def test_a_model_says_whether_it_needs_poison():
    kinds = [
        attempt(*UNPROVED[name]).witnesses[0].needs_poison
        for name in ("a select spreads poison", "nsw comes")
    ]
    assert kinds == [True, False]


WIDTH = 2
POISON, TRAP = "poison", "trap"


def signed(word):
    return word - (word >> WIDTH - 1 << WIDTH)


def fits(number):
    return number if -2 <= number < 2 else POISON


REFERENCE = {
    "addi": lambda a, b: a + b,
    "addi overflow<nsw>": lambda a, b: fits(signed(a) + signed(b)),
    "subi overflow<nuw>": lambda a, b: a - b if a >= b else POISON,
    "muli": lambda a, b: a * b,
    "andi": lambda a, b: a & b,
    "xori": lambda a, b: a ^ b,
    "maxsi": lambda a, b: max(a, b, key=signed),
    "shli": lambda a, b: a << b if b < WIDTH else POISON,
    "divui": lambda a, b: a // b,
    "remui": lambda a, b: a % b,
}


def run(program, x, y):
    """Written apart from the evaluator and the solver. The guard leaves if %y is 0."""
    values = {"x": x, "y": y, "0": 0, "1": 1, "3": 3}
    for name, verb, a, b in program:
        if verb == "guard" and y in (0, POISON):
            return TRAP if y else "left"
        if verb == "return":
            return values[a], values[b]
        if verb in ("divui", "remui") and values[b] in (0, POISON):
            return TRAP
        if verb != "guard":
            result = (
                POISON
                if POISON in (values[a], values[b])
                else REFERENCE[verb](values[a], values[b])
            )
            values[name] = result if result == POISON else result % 2**WIDTH


def refines(old, new):
    for x, y in ((x, y) for x in (0, 1, 2, 3, POISON) for y in (0, 1, 2, 3, POISON)):
        then, now = run(old, x, y), run(new, x, y)
        is_pair = isinstance(then, tuple) and isinstance(now, tuple)
        if then not in (TRAP, now) and not (
            is_pair and all(a in (POISON, b) for a, b in zip(then, now, strict=True))
        ):
            return False
    return True


def is_valid(program):
    names = ["x", "y", "0", "1", "3"]
    for name, _, a, b in program:
        if not {a, b} <= set(names):
            return False
        names.append(name)
    return True


def mutant(program, rng):
    at, names = (
        rng.randrange(len(program) - 1),
        [*"xy013", *(op[0] for op in program[:-1] if op[0])],
    )
    name, verb, a, b = op = program[at]
    rest, other = program[:at] + program[at + 1 :], rng.choice(names)
    if rng.random() < 0.3 or not name:
        return [*rest[: (to := rng.randrange(len(rest)))], op, *rest[to:]]
    if rng.random() < 0.4:
        return [
            (n, v, *(other if own == name else own for own in both))
            if n or v == "return"
            else (n, v, *both)
            for n, v, *both in rest
        ]
    changed = rng.choice(
        [(name, rng.choice(list(REFERENCE)), a, b), (name, verb, b, a), (name, verb, a, other)]
    )
    return [*program[:at], changed, *program[at + 1 :]]


def written(program):
    parts = [c(number, int(number)) for number in "013"]
    for name, verb, a, b in program:
        op, _, flag = verb.partition(" ")
        parts.append(
            f"%{name} = arith.{op} %{a}, %{b} {flag} : T" if name else f"{verb} %{a}, %{b}"
        )
    return "; ".join(parts)


def test_no_random_edit_is_proved_unless_it_is_right_for_every_input():
    rng, outcomes = random.Random(1), []
    while len(outcomes) < (3_000 if IS_SWEEP else 60):
        names, old = [*"xy013"], []
        for name in "pqst":
            old.append(
                (
                    name,
                    rng.choice(list(REFERENCE)),
                    rng.choice(names[-3:] + names[:2]),
                    rng.choice(names),
                )
            )
            names.append(name)
        old.insert(rng.randrange(4), ("", "guard", "y", "y"))
        new = old = [*old, ("", "return", "t", rng.choice(names))]
        for _ in range(rng.choice((1, 1, 2, 3))):
            new = mutant(new, rng)
        if new != old and is_valid(new):
            outcomes.append(
                (attempt(written(old), written(new), f"i{WIDTH}").is_proved, refines(old, new))
            )
            assert outcomes[-1] != (True, False), (written(old), written(new))
    assert outcomes.count((True, True)) > 2 * outcomes.count((False, True))
    assert outcomes.count((False, False)) > len(outcomes) / 5


PRODUCT = "%k = arith.constant 1234567 : i32\n%p = arith.muli %v, %k : i32\n%r = arith.cmpi eq, %p, %k2 : i32\n"
RARELY = "%k2 = arith.constant 987654321 : i32\n" + PRODUCT
ONE_VALUE = 987654321 * pow(1234567, -1, 2**32) % 2**32
STORED = "%e = arith.extui %r : i1 to i32\nmemref.store %e, %m[%t] : memref<?xi32>"


@pytest.mark.parametrize(
    ("source", "number"),
    [
        (function("%v: i32", f"{RARELY}return %r : i1", "i1"), ONE_VALUE),
        (function("%a: i32, %b: i32", f"%c = arith.constant 77 : i32\n%v = arith.xori %b, %c : i32\n{RARELY}return %r : i1", "i1"), ONE_VALUE ^ 77),
        (function("%w: vector<3xi32>", f"%v = vector.extract %w[2] : i32 from vector<3xi32>\n{RARELY}return %r : i1", "i1"), ONE_VALUE),
        (f"gpu.module @m {{ gpu.func @k(%m: memref<?xi32>) kernel {{\n%t = gpu.thread_id x\n%v = memref.load %m[%t] : memref<?xi32>\n{RARELY}{STORED}\ngpu.return\n}}\n}}", ONE_VALUE),
    ],
    ids=["an argument", "behind an op", "an element", "loaded in a kernel"],
)  # fmt: skip
def test_a_rule_that_is_wrong_for_one_value_is_refuted(source, number):
    verdict = explorer.check(explorer.trace_passes(source, "user-rules", rules=[RARE]))
    assert (verdict.verdict, verdict.rule, verdict.only_for_poison) == (
        "wrong",
        "never-equal",
        False,
    )
    assert str(number - (number >> 31 << 32)) in str(verdict.counterexample)


def test_a_model_that_no_run_has_is_not_shown():
    loop = "%a = arith.constant 0 : i32\n%b = arith.constant 4 : i32\n%one = arith.constant 1 : i32\n%f = arith.constant false\n%z = scf.for %v = %a to %b step %one iter_args(%s = %f) -> i1 : i32 {\n"
    source = function("", f"{loop}{RARELY}scf.yield %r : i1\n}}\nreturn %z : i1", "i1")
    (step,) = explorer.check(explorer.trace_passes(source, "user-rules", rules=[RARE])).steps
    assert (step.verdict, step.is_proved) == ("agrees", False)


def test_out_of_budget_is_tried_and_not_proved(monkeypatch):
    trace = traced(
        function(
            "%x: i8, %y: i8",
            "%p = arith.muli %x, %y overflow<nuw> : i8\n%r = arith.divui %p, %y : i8\nreturn %r : i8",
            "i8",
        ).replace("i8", "i4")
    )
    found = []
    for steps in (100, limits.PROOF_STEPS):
        monkeypatch.setattr(limits, "PROOF_STEPS", steps)
        prover.decide.cache_clear()
        found += map(str, verdicts(trace.input, trace.steps, 0, ""))
    assert (found[0].startswith("agrees, tried on "), found[1]) == (True, "agrees, proved")


def test_an_alias_that_changes_its_meaning_changes_its_users():
    def aliased(result):
        alias = Line(Id.parse("t0"), f"#map = affine_map<(d0) -> ({result})>")
        return [alias, *listing("%r = affine.apply #map(%x); return %r")]

    def is_proved(old, new):
        with mlir.session():
            return StepProver(old).advance(compare(by_id(old), by_id(new)).edits).is_proved

    assert is_proved(aliased("d0 floordiv 2 + (d0 + 1) floordiv 2"), aliased("d0"))
    assert not is_proved(aliased("d0 + 1"), aliased("d0"))


def test_json_marks_each_proved_step_and_the_whole():
    dead_load = function(
        "%m: memref<i32>, %x: i32",
        "%r = arith.andi %x, %x : i32\n%v = memref.load %m[] : memref<i32>\nmemref.store %r, %m[] : memref<i32>\nreturn",
        "",
    )
    whole, part = (
        json.loads(command("check", "-", "--json", text=text).stdout)
        for text in (many_folds(30), dead_load)
    )
    assert (whole["proved"], {step["proved"] for step in whole["steps"]}) == (True, {True})
    assert (part["verdict"], part["proved"]) == ("agrees", False)
    assert "1 proved and 1 tried on" in part["summary"]


def test_a_step_beside_an_unknown_op_is_proved():
    source = function(
        "%x: i32", '%u = "my.op"(%x) : (i32) -> i32\n%r = arith.andi %u, %u : i32\nreturn %r : i32'
    )
    assert explorer.check(traced(source)).is_proved


def test_dead_code_constants_and_cse_need_no_solver():
    body = "%a = arith.constant 2 : i32\n%b = arith.constant 2 : i32\n%c = arith.muli %a, %b : i32\n%dead = arith.divsi %x, %x : i32\n%p = arith.xori %c, %x : i32\n%q = arith.xori %x, %c : i32\n%r = arith.muli %p, %q : i32\nreturn %r : i32"
    script = f"""import sys, explorer
from explorer.analysis.check.tasks import verdicts
trace = explorer.trace_passes({function("%x: i32", body)!r}, "canonicalize,cse")
found = [step.is_proved for step in verdicts(trace.input, trace.steps, 0, "")]
print(len(found) > 3, all(found), "z3" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True True False\n", done.stderr
