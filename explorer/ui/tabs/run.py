"""Run the result or a step, two steps against one another, or a sweep of a size."""

from functools import partial

import streamlit as st

from explorer.errors import ExplorerError
from explorer.server.open_trace import OpenTrace
from explorer.server.runs import Run
from explorer.server.tools import devices
from explorer.server.visitors import hosting
from explorer.ui import launch_form, running
from explorer.ui.launching import (
    Setup,
    latest_offer,
    look_for_offer,
    setup_of,
    step_to_run,
)
from explorer.ui.running import DEVICE, MODES, Request
from explorer.ui.state import State
from explorer.ui.text import (
    as_code,
    notice,
    sentence,
    show_blank,
    show_error,
    show_notes,
    show_working,
)
from explorer.ui.views.refusal import allows_wrong, offer_to_refuse, show_failure, show_refusal
from explorer.ui.views.result import show_printed
from explorer.ui.views.waiting import look_again, show_lack, wait_for
from explorer.ui.widgets import choice, disclosure, number_field, row, text_field
from explorer.workers.context import CancelledError, HaltedError
from explorer.workers.job import Job

_FORM, _MODE = "form", "mode"
_ASKED = "asked"
"""The trace that Run was last pressed on, which may be refused only later."""
_ABOUT_CPU = (
    "The CPU reference will run it. That gives results and finds faults that a GPU hides, but "
    "gives no time."
)
_OF_OTHER_WORK = "The last result is of another text, pipeline or launch, and comes back with it."


def show(state: State, opened: OpenTrace, step: int) -> None:
    _grant_wish(state, step)
    target = step_to_run(state, opened, step)
    found = None if target is None else look_for_offer(opened, target)
    offer = latest_offer(state, found)
    setup = offer and setup_of(offer, state.settings.launch)
    # Each part has a place that is always there, so none is rebuilt when another comes or goes.
    form, notices, outcome = (st.container(key=f"run_{n}") for n in ("form", "notices", "outcome"))
    if setup:
        with form:
            _show_form(state, opened, step, setup)
    problems = setup.form.problems if setup else []
    run = _latest_run(state, opened, bool(problems))
    with notices:
        if state.refusal() and state.settings.views.get(_ASKED) == state.opened().id:
            notice("error", "Nothing was run, as the text does not parse.")
        for problem in problems:
            notice("error", problem)
        is_refused = target is not None and show_refusal(state, opened, target)
    with outcome:
        if run and not run.job.done():
            wait_for(run.job, "Running", can_stop=True)
        elif other := opened.other_run():
            wait_for(other.job, "Running an earlier text or pipeline", can_stop=True)
        elif run:
            _show_outcome(state, opened, run, problems, is_refused)
        elif isinstance(found, ExplorerError):
            _show_no_offer(opened, found)
        elif setup and not is_refused:
            _show_invitation(state, opened, step, setup)
        elif not (setup or is_refused):
            show_working("Looking for kernels" if found else "Waiting for the last step")
    if found is None or isinstance(found, Job):
        look_again("kernels", found)


def show_ptx(state: State, opened: OpenTrace) -> None:
    show(state, opened, 0)


def _grant_wish(state: State, step: int) -> None:
    """On the text in the editor, though the trace on screen may still be that of an earlier one."""
    if (wish := state.take_wish("launch", *MODES)) == "launch":
        state.settings.views[_FORM] = True
    elif wish:
        if wish != "run":
            state.settings.views[_MODE] = wish
        state.settings.views[_ASKED] = state.opened().id
        if not state.refusal():
            _start(state, state.opened(), step, wish)


def _start(state: State, opened: OpenTrace, step: int, mode: str) -> None:
    views, chosen = state.settings.views, dict(state.settings.launch)
    target = step if state.view.target == "step" else None
    request = Request(mode, target, chosen, dict(views), allows_wrong(state, opened))
    opened.start_run(
        (chosen, request.allows_wrong), (mode, target), partial(request.carry_out, opened)
    )
    if opened.shared.parsed.is_set():  # or there may be no result to make room for
        offer = latest_offer(state, None)
        views[_FORM] = bool(offer and setup_of(offer, chosen).form.problems)


def _show_button(state: State, words: str, mode: str, key: str, disabled: bool) -> None:
    """By way of the wish, as a field that was just left may have its callback after this one."""
    wish = partial(setattr, state, "wish", (mode, None))
    st.button(words, key, type="primary", disabled=disabled, on_click=wish)


def _latest_run(state: State, opened: OpenTrace, is_invalid: bool) -> Run | None:
    """Of this code and this launch. While a field is wrong there is no launch, and so no other."""
    is_allowed = allows_wrong(state, opened)
    for run in opened.runs():
        chosen, was_allowed = run.settings
        is_same = (is_invalid or chosen == state.settings.launch) and was_allowed <= is_allowed
        outcome = run.job.outcome()
        is_dropped = isinstance(outcome, CancelledError | running.FormError)
        is_outdated = isinstance(outcome, ExplorerError) and was_allowed != is_allowed
        if not run.job.done() or (is_same and not is_dropped and not is_outdated):
            return run
    return None


def _show_outcome(
    state: State, opened: OpenTrace, run: Run, problems: list[str], is_refused: bool
) -> None:
    match run.job.outcome():
        case ExplorerError() as error:
            show_failure(state, opened, error, is_refused)
            show_printed(error.printed)
        case (warnings, view):
            with st.container():
                show_notes(["below is the last launch that ran" * bool(problems)])
                for warning in warnings:
                    notice("warning", warning)
                offer_to_refuse(state, opened)
            view(state.settings.views)


def _show_no_offer(opened: OpenTrace, error: ExplorerError) -> None:
    if isinstance(error, HaltedError):
        show_lack(opened, error, "")
    elif error.line:
        show_error(error)
    else:
        show_blank("Nothing to run", [sentence(error.message)])


def _target_words(state: State, opened: OpenTrace, step: int) -> str:
    if opened.is_ptx:
        return "the PTX"
    return f"step {step}" if state.view.target == "step" else "the result"


def _show_invitation(state: State, opened: OpenTrace, step: int, setup: Setup) -> None:
    target = setup.kernels[0].target if setup.kernels else ""
    device = state.settings.launch.get(DEVICE)
    found = opened.obtain(("device", device, target), lambda _: _about_device(device, target))
    lines = found if isinstance(found, list) else []
    show_blank("Not run yet", [_OF_OTHER_WORK] * opened.has_results() + lines)
    if not state.settings.views.get(_FORM):
        with st.container(horizontal_alignment="center"):
            words, is_off = f"Run {_target_words(state, opened, step)}", bool(setup.form.problems)
            _show_button(state, words, "run", key="run_now", disabled=is_off)
    if isinstance(found, Job):
        look_again("devices", found)


def _about_device(device: str | None, target: str) -> list[str]:
    way = "For times, run a bundle from Code, or the PTX, on a machine with a GPU"
    if refusal := hosting().device_refusal:
        return [_ABOUT_CPU, f"{sentence(refusal)} {way}."]
    device = device or running.usual_device()
    exists, names = devices(target) if target and device == "auto" else (True, device)
    if exists and target and device != "cpu":
        return [f"Device: {names}"]
    why = f"{sentence(names)} {way}, or start the app with --device ssh://HOST."
    return [_ABOUT_CPU] if exists else [_ABOUT_CPU, why]


def _show_form(state: State, opened: OpenTrace, step: int, setup: Setup) -> None:
    settings = state.settings
    is_changed = any(key in settings.launch for key in setup.form.keys) and not setup.is_as_written
    if (place := disclosure(settings.views, _FORM, "Launch, device and mode")) is None:
        show_notes(["you have changed the launch that the comments give" * is_changed])
        return
    with place:
        with row():
            mode = _choose_mode(state, opened, setup)
            _choose_device(state, opened)
            launch_form.choose_kernel(settings, setup.offer)
        with row():
            words = _ask_more(state, opened, step, setup, mode)
            _show_button(state, words, mode, key="run", disabled=bool(setup.form.problems))
            if is_changed or setup.form.problems:
                st.button("Reset the launch", on_click=launch_form.reset, args=(settings, setup))
        launch_form.show_fields(settings, setup)
        launch_form.choose_tensor_maps(settings, setup)
        if setup.kernel is None:
            show_notes(["@main is evaluated, never run as native code, and launches kernels"])


def _choose_mode(state: State, opened: OpenTrace, setup: Setup) -> str:
    can_sweep = setup.kernel and not hosting().device_refusal
    lacking = {"before-after": opened.is_ptx, "sweep": not can_sweep}
    modes = {name: title for name, title in MODES.items() if not lacking.get(name)}
    return choice(state.settings.views, _MODE, "Mode", modes, "run")


def _choose_device(state: State, opened: OpenTrace) -> None:
    """Hosts come only from the server's command line."""
    if hosting().device_refusal:
        return
    hosts = running.hosts()
    usual = opened.obtain(("usual device",), lambda _: running.usual_device()) if hosts else "auto"
    if isinstance(usual, str):
        names = {"auto": "This machine", "cpu": "CPU reference"} | {host: host for host in hosts}
        choice(state.settings.launch, DEVICE, "Device", names, usual)
    else:
        show_lack(opened, usual, "Looking for devices")


def _ask_more(state: State, opened: OpenTrace, step: int, setup: Setup, mode: str) -> str:
    """The fields that a mode has of its own. Gives the words for its button."""
    views, target = state.settings.views, _target_words(state, opened, step)
    if mode == "before-after":
        last = len(opened.trace().steps)
        before = number_field(views, running.BEFORE, "Before: step", 0, last)
        after = number_field(views, running.AFTER, "After: step", last, last)
        return f"Run step {before} against step {after}"
    if mode == "sweep" and (sizes := setup.offer.written.sizes):
        if len(sizes) > 1:
            names = {size.name: size.name for size in sizes}
            choice(views, running.SWEPT, "Size to sweep", names, sizes[0].name)
        size = running.swept_size(setup, views)
        text_field(views, size, f"Values of {as_code(size.name)}", running.usual_points(size))
    return f"{'Sweep' if mode == 'sweep' else 'Run'} {target}"
