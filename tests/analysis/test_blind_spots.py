"""Faults that plain inputs, or one thread, would not show."""

import json
import re
import runpy

import pytest

import explorer
from tests.support import DATA, ROOT, SAMPLES, command, function, program, sampled, traced

POISON = DATA / "bool-select-spreads-poison.mlir"
RULES = DATA / "kernel_rules.py"
TILE = "memref<64xf32, #gpu.address_space<workgroup>>"
BARRIER = "gpu.barrier\n"


def planted(rule, source, before="", after=""):
    others = ",".join(own.name for own in runpy.run_path(RULES)["RULES"] if own.name != rule)
    passes = [before, f'user-rules{{disable-rules="{others}"}}', after]
    trace = explorer.trace_passes(source, ",".join(filter(None, passes)), rules=[RULES])
    assert trace.error is None
    assert rule in [step.rule for step in trace.steps]
    return explorer.check(trace)


def test_a_fault_that_needs_poison_holds_nothing_back():
    old = "--mlir-opt", program("mlir-opt-16")
    checked = command("check", POISON, *old, "--json")
    found = json.loads(checked.stdout)
    assert (checked.returncode, found["verdict"], found["only_for_poison"]) == (1, "wrong", True)
    assert list(found["counterexample"]["inputs"].values()).count("poison") == 1
    done = command("opt", POISON, *old)
    assert (done.returncode, "arith.ori" in done.stdout) == (0, True)
    assert "right unless an argument is poison" in done.stderr


def test_a_plain_fault_goes_before_one_that_needs_poison():
    source = POISON.read_text() + (DATA / "iaddcarry-plus-zero.mlir").read_text()
    verdict = planted("select-to-logic", source, after="canonicalize")
    assert verdict.steps[0].only_for_poison
    assert (verdict.rule, verdict.only_for_poison) == ("IAddCarryFold", False)


def test_strict_fails_on_what_is_unchecked():
    source = function("%x: i32", '%r = "my.op"(%x) : (i32) -> i32\nreturn %r : i32')
    assert command("check", "-", text=source).returncode == 0
    assert command("check", "-", "--strict", text=source).returncode == 1
    assert command("check", "-", "--strict", text="// an export that failed\n").returncode == 1
    assert command("check", DATA / "private-buffer-swizzle.mlir", "--strict").returncode == 0


def exchange(barriers=BARRIER, head="gpu.func", guard=""):
    """Neighbours swap values. There are no launch comments."""
    body = f"""%s = memref.alloc() : {TILE}
      %t = gpu.thread_id x
      %one = arith.constant 1 : index
      %u = arith.xori %t, %one : index
      %v = memref.load %m[%t] : memref<64xf32>
      {guard}
      memref.store %v, %s[%t] : {TILE}
      {barriers}%w = memref.load %s[%u] : {TILE}
      memref.store %w, %m[%t] : memref<64xf32>
      {"}" * bool(guard)}"""
    if head == "func.func":
        return function("%m: memref<64xf32>", f"{body}\nreturn", "")
    kernel = f"gpu.func @k(%m: memref<64xf32>, %n: i32) kernel {{\n{body}\ngpu.return\n}}"
    return f"gpu.module @kernels {{\n{kernel}\n}}"


def uncommented(name):
    return re.sub(r"(?m)^//.*\n", "", SAMPLES[name].source)


MMA = SAMPLES["mma_sync"].source
BLIND = MMA.replace("// arg %c: zeros", "// arg %a: zeros").replace("=32", "=32 tolerance=1000")
STORE_LINE = SAMPLES["transpose"].source.partition("memref.store")[0].count("\n") + 1
REFUTED = {
    "a load": ("hoist-a-load", exchange(), "race"),
    "a load in a function": ("hoist-a-load", exchange(head="func.func"), "race"),
    "a store": ("sink-a-store", exchange(), "race"),
    "a barrier": ("drop-a-barrier", SAMPLES["transpose"].source, f"line {STORE_LINE}"),
    "ldmatrix": ("hoist-a-load", MMA, "wait"),
    "a wait for cp.async": ("drop-a-wait", uncommented("mma_sync"), "wait"),
    "the barrier after mbarrier.init": ("drop-a-barrier", SAMPLES["tma_matmul"].source, "mbarrier"),
    "a wait for TMA": ("drop-a-wait", SAMPLES["tma_copy"].source, "wait"),
    "mma.sync": ("drop-a-product", uncommented("mma_sync"), "at the end"),
    "zeros and a wide tolerance": ("drop-a-product", BLIND, "at the end"),
    "wgmma": ("drop-a-product", SAMPLES["wgmma_gemm"].source, ""),
    "a subgroup's product": ("drop-a-product", SAMPLES["subgroup_mma"].source, "at the end"),
    "a transpose": ("transpose", MMA, "at the end"),
}


@pytest.mark.parametrize("name", REFUTED)
def test_a_rule_that_breaks_teamwork_is_refuted(name):
    rule, source, words = REFUTED[name]
    verdict = planted(rule, source)
    assert (verdict.verdict, verdict.rule, verdict.only_for_poison) == ("wrong", rule, False)
    assert words in str(verdict.counterexample)


@pytest.mark.parametrize("head", ["gpu.func", "func.func"])
def test_one_of_two_barriers_may_go(head):
    assert planted("merge-barriers", exchange(BARRIER * 2, head)).verdict == "agrees"


def test_a_run_that_does_not_reach_the_change_is_no_agreement():
    guard = "%k = arith.constant 12345 : i32\n%is = arith.cmpi eq, %n, %k : i32\nscf.if %is {"
    source = exchange(guard=guard)
    verdict = planted("drop-a-barrier", source)
    assert verdict.verdict == "unchecked"
    assert "no run of a kernel reaches" in verdict.summary
    assert planted("drop-a-barrier", f"// arg %n: 12345\n{source}").verdict == "wrong"


def test_a_barrier_stays_for_an_access_that_no_run_reaches():
    guard = "%k = arith.constant 12345 : i32\n%is = arith.cmpi eq, %n, %k : i32\nscf.if %is {\n"
    source = exchange(BARRIER + guard).replace("gpu.return", "}\ngpu.return")
    assert "reaches the memref.load" in planted("drop-a-barrier", source).summary


def reading(index, bound=""):
    """Each thread reads its own element, on one block of 64."""
    source = exchange().replace("64x", "256x").replace("thread_id x", f"thread_id x {bound}")
    source = source.replace("%u = arith.xori %t, %one : index", index)
    return (
        source.replace("store %w, %m[%t]", "store %w, %m[%g]")
        .replace("%v = ", "%g = gpu.global_id x\n%v = ")
        .replace("load %m[%t]", "load %m[%g]")
    )


WRAPPED = "%c = arith.constant 64 : index\n%u = arith.remui %t, %c : index"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (reading(WRAPPED), "block = 256x1x1"),
        (reading("%b = gpu.block_id x\n%u = arith.xori %t, %b : index"), "grid = 2x1x1"),
        (reading(WRAPPED, "upper_bound 64"), "step agrees"),
    ],
    ids=["more threads", "more blocks", "no more than the IR allows"],
)
def test_a_race_may_need_a_fuller_launch(source, words):
    assert words in planted("drop-a-barrier", source).summary


def test_a_lowering_is_run_as_ptx():
    assert explorer.check(traced(MMA, "to-llvm")).verdict == "agrees"
    verdict = planted("subtract", SAMPLES["tma_copy"].source, before="to-llvm")
    assert (verdict.verdict, verdict.rule) == ("wrong", "subtract")
    assert {step.verdict for step in verdict.steps[: verdict.step - 1]} <= {"agrees", "skipped"}


def test_a_masked_read_that_is_written_back():
    verdict = explorer.check(traced((DATA / "masked-read-written-back.mlir").read_text()))
    assert (verdict.verdict, verdict.only_for_poison) == ("wrong", False)
    assert verdict.counterexample.before.startswith("[-1, ")


FAULTS = (DATA / "tensor_faults.mlir").read_text().split("// -----\n")


@pytest.mark.parametrize("source", FAULTS, ids=[own.split()[1] for own in FAULTS])
def test_the_faults_that_the_docs_list(source):
    verdict, rule = explorer.check(traced(source)), source.split()[1]
    assert (verdict.verdict, verdict.only_for_poison) == ("wrong", False)
    assert verdict.rule.endswith(rule)
    assert f"`{rule}`" in (ROOT / "docs/hunt.md").read_text()


CASES = (DATA / "tensors.mlir").read_text().partition("\n")[2].split("// -----\n")
CASES = sampled(CASES, 2)


@pytest.mark.parametrize("source", CASES, ids=[re.search(r"@(\w+)", own)[1] for own in CASES])
def test_mlir_computes_the_same_with_other_ops(source):
    passes = source.partition("\n")[0].removeprefix("// ")
    trace = explorer.trace_passes(source, passes, mlir_opt=program("mlir-opt-22"))
    assert (trace.error, bool(trace.steps)) == (None, True)
    verdict = explorer.check(trace)
    assert verdict.verdict == "agrees", verdict.summary


def of(type_, body, more=""):
    return function(f"%x: {type_}{more}", f"{body}\nreturn %r : {type_}", type_)


SQUARE, OPEN, ROW = "tensor<2x2xi32>", "tensor<?xi32>", "vector<3xi32>"
FMA = "%p = spirv.FMul %x, %y{} : f32\n%r = spirv.FAdd %p, %z : f32".format
SEEN = {
    "a use after dealloc": ("free-early", of("i32", "%m = memref.alloc() : memref<i32>\nmemref.store %x, %m[] : memref<i32>\n%r = memref.load %m[] : memref<i32>\nmemref.dealloc %m : memref<i32>"), "used after it was freed"),
    "nnan": ("add-a-flag", of("f32", '%r = arith.addf %x, %x {wish = "nnan"} : f32'), "is now poison"),
    "nsz": ("add-a-flag", of("f32", '%r = arith.addf %x, %x {wish = "nsz"} : f32'), "was 0.0 and is now -0.0"),
    "reassoc": ("add-a-flag", of("f32", '%r = arith.addf %x, %x {wish = "reassoc"} : f32'), "allows that with reassoc"),
    "NoContraction": ("contract", of("f32", FMA(" {no_contraction}"), ", %y: f32, %z: f32"), "the result was"),
    "linalg": ("skip", of(SQUARE, f"%r = linalg.transpose ins(%x : {SQUARE}) outs(%x : {SQUARE}) permutation = [1, 0]"), "(first at [0, 1])"),
    "a size": ("skip", of(OPEN, f"%r = tensor.extract_slice %x[0] [%n] [1] : {OPEN} to {OPEN}", ", %n: index"), "%n = 0, the result (first at [0]) was [] and is now [0"),
    "scan": ("skip", of(ROW, f"%r, %s = vector.scan <add>, %x, %k {{inclusive = true, reduction_dim = 0}} : {ROW}, vector<i32>", ", %k: vector<i32>"), "(first at [2]) was [0, 1, 1] and is now [0, 1, 0]"),
    "complex": ("skip", of("complex<f32>", "%r = complex.conj %x : complex<f32>"), "was (0.0, -0.0) and is now (0.0, 0.0)"),
}  # fmt: skip


@pytest.mark.parametrize("name", SEEN)
def test_a_quiet_fault_is_refuted(name):
    rule, source, words = SEEN[name]
    verdict = planted(rule, source)
    assert (verdict.verdict, verdict.only_for_poison) == ("wrong", False)
    assert words in verdict.summary


@pytest.mark.parametrize("type_", ["f16", "f32", "f64", "vector<2xf32>"])
def test_vulkan_allows_a_contraction(type_):
    source = of("f32", FMA(""), ", %y: f32, %z: f32").replace("f32", type_)
    assert planted("contract", source).verdict == "agrees"


@pytest.mark.parametrize(("rule", "verdict"), [("tanh-by-parts", "agrees"), ("skip", "wrong")])
def test_vulkan_allows_the_formula_that_an_op_inherits_from(rule, verdict):
    """The quotient is a NaN for large numbers, so Vulkan takes any result there."""
    assert planted(rule, of("f32", "%r = spirv.GL.Tanh %x : f32")).verdict == verdict


def test_a_division_that_leaves_its_loop_is_seen_beside_another():
    body = """%k = arith.constant 7 : i32
      %r = arith.remui %x, %k : i32
      scf.for %i = %k to %x step %k : i32 {
        %q = arith.remui %x, %y : i32
        memref.store %q, %m[] : memref<i32>
      }"""
    source = of("i32", body, ", %y: i32, %m: memref<i32>")
    assert (
        "division by zero" in explorer.check(traced(source, "loop-invariant-code-motion")).summary
    )


def test_a_shader_may_have_a_narrower_index():
    source = """module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<
        #spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>} {
      gpu.module @kernels { gpu.func @k(%a: memref<256xf32>, %o: memref<256xf32>) kernel
          attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 1, 1]>} {
        %t = gpu.thread_id x
        %c = arith.constant 654435761 : index
        %d = arith.constant 251 : index
        %h = arith.muli %t, %c : index
        %q = arith.remui %h, %d : index
        %r = memref.load %a[%q] : memref<256xf32>
        memref.store %r, %o[%t] : memref<256xf32>
        gpu.return
    } } }"""
    verdict = explorer.check(traced(source, "to-spirv"))
    assert (verdict.verdict, "the width of an index" in verdict.summary) == ("unchecked", True)


def test_both_sides_get_the_same_poison_when_the_last_gpu_op_goes():
    body = "%m = gpu.alloc(%x) : memref<?xi8>\n%r = arith.addi %x, %x : index"
    assert explorer.check(traced(of("index", body))).verdict == "agrees"


def test_a_race_that_comes_after_the_lowering_is_refuted():
    tile = TILE.replace("64x", "256x")
    source = reading(WRAPPED).replace(f"%s = memref.alloc() : {tile}", "")
    source = source.replace(") kernel", f") workgroup(%s: {tile}) kernel")
    verdict = planted("drop-a-barrier", source, before="to-llvm")
    assert (verdict.verdict, verdict.rule) == ("wrong", "drop-a-barrier")


def test_a_launch_that_cannot_be_run_after_the_step_is_no_agreement():
    """On the fuller block alone, the PTX keeps its call of malloc."""
    assert planted("drop-a-barrier", reading(WRAPPED), before="to-llvm").verdict == "unchecked"


def test_the_lowering_of_a_plain_function_is_run_in_a_kernel():
    types = "vector<4x2xf16>", "vector<2x2xf16>", "vector<2x2xf32>"
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("abc", types, strict=True))
    body = f"""%d = nvgpu.mma.sync(%a, %b, %c) {{mmaShape = [16, 8, 16]}} : ({", ".join(types)}) -> {types[2]}
      %r = arith.addf %d, %c : {types[2]}
      return %r : {types[2]}"""
    source, passes = (
        function(arguments, body, types[2]),
        "convert-nvgpu-to-nvvm,convert-arith-to-llvm",
    )
    verdict = planted("subtract", source, before=passes)
    assert (verdict.verdict, verdict.rule) == ("wrong", "subtract")
    assert verdict.steps[0].verdict == "agrees"
