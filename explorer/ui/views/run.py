"""Run the step on screen, two steps against one another, or a sweep of a size."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from explorer import limits
from explorer.analysis.check.refusal import verdicts_until
from explorer.analysis.check.verdict import StepVerdict
from explorer.analysis.results import compile_step
from explorer.compile.client import has_main
from explorer.errors import ExplorerError, InputError
from explorer.ir.trace import Trace
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Kernel
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import launch_comments, read_launch
from explorer.kernels.sizes import parse_points
from explorer.run.client import APIS, compare_bundles, run_bundle, sweep_bundle
from explorer.run.remote.hosts import HOSTS_VARIABLE
from explorer.server.errand import Errand, show_progress
from explorer.server.inquiry import inquiry_into
from explorer.server.job import TraceJob
from explorer.server.visitors import hosting
from explorer.ui.figures import sentence
from explorer.ui.launch_form import choose_kernel, choose_tensor_maps, kernels_of, show_launch_form
from explorer.ui.state import State
from explorer.ui.text import as_code, key_for, notice, show_error
from explorer.ui.tools import devices
from explorer.ui.views.refusal import is_allowed, show_refusal, show_refused
from explorer.ui.views.result import show_printed, show_result
from explorer.ui.views.timing import show_comparison, show_sweep
from explorer.workers.pool import Progress

_View = Callable[[], None]
_EARLIER_RUNS = 2


@dataclass(frozen=True)
class _Plan:
    """What the button would do. `run` takes a bundle for each step, and gives what to draw."""

    button: str
    steps: tuple[int, ...]
    run: Callable[[list[Bundle], str, Progress], _View]
    settings: object = None


def _one_step(job: TraceJob, step: int, launch: Launch) -> _Plan:
    def run(bundles: list[Bundle], device: str, progress: Progress) -> _View:
        result = run_bundle(bundles[0], device, progress=progress)
        return partial(show_result, bundles[0], result, f"step {step}")

    return _Plan(f"Run step {step}", (step,), run)


def _two_steps(job: TraceJob, step: int, launch: Launch) -> _Plan | None:
    last = len(job.trace().steps)
    starts = {"Before: step": 0, "After: step": last}
    before, after = (
        column.number_input(
            label, 0, last, start, key=key_for("pair", job.id, label, last), persist_state="session"
        )
        for column, (label, start) in zip(st.columns(2), starts.items(), strict=True)
    )

    def run(bundles: list[Bundle], device: str, progress: Progress) -> _View:
        comparison = compare_bundles(bundles[0], bundles[1], device, progress=progress)
        labels = f"Before (step {before})", f"After (step {after})"
        return partial(show_comparison, dict(zip(labels, bundles, strict=True)), comparison)

    return _Plan(f"Run step {before} against step {after}", (before, after), run)


def _sweep(job: TraceJob, step: int, launch: Launch) -> _Plan | None:
    if not launch.sizes:
        notice("info", "A sweep needs a named size, which the GEMM samples have. For example:")
        example = "// size n: 1024\n// launch: grid={n/64}\n// arg %x: random {n}\n// arg %n: {n}"
        st.code(example, None)
        return None
    size = launch.sizes[0]
    if len(launch.sizes) > 1:
        size = st.selectbox("Size to sweep", launch.sizes, format_func=lambda one: one.name)
    start = ", ".join(map(str, size.points))
    label, key = f"Values of {as_code(size.name)}", key_for("sweep", size.name, start)
    try:
        sizes = parse_points(st.text_input(label, start, key=key, persist_state="session") or "")
    except InputError as error:
        show_error(error)
        return None

    def run(bundles: list[Bundle], device: str, progress: Progress) -> _View:
        points = sweep_bundle(bundles[0], size.name, sizes, device, progress=progress)
        return partial(show_sweep, bundles[0], f"step {step}", size.name, points)

    return _Plan(f"Sweep step {step}", (step,), run, (size.name, sizes))


_MODES = {"One step": _one_step, "Before against after": _two_steps, "Sweep a size": _sweep}


def _choose_mode(modes: list[str]) -> Callable[[TraceJob, int, Launch], _Plan | None]:
    mode = st.segmented_control(
        "What to run",
        modes,
        default=modes[0],
        required=True,
        key=f"run_mode_{len(modes)}",
        label_visibility="collapsed",
        persist_state="session",
    )
    return _MODES[mode]


def _choose_device() -> str:
    """Hosts come only from the server's command line."""
    if refusal := hosting().device_refusal:
        notice("info", f"{sentence(refusal)} For times, download a bundle under Compile.")
        return "cpu"
    hosts = list(dict.fromkeys(os.environ.get(HOSTS_VARIABLE, "").splitlines()))
    names = {"auto": "This machine", "cpu": "CPU reference"}
    has_none = bool(hosts) and not any(devices(api)[0] for api in APIS)
    return st.selectbox(
        "Device",
        [*names, *hosts],
        len(names) * has_none,
        lambda device: names.get(device) or str(device),
        "run_device",
        persist_state="session",
    )


def _say_device(device: str, kernels: Sequence[Kernel]) -> None:
    exists, names = devices(kernels[0].target) if kernels and device == "auto" else (True, device)
    if exists and kernels and device != "cpu":
        notice("info", f"Device: {names}")
        return
    words = (
        "The CPU reference evaluates the IR. It gives results and finds faults that a GPU hides, "
        "but no time."
    )
    elsewhere = (
        f" It is used here because {names}. For times, download a bundle under Compile, or start "
        "the app with --device ssh://HOST."
    )
    notice("info", words + elsewhere * (not exists))


def _carry_out(
    plan: _Plan,
    trace: Trace,
    launch: Launch | None,
    maps: str,
    device: str,
    allow_wrong: bool,
    verdicts: list[StepVerdict] | None,
    progress: Progress,
) -> tuple[tuple[str, ...], _View]:
    kind = "cpu" if device == "cpu" else "auto"
    if verdicts is None:
        verdicts = verdicts_until(trace, max(plan.steps), progress)
    compiled = [
        compile_step(
            trace,
            step,
            launch=launch,
            tensor_maps=maps,
            sass=True,
            device=kind,
            allow_wrong=allow_wrong,
            verdicts=verdicts,
            progress=progress,
        )
        for step in plan.steps
    ]
    warnings = dict.fromkeys(warning for one in compiled for warning in one.warnings)
    return tuple(warnings), plan.run([one.bundle for one in compiled], device, progress)


def _offer(
    state: State,
    job: TraceJob,
    plan: _Plan,
    launch: Launch | None,
    maps: str,
    device: str,
    kernels: Sequence[Kernel],
) -> None:
    is_refused, settings = show_refusal(state, job, max(plan.steps)), (launch, maps, device)
    key = plan.button, plan.settings, *settings, is_allowed(job)
    if st.button(plan.button, type="primary", key="run", disabled=launch is None or is_refused):
        checked = is_allowed(job), inquiry_into(job).verdicts_until(max(plan.steps))
        _start(job, key, partial(_carry_out, plan, job.trace(), *settings, *checked))
    if not _show_errand(job, job.runs.get(key)):
        _say_device(device, kernels)


def _is_program(job: TraceJob, step: int, kernels: Sequence[Kernel]) -> bool:
    """A launch comment asks for one kernel, and so does a `@main` that is itself device code."""
    is_host = has_main(job.trace().listing(step)) and all(one.name != "main" for one in kernels)
    return is_host and not launch_comments(job.source)


def show_run(state: State, job: TraceJob, step: int) -> None:
    found = kernels_of(job, step)
    kernels = () if isinstance(found, ExplorerError) else found
    form, outcome = st.columns([2, 3], gap="medium")
    if _is_program(job, step, kernels):
        parts = "The whole program", "One kernel"
        part = form.segmented_control(
            "Run",
            parts,
            default=parts[0],
            required=True,
            key="run_part",
            label_visibility="collapsed",
            disabled=not kernels,
            persist_state="session",
        )
        if part == parts[0] or not kernels:
            state.form = None
            with form:
                device = _choose_device()
                st.caption("`@main` is evaluated, never run as native code, and launches kernels.")
            with outcome:
                if plan := _choose_mode(list(_MODES)[:2])(job, step, Launch()):
                    _offer(state, job, plan, Launch(), "pointer", device, kernels)
            return
    with form if kernels else st.container():
        if (chosen := choose_kernel(job, step)) is None:
            return
        kernel, written = chosen
        device = _choose_device()
        usual = read_launch(job.source).kernel or next(one.name for one in kernels)
        is_usual = kernel.name == usual and not _is_program(job, step, kernels)
        launch = show_launch_form(state, job, kernel, written, is_usual)
        maps = choose_tensor_maps(kernel)
    with outcome:
        modes = list(_MODES)[:-1] if hosting().device_refusal else list(_MODES)
        if plan := _choose_mode(modes)(job, step, launch or written):
            _offer(state, job, plan, launch, maps, device, [kernel])


def _start(job: TraceJob, key: tuple[object, ...], work: Callable[[Progress], object]) -> None:
    """A visitor has one place in the queue. Outputs can be large, so few runs are kept."""
    if key in job.runs and not job.runs[key].is_finished:
        return
    for earlier in job.runs.values():
        earlier.stop()
    job.runs.pop(key, None)
    most = limits.SHARED_OUTPUT_BYTES if hosting().is_shared else limits.RUN_BYTES
    kept = list(job.runs.items())[-_EARLIER_RUNS:]
    job.runs = dict(kept) | {key: Errand(work, job.claim(most_bytes=most))}


def _show_errand(job: TraceJob, errand: Errand | None) -> bool:
    """Whether there was anything to show."""
    if errand and not errand.is_finished:
        show_progress(errand)
        return True
    match errand and errand.outcome:
        case ExplorerError() as error:
            if not show_refused(job, error):
                show_error(error)
            show_printed(error.printed)
        case (warnings, view):
            for warning in warnings:
                notice("warning", warning)
            view()
        case _:
            return False
    return True
