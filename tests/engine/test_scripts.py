"""Transform scripts that must be refused, or that come in another form."""

import pytest

import explorer
from tests.support import program

IR = """func.func @f(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  %b = arith.addi %x, %x : i32
  %c = arith.muli %a, %b : i32
  return %c : i32
}
"""
CSE = "transform.apply_cse to %root : !transform.any_op"
ENGINES = [None, "mlir-opt-22"]


def sequence(*ops):
    head = (
        "transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed})"
    )
    return "\n".join([f"{head} {{", *ops, "transform.yield }\n"])


def in_module(text):
    return f"module attributes {{transform.with_named_sequence}} {{\n{text}}}\n"


def run(source, engine=None):
    return explorer.trace_passes(
        source, "transform-interpreter", mlir_opt=engine and program(engine)
    )


def applying(name, options=""):
    given = f"with options = {{{options}}}" * bool(options)
    return f'%r = transform.apply_registered_pass "{name}" {given} to %root : (!transform.any_op) -> !transform.any_op'


@pytest.mark.parametrize(
    "source",
    [
        in_module(IR + sequence(CSE)),
        in_module(sequence(CSE)) + IR,
        f"{IR}transform.sequence failures(propagate) {{\n^bb0(%root: !transform.any_op):\n{CSE}\n}}",
        "!any = !transform.any_op\n"
        + IR
        + in_module(sequence("transform.apply_cse to %root : !any")),
    ],
    ids=["in one module", "before the IR", "a bare sequence", "with an alias"],
)
def test_a_script_is_found(source):
    trace = run(source)
    assert (trace.error, [step.rule for step in trace.steps]) == (None, ["transform.apply_cse"])
    assert "arith.muli %a, %a" in trace.ir()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("snapshot-op-locations", '"filename" = "{file}"'),
        ("inline", '"default-pipeline" = "snapshot-op-locations{{filename={file}}}"'),
        ("composite-fixed-point-pass", '"pipeline" = "snapshot-op-locations{{filename={file}}}"'),
        ("transform-interpreter", ""),
        ("gpu-lower-to-nvvm-pipeline", ""),
    ],
)
def test_a_script_may_not_run_what_a_pipeline_may_not(engine, name, options, tmp_path):
    op = applying(name, options.format(file=tmp_path / "written"))
    trace = run(IR + in_module(sequence(CSE, op)), engine)
    assert (trace.steps, trace.error.line, list(tmp_path.iterdir())) == ((), 10, [])
    assert trace.error.message.startswith("transform.apply_registered_pass: ")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_script_in_generic_form_does_not_get_round_that(engine, tmp_path):
    script = f"""module attributes {{transform.with_named_sequence}} {{ {IR}
    "transform.named_sequence"() <{{sym_name = "__transform_main", function_type = (!transform.any_op) -> (), arg_attrs = [{{transform.consumed}}]}}> ({{
    ^bb0(%root: !transform.any_op):
      {applying("snapshot-op-locations", f'"filename" = "{tmp_path}/written"')}
      transform.yield }}) : () -> () }}"""
    trace = run(script + in_module(sequence(CSE)), engine)
    assert "custom form" in trace.error.message
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("engine", ENGINES)
def test_a_script_that_fails_keeps_its_steps(engine):
    unroll = "transform.loop.unroll %root {factor = 2} : !transform.any_op"
    trace = run(IR + in_module(sequence(CSE, unroll)), engine)
    assert ([step.rule for step in trace.steps], trace.error.line) == (["transform.apply_cse"], 10)


def test_an_op_that_the_engine_lacks_is_named():
    program("mlir-opt-22")
    op = "transform.nvgpu.rewrite_matmul_as_mma_sync"
    trace = run(IR + in_module(sequence(f"{op} %root : (!transform.any_op) -> ()")))
    assert trace.error.line == 9
    assert f"has no {op}" in trace.error.message
    assert "--mlir-opt mlir-opt" in trace.error.message
    with pytest.raises(explorer.InputError, match="has no transform"):
        explorer.compile_step(trace)


def test_the_pass_needs_a_script():
    assert "no script to run" in run(IR).error.message
