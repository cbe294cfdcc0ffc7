import subprocess

import pytest

from explorer import InputError, run_passes, step_dot, trace_passes
from explorer.engine.builtin import mlir
from explorer.engine.builtin.parse import parse
from explorer.intake.unwrap import run_line_pipeline
from tests.support import SAMPLES, function, program, summaries, traced

CLEAN = function(
    "%x: i32", "  %z = arith.constant 0 : i32\n  %a = arith.addi %x, %z : i32\n  return %a : i32"
)


def test_a_markdown_fence_and_its_prose():
    post = f"Isn't this \"odd?\n```sh\nmlir-opt x\n```\nHere:\n```mlir\n{CLEAN}```\nThanks"
    assert run_passes(post) == run_passes(f"```\n{CLEAN}") == run_passes(CLEAN)
    with pytest.raises(InputError) as caught:
        run_passes(post.replace("%x, %z", "%x, %q"))
    assert caught.value.line == 9


@pytest.mark.parametrize("name", ["tma_copy", "coopmatrix_gemm_8"])
def test_generic_form(name):
    with mlir.new_context(), mlir.ir.Location.unknown():
        generic = mlir.printed(parse(SAMPLES[name].source).top, print_generic_op_form=True)
    assert run_passes(generic) == run_passes(SAMPLES[name].source)


def test_loose_ops_get_a_function():
    trace = traced(
        "!t = vector<2xi32>\n%z = arith.constant dense<0> : !t\n%a = arith.addi %x, %z : !t\n%lo, %hi = arith.mulsi_extended %n, %m : i8"
    )
    assert "func.func @fragment(%x: !t, %n: i8, %m: i8) -> (!t, i8, i8)" in trace.ir(0)
    assert "return %x, %lo, %hi" in trace.ir()
    assert summaries(CLEAN.split("\n", 1)[1].removesuffix("}\n")) == summaries(CLEAN)


def test_a_loose_op_in_an_old_spelling():
    text = "%0 = spirv.NV.CooperativeMatrixLoad %ptr, %stride, %colMajor\n   : !spirv.ptr<i32, StorageBuffer> as !spirv.coopmatrix<16x8xi32, Workgroup>"
    assert (
        "%stride: i32, %colMajor: i1) -> !spirv.NV.coopmatrix<16x8xi32, Workgroup>"
        in traced(text).ir()
    )


def test_an_error_in_loose_ops_has_its_own_place():
    with pytest.raises(InputError) as caught:
        run_passes("%a = arith.addi %x, %y : nothing")
    assert caught.value.line == 1
    assert 24 <= caught.value.column <= 27


@pytest.mark.parametrize(
    "pipeline", ["cse,symbol-dce,canonicalize", "cse,func.func(canonicalize),symbol-dce"]
)
def test_a_logs_dumps_become_steps(pipeline):
    source = CLEAN + CLEAN.replace("@f", "private @g")
    line = [
        program("mlir-opt-22"),
        f"--pass-pipeline=builtin.module({pipeline})",
        "--mlir-print-ir-after-all",
        "--mlir-disable-threading",
    ]
    log = subprocess.run(
        line, input=source, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True
    ).stdout
    trace = traced(log, "")
    wanted = (
        ["symbol-dce", "canonicalize"]
        if "func.func" not in pipeline
        else ["canonicalize", "canonicalize", "symbol-dce"]
    )
    assert [step.pass_name for step in trace.steps] == wanted
    assert trace.ir(0).count("arith.addi") == 2
    assert run_passes(trace.ir(), "") == run_passes(log, "") == run_passes(CLEAN)
    assert "\u2212 %0 = arith.addi" in step_dot(trace, wanted.index("canonicalize") + 1)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("#include <cuda.h>\n__global__ void k(float* x) { x[0] = 1; }", "C++"),
        ("define i32 @f(i32 %x) {\n  ret i32 %x\n}", "LLVM IR"),
        ("//\n.version 8.3\n.target sm_90a\n", "PTX"),
        ("  OpCapability Shader\n%1 = OpTypeVoid", "SPIR-V assembly"),
    ],
)
def test_another_language_is_named(text, language):
    with pytest.raises(InputError) as caught:
        trace_passes(text)
    assert f"seems to be {language}" in caught.value.message


def test_a_transform_script_is_set_aside():
    trace = traced(
        CLEAN + "module attributes {transform.with_named_sequence} {\n transform.unknown\n}"
    )
    assert [(warning.line, "set aside" in warning.message) for warning in trace.warnings] == [
        (6, True)
    ]


@pytest.mark.parametrize(
    ("line", "pipeline"),
    [
        (
            'mlir-opt %s -canonicalize="test-convergence" --split-input-file -cse | FileCheck %s',
            "canonicalize{test-convergence=true},cse",
        ),
        (
            "mlir-opt %s \\\n// RUN: -pass-pipeline='builtin.module(func.func(cse))'",
            "func.func(cse)",
        ),
        ("mlir-opt %s -int-range-optimizations -cse", None),
    ],
)
def test_run_lines(line, pipeline):
    assert run_line_pipeline(f"// RUN: {line}\n") == pipeline


def test_a_quoted_mail_and_ops_on_one_line():
    assert run_passes("".join(f"> > {line}\n" for line in CLEAN.splitlines())) == run_passes(CLEAN)
    assert "return %b" in traced("%a = arith.addi %x, %y : i32 %b = arith.muli %a, %y : i32").ir()


@pytest.mark.parametrize("nested", ["canonicalize", "func.func(canonicalize)"])
def test_a_log_of_nested_modules(nested):
    source = f"module @a {{\n{CLEAN}}}\nmodule @b {{\n{CLEAN.replace('addi', 'muli')}}}"
    line = [
        program("mlir-opt-22"),
        f"--pass-pipeline=builtin.module(cse,builtin.module({nested}))",
        "--mlir-print-ir-after-all",
        "--mlir-disable-threading",
    ]
    done = subprocess.run(line, input=source, text=True, capture_output=True, check=True)
    assert run_passes(done.stderr, "") == run_passes(done.stdout, "")
