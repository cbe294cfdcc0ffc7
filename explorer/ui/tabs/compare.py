"""Two pipelines, or two engines, on one input."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from explorer.analysis.compare import Comparison, compare_traces, next_move, outcome, refused
from explorer.engine.builds import read_pipeline
from explorer.engine.planning import omissions
from explorer.export import reproduce
from explorer.ir.pipeline import Pipeline, format_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.ir.trace import Trace
from explorer.render import step_diff
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.ui.settings import Store
from explorer.ui.state import State
from explorer.ui.text import Tile, heading, notice, show_notes, show_text, show_tiles
from explorer.ui.views.waiting import show_lack
from explorer.ui.widgets import disclosure, held, row, show_command
from explorer.workers.pool import Progress

_ENGINE_WIDTH = 150


@dataclass(frozen=True)
class _Side:
    name: str
    outcome: str
    command: str
    move: str
    """What it does where the two part, and that as a diff."""
    diff: str
    has_failed: bool
    steps: str
    result: str


def show(state: State, opened: OpenTrace, step: int) -> None:
    own = format_pipeline(state.pipeline)
    with row():
        fixed = {"disabled": True, "placeholder": "No passes"}
        st.text_input("A: your passes", own, **fixed)
        if len(tools.engines()) > 1:
            label = tools.engines()[state.engine]
            st.text_input("Engine of A", label, width=_ENGINE_WIDTH, **fixed)
    with row():
        engine, text = _choose_rival(state, own)
    if opened is not state.opened():  # B would have another text than A
        show_notes(["the comparison will be here once the text parses"])
        return
    sides = state.pipeline, state.engine, text, engine
    read = opened.obtain(("rival", *sides), lambda _: _read(*sides))
    if not isinstance(read, tuple):
        show_lack(opened, read, "Reading the passes")
        return
    passes, left_out = read
    if left_out:
        notice("info", " ".join(left_out))
    rival = state.rival(passes, engine)
    work = partial(_compare, opened, rival, text, len(state.cases()) > 1)
    found = opened.obtain(("comparison", rival.id), work, is_only=True)
    if isinstance(found, tuple):
        _show_comparison(state.settings.views, *found)
    else:
        show_lack(opened, found, "Comparing")


def _read(own: Pipeline, own_engine: str, text: str, engine: str) -> tuple[Pipeline, list[str]]:
    """The passes of B, and what each side leaves out."""
    passes = read_pipeline(text, None if engine == BUILT_IN else engine)
    return passes, [
        f"In {name}, {words}."
        for name, side in {"A": (own, own_engine), "B": (passes, engine)}.items()
        for words in omissions(side[0], tools.toolchain_for(*side))
    ]


def _choose_rival(state: State, own: str) -> tuple[str, str]:
    """Until the user chooses: an engine that the command line gave, or else another pipeline."""
    others = [other for other in (BUILT_IN, *tools.given_engines()) if other != state.engine]
    engine = state.rival_engine or next(iter(others), state.engine)
    usual = own if engine != state.engine else "canonicalize" if own == "fold" else "fold"
    text = usual if state.rival_pipeline is None else state.rival_pipeline
    binding = held("rival", text, partial(setattr, state, "rival_pipeline"))
    st.text_input("B: the pipeline to compare with", text, placeholder="No passes", **binding)
    if len(engines := tools.engines()) > 1:
        index = list(engines).index(engine)
        binding = held("rival engine", engine, partial(setattr, state, "rival_engine"))
        st.selectbox(
            "Engine of B", engines, index, engines.__getitem__, width=_ENGINE_WIDTH, **binding
        )
    return engine, text


def _compare(
    opened: OpenTrace, rival: OpenTrace, text: str, is_split: bool, progress: Progress
) -> tuple[Comparison, list[_Side]]:
    opened.await_end(progress)
    rival.await_end(progress, may_refuse=True)
    error = rival.refusal
    other = refused(rival.source, text, rival.toolchain, error) if error else rival.trace()
    found = compare_traces(opened.trace(), other)
    traces = {"A": opened.trace(), "B": other}
    return found, [_side(name, trace, found, is_split) for name, trace in traces.items()]


def _side(name: str, trace: Trace, found: Comparison, is_split: bool) -> _Side:
    at = found.parts_at or 0
    return _Side(
        name,
        tools.public(outcome(trace)),
        reproduce.command(trace, split=is_split),
        f"{name}, step {at}: {next_move(trace, found.shared_steps)}" if at else "",
        step_diff(trace, at) if 0 < at <= len(trace.steps) else "",
        bool(trace.error) and at > len(trace.steps),
        "".join(f"{at:>3}  {step.summary}\n" for at, step in enumerate(trace.steps, 1)),
        "" if trace.error else trace.ir(),
    )


def _show_comparison(views: Store, found: Comparison, sides: list[_Side]) -> None:
    title = "The same result" if found.same_result else "Different results"
    title = title if found.same_result or found.diff else "No two results"
    show_tiles(Tile("success" if found.same_result else "warning", title, [found.summary]))
    show_notes(f"{side.name}: {side.outcome}" for side in sides)
    if found.parts_at:
        heading("Where they part")
    for side in sides:
        if side.move:
            notice("error" if side.has_failed else "info", side.move)
        if side.diff:
            show_text(f"That step of {side.name}", side.diff, is_diff=True)
    if found.diff:
        heading(title := "From the result of A to that of B")
        show_text(title, found.diff.split("\n", 2)[2], is_diff=True)
    for side in sides:
        label = f"The command, steps and result of {side.name}"
        if (place := disclosure(views, label, label)) is not None:
            with place:
                show_command(side.command)
                for part, text in {"steps": side.steps, "result": side.result}.items():
                    if text:
                        show_text(f"The {part} of {side.name}", text)
