"""Each rule fires, declines, keeps what the program does, and leaves IR that verifies."""

import re

import pytest

from explorer import InputError, run_passes
from explorer.kernels.launch_comments import launch_comments
from explorer.rules.tma import RULES
from tests.support import DATA, SAMPLES, command, compiled, stage, traced

HEAD = """!map = !nvgpu.tensormap.descriptor<tensor = memref<8x16xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
func.func @f(%g: memref<*xf32>, %n: index, %p: i1, %d: !map, %t: memref<8x16xf32, 3>, %b: !bar) {
  %c8 = arith.constant 8 : index
  %minus = arith.constant -8 : index
  %yes = arith.constant true
  %no = arith.constant false
"""
CREATE = "%m = nvgpu.tma.create.descriptor %g box[{}] : memref<*xf32> -> !map"
USE = '\n"test.use"(%m) : (!map) -> ()'
LOAD = "nvgpu.tma.async.load %d[%n, %n], %b[%n] to %t{} : !map, !bar -> memref<8x16xf32, 3>"
STORE = "nvgpu.tma.async.store %t to %d[%n, %n]{} : memref<8x16xf32, 3> -> !map"
PREFETCH = "nvgpu.tma.prefetch.descriptor %d{} : !map"
EXPECT = "nvgpu.mbarrier.arrive.expect_tx %b[%n], %n{} : !bar"

# A rule: bodies on which it fires with what they mean, and bodies on which it declines.
CASES = {
    "static-box": (
        [(CREATE.format("%c8, %n") + USE, CREATE.format("8, %n") + USE), (CREATE.format("%c8, 16") + USE, CREATE.format("8, 16") + USE)],
        [CREATE.format("%n, 16") + USE, CREATE.format("%minus, %n") + USE],
    ),
    "unused-descriptor": ([(CREATE.format("%n, %n"), "")], [CREATE.format("%n, %n") + USE]),
    "true-predicate": (
        [(op.format(", predicate = %yes"), op.format("")) for op in (LOAD, STORE, PREFETCH, EXPECT)],
        [LOAD.format(", predicate = %p"), STORE.format("")],
    ),
    "false-predicate": (
        [(op.format(", predicate = %no"), "") for op in (LOAD, STORE, PREFETCH)],
        [STORE.format(", predicate = %p"), EXPECT.format(", predicate = %no")],
    ),
}  # fmt: skip


def source(body):
    return f"{HEAD}{body}\nreturn\n}}"


def test_every_rule_has_cases():
    assert {rule.name for rule in RULES} == set(CASES)


@pytest.mark.parametrize(
    ("rule", "body", "meaning"), [(rule, *case) for rule in CASES for case in CASES[rule][0]]
)
def test_a_rule_fires_keeps_the_meaning_and_verifies(rule, body, meaning):
    trace = traced(source(body), "nvgpu-fold")
    assert [(step.rule, step.invalid) for step in trace.steps] == [(rule, None)]
    assert trace.steps[0].summary.endswith("(not in upstream MLIR)")
    assert run_passes(trace.ir(), "cse", upstream=True) == run_passes(
        source(meaning), "cse", upstream=True
    )


@pytest.mark.parametrize("body", [body for rule in CASES for body in CASES[rule][1]])
def test_a_rule_declines(body):
    assert traced(source(body), "nvgpu-fold").steps == ()


def test_a_store_that_may_run_stays():
    assert "tma.async.store" in run_passes((DATA / "tma-store-is-not-dead.mlir").read_text())


def test_a_static_box_prints_as_written_and_its_constants_die():
    trace = traced((DATA / "tma-swizzle-width.mlir").read_text(), "nvgpu-fold")
    assert "%d = nvgpu.tma.create.descriptor %g box[16, 32] : memref<*xf16> -> !map" in trace.ir()
    assert trace.steps[0].dead == ("%rows", "%cols")
    assert "box[16, 32]" in run_passes(trace.ir())
    restored = command("opt", "-", "--upstream", text=trace.ir()).stdout
    assert "box[%c16, %c32] :" in restored


def test_an_empty_box_is_refused():
    with pytest.raises(InputError, match="the box is empty"):
        run_passes(source(CREATE.format("")))


def test_both_forms_compile_alike():
    text = SAMPLES["tma_static_box"].source
    host = text.partition("  gpu.module")[0]
    static = traced(text, "func.func(canonicalize,nvgpu-fold)").ir()
    assert static.count("box[16, 32]") == 2
    one, other = (
        compiled(text.replace(host, re.sub(r"box\[16, \S*\]", "box[%rows, %columns]", host))),
        compiled(launch_comments(text) + static),
    )
    assert stage(one, "ptx") == stage(other, "ptx")
    assert one.bundle.kernel == other.bundle.kernel
