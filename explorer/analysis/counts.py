"""Tables about a trace."""

from collections import Counter

import pandas as pd

from explorer.ir.lines import Listing
from explorer.ir.trace import Trace, apply_edits


def _dialects(lines: Listing) -> Counter[str]:
    return Counter(line.op.partition(".")[0] for line in lines if line.op)


def op_counts(trace: Trace) -> pd.DataFrame:
    """A row for each step and a column for each dialect. Ops that MLIR does not print, such as an
    empty `scf.yield`, are not counted."""
    lines = list(trace.input)
    rows = [_dialects(lines)]
    for step in trace.steps:
        counts = rows[-1].copy()
        for edit in step.edits:
            counts.subtract(_dialects(lines[edit.start : edit.start + edit.removed]))
            counts.update(_dialects(edit.added))
        apply_edits(lines, step.edits)
        rows.append(counts)
    return pd.DataFrame(rows).fillna(0).astype(int).sort_index(axis=1).rename_axis("step")


def pass_times(trace: Trace) -> pd.DataFrame:
    """A row for each finished pass: its steps, and the milliseconds of the real pass run whole."""
    rows = [(pass_.name, pass_.steps, pass_.seconds * 1e3) for pass_ in trace.passes]
    return pd.DataFrame(rows, columns=["pass", "steps", "ms"])
