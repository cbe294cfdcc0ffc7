"""Run the step on screen, two steps against one another, or a sweep of a size."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from explorer.analysis.check.refusal import verdicts_until
from explorer.analysis.results import compile_step
from explorer.compile.client import has_main
from explorer.engine.client import POOL
from explorer.errors import ExplorerError, InputError
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Kernel
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import launch_comments, read_launch
from explorer.kernels.ptx_files import ptx_bundle
from explorer.kernels.sizes import parse_points
from explorer.run.client import APIS, compare_bundles, run_bundle, sweep_bundle
from explorer.run.remote.hosts import HOSTS_VARIABLE
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import devices
from explorer.server.visitors import hosting
from explorer.ui.launch_form import choose_kernel, choose_tensor_maps, kernels_of, show_launch_form
from explorer.ui.state import State
from explorer.ui.text import as_code, notice, sentence, show_error
from explorer.ui.views.refusal import show_failure, show_refusal
from explorer.ui.views.result import show_printed, show_result
from explorer.ui.views.timing import show_comparison, show_sweep
from explorer.ui.widgets import KEPT, key_for, segments
from explorer.workers.context import CancelledError
from explorer.workers.job import Job
from explorer.workers.pool import Progress

_View = Callable[[], None]
_REFRESH_SECONDS = 0.4


@dataclass(frozen=True)
class _Plan:
    """What the button would do. `run` takes a bundle for each step, and gives what to draw."""

    button: str
    steps: tuple[int, ...]
    run: Callable[[list[Bundle], str, Progress], _View]
    settings: object = None


def _label(opened: OpenTrace, step: int) -> str:
    return "the PTX" if opened.is_ptx else f"step {step}"


def _one_step(opened: OpenTrace, step: int, launch: Launch) -> _Plan:
    def run(bundles: list[Bundle], device: str, progress: Progress) -> _View:
        result = run_bundle(bundles[0], device, progress=progress)
        return partial(show_result, bundles[0], result, _label(opened, step), opened.source)

    return _Plan(f"Run {_label(opened, step)}", (step,), run)


def _two_steps(opened: OpenTrace, step: int, launch: Launch) -> _Plan | None:
    last = len(opened.trace().steps)
    pair, starts = key_for("pair", opened.id, last), {"Before: step": 0, "After: step": last}
    before, after = (
        int(column.number_input(label, 0, last, start, key=key_for(pair, label), **KEPT))
        for column, (label, start) in zip(st.columns(2), starts.items(), strict=True)
    )

    def run(bundles: list[Bundle], device: str, progress: Progress) -> _View:
        comparison = compare_bundles(bundles[0], bundles[1], device, progress=progress)
        labels = f"Before (step {before})", f"After (step {after})"
        labelled = dict(zip(labels, bundles, strict=True))
        return partial(show_comparison, labelled, comparison, opened.source)

    return _Plan(f"Run step {before} against step {after}", (before, after), run)


def _sweep(opened: OpenTrace, step: int, launch: Launch) -> _Plan | None:
    if not launch.sizes:
        notice("info", "A sweep needs a named size, which the GEMM samples have. For example:")
        example = "// size n: 1024\n// launch: grid={n/64}\n// arg %x: random {n}\n// arg %n: {n}"
        st.code(example, None)
        return None
    size = launch.sizes[0]
    if len(launch.sizes) > 1:
        size = st.selectbox("Size to sweep", launch.sizes, format_func=lambda named: named.name)
    start = ", ".join(map(str, size.points))
    label, key = f"Values of {as_code(size.name)}", key_for("sweep", size.name, start)
    try:
        sizes = parse_points(st.text_input(label, start, key=key, **KEPT) or "")
    except InputError as error:
        show_error(error)
        return None

    def run(bundles: list[Bundle], device: str, progress: Progress) -> _View:
        points = sweep_bundle(bundles[0], size.name, sizes, device, progress=progress)
        return partial(show_sweep, bundles[0], _label(opened, step), size.name, points)

    return _Plan(f"Sweep {_label(opened, step)}", (step,), run, (size.name, sizes))


_MODES = {"One step": _one_step, "Before against after": _two_steps, "Sweep a size": _sweep}


def _choose_mode(modes: list[str]) -> Callable[[OpenTrace, int, Launch], _Plan | None]:
    return _MODES[segments("What to run", modes, modes[0], key=f"run_mode_{len(modes)}", **KEPT)]


def _way_to_times(opened: OpenTrace) -> str:
    elsewhere = "give the file to ir-explorer run on a machine with a GPU"
    return elsewhere if opened.is_ptx else "download a bundle under Compile"


def _choose_device(opened: OpenTrace) -> str:
    """Hosts come only from the server's command line."""
    if refusal := hosting().device_refusal:
        notice("info", f"{sentence(refusal)} For times, {_way_to_times(opened)}.")
        return "cpu"
    hosts = list(dict.fromkeys(os.environ.get(HOSTS_VARIABLE, "").splitlines()))
    names = {"auto": "This machine", "cpu": "CPU reference"}
    has_none = bool(hosts) and not any(devices(api)[0] for api in APIS)
    first = len(names) if has_none else 0
    names |= {host: host for host in hosts}
    return st.selectbox("Device", names, first, names.__getitem__, "run_device", **KEPT)


def _say_device(opened: OpenTrace, device: str, kernels: Sequence[Kernel]) -> None:
    exists, names = devices(kernels[0].target) if kernels and device == "auto" else (True, device)
    if exists and kernels and device != "cpu":
        notice("info", f"Device: {names}")
        return
    words = (
        "The CPU reference runs the PTX, or else the IR. It gives results and finds faults that a "
        "GPU hides, and counts bank conflicts and sectors, but gives no time."
    )
    elsewhere = (
        f" It is used here because {names}. For times, {_way_to_times(opened)}, or start the app "
        "with --device ssh://HOST."
    )
    notice("info", words + elsewhere * (not exists))


def _offer(
    state: State,
    opened: OpenTrace,
    plan: _Plan,
    launch: Launch | None,
    maps: str,
    device: str,
    kernels: Sequence[Kernel],
) -> None:
    last, allow_wrong = max(plan.steps), opened.allows_wrong
    trace = None if opened.is_ptx else opened.trace()

    def carry_out(progress: Progress) -> tuple[tuple[str, ...], _View]:
        if trace is None:
            bundle = POOL.shared_call(ptx_bundle, opened.source, launch)
            return (), plan.run([bundle], device, progress)
        if (verdicts := opened.verdicts_until(last)) is None:
            verdicts = verdicts_until(trace, last, progress)
        compiled = [
            compile_step(
                trace,
                step,
                launch=launch,
                tensor_maps=maps,
                sass=device != "cpu",
                device="cpu" if device == "cpu" else "auto",
                allow_wrong=allow_wrong,
                verdicts=verdicts,
                progress=progress,
            )
            for step in plan.steps
        ]
        warnings = dict.fromkeys(warning for build in compiled for warning in build.warnings)
        return tuple(warnings), plan.run([build.bundle for build in compiled], device, progress)

    is_refused = show_refusal(state, opened, last)
    key = plan.button, plan.settings, launch, maps, device, allow_wrong
    if st.button(plan.button, type="primary", key="run", disabled=launch is None or is_refused):
        opened.start_run(key, carry_out)
    if not _show_outcome(opened, opened.runs.get(key)):
        _say_device(opened, device, kernels)


def _is_program(opened: OpenTrace, step: int, kernels: Sequence[Kernel]) -> bool:
    """A launch comment asks for one kernel, and so does a `@main` that is itself device code."""
    is_kernel = any(kernel.name == "main" for kernel in kernels)
    wants_a_kernel = is_kernel or launch_comments(opened.source)
    return has_main(opened.trace().listing(step)) and not wants_a_kernel


def show(state: State, opened: OpenTrace, step: int) -> None:
    found = kernels_of(opened, step)
    kernels = () if isinstance(found, ExplorerError) else found
    form, outcome = st.columns([2, 3], gap="medium")
    if _is_program(opened, step, kernels):
        parts = "The whole program", "One kernel"
        with form:
            part = segments("Run", parts, parts[0], key="run_part", disabled=not kernels, **KEPT)
        if part == parts[0] or not kernels:
            state.form = None
            with form:
                device = _choose_device(opened)
                st.caption("`@main` is evaluated, never run as native code, and launches kernels.")
            with outcome:
                if plan := _choose_mode(list(_MODES)[:2])(opened, step, Launch()):
                    _offer(state, opened, plan, Launch(), "pointer", device, kernels)
            return
    with form if kernels else st.container():
        if (chosen := choose_kernel(opened, step)) is None:
            return
        kernel, written = chosen
        device = _choose_device(opened)
        usual = read_launch(opened.source).kernel or next(kernel.name for kernel in kernels)
        is_usual = kernel.name == usual and not _is_program(opened, step, kernels)
        launch = show_launch_form(state, opened, kernel, written, is_usual)
        maps = choose_tensor_maps(kernel)
    with outcome:
        modes = list(_MODES)[:-1] if hosting().device_refusal else list(_MODES)
        if plan := _choose_mode(modes)(opened, step, launch or written):
            _offer(state, opened, plan, launch, maps, device, [kernel])


def show_ptx(state: State, opened: OpenTrace) -> None:
    """In place of the steps and all tabs."""
    form, outcome = st.columns([2, 3], gap="medium")
    with form:
        if (chosen := choose_kernel(opened, 0)) is None:
            return
        kernel, written = chosen
        device = _choose_device(opened)
        usual = read_launch(opened.source).kernel or opened.shared.ptx_kernels[0].name
        launch = show_launch_form(state, opened, kernel, written, kernel.name == usual)
    with outcome:
        is_sweep = written.sizes and not hosting().device_refusal and st.toggle("Sweep a size")
        if plan := (_sweep if is_sweep else _one_step)(opened, 0, launch or written):
            _offer(state, opened, plan, launch, "pointer", device, [kernel])


@st.fragment(run_every=_REFRESH_SECONDS)
def _show_status(run: Job[object]) -> None:
    if run.done():
        st.rerun()
    notice("info", sentence(run.status))
    st.button("Stop", key="stop_run", on_click=run.stop)


def _show_outcome(opened: OpenTrace, run: Job[Any] | None) -> bool:
    """Whether there was anything to show."""
    if run and not run.done():
        _show_status(run)
        return True
    match run and run.outcome():
        case CancelledError():
            return False
        case ExplorerError() as error:
            show_failure(opened, error)
            show_printed(error.printed)
        case (warnings, view):
            for warning in warnings:
                notice("warning", warning)
            view()
        case _:
            return False
    return True
