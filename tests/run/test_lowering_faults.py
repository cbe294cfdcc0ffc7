"""PTX against IR: a fault planted in the PTX is blamed on the lowering, and nothing else is."""

from dataclasses import replace

import pytest

import explorer
from tests.run.kernels import SHARED, kernel
from tests.support import SAMPLES, compiled

ROW = "memref<32xf32>"


def mapped(ops, element="f32", comments=()):
    """out[t] = %y, from %x = a[t]."""
    row = f"memref<32x{element}>"
    body = f"%x = memref.load %a[%t] : {row}\n{ops}\nmemref.store %y, %out[%t] : {row}"
    return kernel(
        ["launch: block=32", "arg %out: zeros", *comments], f"%a: {row}, %out: {row}", body
    )


def planted(source, old="", new=""):
    bundle = compiled(source, device="cpu").bundle
    assert old.encode() in bundle.code
    return explorer.run_bundle(
        replace(bundle, code=bundle.code.replace(old.encode(), new.encode())), "cpu"
    )


DOUBLED = mapped("%y = arith.addf %x, %x : f32", comments=["arg %a: ramp"])
STORE_LINE = DOUBLED[: DOUBLED.index("memref.store")].count("\n") + 1


def test_the_first_wrong_element_is_named_with_its_op():
    result = planted(DOUBLED, "add.rn.f32", "mul.rn.f32")
    (hazard,) = result.warnings
    assert (hazard.kind, hazard.severity, hazard.line) == ("lowering", "error", STORE_LINE)
    assert hazard.message == (
        "the lowering is at fault: out[1] is 1.0 from the PTX, and 2.0 from the IR; st.global.b32 "
        f"wrote it, for the memref.store on line {STORE_LINE} (30 of its 32 elements differ)"
    )
    assert (result.ran, result.outputs[0].values[3]) == ("ptx", 9)


def test_a_store_that_the_ptx_lacks():
    (hazard,) = planted(DOUBLED, "st.global", "// st.global").warnings
    assert ("no instruction wrote it" in hazard.message, hazard.line) == (True, STORE_LINE)


def test_an_overrun_that_only_the_ptx_makes():
    with pytest.raises(
        explorer.InputError, match=r"the lowering is at fault.* byte 128 of out"
    ) as raised:
        planted(DOUBLED, "], %r", "+4], %r")
    assert raised.value.line == STORE_LINE


def test_a_whole_program_is_held_to_its_ir():
    bundle = compiled(SAMPLES["host_program"].source, device="cpu").bundle
    (symbol, first), *rest = bundle.program.kernels
    wrong = replace(
        first,
        code=first.code.replace(b"mul.", b"add.")
        .replace(b"add.lo", b"add")
        .replace(b"add.wide", b"mul.wide"),
    )
    program = replace(bundle.program, kernels=((symbol, wrong), *rest))
    result = explorer.run_bundle(replace(bundle, program=program), "cpu")
    assert [hazard.kind for hazard in result.warnings] == ["lowering"]


@pytest.mark.parametrize(
    ("source", "excuse"),
    [
        (mapped("%p = arith.mulf %x, %x fastmath<contract> : f32\n%q = math.absf %x : f32\n%r = arith.mulf %q, %x : f32\n%s = math.absf %r : f32\n%y = arith.subf %p, %s fastmath<contract> : f32"), "does not fix"),
        (mapped("%y = arith.shli %x, %x : i32", "i32"), "does not fix"),
        (mapped("%e = math.exp %x : f32\n%big = arith.constant 8.0e6 : f32\n%m = arith.mulf %e, %big : f32\n%f = math.floor %m : f32\n%y = arith.subf %m, %f : f32"), "does not fix"),
        (mapped(f"%own = memref.alloca() : {ROW}\n%u = memref.load %own[%c1] : {ROW}\n%y = arith.addf %x, %u : f32"), "does not fix"),
    ],
    ids=["contraction", "poison", "the last bit of exp", "an unwritten variable"],
)  # fmt: skip
def test_what_the_ir_leaves_open_is_no_fault_of_the_lowering(source, excuse):
    result = planted(source)
    assert [hazard for hazard in result.warnings if hazard.fails] == []
    assert all(excuse in note for note in result.notes)


def test_an_inexact_function_does_not_excuse_a_wrong_value():
    source = mapped("%e = math.exp %x : f32\n%y = arith.addf %e, %x : f32")
    assert [hazard.kind for hazard in planted(source, "ex2.approx", "lg2.approx").warnings] == [
        "lowering"
    ]


def test_one_huge_element_hides_no_wrong_one():
    ops = "%p = arith.cmpi eq, %t, %c0 : index\n%big = arith.constant 1.0e30 : f32\n%d = arith.addf %x, %x : f32\n%y = arith.select %p, %big, %d : f32"
    (hazard,) = planted(mapped(ops), "add.rn.f32", "mul.rn.f32").warnings
    assert hazard.kind == "lowering"


def test_a_race_that_only_the_ptx_has():
    source = SAMPLES["transpose"].source
    assert (
        "The IR has no such race" in planted(source, "bar.sync", "// bar.sync").warnings[-1].message
    )


def test_a_load_that_llvm_makes_early_is_no_race():
    tile = f"memref<2xf32, {SHARED}>"
    body = f"""%s = memref.get_global @s : {tile}
%x = memref.load %a[%t] : {ROW}
%p = arith.cmpi eq, %t, %c0 : index
scf.if %p {{ memref.store %x, %s[%c0] : {tile} }}
scf.for %k = %c0 to %c8 step %c1 {{
  scf.if %p {{
    %old = memref.load %s[%c0] : {tile}
    %new = arith.addf %old, %x : f32
    memref.store %new, %s[%c0] : {tile}
  }}
}}
%y = scf.if %p -> f32 {{
  %sum = memref.load %s[%c0] : {tile}
  scf.yield %sum : f32
}} else {{ scf.yield %x : f32 }}
memref.store %y, %a[%t] : {ROW}"""
    result = planted(kernel([], f"%a: {ROW}", body, f'memref.global "private" @s : {tile}'))
    assert (result.ran, result.warnings) == ("ptx", ())


def test_where_the_ptx_has_what_the_cpu_lacks_the_ir_runs_and_says_so():
    result = planted(DOUBLED, "add.rn.f32", "vadd.f32")
    assert (result.ran, result.counters, result.outputs[0].values[3]) == ("ir", (), 6)
    assert result.notes == ("only the IR ran, as the CPU has no semantics for vadd.f32",)


INLINE = '%y = llvm.inline_asm "{} $0, $1, $1;", "=r,r" %x : (i32) -> i32'


def test_inline_ptx_runs_and_what_is_lacking_is_refused_by_its_line():
    result = planted(mapped(INLINE.format("mul.lo.s32"), "i32", ["expect: out = a * a"]))
    assert (result.ran, result.outputs[0].check.matches) == ("ptx", True)
    assert "only the PTX ran" in result.notes[0]
    with pytest.raises(explorer.DeviceError, match=r"no semantics for vadd\.s32") as raised:
        planted(source := mapped(INLINE.format("vadd.s32.s32.s32"), "i32"))
    assert raised.value.line == source[: source.index("inline_asm")].count("\n") + 1
