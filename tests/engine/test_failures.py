import pytest

from explorer import EngineError, InputError, run_passes, trace_passes
from tests.support import DATA, function, summaries

CRASH = (DATA / "umod-chain-zero-divisor.mlir").read_text()
HANG = (DATA / "self-referential-fold-hang.mlir").read_text()
ONE_FOLD = function("%x: i32", "%z = arith.subi %x, %x : i32\nreturn %z : i32")


def test_a_crash_names_the_op_and_keeps_the_steps():
    trace = trace_passes(ONE_FOLD + CRASH)
    assert [step.rule for step in trace.steps] == ["arith.subi"]
    assert isinstance(trace.error, EngineError)
    assert "crashed (SIGFPE) on spirv.UMod" in trace.error.message
    assert trace.source.split("\n")[trace.error.line - 1].startswith("  %outer")
    assert len(summaries(ONE_FOLD)) == 1


def test_a_crash_among_many_quiet_ops_names_the_right_one():
    chain = "".join(f"  %q{i + 1} = spirv.IMul %q{i}, %q0 : i32\n" for i in range(60))
    source = (
        CRASH.replace("%n: i32", "%q0: i32")
        .replace("  %inner =", chain + "  %inner =")
        .replace("%n,", "%q60,")
    )
    trace = trace_passes(ONE_FOLD + source)
    assert "`%outer = spirv.UMod" in trace.error.message
    assert len(trace.steps) == 1


def test_a_loop_that_folds_away_is_not_blamed_for_a_later_crash():
    loop = """  %kept = affine.for %i = 0 to 0 iter_args(%own = %n) -> i32 {
    affine.yield %own : i32
  }
"""
    source = CRASH.replace("%n,", "%kept,").replace("  %inner =", loop + "  %inner =")
    assert "`%outer = spirv.UMod" in trace_passes(source).error.message


def test_a_hang_names_the_op():
    error = trace_passes(HANG).error
    assert "did not finish in 4 s on arith.muli" in error.message
    assert error.line == 3


def test_a_whole_pass_names_the_op_too():
    with pytest.raises(EngineError, match=r"on spirv\.UMod"):
        run_passes(CRASH)


def test_a_failing_pass_says_what_it_needs():
    source = "module attributes {gpu.container_module} { gpu.module @m {\n gpu.func @k() kernel { gpu.return } } }"
    error = trace_passes(source, "convert-gpu-to-spirv").error
    assert isinstance(error, InputError)
    assert error.line == 2
    assert "spirv.entry_point_abi" in error.message
