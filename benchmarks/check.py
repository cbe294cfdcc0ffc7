"""The cost of `check` against one whole trace: `python -m benchmarks.check`."""

import statistics

from benchmarks.inputs import chained_patterns, many_folds, scattered_patterns
from benchmarks.steps import seconds
from explorer import check, trace_passes

INPUTS = (many_folds, 200), (many_folds, 2_000), (scattered_patterns, 200), (chained_patterns, 200)
ROUNDS = 4


def main() -> None:
    check(trace_passes(many_folds(30, seed=0)))  # and the worker is warm
    for make, ops in INPUTS:
        print(f"{make.__name__}, {ops} ops: {_against_a_trace(make(ops))}")


def _against_a_trace(source: str) -> str:
    """The worker keeps its proofs, so only the first round pays for all."""
    trace = trace_passes(source)
    ratios = [
        seconds(lambda: check(trace)) / seconds(lambda: trace_passes(source)) for _ in range(ROUNDS)
    ]
    first, later = ratios[0], statistics.median(ratios[1:])
    return f"{first:.2f} traces at first, then {later:.2f} (goal 3); {check(trace).summary}"


if __name__ == "__main__":
    main()
