"""The passes of the two wheels: what MLIR says of them, and that each can be run."""

import re
import subprocess

import pytest

import explorer
from explorer.engine.builtin import mlir, wheels
from explorer.engine.manual import BUILT_IN_PASSES
from explorer.ir.pipeline import Pass
from explorer.passes import CATALOGUE, INTERPRETER, NAMED_PIPELINES, USER_PASS
from tests.support import IS_SWEEP, SAMPLES, command, function, program, same_ir, traced

OF_MLIR = [name for name in CATALOGUE if Pass(name).is_in_mlir and name != "fold"]
ALL = [name for name in (*CATALOGUE, *NAMED_PIPELINES) if name != USER_PASS]


def test_over_a_hundred_are_upstreams_and_have_its_words():
    manual = subprocess.run(
        [program("mlir-opt-22"), "--help"], capture_output=True, text=True
    ).stdout
    theirs = dict(re.findall(r"^ {6}--([\w-]+) +- +(.*)", manual, re.M))
    same = [
        name
        for name in OF_MLIR
        if theirs.get(name, "").strip() == BUILT_IN_PASSES[name].explanation
    ]
    assert len(same) > 100


def test_mlir_agrees_on_what_each_pass_runs_on():
    def runs_on(name):
        bindings = wheels.bindings(CATALOGUE[name].wheel)
        try:
            passes = bindings.passmanager.PassManager.parse(f"builtin.module({name})")
            passes.run(bindings.ir.Module.parse("").operation)
        except ValueError as error:
            return (re.search("restricted to '(.*?)'", str(error))[1],)
        except bindings.ir.MLIRError:
            return "func.func", "gpu.func", "llvm.func", "spirv.func"
        return ()

    with mlir.session(), wheels.nvidia_session():
        wrong = [
            name
            for name in OF_MLIR
            if name != INTERPRETER and runs_on(name) != CATALOGUE[name].runs_on
        ]
    assert wrong == []


LOOP = "affine.for %i = 0 to 2 { affine.store %x, %m[%i] : memref<2xi32> }"
EVERYWHERE = f"""func.func @f(%x: i32, %m: memref<2xi32>) {{ {LOOP}\nreturn }}
gpu.module @g {{
  func.func @helper(%x: i32, %m: memref<2xi32>) {{ {LOOP}\nreturn }}
  gpu.func @k(%x: i32, %m: memref<2xi32>) kernel {{ {LOOP}\ngpu.return }}
}}"""


def test_a_bare_pass_reaches_every_function_and_its_command_does_the_same():
    unroll = "affine-loop-unroll{unroll-factor=2}"
    done = command("trace", "-", "-p", unroll, text=EVERYWHERE)
    flag = re.search(r"'(--pass-pipeline=.*)'", done.stdout + done.stderr)[1]
    real = subprocess.run(
        [program("mlir-opt-22"), flag], input=EVERYWHERE, capture_output=True, text=True
    )
    assert real.stdout.count("affine.store") == 6
    assert same_ir(explorer.run_passes(EVERYWHERE, unroll), real.stdout)


def test_a_pass_that_skips_kernels_says_so():
    (warning,) = traced(EVERYWHERE, "affine-loop-normalize,affine-loop-unroll").warnings
    assert "affine-loop-normalize only on a func.func" in warning.message


def test_a_pipeline_mixes_the_wheels_as_mlir_opt_would():
    source = function("%x: i32", "%a = arith.constant 2 : i32\n%b = arith.addi %a, %a : i32\n%c = arith.muli %x, %b : i32\nreturn %c : i32")  # fmt: skip
    names = [
        "sccp",
        "convert-arith-to-llvm",
        "cse",
        "convert-func-to-llvm",
        "reconcile-unrealized-casts",
    ]
    line = [program("mlir-opt-22"), *(f"--{name}" for name in names)]
    real = subprocess.run(line, input=source, capture_output=True, text=True).stdout
    assert same_ir(traced(source, ",".join(names)).ir(), real)


def test_a_spirv_module_comes_back_from_the_other_wheel_as_it_was():
    assert traced(SAMPLES["wrong_carry"].source, "duplicate-function-elimination").steps == ()


def test_a_resource_survives_the_other_wheel():
    source = function("", "%c = arith.constant dense_resource<blob> : tensor<1xi32>\n%z = arith.constant 0 : i32\nreturn %c, %z : tensor<1xi32>, i32", "tensor<1xi32>, i32")  # fmt: skip
    source += '{-# dialect_resources: { builtin: { blob: "0x0400000007000000" } } #-}'
    for text in (
        explorer.run_passes(source, "convert-func-to-llvm"),
        traced(source, "math-uplift-to-fma").ir(),
    ):
        assert "dense_resource<blob>" in text
        assert 'blob: "0x0400000007000000"' in text


@pytest.mark.parametrize("option", ["l=x.bc", "ptxas-cmd-options=-v", "chip=../x"])
def test_an_option_that_could_name_a_file_is_refused(option):
    with pytest.raises(explorer.UsageError, match=r"may not|no value"):
        explorer.trace_passes("", f"nvvm-attach-target{{{option}}}")


def test_a_static_box_is_never_lowered_as_it_is():
    source = SAMPLES["tma_static_box"].source
    folded = traced(source, "canonicalize,nvgpu-fold").ir()
    with pytest.raises(explorer.InputError, match="run nvgpu-restore-boxes first"):
        explorer.run_passes(folded, "convert-nvgpu-to-nvvm", allow_wrong=True)
    assert same_ir(
        explorer.run_passes(source, "canonicalize,nvgpu-fold,convert-nvgpu-to-nvvm,canonicalize,cse", allow_wrong=True),
        explorer.run_passes(folded, "nvgpu-restore-boxes,convert-nvgpu-to-nvvm,canonicalize,cse", allow_wrong=True),
    )  # fmt: skip


def test_a_pass_in_neither_wheel_says_where_it_is(monkeypatch):
    program("mlir-opt-22")
    assert "add --mlir-opt mlir-opt" in command("passes", "convert-vector-to-gpu").stderr
    monkeypatch.setenv("PATH", "")
    assert "apt install mlir-22-tools" in command("opt", "-", "-p", "convert-vector-to-gpu").stderr


def test_the_listing_filters_and_gives_options():
    assert "gpu-eliminate-barriers" in (found := command("passes", "barrier").stdout)
    assert "sccp" not in found
    assert (
        "has-redux=true|false (default: false)" in command("passes", "convert-gpu-to-nvvm").stdout
    )


def test_a_builds_own_pipeline_is_shown_pass_by_pass():
    pipeline = "gpu-lower-to-nvvm-pipeline{cubin-chip=sm_80}"
    source = "gpu.module @m { gpu.func @k() kernel { gpu.barrier\ngpu.return } }"
    trace = explorer.trace_passes(source, pipeline, mlir_opt=program("mlir-opt-22"))
    assert trace.error is None
    assert {step.pass_name for step in trace.steps} == {"nvvm-attach-target", "convert-gpu-to-nvvm"}
    assert 'chip = "sm_80"' in trace.ir()
    assert [each.message.split(",")[0] for each in trace.warnings] == [
        "gpu-module-to-binary is left out of gpu-lower-to-nvvm-pipeline"
    ]


@pytest.mark.parametrize("name", SAMPLES if IS_SWEEP else ["host_program"])
def test_every_pass_gives_a_result_or_a_message(name):
    faults = {}
    for pass_ in ALL if IS_SWEEP else ALL[::9]:
        trace = explorer.trace_passes(SAMPLES[name].source, pass_)
        if trace.error and not isinstance(trace.error, explorer.InputError):
            faults[pass_] = trace.error.message
        elif not trace.error and trace.steps and trace.steps[-1].invalid:
            faults[pass_] = trace.steps[-1].invalid
    assert faults == {}


@pytest.mark.parametrize(
    ("name", "made"), [("sroa", "memref<i32>"), ("generate-runtime-verification", "cf.assert")]
)
def test_a_pass_that_needs_the_interfaces_of_memref_has_them(name, made):
    source = function(
        "%x: i32",
        """%c1 = arith.constant 1 : index
%pair = memref.alloca() : memref<2xi32>
memref.store %x, %pair[%c1] : memref<2xi32>
%y = memref.load %pair[%c1] : memref<2xi32>
return %y : i32""",
    )
    assert made in explorer.run_passes(source, name)


def test_a_pass_that_would_do_nothing_here_is_sent_to_another_build():
    program("mlir-opt-22")
    with pytest.raises(explorer.UsageError, match="add --mlir-opt"):
        explorer.run_passes(EVERYWHERE, "buffer-loop-hoisting")
