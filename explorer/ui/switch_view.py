"""Switch off the pattern or rule of the step on screen, and switch it on again."""

import streamlit as st

from explorer.pipeline import Pass, parse_pipeline
from explorer.trace import Trace
from explorer.ui.state import State
from explorer.ui.text import as_code, key_for, notice


def _switch(state: State, pass_name: str, rule: str, on: bool) -> None:
    """In every use of the pass, or the next one would do the same rewrite."""
    state.pipeline = tuple(
        one.switching(rule, on) if one.name == pass_name else one for one in state.pipeline
    )
    st.rerun()


def show_switch(state: State, trace: Trace, number: int) -> None:
    step = trace.steps[number - 1] if number else None
    if step is None or step.pass_index < 0 or step.kind == "pass":
        return
    one = parse_pipeline(trace.pipeline, None)[step.pass_index]
    obstacle = _obstacle(one, step.kind, step.rule)
    label = obstacle or f"Switch this {'rule' if one.is_ours else 'pattern'} off"
    key = key_for("switch", step.rule, state.pipeline)
    if obstacle:
        st.caption(label, width=210)
    elif st.button(label, key=key, icon=":material/toggle_off:"):
        _switch(state, one.name, step.rule, on=False)


def _obstacle(one: Pass, kind: str, rule: str) -> str:
    if one.is_ours:
        return ""
    if kind != "pattern":
        return "MLIR can switch off patterns only, and this step is not one."
    if rule.startswith("unnamed pattern") or not one.can_name(rule):
        return "This pattern has no name by which MLIR could switch it off."
    return ""


def show_switched_off(state: State, trace: Trace) -> None:
    off = dict.fromkeys((one.name, rule) for one in state.pipeline for rule in one.switched_off)
    if not off:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, rule in off:
            label, key = f"Switch {as_code(rule)} back on", key_for("on", name, rule)
            if st.button(label, key=key, icon=":material/toggle_on:"):
                _switch(state, name, rule, on=True)
    for _, rule in off:
        for warning in trace.warnings:
            if "still fires" in warning.message and rule in warning.message:
                notice("warning", warning.message)
