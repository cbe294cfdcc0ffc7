"""Our rules on values are proved for each type of element that they take."""

import itertools

import pytest

import explorer
from explorer.rules import coopmatrix, nvgpu, splats, tma
from tests.support import function, sampled

INTEGERS = [f"{sign}i{bits}" for bits in (8, 16, 32, 64) for sign in ("", "s", "u")]
FLOATS = ["f16", "f32", "f64"]
NO_VALUES = {rule.name for rule in tma.RULES}
"""They change effects and handles, and are proved in `test_events.py`."""


def matrix(kind, element, use="Acc"):
    if kind == "NV":
        return f"!spirv.NV.coopmatrix<8x8x{element}, Subgroup>"
    return f"!spirv.coopmatrix<8x8x{element}, Subgroup, Matrix{use}>"


def splat(name, number, element, type_):
    return f"%{name}0 = spirv.Constant {number} : {element}\n%{name} = spirv.CompositeConstruct %{name}0 : ({element}) -> {type_}\n"


def edges(element):
    if element in FLOATS:
        return ["-0.0", "0.1", "3.0", "-65504.0"]
    half = 2 ** (int(element.lstrip("sui")) - 1)
    return [3, half, 2 * half - 1] if element[0] == "u" else [3, -half, -7, half - 1]


def cases(kind, element):
    """The rule that fires, the ops, and the type of `%r`."""
    m, is_float = matrix(kind, element), element in FLOATS
    sort, one = ("F", "1.0") if is_float else ("I", "1")
    for rule, verb, number in [
        ("add-zero", "Add", "-0.0"),
        ("subtract-zero", "Sub", "0.0"),
        ("times-one", "Mul", one),
    ]:
        number = number if is_float else abs(int(float(number)))
        for operands in ["%m, %k", "%k, %m"][: 1 + (verb != "Sub")]:
            yield (
                rule,
                f"{splat('k', number, element, m)}%r = spirv.{sort}{verb} {operands} : {m}",
                m,
            )
    scaled = f"%k = spirv.Constant {{}} : {element}\n%r = spirv.MatrixTimesScalar %m, %k : {m}, {element}"
    yield (
        "splat-element",
        f"%k = spirv.CompositeConstruct %x : ({element}) -> {m}\n%r = spirv.CompositeExtract %k[1 : i32] : {m}",
        element,
    )
    for op in splats.OPERATIONS:
        if (
            op.startswith("spirv.F") != is_float
            or op.endswith("Scalar")
            or (op == "spirv.UDiv" and element[0] == "s")
        ):
            continue
        for a, b in sampled(itertools.product(edges(element), edges(element)[1:]), 5):
            operands = "%a" if op.endswith("Negate") else "%a, %b"
            yield (
                "splat-arithmetic",
                f"{splat('a', a, element, m)}{splat('b', b, element, m)}%r = {op} {operands} : {m}",
                m,
            )
    if is_float:
        yield "times-one", scaled.format(one), m
        return
    yield "times-zero", f"{splat('k', 0, element, m)}%r = spirv.IMul %k, %m : {m}", m
    yield "subtract-self", f"%r = spirv.ISub %m, %m : {m}", m
    a, b = matrix(kind, element, "A"), matrix(kind, element, "B")
    product = f"{splat('z', 0, element, b)}%r = spirv.{kind}.CooperativeMatrixMulAdd %f, %z, %m{{}} : {a}, {b} -> {m}"
    for flags in ["", ", <AccSat>", ", <ASigned | CSigned | ResultSigned | AccSat>"][
        : 1 if kind == "NV" else 3
    ]:
        yield "zero-factor", product.format(flags), m
    if kind == "NV":
        yield (
            "unused-nv-op",
            f"%u = spirv.NV.CooperativeMatrixMulAdd %f, %m, %m : {m}, {m} -> {m}\n%r = spirv.IAdd %m, %m : {m}",
            m,
        )


def hold_to_proofs(functions, pipeline):
    source = "".join(text.replace("@f", f"@f{at}") for at, (_, text) in enumerate(functions))
    trace = explorer.trace_passes(source, pipeline)
    verdict = explorer.check(trace)
    assert [
        trace.steps[step.step - 1].summary for step in verdict.steps if not step.is_proved
    ] == []
    assert {step.rule for step in trace.steps} >= {rule for rule, _ in functions}


@pytest.mark.parametrize(
    ("element", "kind"),
    sampled(itertools.product([*FLOATS[:1], *INTEGERS, *FLOATS[1:]], ("KHR", "NV")), 7),
)
def test_the_rules_of_cooperative_matrices(element, kind):
    arguments = f"%m: {matrix(kind, element)}, %f: {matrix(kind, element, 'A')}, %x: {element}"
    functions = [
        (rule, function(arguments, f"{body}\nreturn %r : {type_}", type_))
        for rule, body, type_ in cases(kind, element)
    ]
    hold_to_proofs(functions, "coopmatrix-fold")


@pytest.mark.parametrize("element", sampled(["f16", "f32", "i32", "si8", "ui8"], 2))
def test_the_rules_of_the_gpu_dialects_matrices(element):
    use = "AOp" if element.endswith("8") else "COp"
    m, is_float = f'!gpu.mma_matrix<16x16x{element}, "{use}">', element in FLOATS
    rows = [
        ("matrix-times-one", "mul", "1.0" if is_float else 1),
        ("matrix-plus-zero", "add", "-0.0" if is_float else 0),
    ]
    body = "%p = spirv.Constant {} : {}\n%k = gpu.subgroup_mma_constant_matrix %p : M\n%r = gpu.subgroup_mma_elementwise {} {} : (M, M) -> M\nreturn %r : M".replace(
        "M", m
    )
    functions = [
        (
            rule,
            function(f"%m: {m}", body.format(number, element, verb + "if"[is_float], operands), m),
        )
        for (rule, verb, number), operands in itertools.product(rows, ("%m, %k", "%k, %m"))
    ]
    hold_to_proofs(functions, "nvgpu-fold")


def test_no_rule_is_left_out():
    covered = {rule for rule, _, _ in cases("NV", "i8")} | {"matrix-times-one", "matrix-plus-zero"}
    assert covered | NO_VALUES == {rule.name for rule in (*coopmatrix.RULES, *nvgpu.RULES)}
