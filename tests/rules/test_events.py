"""Our rules on ops with effects are proved, and rules that are nearly the same are refuted."""

import itertools
from dataclasses import replace

import pytest

import explorer
from explorer.rules import nv_to_khr, tma
from tests.analysis.planting import planted
from tests.rules.test_proofs import FLOATS, INTEGERS, hold_to_proofs
from tests.support import SAMPLES, function, sampled, traced

BAR = "!nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>"


class Tensor:
    """Functions on a tensor map of some rank and element."""

    def __init__(self, rank=2, element="f32"):
        self.rank, self.element = rank, element
        self.tile = f"memref<{'2x' * (rank - 1)}16x{element}, 3>"
        self.map = f"!nvgpu.tensormap.descriptor<tensor = {self.tile}, swizzle = none, l2promo = none, oob = zero, interleave = none>"
        at = ", ".join(["%i", "%j", "%i", "%j", "%i"][:rank])
        load = f"nvgpu.tma.async.load %d[{at}], %b[%i] to %t{{}}{{{{}}}} : {self.map}, {BAR} -> {self.tile}"
        self.ops = {
            "nvgpu.tma.async.load": load.format(""),
            "a multicast": load.format(" multicast_mask = %mask"),
            "nvgpu.tma.async.store": f"nvgpu.tma.async.store %t to %d[{at}]{{}} : {self.tile} -> {self.map}",
            "nvgpu.tma.prefetch.descriptor": f"nvgpu.tma.prefetch.descriptor %d{{}} : {self.map}",
            "nvgpu.mbarrier.init": f"nvgpu.mbarrier.init %b[%i], %j{{}} : {BAR}",
            "nvgpu.mbarrier.arrive.expect_tx": f"nvgpu.mbarrier.arrive.expect_tx %b[%i], %j{{}} : {BAR}",
        }

    def function(self, body, result=""):
        arguments = f"%d: {self.map}, %b: {BAR}, %t: {self.tile}, %g: memref<*x{self.element}>, %i: index, %j: index, %mask: i16, %p: i1, %q: i1"
        return function(arguments, f"{body}\nreturn {f'%r : {result}' * bool(result)}", result)

    def predicated(self, name, making):
        return self.function(f"%c = {making}\n" + self.ops[name].format(", predicate = %c"))

    def boxed(self, sizes, is_used=True):
        body = f"%k = arith.constant 16 : index\n%r = nvgpu.tma.create.descriptor %g box[{', '.join(sizes)}] : memref<*x{self.element}> -> {self.map}"
        return self.function(body, self.map * is_used)

    def cases(self):
        for name in self.ops:
            yield "true-predicate", self.predicated(name, "arith.constant true")
            if "mbarrier" not in name:
                yield "false-predicate", self.predicated(name, "arith.constant false")
        for sizes in sampled(itertools.product(("%i", "2", "%k"), repeat=self.rank - 1), 2):
            yield "static-box", self.boxed([*sizes, "%k"])
        yield "unused-descriptor", self.boxed(["%i"] * self.rank, is_used=False)


@pytest.mark.parametrize(
    ("rank", "element"),
    sampled(
        itertools.product(
            (2, 1, 3, 4, 5), ("f32", "f16", "bf16", "f64", "i8", "i16", "i32", "i64")
        ),
        40,
    ),
)
def test_the_rules_of_tma(rank, element):
    cases = list(Tensor(rank, element).cases())
    hold_to_proofs(cases, "nvgpu-fold")
    assert {rule for rule, _ in cases} == {rule.name for rule in tma.RULES}
    assert set(tma.TruePredicate.ops) <= Tensor().ops.keys()


T = Tensor()
STORE, CREATE = "nvgpu.tma.async.store", "nvgpu.tma.create.descriptor"
SEGMENTS = "attribute('operandSegmentSizes', 'array<i32: 1, 1, 2, {}>')".format
UNGUARD = f"changes.set_operands(op, given[:-1]); {SEGMENTS(0)}"
INTO_PREDICATE = (
    "guard = op.parent_op(); changes.set_operands(op, [*given, {}]); "
    f"{SEGMENTS(1)}; changes.move(op, guard); changes.erase(guard)"
).format
BRANCHED = T.function(f"scf.if %p {{\n{T.ops[STORE].format('')}\n}}")
HOST = SAMPLES["tma_static_box"].source
BOXED = "changes.set_operands(op, given[:1]); attribute('explorer.box', 'array<i64: {}>')".format
NEARLY = {
    "a predicate that may be false": (T.predicated(STORE, "arith.ori %p, %q : i1"), STORE, UNGUARD),
    "a false one taken for true": (T.predicated(STORE, "arith.constant false"), STORE, UNGUARD),
    "a true one taken for false": (T.predicated(STORE, "arith.constant true"), STORE, "drop()"),
    "one that may be true": (T.predicated(STORE, "arith.andi %p, %q : i1"), STORE, "drop()"),
    "swapped coordinates": (T.predicated(STORE, "arith.constant true"), STORE, f"swap(2, 3); {UNGUARD}"),
    "another condition": (BRANCHED, STORE, INTO_PREDICATE("guard.parent.args[-1]")),
    "another size": (HOST, CREATE, BOXED("8, 32")),
    "sizes in other places": (HOST, CREATE, BOXED("32, 16")),
    "a descriptor that is used": (HOST, CREATE, "changes.replace(op, op.next_op)"),
}  # fmt: skip
YOURS = {
    "a branch becomes a predicate": (BRANCHED, STORE, INTO_PREDICATE("guard.operands[0]")),
    "a predicate that is always true": (T.predicated(STORE, "arith.cmpi ule, %i, %i : index"), STORE, UNGUARD),
    "one that never is": (T.predicated(STORE, "arith.xori %p, %p : i1"), STORE, "drop()"),
}  # fmt: skip


@pytest.mark.parametrize("name", NEARLY)
def test_a_rule_that_changes_the_events_is_refuted(name):
    assert (verdict := planted(*NEARLY[name])).is_wrong, verdict


@pytest.mark.parametrize("name", YOURS)
def test_a_users_rule_is_proved(name):
    assert (verdict := planted(*YOURS[name])).is_proved, verdict


def product(element, layouts=("false", "true", "false"), more=""):
    m, pointer = (
        f"!spirv.NV.coopmatrix<8x8x{element}, Subgroup>",
        f"!spirv.ptr<{element}, StorageBuffer>",
    )
    a, b, c = layouts
    body = f"""%true = spirv.Constant true
      %false = spirv.Constant false
      %stride = spirv.Constant 16 : i32
      %a = spirv.NV.CooperativeMatrixLoad %p, %stride, %{a} : {pointer} as {m}
      %b = spirv.NV.CooperativeMatrixLoad %q, %stride, %{b} ["Volatile"] : {pointer} as {m}
      %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : {m}, {m} -> {m}
      {more.replace("M", m)}
      spirv.NV.CooperativeMatrixStore %q, %r, %stride, %{c} : {pointer}, {m}
      return"""
    return function(f"%p: {pointer}, %q: {pointer}, %c: {m}", body, "")


@pytest.mark.parametrize("element", sampled([*INTEGERS[1:], *INTEGERS[:1], *FLOATS], 12))
def test_nv_matrices_become_khr_ones(element):
    layouts = itertools.product(("false", "true"), repeat=3)
    cases = [(nv_to_khr.NvToKhr.name, product(element, own)) for own in layouts]
    hold_to_proofs(cases, "coopmatrix-nv-to-khr")


def test_the_sample_of_nv_matrices_is_proved():
    sample = SAMPLES["nv_matrices"]
    assert explorer.check(traced(sample.source, sample.pipeline)).is_proved


def test_a_program_that_looks_at_lanes_of_several_uses_is_only_tried():
    source = product("f16", more="%e = spirv.CompositeExtract %a[0 : i32] : M")
    verdict = explorer.check(traced(source, "coopmatrix-nv-to-khr"))
    assert (verdict.verdict, verdict.is_proved) == ("agrees", False)


MISCONVERTED = {
    "a layout": ("<ColumnMajor>", "<RowMajor>"),
    "a sign": ("ASigned|", ""),
    "a saturation": ("ResultSigned", "ResultSigned|AccSat"),
    "a capability": (", CooperativeMatrixKHR]", "]"),
}


@pytest.mark.parametrize("name", MISCONVERTED)
def test_a_wrong_conversion_is_refuted(name):
    def spoilt(edit):
        lines = (line._replace(text=line.text.replace(*MISCONVERTED[name])) for line in edit.added)
        return edit._replace(added=tuple(lines))

    source = product("si8") if name == "a saturation" else SAMPLES["nv_matrices"].source
    *steps, last = (trace := traced(source, "coopmatrix-nv-to-khr")).steps
    last = replace(last, edits=tuple(map(spoilt, last.edits)))
    assert (verdict := explorer.check(replace(trace, steps=(*steps, last))).steps[-1]).is_wrong, (
        verdict
    )
