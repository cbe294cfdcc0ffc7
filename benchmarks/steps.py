"""A step's cost against one `mlir-opt --canonicalize` process: `python -m benchmarks.steps`."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks.inputs import many_folds
from explorer import trace_passes

ROUNDS = 5
GOALS = {200: 15, 2000: 5}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(opt: str, ops: int) -> None:
    source = many_folds(ops)

    def baseline() -> None:
        subprocess.run(
            [opt, "--canonicalize"], input=source.encode(), capture_output=True, check=True
        )

    steps = len(trace_passes(source, "canonicalize").steps)  # and the worker is warm
    processes, traces = [], []
    for _ in range(ROUNDS):
        processes += [seconds(baseline) for _ in range(5)]
        traces.append(seconds(lambda: trace_passes(source, "canonicalize")))
    process, step = statistics.median(processes), statistics.median(traces) / steps
    print(
        f"{ops} ops, {steps} steps: {step * 1e3:.2f} ms a step, {process * 1e3:.1f} ms a process: "
        f"1/{process / step:.1f} (goal 1/{GOALS[ops]})"
    )


def cost_of_our_passes(ops: int) -> None:
    """On IR with no op of ours. The two pipelines take turns, so that drift hits both alike."""
    source, ratios = many_folds(ops), []
    for _ in range(4 * ROUNDS):
        without = seconds(lambda: trace_passes(source, "canonicalize,canonicalize,cse"))
        ratios.append(seconds(lambda: trace_passes(source)) / without)
    print(f"{ops} ops: our passes add {statistics.median(ratios) - 1:+.1%} (goal 10%)")


if __name__ == "__main__":
    program = shutil.which("mlir-opt-22") or sys.exit("needs mlir-opt-22 (Debian: mlir-22-tools)")
    for size in GOALS:
        compare(program, size)
    cost_of_our_passes(200)
