"""The handler that is written into a context, against what MLIR's own tool logs."""

import pytest

from explorer.engine.builtin import actions, mlir, patterns

pytestmark = pytest.mark.skipif(not actions.CAN_WATCH, reason="needs Linux's wheels")

CHAIN = """func.func @f(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %b = arith.addi %x, %one : i32
  %c = arith.addi %b, %one : i32
  return %c : i32
}"""


def watched(ir, passmanager, pipeline, watcher=actions.Attempt.run):
    with ir.Context(load_on_create_dialects=[]) as context:
        context.enable_multithreading(False)
        module, seen, names = ir.Module.parse(CHAIN), [], {}

        def note(attempt):
            module.operation.walk(
                lambda op: names.update({actions.address_of(op): op.name}) or ir.WalkResult.ADVANCE
            )
            seen.append((attempt.pattern, names[attempt.root], watcher(attempt)))

        with actions.watching(context, note):
            passmanager.PassManager.parse(f"builtin.module({pipeline})").run(module.operation)
        return seen, str(module)


def test_the_attempts_are_those_in_the_tools_log():
    seen, _ = watched(mlir.ir, mlir.passmanager, "canonicalize")
    log = mlir.iree_opt(CHAIN, "--canonicalize", "--log-actions-to=-").stdout

    assert [(name, op) for name, op, _ in seen] == patterns.logged(log)
    assert [name for name, _, matched in seen if matched] == [
        "(anonymous namespace)::AddIAddConstant"
    ]


def test_an_attempt_that_is_not_run_changes_nothing():
    _, text = watched(mlir.ir, mlir.passmanager, "canonicalize", lambda _: False)
    assert text.count("arith.addi") == 2


def test_the_watchers_exception_comes_out():
    with pytest.raises(ZeroDivisionError):
        watched(mlir.ir, mlir.passmanager, "canonicalize", lambda _: 1 / 0)


def test_a_conversion_in_nvidias_wheel_is_watched():
    from explorer.engine.builtin import wheels
    from explorer.passes import Wheel

    nvidia = wheels.bindings(Wheel.NVIDIA)
    seen, text = watched(nvidia.ir, nvidia.passmanager, "convert-arith-to-llvm")
    matched = [(name, op) for name, op, matched in seen if matched]
    assert [op for _, op in matched] == ["arith.constant", "arith.addi", "arith.addi"]
    assert matched[0][0].endswith("ConstantOpLowering")
    assert text.count("llvm.add") == 2
