"""Op counts by dialect and step, and the time of each pass."""

import time

import streamlit as st

from explorer.analysis.counts import op_counts, pass_times
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.widgets import chart_of


def show(state: State, opened: OpenTrace, step: int) -> None:
    if not opened.is_finished:
        st.caption("The counts come when the last step has.")
        return
    if (counts := opened.results.get("counts")) is None:
        counts = opened.results.put("counts", op_counts(opened.trace()))
    times = pass_times(opened.trace())
    ops, passes = st.columns([3, 2], gap="medium")
    with ops:
        st.markdown("**Ops by dialect, after each step**")
        tall = counts.reset_index(names="#").melt("#", var_name="dialect", value_name="ops")
        is_long = len(counts) > 60
        area = {"type": "area", "interpolate": "step"} if is_long else {"type": "bar"}
        scale = "quantitative" if is_long else "ordinal"
        encoding = {
            "x": {"field": "#", "title": "step", "type": scale, "axis": {"labelAngle": 0}},
            "y": {"field": "ops", "type": "quantitative", "stack": True},
            "color": {"field": "dialect", "type": "nominal"},
        }
        st.vega_lite_chart(tall, chart_of(240, area, encoding))
        st.dataframe(counts.assign(**{"all ops": counts.sum(axis=1)}), height=220)
    with passes:
        st.markdown("**Time of each pass**")
        numbered = [f"{n}. {name}" for n, name in enumerate(times["pass"], 1)]
        named = times.assign(**{"pass": numbered})
        encoding = {
            "x": {"field": "ms", "type": "quantitative"},
            "y": {"field": "pass", "type": "nominal", "sort": None, "title": None},
        }
        st.vega_lite_chart(named, chart_of(240, {"type": "bar"}, encoding))
        st.dataframe(named.round(3), hide_index=True)
        minutes = (time.time() - opened.shared.started) // 60
        when = f"{minutes:.0f} min ago" if minutes else "just now"
        st.caption(
            "MLIR's passes run whole, once, with the verifier. Ours run in Python. The times "
            f"are from when this input was first traced, {when}, and other work "
            "on the machine may have lengthened them."
        )
