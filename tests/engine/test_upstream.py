"""MLIR's own canonicalization tests, read in place."""

import subprocess

import pytest

from explorer import InputError, compile_step, run_passes
from explorer.intake.text import split_cases
from explorer.ir.lines import text_of
from tests.support import IS_SWEEP, command, normal_form, program, same_ir, shared, traced

SPIRV = "upstream/llvm-21/Dialect/SPIRV/Transforms/canonicalize.mlir"
SPIRV_PIPELINE = (
    "builtin.module(func.func(canonicalize{test-convergence region-simplify=aggressive}))"
)


@pytest.mark.parametrize(
    ("path", "pipeline", "unverified"),
    [
        (SPIRV, "canonicalize", 0),
        *[(SPIRV, SPIRV_PIPELINE, 0)] * IS_SWEEP,
        ("upstream/llvm-21/Dialect/SCF/canonicalize.mlir", "canonicalize", 3),
        ("upstream/llvm-21/Dialect/GPU/canonicalize.mlir", "canonicalize", 0),
    ],
)
def test_single_steps_reach_the_real_result(path, pipeline, unverified):
    with_invalid_steps = 0
    for case in split_cases(shared(path).read_text()):
        trace = traced(case, pipeline)
        assert "pass" not in [step.kind for step in trace.steps]
        assert same_ir(trace.ir(), run_passes(case, pipeline, allow_wrong=True))
        with_invalid_steps += any(step.invalid for step in trace.steps)
        for number, listing in enumerate(trace.listings()):
            if number and trace.steps[number - 1].invalid:
                with pytest.raises(InputError, match="does not verify"):
                    compile_step(trace, number)
            else:
                assert normal_form(text_of(listing))  # it parses and verifies
    assert with_invalid_steps == unverified


def test_opt_passes_the_check_lines():
    checker = program("FileCheck-22", "FileCheck")
    done = command(
        "opt", shared(SPIRV), "--split-input-file", "-p", SPIRV_PIPELINE, "--allow-wrong"
    )
    assert done.returncode == 0
    checked = subprocess.run(
        [checker, shared(SPIRV)], input=done.stdout, text=True, capture_output=True
    )
    assert checked.returncode == 0, checked.stderr
