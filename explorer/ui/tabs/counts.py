"""Op counts by dialect and step, and the time of each pass."""

import time

import pandas as pd
import streamlit as st

from explorer.analysis.counts import op_counts, pass_times
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.text import bar_table, heading, show_notes
from explorer.ui.views.waiting import show_lack
from explorer.ui.widgets import chart_of, download
from explorer.workers.pool import Progress

_MOST_BARS, _MOST_POINTS = 60, 300


def show(state: State, opened: OpenTrace, step: int) -> None:
    def count(progress: Progress) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        opened.await_end(progress)
        counts = op_counts(opened.trace())
        stride = -(-len(counts) // _MOST_POINTS)
        drawn = counts.take([*range(0, len(counts) - 1, stride), len(counts) - 1])
        tall = drawn.reset_index(names="#").melt("#", var_name="dialect", value_name="ops")
        return counts, tall, pass_times(opened.trace())

    if not isinstance(found := opened.obtain(("counts",), count), tuple):
        show_lack(opened, found, "Counting")
        return
    counts, tall, times = found
    heading("Ops by dialect")
    rows = counts.iloc[[0, step, -1]].to_numpy()
    by_dialect = [*zip(counts.columns, rows.T, strict=True), ("all ops", rows.sum(axis=1))]
    bar_table(
        ["Dialect", "Input", f"Step {step}", "Last step"],
        [([name, *(f"{n:,}" for n in row)], row[1]) for name, row in by_dialect],
    )
    is_long = len(counts) > _MOST_BARS
    mark = {"type": "area", "interpolate": "step"} if is_long else {"type": "bar"}
    scale, axis = "quantitative" if is_long else "ordinal", {"labelAngle": 0, "labelOverlap": True}
    legend = {"orient": "bottom", "title": None, "columns": 4, "offset": 4}
    encoding = {
        "x": {"field": "#", "title": "step", "type": scale, "axis": axis},
        "y": {"field": "ops", "type": "quantitative", "stack": True},
        "color": {"field": "dialect", "type": "nominal", "legend": legend},
    }
    st.vega_lite_chart(tall, chart_of(330, mark, encoding))
    download("Download the counts as CSV", counts.to_csv, "counts.csv", "text/csv", key="counts")
    heading("Time of each pass")
    passes = enumerate(times.itertuples(index=False), 1)
    bar_table(
        ["Pass", "Steps", "ms"],
        [([f"{n}. {name}", f"{steps:,}", f"{ms:,.3f}"], ms) for n, (name, steps, ms) in passes],
    )
    minutes = (time.time() - opened.shared.started) // 60
    when = f"{minutes:.0f} min ago" if minutes else "just now"
    show_notes(
        [
            "MLIR's passes run whole, once, with the verifier. Ours run in Python",
            f"the times are from when this input was first traced, {when}, and other work on the "
            "machine may have lengthened them",
        ]
    )
