"""Two versions of a function, as two dumps of a log, and the verdict that the specifications give."""

import textwrap

import pytest

import explorer
from tests.support import function, program, sampled, traced


def version(signature, body, rest=""):
    result = signature.partition(" -> ")[2]
    lines = [*body.split("; "), f"return %r : {result}" if result else "return"]
    return "\n".join([f"func.func @f{signature} {{", *lines, "}", rest])


def judged(before, after):
    dumps = (f"// -----// IR Dump After A (cse) //----- //\nmodule {{\n{textwrap.indent(text, '  ')}\n}}\n\n\n" for text in (before, after))  # fmt: skip
    trace = explorer.trace_passes("".join(dumps), "")
    assert (len(trace.steps), trace.warnings) == (1, ())
    return explorer.check(trace).steps[0]


def regrouped(op, old, new=None):
    new = old if new is None else new
    return (
        f"%s = {op} %x, %y {old} : f16; %r = {op} %s, %z {old} : f16",
        f"%s = {op} %y, %z {new} : f16; %r = {op} %x, %s {new} : f16",
    )


def product_and_sum(first, second):
    return f"%p = arith.mulf %x, %y {first} : f32; %r = arith.addf %p, %z {second} : f32"


def doubled(loop, at):
    bounds = "%a = arith.constant 0 : index; %b = arith.constant 1 : index; %n = arith.constant 4 : index"
    body = f"%v = memref.load %m[{at}] : {ROW}; %s = arith.addi %v, %v : i32; memref.store %s, %m[{at}] : {ROW}"
    return f"{bounds}; {loop} {{; {body}; }}"


FOR, PARALLEL = "scf.for %i = %a to %n step %b", "scf.parallel (%i) = (%a) to (%n) step (%b)"
XYZ, ROW, CELL = "(%x: f32, %y: f32, %z: f32) -> f32", "memref<4xi32>", "memref<i32>"
XY, REMAINDER = "(%x: i32, %y: i32) -> i32", "affine_map<()[s0, s1] -> (s0 mod s1)>()"
HALF = "(%x: f16, %y: f16, %z: f16) -> f16"
CONTRACT, REASSOC, FMA = "fastmath<contract>", "fastmath<reassoc>", "%r = math.fma %x, %y, %z : f32"
THIRD = "%c = arith.constant 3.0 : f16; %r = arith.divf %x, %c {} : f16".format
BY_A_THIRD = "%c = arith.constant 0.33325 : f16; %r = arith.mulf %x, %c {} : f16".format
ROUNDED = (
    "%r = spirv.FConvert %x {{fp_rounding_mode = #spirv.fp_rounding_mode<{}>}} : f32 to f16".format
)
COPY = f"%r = memref.{{}}() : {ROW}; memref.copy %m, %r : {ROW} to {ROW}".format
TANH, CALL = "%t = math.tanh %x : f32; ", "func.call @e({}) : (f32) -> ()".format
RARELY = "%s = arith.muli %x, %x : i32; %k = arith.constant 152399025 : i32; %c = arith.cmpi eq, %s, %k : i32; scf.if %c {; "
BOTH = f"%g = memref.get_global @g : {CELL}; memref.store %x, %g[] : {CELL}; memref.store %y, %m[] : {CELL}; "
ARMS = "%z = arith.constant 0 : i32; scf.for %i = %z to %x step %x : i32 {{; }}; %r = scf.if %c -> i32 {{; {}; }} else {{; {}; }}".format
REST = f"func.func private @e(f32)\nmemref.global @g : {CELL} = dense<1>\nmemref.global constant @k : {CELL} = dense<1>"

PAIRS = {
    "contract does not reassociate": (HALF, *regrouped("arith.addf", CONTRACT), "wrong"),
    "nor products": (HALF, *regrouped("arith.mulf", CONTRACT), "wrong"),
    "reassoc does, and may then go": (HALF, *regrouped("arith.addf", REASSOC, ""), "agrees"),
    "also of products": (HALF, *regrouped("arith.mulf", REASSOC, ""), "agrees"),
    "a contraction": (XYZ, product_and_sum(CONTRACT, CONTRACT), FMA, "agrees"),
    "needs both flags": (XYZ, product_and_sum(CONTRACT, ""), FMA, "wrong"),
    "fma rounds once": (XYZ, FMA, product_and_sum(CONTRACT, CONTRACT), "wrong"),
    "a reciprocal": (HALF, THIRD("fastmath<arcp>"), BY_A_THIRD(""), "agrees"),
    "needs its own flag": (HALF, THIRD(CONTRACT), BY_A_THIRD(""), "wrong"),
    "on the old op": (HALF, THIRD(""), BY_A_THIRD("fastmath<arcp>"), "wrong"),
    "a new op gains a flag": (XYZ, "%n = arith.negf %y : f32; %r = arith.addf %x, %n : f32", "%r = arith.subf %x, %y fastmath<nsz> : f32", "wrong"),
    "an exact root": (HALF, "%s = math.sqrt %x : f16; %r = arith.divf %x, %s : f16", "%s = math.rsqrt %x : f16; %r = arith.mulf %x, %s : f16", "wrong"),
    "complex flags": ("(%x: complex<f32>) -> complex<f32>", "%r = complex.mul %x, %x fastmath<nnan> : complex<f32>", "%r = complex.neg %x : complex<f32>", "wrong"),
    "Vulkan reassociates": (HALF, *regrouped("spirv.FAdd", ""), "only if floats may be rearranged"),
    "but for NoContraction": (HALF, *regrouped("spirv.FAdd", "{no_contraction}"), "wrong"),
    "which may not go": (HALF, regrouped("spirv.FAdd", "{no_contraction}")[0], regrouped("spirv.FAdd", "")[0], "wrong"),
    "Vulkan has no other sum": (XYZ, "%r = spirv.FAdd %x, %y : f32", "%r = spirv.FSub %x, %y : f32", "wrong"),
    "a rounding mode": ("(%x: f32) -> f16", ROUNDED("RTZ"), ROUNDED("RTE"), "wrong"),
    "as arith has it": ("(%x: f32) -> f16", "%r = arith.truncf %x toward_zero : f32 to f16", ROUNDED("RTZ"), "agrees"),
    "an assertion": ("(%c: i1)", 'cf.assert %c, "no"', "", "was an abort by cf.assert and is now a return"),
    "the caller's buffer": (f"(%m: {ROW})", "", f"memref.dealloc %m : {ROW}", "was allocated and is now freed"),
    "a result on the stack": (f"(%m: {ROW}) -> {ROW}", COPY("alloc"), COPY("alloca"), "is gone when the function returns"),
    "a constant global": ("(%x: i32)", "", f"%k = memref.get_global @k : {CELL}; memref.store %x, %k[] : {CELL}", "a constant is written"),
    "a global as an argument": (f"(%m: {CELL}, %x: i32, %y: i32) -> i32", BOTH + f"%r = memref.load %g[] : {CELL}", BOTH + "%r = arith.ori %x, %x : i32", "wrong"),
    "an empty memref": ("(%m: memref<?xi32>) -> i1", "%z = arith.constant 0 : index; %n = memref.dim %m, %z : memref<?xi32>; %r = arith.cmpi eq, %n, %z : index", "%r = arith.constant false", "a memref of 0"),
    "an inexact argument": ("(%x: f32)", TANH + CALL("%t"), CALL("%x"), "was @e(0.7615942) and is now @e(1.0)"),
    "a call with poison": ("(%x: f32)", "%p = ub.poison : f32; " + CALL("%p"), "", "is now nothing"),
    "laps that race": (f"(%m: {ROW})", doubled(FOR, "%a"), doubled(PARALLEL, "%a"), "two of its laps race"),
    "laps that do not": (f"(%m: {ROW})", doubled(FOR, "%i"), doubled(PARALLEL, "%i"), "agrees"),
    "a fault on another path": ("(%x: i32, %c: i1) -> i32", ARMS("%d = arith.divui %x, %z : i32; scf.yield %d : i32", "scf.yield %z : i32"), ARMS("scf.yield %z : i32", "scf.yield %x : i32"), "wrong"),
    "a branch that no run takes": (f"(%x: i32, %m: {CELL})", RARELY + f"memref.store %x, %m[] : {CELL}; }}", RARELY + "}", "unchecked: no input that was tried reaches"),
    "bits that are not known": ("(%x: f32) -> i32", TANH + "%r = arith.bitcast %t : f32 to i32", "%r = arith.constant 5 : i32", "unchecked: @f depends on"),
    "an atomic": (f"(%m: {CELL}, %x: i32) -> i32", f"%r = memref.atomic_rmw assign %x, %m[] : (i32, {CELL}) -> i32", f"%r = memref.load %m[] : {CELL}; memref.store %x, %m[] : {CELL}", "unchecked: @f has fewer atomic"),
    "an alignment": (f"(%m: {ROW}) -> {ROW}", f"%r = memref.assume_alignment %m, 4 : {ROW}", f"%r = memref.assume_alignment %m, 64 : {ROW}", "unchecked: memref.assume_alignment promises"),
    "a lowered division": (XY, "%r = arith.divsi %x, %y : i32", "%r = llvm.sdiv %x, %y : i32", "agrees"),
    "of the wrong sign": (XY, "%r = arith.divsi %x, %y : i32", "%r = llvm.udiv %x, %y : i32", "wrong"),
    "that may trap": (XY, "%r = arith.addi %x, %y : i32", "%q = llvm.udiv %x, %y : i32; %r = llvm.add %x, %y : i32", "undefined (llvm.udiv: division by zero)"),
    "a lowering keeps a flag": (XY, "%r = arith.addi %x, %y overflow<nuw> : i32", "%r = llvm.add %x, %y overflow<nuw> : i32", "agrees"),
    "and not another": (XY, "%r = arith.addi %x, %y overflow<nuw> : i32", "%r = llvm.add %x, %y overflow<nsw> : i32", "is now poison"),
    "nor adds one": (XYZ, "%r = arith.addf %x, %y : f32", "%r = llvm.fadd %x, %y {fastmathFlags = #llvm.fastmath<nsz>} : f32", "wrong"),
    "a promise with no equivalent": (XY, "%r = arith.ori %x, %y : i32", "%r = llvm.or disjoint %x, %y : i32", "unchecked: no semantics for llvm.or"),
    "expm1 by its formula": (XYZ, "%r = math.expm1 %x : f32", "%o = arith.constant 1.0 : f32; %e = math.exp %x : f32; %r = arith.subf %e, %o : f32", "agrees"),
    "is no exp": (XYZ, "%r = math.expm1 %x : f32", "%r = math.exp %x : f32", "wrong"),
    "a dividend of 0": ("(%n: index) -> index", f"%z = arith.constant 0 : index; %r = affine.apply {REMAINDER}[%z, %n]", "%r = arith.constant 1 : index", "was 0 and is now 1"),
    "a narrow index": ("(%x: i64) -> i64", "%i = index.casts %x : i64 to index; %r = index.casts %i : index to i64", "%r = arith.ori %x, %x : i64", "unchecked: it may be wrong where an index has 32 bits"),
}  # fmt: skip


@pytest.mark.parametrize("name", PAIRS)
def test_a_pair(name):
    signature, before, after, words = PAIRS[name]
    said = str(judged(version(signature, before, REST), version(signature, after, REST)))
    assert said.startswith(words) if words in ("wrong", "agrees") else words in said


def test_the_result_of_an_llvm_function_counts():
    text = "llvm.func @f(%x: i32, %y: i32) -> i32 {{\n%r = llvm.{} : i32\nllvm.return %r : i32\n}}".format
    assert judged(text("add %x, %y"), text("add %y, %x")).verdict == "agrees"
    assert judged(text("sub %x, %y"), text("sub %y, %x")).verdict == "wrong"


def test_a_globals_value_counts_beside_a_function():
    before, after = version("()", "%z = arith.constant 0 : i32", REST), version("()", "", REST)
    verdict = judged(before, after.replace("dense<1>", "dense<2>", 1))
    assert str(verdict) == "unchecked: the definition of @g changes"


@pytest.mark.parametrize(
    ("model", "mode", "verdict"),
    [
        ("Logical GLSL450", '"SignedZeroInfNanPreserve", 32', "agrees"),
        ("Logical GLSL450", '"DenormPreserve", 32', "wrong"),
        ("Physical64 OpenCL", '"SignedZeroInfNanPreserve", 32', "wrong"),
    ],
)
def test_a_subnormal_may_be_flushed_unless_the_module_forbids_it(model, mode, verdict):
    def shader(body):
        own = f'spirv.func @f() -> f32 "None" {{\n{body}\nspirv.ReturnValue %r : f32\n}}'
        return f"spirv.module {model} {{\n{own}\nspirv.ExecutionMode @f {mode}\n}}"

    square = "%a = spirv.Constant 1.0e-20 : f32\n%r = spirv.FMul %a, %a : f32"
    assert judged(shader(square), shader("%r = spirv.Constant 0.0 : f32")).verdict == verdict


LOOP = """%zero = arith.constant 0 : index
%one = arith.constant 1 : index
%r = scf.for %i = %zero to %n step %one iter_args(%s = %x) -> i32 {
  %v = tensor.extract %t[%k] : tensor<4xi32>
  %next = arith.addi %s, %v : i32
  scf.yield %next : i32
}
return %r : i32"""
PRODUCT = "%r = vector.outerproduct %a, %a, %c : vector<2xf32>, vector<2xf32>\nreturn %r : vector<2x2xf32>"
MASK = "%r = vector.create_mask %i : vector<4xi1>\nreturn %r : vector<4xi1>"
FILL = "affine.for %i = 0 to 4 { affine.store %x, %m[%i] : memref<4xi32> }\nreturn"
PASSES = {
    "loop-invariant-code-motion": (function("%t: tensor<4xi32>, %n: index, %k: index, %x: i32", LOOP), "MLIR declares it safe to hoist"),
    "iree-codegen-vector-transfer-lowering": (function("%i: index", MASK, "vector<4xi1>"), "only if an index fits in 32 bits"),
    "iree-spirv-final-vector-lowering": (function("%a: vector<2xf32>, %c: vector<2x2xf32>", PRODUCT, "vector<2x2xf32>"), "agrees"),
    "affine-parallelize": (function("%m: memref<4xi32>, %x: i32", FILL, ""), "agrees"),
}  # fmt: skip


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_raises_no_false_alarm(name):
    source, words = PASSES[name]
    verdict = explorer.check(traced(source, name))
    assert (verdict.verdict != "wrong", words in verdict.summary) == (True, True)


@pytest.mark.parametrize("place", sampled([1, 0], 2))
def test_the_step_that_errs_is_named_among_casts(place):
    """Vulkan has no i8 here, so no step can be run while a cast to it stands."""
    lines = ["%a = arith.trunci %x : i32 to i8", "%b = arith.muli %a, %a : i8", "%c = arith.addi %a, %b : i8"]  # fmt: skip
    lines.insert(place, "%m = arith.remsi %x, %y : i32")
    lines += ["%d = arith.extui %c : i8 to i32", "%r = arith.addi %d, %m : i32", "return %r : i32"]
    target = "#spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<>>"
    body = function("%x: i32, %y: i32", "\n".join(lines))
    source = f"module attributes {{spirv.target_env = {target}}} {{\n{body}}}"
    trace = explorer.trace_passes(source, "convert-arith-to-spirv", mlir_opt=program("mlir-opt-22"))
    verdict = explorer.check(trace)
    assert (verdict.step, "RemSI" in verdict.rule) == (place + 1, True)
