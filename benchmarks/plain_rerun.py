"""The baseline for a key press: the same source, diff and graph in plain Streamlit widgets."""

import difflib

import streamlit as st

from benchmarks.inputs import many_folds
from explorer import Trace, step_svg, trace_passes


@st.cache_resource
def traced(ops: int) -> Trace:
    return trace_passes(many_folds(ops), "canonicalize")


trace = traced(int(st.query_params["ops"]))
st.text_area("Source", trace.source, height=250)
st.session_state.setdefault("step", 1)
if st.button("Next", shortcut="Right"):
    st.session_state["step"] += 1
step = st.slider("Step", 1, len(trace.steps), key="step")
st.text(trace.steps[step - 1].summary)
before, after = trace.ir(step - 1).splitlines(), trace.ir(step).splitlines()
diff = difflib.unified_diff(before, after, n=len(before), lineterm="")
left, right = st.columns(2)
left.code("\n".join([f"Step {step} of", *diff]), "diff", line_numbers=True, height=500)
right.container(height=500).image(step_svg(trace, step))
