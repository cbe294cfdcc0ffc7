"""The cost of `check` against one whole trace: `python -m benchmarks.check`."""

import statistics

from benchmarks.inputs import many_folds
from benchmarks.steps import seconds
from explorer import check, run_passes, trace_passes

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
    for ops in (OPS, 10 * OPS):
        print(f"{ops} ops: run_passes takes {_against_unchecked(many_folds(ops))}")


def _against_unchecked(source: str) -> str:
    pairs = [
        (seconds(lambda: run_passes(source)), seconds(lambda: run_passes(source, allow_wrong=True)))
        for _ in range(3)
    ]
    checked, unchecked = map(statistics.median, zip(*pairs, strict=True))
    return f"{checked:.2f} s, {checked / unchecked:.0f} times its {unchecked:.3f} s with no check"


if __name__ == "__main__":
    main()
