"""Each rule fires, declines, keeps values, and leaves IR that verifies, for NV and for KHR."""

import re
import subprocess

import numpy as np
import pytest

from explorer import InputError, run_bundle, run_passes
from explorer.rules.coopmatrix import RULES
from tests.support import DATA, SAMPLES, compiled, need_lavapipe, program, shared, stage, traced

FORMS = {
    "KHR": "!spirv.coopmatrix<2x2x{}, Subgroup, Matrix{}>",
    "NV": "!spirv.NV.coopmatrix<2x2x{}, Subgroup>",
}

# A rule: (element, op) on which it fires, and on which it declines. `s(n)` is a splat, `k(n)` a scalar.
CASES = {
    "splat-arithmetic": (
        [("i8", "IAdd s(100), s(100)"), ("i8", "SDiv s(-7), s(2)"), ("i8", "UDiv s(-7), s(2)"), ("i32", "IMul s(65537), s(65537)"),
         ("f16", "FAdd s(65504.0), s(65504.0)"), ("f32", "FMul s(-1.5), s(0.0)"), ("f32", "FNegate s(0.0)"), ("f32", "MatrixTimesScalar s(1.5), k(3.0)")],
        [("i8", "SDiv s(-128), s(-1)"), ("i8", "UDiv s(1), s(0)"), ("f32", "FSub s(0x7F800000), s(0xFF800001)"), ("f32", "FDiv s(1.0), s(0.0)")],
    ),
    "add-zero": ([("i32", "IAdd %m, s(0)"), ("i32", "IAdd s(0), %m"), ("f32", "FAdd %m, s(-0.0)")], [("f32", "FAdd %m, s(0.0)"), ("i32", "IAdd %m, s(1)")]),
    "subtract-zero": ([("i32", "ISub %m, s(0)"), ("f32", "FSub %m, s(0.0)")], [("i32", "ISub s(0), %m"), ("f32", "FSub %m, s(-0.0)")]),
    "times-one": ([("i8", "IMul s(1), %m"), ("f16", "FMul %m, s(1.0)"), ("f32", "MatrixTimesScalar %m, k(1.0)")], [("i8", "IMul %m, s(-1)"), ("f32", "MatrixTimesScalar s(1.0), %x")]),
    "times-zero": ([("i32", "IMul %m, s(0)")], [("f32", "FMul %m, s(0.0)"), ("f32", "MatrixTimesScalar %m, k(0.0)")]),
    "subtract-self": ([("i32", "ISub %m, %m")], [("f32", "FSub %m, %m")]),
    "splat-element": ([("f32", "CompositeExtract s(-0.0)"), ("i8", "CompositeExtract s(-3)")], [("i8", "CompositeExtract %m")]),
    "zero-factor": ([("i32", "MulAdd %a, b(0), %m"), ("i32", "MulAdd a(0), %b, %m")], [("f32", "MulAdd %a, b(0.0), %m"), ("i32", "MulAdd %a, b(1), %m")]),
}  # fmt: skip


def source(form, element, expression):
    types = {
        use[0].lower() if use != "Acc" else "s": FORMS[form].format(element, use)
        for use in ("A", "B", "Acc")
    }
    lines = []

    def constant(match):
        name = f"%k{len(lines)}"
        lines.append(f"{name} = spirv.Constant {match[2]} : {element}")
        if match[1] != "k":
            lines.append(
                f"{name}s = spirv.CompositeConstruct {name} : ({element}) -> {types[match[1]]}"
            )
        return name + "s" * (match[1] != "k")

    op, _, operands = re.sub(r"\b([skab])\((.*?)\)", constant, expression).partition(" ")
    result, last = types["s"], f"spirv.{op} {operands} : {types['s']}"
    if op == "MulAdd":
        last = f"spirv.{form}.CooperativeMatrixMulAdd {operands} : {types['a']}, {types['b']} -> {result}"
    elif op == "MatrixTimesScalar":
        last += f", {element}"
    elif op == "CompositeExtract":
        result, last = element, f"spirv.{op} {operands}[1 : i32] : {result}"
    head = f"func.func @f(%m: {types['s']}, %a: {types['a']}, %b: {types['b']}, %x: {element}) -> {result} {{"
    return "\n".join([head, *lines, f"%r = {last}", f"return %r : {result}", "}"])


def evaluate(text, element):
    """The function's result on edge values, by NumPy and apart from the rules' own arithmetic."""
    dtype = np.dtype({"i8": "i1", "i32": "i4", "f16": "f2", "f32": "f4"}[element])
    edges = [np.nan, -0.0, np.inf, 1.5] if dtype.kind == "f" else [np.iinfo(dtype).min, -1, 0, 77]
    values = dict.fromkeys(("%m", "%a", "%b"), np.array(edges, dtype).reshape(2, 2))
    unsigned = f"u{dtype.itemsize}"
    operations = {
        "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "TimesScalar": np.multiply, "Negate": np.negative,
        "MulAdd": lambda a, b, c: a @ b + c, "Construct": lambda a: np.full((2, 2), a), "Extract": lambda a: a.flat[1],
        "SDiv": lambda a, b: np.trunc(a / b), "UDiv": lambda a, b: a.view(unsigned) // b.view(unsigned),
    }  # fmt: skip
    for name, op, rest in re.findall(r"(%\w+) = spirv\.(\S+) (.*?) :", text):
        if op == "Constant":
            word = rest.removeprefix("dense<").removesuffix(">")
            value = (
                np.array(int(word, 16), unsigned).view(dtype)
                if "0x" in word
                else np.array(float(word), dtype)
            )
            values[name] = np.full((2, 2), value) if "dense" in rest else value
        else:
            action = operations[max((key for key in operations if op.endswith(key)), key=len)]
            with np.errstate(all="ignore"):
                values[name] = np.asarray(
                    action(*map(values.get, re.findall(r"%\w+", rest)))
                ).astype(dtype)
    return values[re.search(r"return (%\w+)", text)[1]]


def test_every_rule_has_cases():
    assert {rule.name for rule in RULES} == {*CASES, "unused-nv-op"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("rule", "element", "op"), [(rule, *case) for rule in CASES for case in CASES[rule][0]]
)
def test_a_rule_fires_keeps_values_and_verifies(form, rule, element, op):
    trace = traced(source(form, element, op), "coopmatrix-fold")
    assert [(step.rule, step.invalid) for step in trace.steps] == [(rule, None)]
    assert ("NV.coopmatrix" in run_passes(trace.ir(), "")) == (form == "NV")
    before, after = evaluate(trace.ir(0), element), evaluate(trace.ir(), element)
    np.testing.assert_array_equal(before, after)
    np.testing.assert_array_equal(np.signbit(before[before == 0]), np.signbit(after[after == 0]))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("element", "op"), [case for rule in CASES for case in CASES[rule][1]])
def test_a_rule_declines(form, element, op):
    assert traced(source(form, element, op), "coopmatrix-fold").steps == ()


def test_an_unused_nv_op_goes_and_a_used_one_stays():
    used = source("NV", "i32", "MulAdd %a, %b, %m")
    assert traced(used, "coopmatrix-fold").steps == ()
    trace = traced(used.replace("return %r", "return %m"), "coopmatrix-fold")
    assert [(step.rule, step.invalid) for step in trace.steps] == [("unused-nv-op", None)]
    assert "return %m" in trace.ir()


def test_constants_fold_as_reported():
    result = traced(
        (DATA / "coopmatrix-constant-arithmetic.mlir").read_text(), "coopmatrix-fold"
    ).ir()
    assert re.findall(r"(%\w+) = spirv.Constant (\S+)", result) == [
        ("%sum", "dense<11>"),
        ("%fsum", "dense<3.000000e+00>"),
        ("%e", "5"),
        ("%q", "dense<1>"),
    ]
    assert "return %sum, %m, %fsum" in result


NV = SAMPLES["nv_matrices"].source


@pytest.mark.parametrize(
    "pipeline", ["", "coopmatrix-fold", "coopmatrix-nv-to-khr,coopmatrix-fold"]
)
def test_nv_keeps_its_signs_and_layout_on_a_device(pipeline):
    need_lavapipe()
    result = compiled(NV, pipeline)
    assert "<ASigned|BSigned|CSigned|ResultSigned>" in stage(result, "spirv")
    assert run_bundle(result.bundle).outputs[0].check.matches


def test_the_llvm_16_kernel_runs_at_8x8():
    need_lavapipe()
    text = shared("experiments/kernels/spirv_nv_llvm16.mlir").read_text()
    assert compiled(text).warnings == ()
    small = (
        text.replace("16x16x", "8x8x")
        .replace("Constant 16", "Constant 8")
        .replace('"LocalSize", 32', '"LocalSize", 8')
    )
    launch = "// launch:\n// arg a: random 8x8\n// arg b: random 8x8\n// arg c: zeros 8x8\n// expect: c = a @ b\n"
    assert run_bundle(compiled(launch + small).bundle).outputs[0].check.matches


def test_uses_flow_through_calls_loops_and_branches():
    text = """!m = !spirv.NV.coopmatrix<8x8xf16, Workgroup>
func.func @same(%x: !m) -> !m {
  cf.br ^next(%x : !m)
^next(%y: !m):
  return %y : !m
}
func.func @f(%a: !m, %b: !m, %c: !m, %n: index) -> !m {
  %r:2 = scf.for %i = %n to %n step %n iter_args(%left = %a, %sum = %c) -> (!m, !m) {
    %right = func.call @same(%b) : (!m) -> !m
    %more = spirv.NV.CooperativeMatrixMulAdd %left, %right, %sum : !m, !m -> !m
    scf.yield %left, %more : !m, !m
  }
  return %r#1 : !m
}"""
    trace = traced(text, "coopmatrix-nv-to-khr")
    assert [step.invalid for step in trace.steps] == [None]
    heads = [
        re.findall(r"Workgroup, Matrix(\w+)", line)
        for line in trace.ir().splitlines()
        if "func.func" in line
    ]
    assert heads == [["B", "B"], ["A", "B", "Acc", "Acc"]]
    assert traced(trace.ir(), "coopmatrix-nv-to-khr").steps == ()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("MulAdd %A, %B", "MulAdd %A, %A", "serves as MatrixA and as MatrixB"),
        (
            "%by_columns = spirv.Constant true",
            "%by_columns = spirv.Undef : i1",
            "columnmajor is not a constant",
        ),
    ],
)
def test_what_cannot_be_converted_is_refused(old, new, reason):
    assert traced(NV.replace(old, new), "").ir()
    with pytest.raises(InputError, match=reason) as caught:
        compiled(NV.replace(old, new))
    assert "spirv.NV." in NV.split("\n")[caught.value.line - 1]


def test_llvm_16_reads_the_nv_that_we_print():
    folded = run_passes(NV, "coopmatrix-fold").replace("NV.coopmatrix", "coopmatrix")
    text = re.sub(r"(spirv.AccessChain .*) -> .*", r"\1", folded)
    done = subprocess.run([program("mlir-opt-16")], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
