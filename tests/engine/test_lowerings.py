"""Conversions op by op, other patterns one by one, and the rest change by change."""

import re
import subprocess

import pytest

from benchmarks.inputs import scattered_patterns
from explorer import check, compile_step, history, run_passes, trace_passes
from explorer.analysis.check import tasks as checking
from explorer.engine.builtin import mlir, patterns
from explorer.intake.text import split_cases
from explorer.ir.lines import text_of
from explorer.ir.trace import added_by, removed_by
from tests.support import (
    DATA,
    IS_SWEEP,
    SAMPLES,
    command,
    function,
    mlir_ops,
    program,
    same_ir,
    shared,
    traced,
)

MANY = (DATA / "many-dialects.mlir").read_text()
TWO_VIEWS = (
    (DATA / "subview-does-not-legalize.mlir")
    .read_text()
    .replace(
        "      gpu.return",
        """      %again = memref.subview %y[32] [32] [1] : !buf to !half
      memref.store %v, %again[%t] : !half
      gpu.return""",
    )
)
UNLOWERED = """gpu.module @kernels {
  gpu.func @k(%x: f32, %m: memref<4xf32>) kernel {
    %i = gpu.thread_id x
    %size = gpu.num_subgroups : index
    %sum = arith.addi %i, %size : index
    %other = gpu.num_subgroups : index
    %kept = "other.dialect"(%x) : (f32) -> f32
    memref.store %kept, %m[%sum] : memref<4xf32>
    memref.store %x, %m[%other] : memref<4xf32>
    gpu.return
  }
}"""


def generic_form(text):
    with mlir_ops(text) as (module, *_):
        return module.get_asm(print_generic_op_form=True, use_local_scope=True)


def steps_in_a_row(trace):
    """Each step, with the listing before it and the one after."""
    listings = list(trace.listings())
    return zip(trace.steps, listings, listings[1:], strict=False)


def assert_sound(trace, source, pipeline):
    assert same_ir(trace.ir(), run_passes(source, pipeline, allow_wrong=True))
    for step, _, after in steps_in_a_row(trace):
        assert generic_form(text_of(after))  # it parses and verifies
        assert len({line.id for line in after}) == len(after)
        assert "unrealized_conversion_cast" not in step.summary
        assert "end elsewhere" not in step.summary


@pytest.mark.parametrize(
    ("pipeline", "kinds", "count"),
    [
        ("cse", {"change"}, 2),
        ("sccp", {"change"}, 2),
        ("inline", {"change", "pattern"}, 7),
        ("loop-invariant-code-motion", {"change"}, 2),
        ("mem2reg", {"change"}, 5),
        ("lower-affine", {"lowering"}, 9),
        ("convert-scf-to-cf", {"lowering"}, 4),
        ("fold-memref-alias-ops", {"change", "pattern"}, 6),
        ("affine-loop-unroll-jam", {"pass"}, 1),  # no part of it keeps the meaning by itself
    ],
)
def test_each_step_by_itself_keeps_the_meaning(pipeline, kinds, count, monkeypatch):
    trace = traced(MANY, pipeline)
    assert ({step.kind for step in trace.steps}, len(trace.steps)) == (kinds, count)
    assert_sound(trace, MANY, pipeline)
    monkeypatch.setattr(checking, "batch_ends", lambda steps: range(1, len(steps) + 1))
    verdicts = checking.verdicts(trace.input, trace.steps, 0, "")
    others = [verdict.verdict for verdict in verdicts if verdict.verdict != "agrees"]
    assert others == ["unchecked"] * (pipeline == "inline")  # the function that is left empty


@pytest.mark.parametrize(
    "pipeline",
    [
        "gpu-to-llvm",
        *["lower-affine,convert-scf-to-cf,convert-cf-to-llvm,convert-func-to-llvm"] * IS_SWEEP,
    ],
)
def test_types_blocks_and_calls_change_with_each_step_valid(pipeline):
    trace = traced(MANY, pipeline)
    assert_sound(trace, MANY, pipeline)
    assert len(trace.steps) > 40
    assert check(trace).verdict == "unchecked"


def test_the_patterns_and_their_order_are_those_of_the_tools_log():
    log = mlir.iree_opt(MANY, "--convert-scf-to-cf", "--log-actions-to=-").stdout
    trace = traced(MANY, "convert-scf-to-cf")
    roots = [
        next(line.op for line in before if line.id == step.root)
        for step, before, _ in steps_in_a_row(trace)
    ]
    assert list(zip((s.rule for s in trace.steps), roots, strict=True)) == patterns.logged(log)


def test_a_cut_says_that_its_order_is_ours_and_claims_no_pattern():
    steps = traced(MANY, "sccp").steps
    assert [step.summary.partition(";")[0] for step in steps] == [
        "sccp: %five is 5",
        "sccp: %six is 6",
    ]
    assert all(step.summary.endswith("in our order)") and step.rule == "sccp" for step in steps)
    assert [step.is_cut for step in steps] == [True, False]


def test_each_call_is_inlined_by_itself():
    for pipeline in ("inline{default-pipeline=}", "inline"):
        listings = traced(MANY, pipeline).listings()
        assert {sum(line.op == "func.call" for line in lines) for lines in listings} == {2, 1, 0}


def upstream_cases():
    """LLVM 21's file is one case, and too long to verify at each step. Its functions are cases."""
    path = "upstream/llvm-{}/Conversion/NVGPUToNVVM/nvgpu-to-nvvm.mlir"
    text = shared(path.format(21)).read_text()
    aliases = "".join(re.findall(r"^[!#]\w+ = .*\n", text, re.M))
    globals_ = "".join(re.findall(r"^memref\.global .*\n", text, re.M))
    functions = re.findall(r"^func\.func @.*?^}\n", text, re.M | re.S)
    assert len(functions) == len(re.findall(r"^func\.func @", text, re.M))
    short = [each for each in functions if "warpgroup" not in each]
    for part in functions if IS_SWEEP else ["".join(short[::2])]:
        yield aliases + globals_ + part
    if IS_SWEEP:
        yield from split_cases(shared(path.format(17)).read_text())


def test_upstreams_nvgpu_cases_are_lowered_one_op_a_step():
    lowered = 0
    for case in upstream_cases():
        trace = traced(case, "convert-nvgpu-to-nvvm")
        real = run_passes(case, "convert-nvgpu-to-nvvm", allow_wrong=True)
        assert same_ir(trace.ir(), real)
        for step, before, after in list(steps_in_a_row(trace))[trace.start :]:
            stays = {(line.id, line.op) for line in added_by(step.edits)}
            gone = [line for line in removed_by(before, step.edits) if line.op and not line.is_cast]
            assert [line.id for line in gone if (line.id, line.op) not in stays] == [step.root]
            assert (step.kind, step.is_named, step.invalid) == ("lowering", True, None)
            assert generic_form(text_of(after))
            lowered += 1
    assert lowered > (150 if IS_SWEEP else 20)


def test_every_step_to_llvm_compiles_to_the_same_ptx():
    trace = traced(SAMPLES["mma_sync"].source, "to-llvm")
    cut = [number for number, step in enumerate(trace.steps, 1) if step.is_cut]
    codes = {
        compile_step(trace, number, verdicts=[], lines=False).bundle.code
        for number in [0, *cut[:: 1 if IS_SWEEP else 16]]
    }
    assert len(codes) == 1


@pytest.mark.parametrize(
    ("sample", "passes", "ops", "language", "instruction"),
    [
        (
            "contract_to_mma",
            "vector-to-mma-sync,to-llvm",
            ["nvgpu.mma.sync", "nvvm.mma.sync"],
            "PTX",
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {",
        ),
        (
            "contract_to_coopmatrix",
            "vector-to-subgroup-mma,canonicalize,to-spirv",
            ["gpu.subgroup_mma_compute", "spirv.KHR.CooperativeMatrixMulAdd"],
            "SPIR-V",
            "OpCooperativeMatrixMulAddKHR",
        ),
    ],
)
def test_history_names_each_op_on_the_way(sample, passes, ops, language, instruction):
    (found,) = history(traced(SAMPLES[sample].source, passes), "%d")
    assert [event.op for event in found.events[1:]] == ops
    assert ops[-1] in found.result
    assert found.code.language == language
    assert [instruction in text for text in found.code.instructions] == [True]


def test_history_looks_behind_casts():
    source = function("%n: index", "%m = arith.addi %n, %n : index\nreturn %m : index", "index")
    (found,) = history(traced(source, "convert-arith-to-llvm"), "%m")
    assert [event.op for event in found.events[1:]] == ["llvm.add"]
    assert "llvm.add" in found.result


@pytest.mark.parametrize("mlir_opt", [None, "mlir-opt-22"])
def test_a_failed_partial_conversion_marks_each_illegal_op(mlir_opt):
    passes = "gpu.module(convert-gpu-to-nvvm)"
    trace = trace_passes(UNLOWERED, passes, mlir_opt=mlir_opt and program(mlir_opt))
    assert "failed to legalize operation 'gpu.num_subgroups'" in trace.error.message
    assert [op.line for op in trace.error.illegal] == [4, 6]  # the unknown op may stay
    last = {line.id: line.op for line in trace.listing()}
    assert {last[op.id] for op in trace.error.illegal} == {"gpu.num_subgroups"}
    assert {"llvm.add", "llvm.store", "other.dialect"} <= set(last.values())
    assert {step.kind for step in trace.steps} == {"lowering"}


def test_a_failed_full_conversion_marks_each_illegal_op():
    done = command("trace", "-", "-p", "convert-gpu-to-spirv", text=TWO_VIEWS)
    assert done.returncode == 1
    assert "%v becomes spirv.Load" in done.stdout
    assert "does not verify" not in done.stdout
    notes = re.findall(r"<stdin>:(\d+): note: memref.subview stays illegal", done.stderr)
    assert notes == ["9", "12"]


@pytest.mark.parametrize(
    "pipeline", ["convert-scf-to-cf", "fold-memref-alias-ops", *["lower-affine", "cse"] * IS_SWEEP]
)
def test_another_build_takes_the_same_steps(pipeline):
    def named(trace):
        return [(step.kind, step.rule) for step in trace.steps if step.kind != "change"]

    opt = program("mlir-opt-22")
    theirs = trace_passes(MANY, pipeline, mlir_opt=opt)
    assert (theirs.error, named(theirs)) == (None, named(traced(MANY, pipeline)))
    assert len(theirs.steps) > 1
    assert same_ir(theirs.ir(), run_passes(MANY, pipeline, mlir_opt=opt, allow_wrong=True))
    texts = "\n// -----\n".join(map(text_of, theirs.listings()))
    subprocess.run(
        [opt, "--split-input-file"], input=texts.encode(), check=True, stdout=subprocess.DEVNULL
    )


def test_in_long_ir_patterns_are_cut_from_the_whole_run_and_keep_their_names():
    view = "memref<4xf32, strided<[1], offset: 2>>"
    body = "".join(
        f"%s{n} = memref.subview %m[2] [4] [1] : memref<8xf32> to {view}\n"
        f"memref.store %x, %s{n}[%i] : {view}\n"
        for n in range(200)
    )
    source = function("%m: memref<8xf32>, %i: index, %x: f32", f"{body}return", "")
    trace = traced(source, "fold-memref-alias-ops")
    assert [step.kind for step in trace.steps] == ["pattern"] * 200
    assert all("SubViewOpFolder" in step.rule for step in trace.steps)
    assert all("cut from the whole run" in step.summary for step in trace.steps)
    assert same_ir(trace.ir(), run_passes(source, "fold-memref-alias-ops", allow_wrong=True))


def test_a_step_of_a_long_conversion_is_as_small_as_its_change():
    steps = traced(scattered_patterns(600), "convert-arith-to-llvm").steps
    assert len(steps) == 600
    assert max(len(added_by(step.edits)) for step in steps) == 1


def test_the_wrong_step_of_a_pass_is_found_among_those_that_are_judged_as_one():
    wrong = (DATA / "iaddcarry-plus-zero.mlir").read_text()
    trace = traced(MANY + wrong + MANY.replace("@", "@late_"), "inline")
    verdict = check(trace)
    assert verdict.verdict == "wrong"
    assert [step.step for step in verdict.steps if step.is_wrong] == [verdict.step]
    assert verdict.rule == "IAddCarryFold"
    assert [step.verdict for step in verdict.steps[:2] + verdict.steps[-2:]] == ["agrees"] * 4


def test_a_call_in_another_dialect_is_no_other_effect():
    source = "func.func private @g()\n" + function("", "call @g() : () -> ()\nreturn", "")
    assert check(traced(source, "convert-func-to-llvm")).verdict == "unchecked"
