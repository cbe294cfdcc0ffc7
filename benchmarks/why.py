"""The cost of `why` against one whole trace: `python -m benchmarks.why`."""

import functools
import statistics

from benchmarks.inputs import many_folds
from benchmarks.steps import seconds
from explorer import trace_passes
from explorer.analysis.why.client import why

OPS = 200
ROUNDS = 7
ASKED = 8


def compare(source: str, what: str, names: list[str]) -> None:
    """Each question starts from the text. It takes turns with a trace, so drift hits both alike."""
    spread = [names[index * (len(names) - 1) // (ASKED - 1)] for index in range(ASKED)]
    ratios = [
        statistics.median(
            seconds(functools.partial(why, source, name)) / seconds(lambda: trace_passes(source))
            for _ in range(ROUNDS)
        )
        for name in dict.fromkeys(spread)
    ]
    print(
        f"{OPS} ops, why of {len(ratios)} ops that {what}: {statistics.median(ratios):.2f} of a "
        f"trace at the median, {max(ratios):.2f} at most (goal 1)"
    )


def main() -> None:
    source = many_folds(OPS)
    trace = trace_passes(source)  # and the worker is warm
    ops = [line for line in trace.input if line.id in line.values and not line.is_constant]
    left = {(line.id, line.op) for line in trace.listing()}
    why(source, ops[0].title)
    compare(source, "stay", [op.title for op in ops if (op.id, op.op) in left])
    compare(source, "fold", [op.title for op in ops if (op.id, op.op) not in left])


if __name__ == "__main__":
    main()
