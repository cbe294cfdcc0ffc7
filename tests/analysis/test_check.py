"""`check` finds what is wrong, and raises no false alarm."""

import json
import runpy

import pytest

import explorer
from explorer.intake.text import split_cases
from tests.support import DATA, SAMPLES, command, function, program, shared, traced

RULES = DATA / "wrong_rules.py"
MATRIX = "!spirv.coopmatrix<8x8xi32, Subgroup, Matrix{}>".format
MAP = "!nvgpu.tensormap.descriptor<tensor = memref<8x16xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>"


def unary(type_, *lines, result=None, more=""):
    result = result or type_
    return function(f"%x: {type_}{more}", "\n".join([*lines, f"return %r : {result}"]), result)


def kernel(body, arguments="%m: memref<?xi32>"):
    return f"gpu.module @m {{ gpu.func @k({arguments}) kernel {{\n{body}\ngpu.return\n}}\n}}"


WRONG = [
    ("signed-half", unary("i32", "%c = arith.constant 2 : i32", "%r = arith.divsi %x, %c : i32")),
    ("signed-half", unary("vector<4xi8>", "%c = arith.constant dense<2> : vector<4xi8>", "%r = arith.divsi %x, %c : vector<4xi8>")),
    ("signed-half", kernel("%t = gpu.thread_id x\n%c = arith.constant 2 : i32\n%v = memref.load %m[%t] : memref<?xi32>\ngpu.barrier\n%r = arith.divsi %v, %c : i32\nmemref.store %r, %m[%t] : memref<?xi32>")),
    ("signed-half", unary("i32", '%u = "my.op"(%x) : (i32) -> i32', "%c = arith.constant 2 : i32", "%r = arith.divsi %u, %c : i32")),
    ("plus-zero", unary("f16", "%c = arith.constant 0.0 : f16", "%r = arith.addf %x, %c : f16")),
    ("times-zero", unary("f32", "%c = arith.constant 0.0 : f32", "%r = arith.mulf %x, %c fastmath<nsz> : f32")),
    ("equals-itself", unary("bf16", "%r = arith.cmpf oeq, %x, %x : bf16", result="i1")),
    ("reciprocal", unary("f32", "%c = arith.constant 3.0 : f32", "%r = arith.divf %x, %c : f32")),
    ("regroup", unary("f64", "%s = arith.addf %x, %y : f64", "%r = arith.subf %s, %y : f64", more=", %y: f64")),
    ("successor-is-greater", unary("i64", "%c = arith.constant 1 : i64", "%s = arith.addi %x, %c : i64", "%r = arith.cmpi sgt, %s, %x : i64", result="i1")),
    ("never-that", unary("i32", "%c = spirv.Constant 123456789 : i32", "%r = spirv.IEqual %x, %c : i32", result="i1")),
    ("shift-back", unary("index", "%c = arith.constant 1 : index", "%s = arith.shli %x, %c : index", "%r = arith.shrui %s, %c : index")),
    ("either-extension", unary("i64", "%r = arith.extsi %x : i64 to i128", result="i128")),
    ("mod-is-rem", unary("i32", "%r = spirv.SMod %x, %y : i32", more=", %y: i32")),
    ("larger-number", unary("f32", "%r = arith.maximumf %x, %y : f32", more=", %y: f32")),
    ("root-of-square", unary("f32", "%s = arith.mulf %x, %x fastmath<fast> : f32", "%r = math.sqrt %s fastmath<fast> : f32")),
    ("no-shuffle", unary("vector<2x2xf32>", "%r = vector.transpose %x, [1, 0] : vector<2x2xf32> to vector<2x2xf32>")),
    ("product-is-addend", unary(MATRIX("Acc"), f"%r = spirv.KHR.CooperativeMatrixMulAdd %a, %b, %x : {MATRIX('A')}, {MATRIX('B')} -> {MATRIX('Acc')}", more=f", %a: {MATRIX('A')}, %b: {MATRIX('B')}")),
    ("eager-division", unary("i32", "%z = arith.constant 0 : i32", "%ok = arith.cmpi ne, %y, %z : i32", "%r = scf.if %ok -> i32 {", "%q = arith.divui %x, %y : i32", "scf.yield %q : i32", "} else { scf.yield %z : i32 }", more=", %y: i32")),
    ("forward-past-a-store", unary("i32", "memref.store %x, %a[] : memref<i32>", "memref.store %y, %b[] : memref<i32>", "%r = memref.load %a[] : memref<i32>", more=", %y: i32, %a: memref<i32>, %b: memref<i32>")),
    ("promise-no-overflow", unary("i32", "%r = arith.muli %x, %x : i32")),
    ("drop-a-store", function("%m: memref<4x4xf32>, %i: index, %v: f32", "memref.store %v, %m[%i, %i] : memref<4x4xf32>\nreturn", "")),
    ("drop-a-store", function("%p: !spirv.ptr<i32, StorageBuffer>, %v: i32", 'spirv.Store "StorageBuffer" %p, %v : i32\nreturn', "")),
    ("drop-a-store", kernel(f"nvgpu.tma.async.store %t to %d[%i, %i] : memref<8x16xf32, 3> -> {MAP}", f"%t: memref<8x16xf32, 3>, %d: {MAP}, %i: index")),
    ("start-at-one", unary("i32", "%lo = arith.constant 0 : index", "%one = arith.constant 1 : index", "%r = scf.for %i = %lo to %n step %one iter_args(%s = %x) -> i32 {", "%t = arith.addi %s, %s : i32", "scf.yield %t : i32 }", more=", %n: index")),
    ("sink-a-store", function("%m: memref<i32>, %v: i32", "memref.store %v, %m[] : memref<i32>\nfunc.call @e(%m) : (memref<i32>) -> ()\nreturn", "") + "func.func private @e(memref<i32>)"),
    ("always-square", unary("memref<?x?xf32>", "%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index", "%a = memref.dim %x, %c0 : memref<?x?xf32>", "%b = memref.dim %x, %c1 : memref<?x?xf32>", "%r = arith.subi %a, %b : index", result="index")),
    ("small-already", kernel("%t = gpu.thread_id x\n%c = arith.constant 8 : index\n%i = arith.remui %t, %c : index\nmemref.store %i, %m[] : memref<index>", "%m: memref<index>")),
    ("log-is-zero", unary("f32", "%z = arith.constant 0.0 : f32", "%r = math.log %z : f32")),
    ("swap-arms", unary("i32", "%c = spirv.Constant 5 : i32", "%r = spirv.Select %b, %c, %x : i1, i32", more=", %b: i1")),
]  # fmt: skip

# The same rules, where the flags or undefined behaviour make them right.
EXCUSED = [
    ("signed-half", unary("i32", "%c = arith.constant 2 : i32", "%r = arith.divsi %x, %c exact : i32")),
    ("signed-half", unary("i32", "%m = arith.constant 255 : i32", "%p = arith.andi %x, %m : i32", "%c = arith.constant 2 : i32", "%r = arith.divsi %p, %c : i32")),
    ("plus-zero", unary("f16", "%c = arith.constant 0.0 : f16", "%r = arith.addf %x, %c fastmath<nsz> : f16")),
    ("plus-zero", unary("f32", "%c = arith.constant 0.0 : f32", "%s = arith.addf %x, %c fastmath<nsz> : f32", "%r = arith.divf %y, %s : f32", more=", %y: f32")),
    ("times-zero", unary("f32", "%c = arith.constant 0.0 : f32", "%r = arith.mulf %x, %c fastmath<nnan,nsz> : f32")),
    ("equals-itself", unary("f32", "%r = arith.cmpf oeq, %x, %x fastmath<nnan> : f32", result="i1")),
    ("reciprocal", unary("f32", "%c = arith.constant 4.0 : f32", "%r = arith.divf %x, %c : f32")),
    ("reciprocal", unary("f32", "%c = arith.constant 3.0 : f32", "%q = arith.divf %x, %c fastmath<arcp> : f32", "%r = arith.fptosi %q : f32 to i32", result="i32")),
    ("regroup", unary("f32", "%s = arith.addf %x, %y fastmath<fast> : f32", "%r = arith.subf %s, %y fastmath<fast> : f32", more=", %y: f32")),
    ("regroup", unary("f32", "%s = arith.addf %x, %y fastmath<reassoc,nsz> : f32", "%r = arith.subf %s, %y fastmath<reassoc,nsz> : f32", more=", %y: f32")),
    ("successor-is-greater", unary("i8", "%c = arith.constant 1 : i8", "%s = arith.addi %x, %c overflow<nsw> : i8", "%r = arith.cmpi sgt, %s, %x : i8", result="i1")),
    ("shift-back", unary("i32", "%s = arith.shli %x, %y overflow<nuw> : i32", "%r = arith.shrui %s, %y : i32", more=", %y: i32")),
    ("either-extension", unary("i8", "%w = arith.extui %x : i8 to i16", "%r = arith.extsi %w : i16 to i32", result="i32")),
    ("mod-is-rem", unary("i32", "%z = spirv.Constant 0 : i32", "%r = spirv.SMod %x, %z : i32")),
    ("drop-a-store", unary("i32", "%m = memref.alloca() : memref<i32>", "memref.store %x, %m[] : memref<i32>", "%r = arith.addi %x, %x : i32")),
]  # fmt: skip


def with_rule(name, source):
    others = ",".join(rule.name for rule in runpy.run_path(RULES)["RULES"] if rule.name != name)
    pipeline = f'fold,user-rules{{disable-rules="{others}"}},cse'
    # A right step comes first, and one follows.
    right = "func.func @g(%x: i32) -> (i32, i32, i32) {\n%0 = arith.subi %x, %x : i32\n%1 = arith.addi %x, %x : i32\n%2 = arith.addi %x, %x : i32\nreturn %0, %1, %2 : i32, i32, i32\n}\n"
    if name in ("either-extension", "times-zero", "log-is-zero"):  # MLIR would fold these first
        pipeline = pipeline.removeprefix("fold,")
    trace = explorer.trace_passes(right + source, pipeline, rules=[RULES])
    assert trace.error is None
    step = [taken.rule for taken in trace.steps].index(name) + 1
    return step, explorer.check(trace)


@pytest.mark.parametrize(("name", "source"), WRONG, ids=[name for name, _ in WRONG])
def test_a_wrong_rule_is_named(name, source):
    step, verdict = with_rule(name, source)
    assert (verdict.verdict, verdict.step, verdict.rule) == ("wrong", step, name)
    assert verdict.counterexample.before != verdict.counterexample.after
    assert [judged.step for judged in verdict.steps if judged.verdict != "agrees"] == [step]


@pytest.mark.parametrize(("name", "source"), EXCUSED, ids=[name for name, _ in EXCUSED])
def test_what_the_specification_allows_raises_no_alarm(name, source):
    assert with_rule(name, source)[1].verdict == "agrees"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("signed-half", "in @f with %x = -1, the result was 0 and is now -1"),
        ("plus-zero", "in @f with %x = -0.0, the result was 0.0 and is now -0.0"),
        ("promise-no-overflow", "and is now poison"),
        ("eager-division", "%x = 0, %y = 0, the behaviour was defined and is now undefined"),
        ("forward-past-a-store", "%b = %a"),
        ("drop-a-store", "%m[0, 0] at the end"),
    ],
)
def test_a_counterexample_is_small_and_in_the_users_names(name, words):
    source = next(source for own, source in WRONG if own == name)
    assert words in str(with_rule(name, source)[1].counterexample)


def test_mlirs_carry_bug():
    sample = SAMPLES["wrong_carry"]
    verdict = explorer.check(traced(sample.source, sample.pipeline))
    assert (verdict.verdict, verdict.rule) == ("wrong", "IAddCarryFold")


def test_mlirs_while_bug_in_a_function_and_in_a_kernel():
    source = (DATA / "while-forwards-if-twice.mlir").read_text()
    body = source[source.index("  %zero") : source.rindex("return")]
    for text in (source, kernel(f"gpu.barrier\n{body}", "%out: memref<i32>")):
        verdict = explorer.check(traced(text))
        assert verdict.rule.endswith("WhileMoveIfDown")
        assert str(verdict.counterexample).endswith("%out[] at the end was 9 and is now 99")


@pytest.mark.parametrize(
    "source",
    [
        unary("f32", "%h = arith.truncf %x fastmath<contract> : f32 to f16", "%r = arith.extf %h fastmath<contract> : f16 to f32"),
        unary("f32", "%z = arith.constant 0.0 : f32", "%n = arith.divf %z, %z : f32", "%r = math.copysign %x, %n : f32"),
        unary("i32", "%y = arith.andi %x, %x : i32", "cf.switch %y : i32, [default: ^a(%x : i32), 1: ^b, 5: ^b]", "^b:", "%k = arith.addi %x, %x : i32", "cf.br ^a(%k : i32)", "^a(%r: i32):"),
        unary("i32", "%c = arith.constant 1 : index", "%g = memref.get_global @g : memref<2xi32>", "%r = memref.load %g[%c] : memref<2xi32>") + "memref.global constant @g : memref<2xi32> = dense<7>",
        unary("memref<4x4x4xf32>", "%s = memref.subview %x[0, 0, 0] [1, 1, 4] [1, 1, 1] : memref<4x4x4xf32> to memref<1x4xf32, strided<[4, 1]>>", "%b, %o, %n:2, %r, %t = memref.extract_strided_metadata %s : memref<1x4xf32, strided<[4, 1]>> -> memref<f32>, index, index, index, index, index", result="index"),
        unary("i32", "%m = memref.alloc() : memref<64x64xi32>", "%y = arith.andi %x, %x : i32", "%c = arith.constant 1 : index", "memref.copy %n, %m : memref<64x64xi32> to memref<64x64xi32>", "%r = memref.load %m[%c, %c] : memref<64x64xi32>", more=", %n: memref<64x64xi32>"),
    ],
    ids=["contract", "the sign of a NaN", "switch", "constant global", "dropped dimension", "large copy"],
)  # fmt: skip
def test_right_steps_of_the_engine_agree(source):
    trace = traced(source)
    assert (explorer.check(trace).verdict, bool(trace.steps)) == ("agrees", True)


def test_a_rule_that_is_right_only_under_its_branch_is_not_called_wrong():
    body = "%t = gpu.thread_id x\n%c = arith.constant 8 : index\n%low = arith.cmpi ult, %t, %c : index\nscf.if %low {\n%i = arith.remui %t, %c : index\nmemref.store %i, %m[] : memref<index>\n}"
    assert with_rule("small-already", kernel(body, "%m: memref<index>"))[1].verdict == "unchecked"


def test_the_command():
    done = command("check", DATA / "iaddcarry-plus-zero.mlir", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"], found["step"]) == (1, "wrong", 1)
    assert found["counterexample"]["inputs"] == {"%n": "1"}
    assert "iaddcarry-plus-zero.mlir:4:3: error: step 1 (IAddCarryFold)" in done.stderr
    done = command("check", "-", text=unary("i1", "%r = arith.andi %x, %x : i1"))
    assert (done.returncode, done.stdout) == (0, "agrees: the one step agrees, proved\n")


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (unary("i32", '%r = "my.op"(%x) : (i32) -> i32'), "my.op"),
        (unary("i32", "%c = complex.tanh %f : complex<f32>", "%r = arith.addi %x, %x : i32", more=", %f: complex<f32>"), "complex.tanh"),
        (unary("f80", "%n = arith.negf %x : f80", "%r = arith.negf %n : f80"), "f80"),
    ],
)  # fmt: skip
def test_an_op_without_semantics_is_named_and_never_agrees(source, name):
    verdict = explorer.check(traced(source))
    assert verdict.verdict == "unchecked"
    assert name in verdict.summary


def test_what_a_branch_implies_is_no_alarm_in_a_kernel():
    body = "%t = gpu.thread_id x\nscf.if %b {\n%v = arith.extui %b : i1 to i32\nmemref.store %v, %m[%t] : memref<?xi32>\n}"
    trace = traced(kernel(body, "%m: memref<?xi32>, %b: i1"))
    assert "replaces uses of %b with true" in trace.steps[0].summary
    assert explorer.check(trace).verdict == "agrees"


def test_a_loop_that_never_ends_is_given_up():
    body = "%t = arith.constant true\n%r = scf.while (%i = %x) : (i32) -> i32 {\nscf.condition(%t) %i : i32\n} do {\n^b(%j: i32):\n%k = arith.addi %j, %x : i32\nscf.yield %k : i32\n}"
    trace = traced(
        unary("i32", body)
        .replace("(%i = %x) : (i32)", "(%i = %x, %u = %x) : (i32, i32)")
        .replace("yield %k : i32", "yield %k, %k : i32, i32")
    )
    assert "runs too long" in explorer.check(trace).summary


def test_no_sample_but_one_has_a_wrong_step():
    verdicts = {
        name: explorer.check(traced(sample.source, sample.pipeline))
        for name, sample in SAMPLES.items()
    }
    others = {name: found.verdict for name, found in verdicts.items() if found.verdict != "agrees"}
    assert others == {"wrong_carry": "wrong"}


@pytest.mark.parametrize(
    ("folder", "wrong"), [("SPIRV/Transforms", ["IAddCarryFold"]), ("Arith", []), ("GPU", [])]
)
def test_upstreams_cases(folder, wrong):
    verdicts = []
    for case in split_cases(
        shared(f"upstream/llvm-21/Dialect/{folder}/canonicalize.mlir").read_text()
    ):
        try:
            trace = explorer.trace_passes(case, "canonicalize")
        except explorer.InputError:
            continue
        verdicts.append(explorer.check(trace))
    assert [found.rule for found in verdicts if found.verdict == "wrong"] == wrong
    steps = [step for found in verdicts for step in found.steps]
    assert folder == "GPU" or sum(step.is_proved for step in steps) >= 0.9 * len(steps)
    decided = sum(found.verdict != "unchecked" for found in verdicts)
    assert decided >= len(verdicts) * (0.5 if folder == "GPU" else 0.9) > 0


def test_a_swizzle_of_a_private_buffer_is_no_alarm():
    source, tool = (DATA / "private-buffer-swizzle.mlir").read_text(), program("mlir-opt-22")
    trace = explorer.trace_passes(source, "nvgpu-optimize-shared-memory", mlir_opt=tool)
    assert "arith.xori" in trace.ir()
    assert explorer.check(trace).verdict == "agrees"


def test_a_private_function_gets_only_what_its_callers_pass():
    source = """func.func private @twice(%x: i32) -> i32 {
      %r = arith.addi %x, %x : i32
      return %r : i32
    }
    func.func @f() -> i32 {
      %c = arith.constant 4 : i32
      %r = call @twice(%c) : (i32) -> i32
      return %r : i32
    }"""
    trace = explorer.trace_passes(source, "sccp", mlir_opt=program("mlir-opt-22"))
    assert "arith.addi" not in trace.ir()
    assert explorer.check(trace).verdict == "unchecked"


ONLY_HALVING = "user-rules{disable-rules=drop-a-store,start-at-one,sink-a-store}"
HALF = "%c = arith.constant 2 : i32\n%r = arith.divsi %v, %c : i32\n"
STORE = "%z = arith.constant 0 : index\nmemref.store %r, %m[%z] : memref<?xi32>"
CAST = "%v = arith.index_cast %t : index to i32\n"
SHARED = "memref<1xi32, #gpu.address_space<workgroup>>"
# The rule is wrong for a negative number, which none of these gives it; or no caller sees its work.
UNSEEN = {
    "a thread's id": kernel(f"%t = gpu.thread_id x\n{CAST}{HALF}{STORE}"),
    "a lane's id": kernel(f"%t = gpu.lane_id\n{CAST}{HALF}{STORE}"),
    "a special register": kernel(f"%v = nvvm.read.ptx.sreg.ntid.x : i32\n{HALF}{STORE}"),
    "an index in bounds": kernel(f"%u = memref.load %m[%t] : memref<?xi32>\n{CAST}{HALF}{STORE}", "%m: memref<?xi32>, %t: index"),
    "a size": function("%s: tensor<*xi32>", f"%z = arith.constant 0 : index\n%t = tensor.dim %s, %z : tensor<*xi32>\n{CAST}{HALF}return %r : i32"),
    "a loop's variable": kernel(f"%a = arith.constant 0 : index\n%b = arith.constant 3 : index\nscf.for %t = %a to %b step %b {{\n{CAST}{HALF}{STORE}\n}}"),
    "shared memory that nobody reads": kernel(f"{HALF}%z = arith.constant 0 : index\nmemref.store %r, %s[%z] : {SHARED}\ngpu.barrier", f"%v: i32) workgroup(%s: {SHARED}"),
    "a store that is overwritten": kernel(f"{HALF}{STORE}\nmemref.store %v, %m[%z] : memref<?xi32>", "%m: memref<?xi32>, %v: i32"),
}  # fmt: skip


@pytest.mark.parametrize("name", UNSEEN)
def test_wrong_needs_a_run_that_can_happen_and_be_seen(name):
    trace = explorer.trace_passes(UNSEEN[name], ONLY_HALVING, rules=[RULES])
    assert [step.rule for step in trace.steps] == ["signed-half"]
    assert explorer.check(trace).verdict == "unchecked"


def test_a_store_may_pass_a_barrier_if_no_thread_reads_it():
    source = kernel("memref.store %v, %m[] : memref<i32>\ngpu.barrier", "%m: memref<i32>, %v: i32")
    assert with_rule("sink-a-store", source)[1].verdict == "agrees"


def test_a_counterexamples_thread_is_in_its_block():
    body = f"%i = gpu.thread_id x\n%n = gpu.block_dim x\n%t = arith.subi %i, %n : index\n{CAST}"
    source = kernel(body + HALF + STORE)
    trace = explorer.trace_passes(source, ONLY_HALVING, rules=[RULES])
    inputs = dict(explorer.check(trace).counterexample.inputs)
    thread, size = int(inputs.get("gpu.thread_id x", 0)), int(inputs["gpu.block_dim x"])
    assert 0 <= thread < size <= 1024
    assert (thread - size) % 2 == 1  # only then does a shift round another way


@pytest.mark.parametrize(("size", "verdict"), [(1, "unchecked"), (4, "wrong")])
def test_a_shaders_thread_is_in_its_workgroup(size, verdict):
    pointer = "!spirv.ptr<vector<3xi32>, Input>"
    source = f"""spirv.module Logical GLSL450 {{
      spirv.GlobalVariable @id built_in("LocalInvocationId") : {pointer}
      spirv.GlobalVariable @out bind(0, 0) : !spirv.ptr<i32, StorageBuffer>
      spirv.func @k() "None" {{
        %at = spirv.mlir.addressof @id : {pointer}
        %ids = spirv.Load "Input" %at : vector<3xi32>
        %x = spirv.CompositeExtract %ids[0 : i32] : vector<3xi32>
        %zero = spirv.Constant 0 : i32
        %pair = spirv.IAddCarry %x, %zero : !spirv.struct<(i32, i32)>
        %sum = spirv.CompositeExtract %pair[0 : i32] : !spirv.struct<(i32, i32)>
        %out = spirv.mlir.addressof @out : !spirv.ptr<i32, StorageBuffer>
        spirv.Store "StorageBuffer" %out, %sum : i32
        spirv.Return
      }}
      spirv.EntryPoint "GLCompute" @k, @id
      spirv.ExecutionMode @k "LocalSize", {size}, 1, 1
    }}"""
    assert explorer.check(traced(source)).verdict == verdict


@pytest.mark.parametrize(("written", "is_wrong"), [("%j + 4", True), ("%j * 2 + 1", False)])
def test_loop_fusion_is_wrong_where_it_lets_a_store_overtake_a_load(written, is_wrong):
    """Fused, the first lap writes %m[4], and the third then reads that for the old value."""
    body = f"""affine.for %j = 0 to 4 {{
  %v = affine.load %m[%j * 2] : memref<8xi32>
  affine.store %v, %n[%j] : memref<4xi32>
}}
affine.for %j = 0 to 4 {{
  %v = affine.load %n[%j] : memref<4xi32>
  affine.store %v, %m[{written}] : memref<8xi32>
}}
return"""
    trace = traced(function("%m: memref<8xi32>, %n: memref<4xi32>", body, ""), "affine-loop-fusion")
    (judged,) = explorer.check(trace).steps
    assert judged.is_wrong == is_wrong
