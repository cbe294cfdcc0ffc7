"""A step's cost against one `mlir-opt` process on the same input: `python -m benchmarks.steps`."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks import inputs
from explorer import trace_passes

ROUNDS, GOAL = 3, 30
SIZES, LARGE_MODULE = (200, 2000), 20_000
KINDS = {
    "folds": (inputs.many_folds, "canonicalize"),
    "patterns in a chain": (inputs.chained_patterns, "canonicalize"),
    "patterns among ops that stay": (inputs.scattered_patterns, "canonicalize"),
    "lowerings": (inputs.scattered_patterns, "convert-arith-to-llvm"),
    "folds and patterns, in functions of 20 ops": (inputs.many_functions, "canonicalize"),
}
IN_MODULES = {
    "folds and patterns": (inputs.many_functions, "canonicalize"),
    "lowerings": (inputs.many_lowerings, "convert-arith-to-llvm"),
}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def one_step(source: str, pipeline: str) -> tuple[float, int]:
    """A whole trace's seconds over its steps, and their number."""
    start = time.perf_counter()
    trace = trace_passes(source, pipeline)
    if trace.error:
        raise trace.error
    return (time.perf_counter() - start) / len(trace.steps), len(trace.steps)


def against_a_process(opt: str, kind: str, ops: int) -> None:
    make, pipeline = KINDS[kind]
    source = make(ops)

    def baseline() -> None:
        command = [opt, f"--{pipeline}"]
        subprocess.run(command, input=source.encode(), capture_output=True, check=True)

    processes, traces = [], []
    for _ in range(ROUNDS):
        processes += [seconds(baseline) for _ in range(5)]
        traces.append(one_step(source, pipeline))
    process, (step, steps) = statistics.median(processes), statistics.median_low(traces)
    print(
        f"{kind}, {ops} ops, {steps} steps: {step * 1e3:.2f} ms a step, "
        f"{process * 1e3:.0f} ms a process: {process / step:.1f} steps a process (goal {GOAL})"
    )


def in_a_large_module(kind: str) -> None:
    make, pipeline = IN_MODULES[kind]
    before = [one_step(make(SIZES[0]), pipeline)[0] for _ in range(ROUNDS)]
    large, steps = one_step(make(LARGE_MODULE), pipeline)
    small = statistics.median(before + [one_step(make(SIZES[0]), pipeline)[0] for _ in before])
    print(
        f"{kind}, {LARGE_MODULE} ops, {steps} steps: {large * 1e3:.2f} ms a step, "
        f"{large / small:.2f} times one at {SIZES[0]} ops (goal 2)"
    )


def cost_of_our_passes(ops: int) -> None:
    """On IR with no op of ours. The two pipelines take turns, so that drift hits both alike."""
    source, ratios = inputs.many_folds(ops), []
    for _ in range(20):
        without = seconds(lambda: trace_passes(source, "canonicalize,canonicalize,cse"))
        ratios.append(seconds(lambda: trace_passes(source)) / without)
    print(f"{ops} ops: our passes add {statistics.median(ratios) - 1:+.1%} (goal 10%)")


if __name__ == "__main__":
    program = shutil.which("mlir-opt-22") or sys.exit("needs mlir-opt-22 (Debian: mlir-22-tools)")
    for make, pipeline in KINDS.values():  # so that the worker is warm
        trace_passes(make(40), pipeline)
    for kind in KINDS:
        for size in SIZES:
            against_a_process(program, kind, size)
    for kind in IN_MODULES:
        in_a_large_module(kind)
    cost_of_our_passes(SIZES[0])
