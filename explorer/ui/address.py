"""Keep the browser's address in step with the page, and open what a link or a file holds."""

import functools
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any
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
from explorer.ui.parts.lesson import has_lesson, open_lesson
from explorer.ui.state import State, starting_file
from explorer.ui.text import sentence
from explorer.web import link

_VIEW_CHARACTERS = 1_000
"""Left free in a link, so that stepping does not make it too long."""
_POLL_SECONDS = 0.05
_ONLY_KEPT = (
    "this state was too large for a link, so only the browser that made it has it. "
    "Ask for it as a file, which Share offers, and upload that"
)

_packed = functools.lru_cache(64)(link.packed)


def _label(state: State) -> str:
    return "" if state.engine == BUILT_IN else tools.engines()[state.engine]


def work_of(state: State) -> link.Work:
    engine = _label(state)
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
            raise InputError(_ONLY_KEPT)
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


def _sample_with(source: str) -> str | None:
    return next((shipped.name for shipped in samples() if shipped.source == source), None)


def _use(state: State, work: link.Work) -> str | None:
    """All but its source. Returns words on what this server lacks; the rest still opens."""
    missing = []
    state.case, state.lesson = work.case, work.lesson or None
    if work.lesson and not has_lesson(work.lesson):
        state.lesson = None
        missing.append(f"the lesson '{work.lesson[:80]}'")
    if (engine := _engine(work.engine)) is None:
        missing.append(f"the engine {work.engine[:80]}, so the built-in MLIR runs")
    state.engine = engine or BUILT_IN
    try:
        state.pipeline = parse_pipeline(work.pipeline, state.catalogue())
    except ExplorerError as error:
        state.pipeline = ()
        missing.append(f"the pipeline `{work.pipeline[:400]}`, so no pass runs: {error}")
    return f"This server lacks {'; and '.join(missing)}." if missing else None


def _open(state: State, work: link.Work, view: link.View) -> None:
    held = state.log if state.log and state.log.number else None
    state.load(work.source, (), _sample_with(work.source))
    if held and (number := held.log.number_of(work.source)):  # the log that `serve` was given
        state.load_from_log(replace(held, number=number), work.source, ())
    state.problem = _use(state, work)
    _set_view(state, view)


def _set_rival(state: State, view: link.View) -> None:
    state.rival_pipeline = view.versus[1:] if view.versus else None
    state.rival_engine = _engine(view.versus_engine[1:]) if view.versus_engine else None


def _set_view(state: State, view: link.View) -> None:
    _set_rival(state, view)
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


def restore(state: State, query: str) -> None:
    """The browser sends its link back to a server that has started again, or one that it has kept
    as too long for an address."""
    open_link(state, dict(parse_qsl(query)))


def put(
    state: State,
    text: str,
    setup: dict[str, Any],
    view: dict[str, str] | None,
    is_too_large: bool = False,
) -> dict[str, object]:
    """The browser says what the work is, after an undo, or a reload or restart that found it ahead.
    With no `view`, the step stays. Gives the setup that the server made of it."""
    work = link.Work(text, setup["pipeline"], setup["case"], setup["engine"], setup["lesson"])
    shown, held = link.view_of(view or {}), state.log or state.last_log
    state.take_text(text, is_too_large)
    state.problem = _use(state, work)
    state.sample, state.log, state.last_log = _sample_with(text), None, held
    if held and (number := setup["dump"].partition(" ")[0]).isdecimal():
        held = replace(held, number=int(number), notes=())
        state.log = held if held.place == setup["dump"] else None
    if not state.log:
        state.notice_log(opens_a_dump=False)
    if view is not None:
        state.start_again(**{name: value for name, value in asdict(shown).items() if name in view})
        if "versus" in view or "versus_engine" in view:
            _set_rival(state, shown)
    return setup_of(state)


def setup_of(state: State) -> dict[str, object]:
    """All of the work but its text, as the browser's history holds it."""
    return {
        "pipeline": format_pipeline(state.pipeline),
        "engine": _label(state),
        "case": state.case,
        "lesson": state.lesson or "",
        "dump": state.log.place if state.log else "",
    }


@st.fragment(run_every="1d")
def rerun_on_reconnecting() -> None:
    """Only a page with a timer does. Any other would ask a new server for fragments that it never
    made, and get no answer."""
