"""The baseline for a key press: a plain Streamlit page that reruns to show each step's diff."""

import difflib

import streamlit as st

from benchmarks.inputs import many_folds
from explorer import trace_passes
from explorer.trace import text_of


@st.cache_resource
def listings(ops: int) -> list[list[str]]:
    trace = trace_passes(many_folds(ops), "canonicalize")
    return [text_of(lines).splitlines() for lines in trace.listings()]


texts = listings(int(st.query_params["ops"]))
st.session_state.setdefault("step", 1)
if st.button("Next", shortcut="Right"):
    st.session_state["step"] += 1
step = st.session_state["step"]
diff = difflib.unified_diff(texts[step - 1], texts[step], n=len(texts[0]), lineterm="")
st.code("\n".join([f"Step {step} of", *diff]), "diff", height=500)
