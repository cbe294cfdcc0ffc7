"""Choose, order and set up the passes."""

import html
import importlib
from typing import Any

import streamlit as st

from explorer import limits
from explorer.errors import ExplorerError
from explorer.ir.pipeline import Pass, checked_pass, format_pipeline, parse_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.passes import USER_PASS, Option, PassInfo
from explorer.server import tools
from explorer.ui.state import State
from explorer.ui.text import show_error
from explorer.ui.widgets import bound, key_for


def show_pipeline(state: State) -> None:
    def shown() -> object:
        return state.pipeline, state.engine

    def add(name: str | None) -> None:
        if name and len(state.pipeline) < limits.PIPELINE_PASSES:
            _set(state, [*state.pipeline, checked_pass(name, catalogue=state.catalogue())])

    def typed(text: str) -> None:
        try:
            _set(state, list(parse_pipeline(text, state.catalogue())))
        except ExplorerError as error:
            state.pipeline_problem = error

    with st.container(height=196, gap=None, key="passes"):
        for index, pass_ in enumerate(state.pipeline):
            _show_pass(state, index, pass_)
        if not state.pipeline:
            st.caption("No passes: the input is only parsed.")
    with st.container(horizontal=True):
        label = "Add a pass"
        st.selectbox(label, _offered(state), None, placeholder=label, **bound("add", shown, add))
        text, binding = format_pipeline(state.pipeline), bound("pipeline", shown, typed)
        st.text_input("The pipeline as text", text, placeholder="canonicalize,cse", **binding)
    if state.pipeline_problem:
        show_error(state.pipeline_problem)


def _offered(state: State) -> list[str]:
    return [
        name
        for name, info in state.catalogue().items()
        if not info.refusal
        and (name != USER_PASS or tools.rule_files())
        and (state.engine == BUILT_IN or not Pass(name).needs_built_in)
    ]


def _info(state: State, pass_: Pass) -> PassInfo:
    if state.engine != BUILT_IN and pass_.needs_built_in:
        return PassInfo(pass_.name, "Left out: it runs only on the built-in engine.")
    return state.catalogue().get(pass_.name, PassInfo(pass_.name, "This engine has no such pass."))


def _set(state: State, passes: list[Pass]) -> None:
    state.pipeline, state.pipeline_problem = tuple(passes), None


def _show_pass(state: State, index: int, pass_: Pass) -> None:
    def move(to: int | None) -> None:
        passes = list(state.pipeline)
        if passes[index : index + 1] == [pass_]:  # not so after a double click
            del passes[index]
            if to is not None:
                passes.insert(to, pass_)
            _set(state, passes)

    info = _info(state, pass_)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        name, about = html.escape(str(pass_)), html.escape(info.explanation)
        words = f"<b>{name}</b> <span>{about}</span>"
        st.html(f'<div class="pass" title="{name}: {about}">{words}</div>')
        if options := [option for option in info.options if not option.refusal]:
            # Filled only when open: a pipeline's options cost more than the rest of the page.
            key = f"options_{index}"
            with (popover := st.popover("Options", type="tertiary", key=key, on_change="rerun")):
                for option in options if popover.open else ():
                    _show_option(state, index, pass_, option)
        if info.rules and pass_.name != USER_PASS:  # a user's file is loaded only in a worker
            rules = st.popover("Rules", type="tertiary", key=f"rules_{index}", on_change="rerun")
            if rules.open:  # only then, as xDSL takes a second to load
                rules.markdown(_rules(info.rules))
        for icon, hint, to, is_off in (
            ("arrow_upward", "Earlier", index - 1, index == 0),
            ("arrow_downward", "Later", index + 1, index == len(state.pipeline) - 1),
            ("close", "Remove", None, False),
        ):
            st.button(
                f":material/{icon}:",
                key=f"{hint.lower()}_{index}",
                help=hint,
                type="tertiary",
                disabled=is_off,
                on_click=move,
                args=(to,),
            )


def _rules(module: str) -> str:
    return "\n".join(
        f"- **{rule.name}**: `{rule.equation}`. It declines when "
        f"{'; or '.join(rule.reasons.values())}."
        for rule in importlib.import_module(f"explorer.rules.{module}").RULES
    )


def _show_option(state: State, index: int, pass_: Pass, option: Option) -> None:
    value = dict(pass_.options).get(option.name, option.default)
    key = key_for("option", index, pass_.name, option.name, value)

    def changed() -> None:
        if state.pipeline[index : index + 1] != (pass_,) or st.session_state[key] == value:
            return
        options = dict(pass_.options) | {option.name: st.session_state[key].strip()}
        try:
            set_up = checked_pass(pass_.name, options.items(), pass_.anchors, state.catalogue())
            _set(state, [*state.pipeline[:index], set_up, *state.pipeline[index + 1 :]])
        except ExplorerError as error:
            state.pipeline_problem = error

    label = f"**{option.name}** {option.explanation}"
    binding: dict[str, Any] = {"key": key, "on_change": changed}
    if choices := option.choices:
        at = choices.index(value) if value in choices else None
        st.radio(label, choices, at, lambda choice: choice or "nothing", horizontal=True, **binding)
    else:
        st.text_input(label, value, **binding)
