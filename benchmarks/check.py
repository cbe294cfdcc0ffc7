"""The cost of `check` against one whole trace: `python -m benchmarks.check`."""

import statistics

from benchmarks.inputs import many_folds
from benchmarks.steps import seconds
from explorer import check, trace_passes

OPS = 200
ROUNDS = 7


def main() -> None:
    source = many_folds(OPS)
    trace = trace_passes(source)
    verdict = check(trace)  # and the worker is warm
    ratios = [
        seconds(lambda: check(trace)) / seconds(lambda: trace_passes(source)) for _ in range(ROUNDS)
    ]
    print(f"{OPS} ops: {verdict.summary}")
    print(f"check costs {statistics.median(ratios):.1f} traces, {max(ratios):.1f} at most (goal 5)")


if __name__ == "__main__":
    main()
