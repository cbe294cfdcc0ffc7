"""All the IR at hand, through the views; and steps and `why`, held to MLIR itself.

That is the samples, `tests/data/` and `tests/filecheck/`; and MLIR's own test files, if they are
beside the project. `make test` takes only some files, and only some ops get a `why`. `make sweep`
takes them all, and MLIR's files through the views too.
"""

import random
import re
import subprocess
from unittest import mock

import pytest

import explorer
from explorer.analysis.selection import holds_code, selection_at, source_site
from explorer.analysis.why import probing
from explorer.analysis.why.client import why_in
from explorer.engine.what_if import WhatIf
from explorer.intake.text import split_cases
from explorer.ir.pipeline import parse_pipeline
from explorer.passes import DEFAULT_PIPELINE
from tests.support import IS_SWEEP, ROOT, SHARED, mlir_ops, normal_form, same_ir, sampled

PIPELINE = "canonicalize,cse"
STATED_DEFAULTS = r"<{nontemporal = false}> |(?<=transposeB), waitGroup = 1 : i64"
"""The generic form keeps them, and the custom form leaves them out."""
SLOW = ("_tuned", "_blocked", "-hang")
OWN = sorted(
    str(path.relative_to(ROOT))
    for folder in ("samples", "tests/data", "tests/filecheck")
    for path in (ROOT / folder).rglob("*.mlir")
    if IS_SWEEP or not path.stem.endswith(SLOW)
)
UPSTREAM = sorted(f"../{p.relative_to(ROOT.parent)}" for p in SHARED.glob("upstream/**/*.mlir"))
FILES = OWN + UPSTREAM * IS_SWEEP


def is_left_invalid(path, trace):
    """By a fault of MLIR, in the file that keeps them."""
    return path.endswith("mlir-faults.mlir") and any(step.invalid for step in trace.steps[-1:])


def traces(path, pipeline):
    for case in split_cases((ROOT / path).read_text()):
        try:
            yield explorer.trace_passes(case, pipeline)
        except explorer.InputError:
            continue


@pytest.mark.parametrize("path", sampled(OWN, 2))
def test_every_step_verifies_and_the_last_is_mlirs_own_result(path):
    for trace in traces(path, PIPELINE):
        if trace.error:
            assert isinstance(trace.error, explorer.EngineError) or is_left_invalid(path, trace)
            continue
        assert {step.pass_name for step in trace.steps if step.kind == "pass"} <= {"cse"}
        for number, step in enumerate(trace.steps, 1):
            assert step.invalid or normal_form(trace.ir(number))
        if "NV.Coop" in trace.ir():  # to MLIR alone, such an op has unknown effects
            continue
        real = iree_opt(trace.source, PIPELINE)
        if "Dialect `index' not found" not in real.stderr:  # the tool registers fewer than we do
            assert same_ir(trace.ir(), re.sub(STATED_DEFAULTS, "", real.stdout))


@pytest.mark.parametrize("path", sampled(FILES, 2))
def test_no_view_has_an_internal_error(path):
    found = list(traces(path, DEFAULT_PIPELINE))
    is_drawn = path in OWN[::4] or path in UPSTREAM
    assert found or "invalid" in path or "errors" in path
    for number, trace in enumerate(found):
        words = [str(trace.error), *(step.reason for step in explorer.check(trace).steps)]
        assert "internal error" not in " ".join(words)
        for step in range(len(trace.steps) + 1) if path in OWN else ():
            assert "digraph" in explorer.step_dot(trace, step)
        if IS_SWEEP or (number % 8 == 0 and is_drawn):
            for view in ("dataflow", "control"):
                assert "<svg" in explorer.step_svg(trace, view=view)
            assert is_left_invalid(path, trace) or explorer.export_test(trace).startswith("// RUN:")
        if IS_SWEEP:
            assert "<html" in explorer.export_html(trace)


def iree_opt(source, passes):
    from iree.compiler import _mlir_libs

    from explorer.engine.builtin.mlir import OPT_PRELUDE
    from explorer.engine.builtin.parse import prepared

    printing = "--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"
    flags = "--allow-unregistered-dialect", f"--pass-pipeline=builtin.module({passes})"
    text = f"{prepared(source).text}\n{OPT_PRELUDE}"
    line = [f"{_mlir_libs.__path__[0]}/iree-opt", "--mlir-disable-threading", *flags, *printing]
    return subprocess.run(line, input=text, text=True, capture_output=True)


def sizes_left(what_if, passes):
    """Of the ops with the what-if's name and line, after `iree-opt` has run the passes."""
    done = iree_opt(what_if.source, passes)
    with mlir_ops(done.stdout if done.returncode == 0 else "") as ops:
        return [
            len(op.operands) + len(op.results)
            for op in ops
            if op.name == what_if.site.op and f'":{what_if.site.line}:' in str(op.location)
        ]


def stays(what_if):
    """None where `iree-opt` cannot tell: it lacks our passes, and a line must name one op."""
    if any(pass_.is_ours for pass_ in parse_pipeline(what_if.pipeline)):
        return None
    before = sizes_left(what_if, "")
    return (
        max(sizes_left(what_if, what_if.pipeline), default=-1) >= before[0]
        if len(before) == 1
        else None
    )


def false_sentences(trace, line):
    tried = {}

    def recorded(batch, *rest, outcomes=probing.outcomes):
        for what_if, outcome in zip(batch, outcomes(batch, *rest), strict=False):
            tried[what_if] = outcome
            yield outcome

    with mock.patch.object(probing, "outcomes", recorded):
        answer = why_in(trace, selection_at(trace, trace.start, line.id))
    itself = WhatIf(trace.source, source_site(trace, line.id), trace.pipeline)
    # A region that is built anew gets a terminator with another location, so none is found.
    is_lost = answer.effects == "terminator" and not sizes_left(itself, trace.pipeline)
    if answer.fate == "stays" and answer.step is None and not is_lost and stays(itself) is False:
        yield f"line {line.origin}: {answer.summary}"
    if ("still used by" in answer.summary) != bool(answer.users):
        yield f"line {line.origin}: {answer.summary}"
    for what_if, outcome in tried.items():
        if outcome.kind not in ("invalid", "fatal") and stays(what_if) == (outcome.kind != "stays"):
            yield f"line {line.origin}, {what_if.pipeline}: {outcome}"


@pytest.mark.parametrize("path", sampled(OWN + UPSTREAM, 9))
def test_why_says_only_what_a_real_run_shows(path):
    asked = []
    for trace in traces(path, PIPELINE):
        left = {line.id for line in trace.listing()}
        asked += [
            (trace, line)
            for line in trace.listing(trace.start)
            if line.op and line.id in left and not line.is_constant and not trace.error
            if not holds_code(line.op) and source_site(trace, line.id)
        ]
    chosen = asked if IS_SWEEP else random.Random(1).sample(asked, min(len(asked), 2))
    assert [words for trace, line in chosen for words in false_sentences(trace, line)] == []
