"""The command that repeats the step on screen, and the switches of its pattern or rule."""

import streamlit as st

from explorer.analysis.check.refusal import obstacle_to_switching
from explorer.ir.pipeline import parse_pipeline, switched
from explorer.ir.trace import StepKind, StillFires, Trace
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.text import as_code, notice
from explorer.ui.widgets import key_for


def show_command(state: State, opened: OpenTrace, step: int) -> None:
    trace = opened.trace()
    with st.container(horizontal=True, vertical_alignment="center", key="switches"):
        _show_switch(state, trace, step)
    _show_switched_off(state, trace)


def _switch(state: State, pass_name: str, rule: str, on: bool) -> None:
    state.pipeline = switched(state.pipeline, pass_name, rule, on)
    st.rerun()


def switch_off(state: State, trace: Trace, number: int) -> None:
    step = trace.steps[number - 1]
    _switch(state, step.pass_name, step.rule, on=False)


def _show_switch(state: State, trace: Trace, number: int) -> None:
    step = trace.steps[number - 1] if number else None
    if step is None or step.pass_index < 0 or step.kind in (StepKind.PASS, StepKind.CHANGE):
        return
    is_ours = parse_pipeline(trace.pipeline, None)[step.pass_index].is_ours
    label = f"Switch this {'rule' if is_ours else 'pattern'} off"
    key = key_for("switch", step.rule, state.pipeline)
    if obstacle := obstacle_to_switching(trace, number):
        st.caption(obstacle, width=210)
    elif st.button(label, key, icon=":material/toggle_off:"):
        switch_off(state, trace, number)


def _show_switched_off(state: State, trace: Trace) -> None:
    off = dict.fromkeys(
        (pass_.name, rule) for pass_ in state.pipeline for rule in pass_.switched_off
    )
    if not off:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, rule in off:
            label, key = f"Switch {as_code(rule)} back on", key_for("on", name, rule)
            if st.button(label, key=key, icon=":material/toggle_on:"):
                _switch(state, name, rule, on=True)
    for warning in trace.warnings:
        if isinstance(warning, StillFires):
            notice("warning", warning.message)
