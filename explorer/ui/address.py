"""Keep the browser's address in step with the page, and open what a link or a file holds."""

import functools
from collections.abc import Mapping
from dataclasses import asdict, replace
from urllib.parse import parse_qsl

import streamlit as st

from explorer.engine.whole_passes import step_numbers
from explorer.errors import ExplorerError, InputError
from explorer.ir.pipeline import format_pipeline, parse_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.passes import DEFAULT_PIPELINE
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.shipped import samples
from explorer.ui.parts.lesson import open_lesson
from explorer.ui.state import State, starting_file
from explorer.ui.text import sentence
from explorer.web import link

_VIEW_CHARACTERS = 1_000
"""Left free in a link, so that stepping does not make it too long."""
_POLL_SECONDS = 0.05

_packed = functools.lru_cache(64)(link.packed)


def work_of(state: State) -> link.Work:
    engine = "" if state.engine == BUILT_IN else tools.engines()[state.engine]
    pipeline = format_pipeline(state.pipeline)
    return link.Work(state.outgoing_source(), pipeline, state.case, engine, state.lesson or "")


def link_fields(state: State) -> dict[str, object]:
    """The browser writes its own address, as Streamlit would add each step to its history."""
    work = work_of(state)
    packed = (_packed if len(work.source) < 100_000 else link.packed)(work)
    return {
        "version": link.VERSION,
        "work": None if state.problem and not state.source else packed,
        "fits": len(packed) + _VIEW_CHARACTERS <= link.MOST_CHARACTERS,
        "isWanted": state.is_link_pending,
    }


def current_state() -> State:
    if "explorer" not in st.session_state:
        engine = next(iter(tools.given_engines()), BUILT_IN)
        state = st.session_state["explorer"] = State(engine=engine)
        if (found := starting_file()) is None:
            state.load_sample(samples()[0])
        else:
            state.load_file(found, tools.with_rules(DEFAULT_PIPELINE))
            open_text(state, state.source)
        open_link(state, st.query_params.to_dict())
    return st.session_state["explorer"]


def open_link(state: State, parameters: Mapping[str, str]) -> None:
    """A link that cannot be opened leaves the page empty, so that nothing passes for its state."""
    try:
        if "kept" in parameters and "s" not in parameters:
            state.load("", state.pipeline)
            state.is_link_pending = True
        elif "s" in parameters or "v" in parameters:
            _open(state, *link.from_query(parameters))
        elif "lesson" in parameters or "sample" in parameters:
            view = link.view_of(parameters)
            _open_by_name(state, parameters)
            _set_view(state, view)
    except ExplorerError as error:
        state.load("", state.pipeline)
        state.problem = sentence(error.message)


def open_text(state: State, text: str) -> bool:
    """Returns whether the text was a saved state, and not just a source."""
    try:
        saved = link.from_file(text)
    except ExplorerError as error:
        state.problem = f"The last line's saved state is ignored, as {error}."
        return False
    if saved:
        _open(state, *saved)
    return bool(saved)


def _open_by_name(state: State, parameters: Mapping[str, str]) -> None:
    kind = "lesson" if "lesson" in parameters else "sample"
    name = parameters[kind]
    if kind == "sample" and (sample := next((s for s in samples() if s.name == name), None)):
        state.load_sample(sample)
    elif kind == "sample" or not open_lesson(state, name):
        raise InputError(f"this server has no {kind} named '{name[:80]}'")


def _engine(label: str) -> str | None:
    if not label:
        return BUILT_IN
    return next((program for program, own in tools.engines().items() if own == label), None)


def _open(state: State, work: link.Work, view: link.View) -> None:
    """What this server lacks is said, and the rest still opens."""
    missing = []
    if work.lesson and not open_lesson(state, work.lesson):
        missing.append(f"the lesson '{work.lesson[:80]}'")
    lesson = state.lesson if work.lesson and not missing else None
    if (engine := _engine(work.engine)) is None:
        missing.append(f"the engine {work.engine[:80]}, so the built-in MLIR runs")
    state.engine = engine or BUILT_IN
    try:
        pipeline = parse_pipeline(work.pipeline, state.catalogue())
    except ExplorerError as error:
        pipeline = ()
        missing.append(f"the pipeline `{work.pipeline[:400]}`, so no pass runs: {error}")
    sample = next((shipped.name for shipped in samples() if shipped.source == work.source), None)
    held = state.log if state.log and state.log.number else None
    state.load(work.source, pipeline, sample)
    if held and (number := held.log.number_of(work.source)):  # the log that `serve` was given
        state.load_from_log(replace(held, number=number), work.source, pipeline)
    state.case, state.lesson = work.case, lesson
    if missing:
        state.problem = f"This server lacks {'; and '.join(missing)}."
    _set_view(state, view)


def _set_view(state: State, view: link.View) -> None:
    state.rival_pipeline = view.versus[1:] if view.versus else None
    state.rival_engine = _engine(view.versus_engine[1:]) if view.versus_engine else None
    if isinstance(view, link.Format1View):
        step = view.step and str(_step_of_format_1(state.opened(), int(view.step)))
        view = replace(view, step=step)
    state.start_again(**asdict(view))


def _step_of_format_1(opened: OpenTrace, step: int) -> int:
    """Waits for the step after it, as only that shows where a pass ends."""
    while True:
        is_finished = opened.wait(_POLL_SECONDS)
        if opened.refusal or opened.is_ptx:
            return step
        numbers = step_numbers(opened.trace()) if opened.shared.parsed.is_set() else []
        if is_finished or len(numbers) > step + 1:
            return numbers[min(step, len(numbers) - 1)]


def restore(state: State, query: str, typed: str | None) -> None:
    """The browser sends its address back to a server that has started again, or with a state that
    it has kept."""
    state.is_link_pending = False
    open_link(state, dict(parse_qsl(query)))
    if state.is_link_pending:
        state.is_link_pending = False
        state.problem = (
            "This state was too large for a link, so only the tab that made it has it. "
            "Ask for it as a file, which Share offers, and upload that."
        )
    if typed is not None:
        state.rewrite(typed)


@st.fragment(run_every="1d")
def rerun_on_reconnecting() -> None:
    """Only a page with a timer does. Any other would ask a new server for fragments that it never
    made, and get no answer."""
