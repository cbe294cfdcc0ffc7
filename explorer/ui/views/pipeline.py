"""Choose, order and set up the passes."""

import html
import importlib
from typing import Any

import streamlit as st

from explorer import limits
from explorer.engine.builds import read_pipeline
from explorer.errors import ExplorerError
from explorer.ir.pipeline import (
    Pass,
    Pipeline,
    checked_pass,
    extended,
    format_pipeline,
    groups_of,
)
from explorer.ir.toolchain import BUILT_IN
from explorer.passes import (
    CATALOGUE,
    NAMED_PIPELINES,
    USER_PASS,
    USUAL_TOPIC,
    Option,
    PassInfo,
    by_topic,
)
from explorer.server import tools
from explorer.ui.state import State
from explorer.ui.text import show_error
from explorer.ui.widgets import bound, key_for


def show_pipeline(state: State) -> None:
    def shown() -> object:
        return state.pipeline, state.engine

    def add(name: str | None) -> None:
        if name:
            is_named = name in NAMED_PIPELINES
            passes = extended(state.pipeline, name) if is_named else (*state.pipeline, Pass(name))
            if len(passes) <= limits.PIPELINE_PASSES:
                _set(state, list(passes))

    def typed(text: str) -> None:
        try:
            _set(
                state, list(read_pipeline(text, None if state.engine == BUILT_IN else state.engine))
            )
        except ExplorerError as error:
            state.pipeline_problem = error

    with st.container(height=196, gap=None, key="passes"):
        rows = list(groups_of(state.pipeline))
        for row in range(len(rows)):
            _show_row(state, rows, row)
        if not state.pipeline:
            st.caption("No passes: the input is only parsed.")
    with st.container(horizontal=True):
        label = "Add a pass"
        offered, binding = _offered(state), bound("add", shown, add)
        st.selectbox(label, offered, None, offered.__getitem__, placeholder=label, **binding)
        text, binding = format_pipeline(state.pipeline), bound("pipeline", shown, typed)
        st.text_input("The pipeline as text", text, placeholder="canonicalize,cse", **binding)
    if state.pipeline_problem:
        show_error(state.pipeline_problem)


def _offered(state: State) -> dict[str, str]:
    """Each with its label, which has its topic to search by. MLIR is not asked for that."""
    is_built_in = state.engine == BUILT_IN
    infos = (CATALOGUE if is_built_in else state.catalogue()).values()
    return {name: f"{name} · Pipelines" for name in NAMED_PIPELINES} | {
        info.name: info.name + f" · {info.topic}" * (info.topic != USUAL_TOPIC)
        for info in by_topic(infos)
        if not info.refusal
        and (info.name != USER_PASS or tools.rule_files())
        and (is_built_in or not Pass(info.name).needs_built_in)
    }


def _info(state: State, pass_: Pass) -> PassInfo:
    if state.engine != BUILT_IN and pass_.needs_built_in:
        return PassInfo(pass_.name, "Left out: it runs only on the built-in engine.")
    return state.catalogue().get(pass_.name, PassInfo(pass_.name, "This engine has no such pass."))


def _set(state: State, passes: list[Pass]) -> None:
    state.pipeline, state.pipeline_problem = tuple(passes), None


def _show_words(name: str, about: str) -> None:
    name, about = html.escape(name), html.escape(about)
    st.html(f'<div class="pass" title="{name}: {about}"><b>{name}</b> <span>{about}</span></div>')


def _show_pass(state: State, index: int, pass_: Pass) -> None:
    info = _info(state, pass_)
    _show_words(str(pass_), info.explanation)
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


def _show_named(state: State, index: int, name: str, passes: Pipeline) -> None:
    """Without one of its passes it is no longer that pipeline, and each other gets a row."""

    def remove(at: int, before: Pipeline = state.pipeline) -> None:
        if state.pipeline == before:
            _set(state, [*before[:at], *before[at + 1 :]])

    _show_words(name, NAMED_PIPELINES[name].explanation)
    label, key = f"{len(passes)} passes", f"members_{index}"
    with (popover := st.popover(label, type="tertiary", key=key, on_change="rerun")):
        for at, pass_ in enumerate(passes, index) if popover.open else ():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                _show_words(str(pass_), _info(state, pass_).explanation)
                binding: dict[str, Any] = {"key": f"drop_{at}", "on_click": remove, "args": (at,)}
                st.button(":material/close:", help="Remove", type="tertiary", **binding)


def _show_row(state: State, rows: list[tuple[str, Pipeline]], row: int) -> None:
    (text, passes), index = rows[row], sum(len(passes) for _, passes in rows[:row])

    def move(to: int | None) -> None:
        groups = [group for _, group in groups_of(state.pipeline)]
        if groups[row : row + 1] == [passes]:  # not so after a double click
            del groups[row]
            if to is not None:
                groups.insert(to, passes)
            _set(state, [pass_ for group in groups for pass_ in group])

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        if passes[1:]:
            _show_named(state, index, text, passes)
        else:
            _show_pass(state, index, passes[0])
        for icon, hint, to, is_off in (
            ("arrow_upward", "Earlier", row - 1, row == 0),
            ("arrow_downward", "Later", row + 1, row == len(rows) - 1),
            ("close", "Remove", None, False),
        ):
            st.button(
                f":material/{icon}:",
                key=f"{hint.lower()}_{row}",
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
