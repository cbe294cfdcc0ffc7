"""The code that the step on screen compiles to, stage by stage."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from explorer.analysis.instructions import ops_of_rows
from explorer.analysis.results import compile_step
from explorer.compile import sass
from explorer.compile.stages import Compiled, Stage
from explorer.errors import ExplorerError, InputError
from explorer.hardware.arches import ARCHES
from explorer.hardware.ops import arches_of
from explorer.kernels.launch import Launch
from explorer.run.report import resource_figures
from explorer.server.open_trace import OpenTrace
from explorer.ui.launch_form import choose_kernel, choose_tensor_maps
from explorer.ui.launching import Offer, Setup, latest_offer, look_for_offer, setup_of
from explorer.ui.state import State
from explorer.ui.text import file_stem, notice, sentence, show_blank, show_notes
from explorer.ui.views.refusal import allows_wrong, offer_to_refuse, show_failure, show_refusal
from explorer.ui.views.waiting import show_lack
from explorer.ui.widgets import choice, download, packed, row, show_packed
from explorer.workers.context import HaltedError
from explorer.workers.job import Job
from explorer.workers.pool import Progress

_MOST_LINES, _WORDS_IN_A_ROW = 50_000, 8
_SHOWN, _STAGE = "code", "stage"
_BARE = {"label_visibility": "collapsed"}


@dataclass(frozen=True)
class _Code:
    step: int
    compiled: Compiled
    listings: dict[str, bytes]
    """What the browser is sent for each stage, by its title."""


def show(state: State, opened: OpenTrace, step: int) -> None:
    views, found = state.settings.views, look_for_offer(opened, step)
    offer = latest_offer(state, found)
    setup = offer and setup_of(offer, state.settings.launch)
    bar, notices, place, foot = (
        st.container(key=f"code_{name}") for name in ("bar", "notices", "listing", "foot")
    )
    with notices:
        is_refused = show_refusal(state, opened, step)
    if setup and isinstance(found, Offer) and not is_refused:
        arch = views.get(_arch_key(setup)) if _usual_arch(setup) else None
        wanted = step, _launch(setup), arch, setup.tensor_maps, allows_wrong(state, opened)
        found = opened.obtain(("code", *wanted), partial(_compile, opened, *wanted), is_only=True)
    # The last code stays, dimmed, until the next has come.
    if is_refused or not isinstance(found, Job):
        views[_SHOWN] = found if isinstance(found, _Code) else None
    code: _Code | None = views.get(_SHOWN)
    if setup:
        with bar:
            stage = _show_bar(state, setup, code, is_ready=code is found)
        if code and stage:
            with place:
                show_packed("listing", code.listings[stage.title])
    with notices:
        if isinstance(found, ExplorerError) and not isinstance(found, HaltedError):
            _show_error(state, opened, found, is_refused, has_offer=bool(setup))
        elif code:
            _show_warnings(state, opened, code, setup)
    with foot:
        if isinstance(found, Job | HaltedError):
            show_lack(opened, found, f"Compiling step {step}")
        elif code:
            _show_resources(code)


def _launch(setup: Setup) -> Launch:
    if setup.kernel and setup.form.problems:
        return setup_of(setup.offer, {setup.offer.names: f"@{setup.kernel.name}"}).form.launch
    return setup.form.launch


def _usual_arch(setup: Setup) -> str | None:
    """The newest that any of its kernels needs."""
    needs = [arches_of(each.needs_sm_90)[0] for each in setup.kernels if each.target == "cuda"]
    return max(needs, key=ARCHES.index, default=None)


def _arch_key(setup: Setup) -> tuple[str, str | None]:
    """A choice for older kernels is not carried to one that needs more."""
    return "arch", _usual_arch(setup)


def _compile(
    opened: OpenTrace,
    step: int,
    launch: Launch,
    arch: str | None,
    maps: str,
    allow_wrong: bool,
    progress: Progress,
) -> _Code:
    trace = opened.trace()
    compiled = compile_step(
        trace,
        step,
        launch=launch,
        arch=arch,
        tensor_maps=maps,
        sass=True,
        origins=True,
        allow_wrong=allow_wrong,
        verdicts=opened.verdicts_until(step),
        progress=progress,
    )
    lines, listings = trace.listing(step), {}
    for stage in compiled.stages:
        rows = _rows(stage)
        ops = ops_of_rows(lines, compiled.bundle.kernel.name, stage)
        if len(rows) > _MOST_LINES:
            rows[_MOST_LINES:] = ["// This shows the start. The download has all of it."]
        fields = {"stage": stage.name, "title": stage.title, "rows": rows, "ops": ops[:_MOST_LINES]}
        listings[stage.title] = packed(fields)
    return _Code(step, compiled, listings)


def _rows(stage: Stage) -> list[str]:
    if isinstance(stage.content, str):
        return stage.content.rstrip("\n").split("\n")
    words = [f"{word:08x}" for word in memoryview(stage.content).cast("I")]
    starts = range(0, len(words), _WORDS_IN_A_ROW)
    return [" ".join(words[start : start + _WORDS_IN_A_ROW]) for start in starts]


def _show_bar(state: State, setup: Setup, code: _Code | None, is_ready: bool) -> Stage | None:
    views, stage = state.settings.views, None
    with row("center"):
        with st.container(key="code_stage", width=146):
            if code and (stages := {stage.title: stage for stage in code.compiled.stages}):
                texts = [
                    t for t, s in stages.items() if isinstance(s.content, str) and s.name != "sass"
                ]
                titles = {title: title for title in stages}
                stage = stages[choice(views, _STAGE, "Stage", titles, texts[-1], **_BARE)]
        if usual := _usual_arch(setup):
            arches = {arch: arch for arch in ARCHES}
            choice(views, _arch_key(setup), "Architecture", arches, usual, width=96, **_BARE)
        if code:
            bundle, is_off = code.compiled.bundle, not is_ready
            stem = f"{file_stem(bundle.kernel.name)}.step{code.step}"
            if stage:
                content, name = stage.content, stem + stage.suffix
                download(f"↓ {stage.suffix}", lambda: content, name, key="stage", disabled=is_off)
            download("↓ .bundle", bundle.to_bytes, f"{stem}.bundle", key="bundle", disabled=is_off)
        choose_kernel(state.settings, setup.offer, **_BARE)
        choose_tensor_maps(state.settings, setup)
    return stage


def _show_error(
    state: State, opened: OpenTrace, error: ExplorerError, is_refused: bool, has_offer: bool
) -> None:
    if isinstance(error, InputError) and not (error.line or has_offer):
        show_blank("Nothing to compile", [sentence(error.message)])
    else:
        show_failure(state, opened, error, is_refused)


def _show_warnings(state: State, opened: OpenTrace, code: _Code, setup: Setup | None) -> None:
    for warning in code.compiled.warnings:
        notice("warning", warning)
    if setup and setup.form.problems:
        problem = setup.form.problems[0]
        notice("warning", f"This has the comments' launch, as that of Run is wrong. {problem}")
    if not code.compiled.stages:
        show_blank("No device code", ["This program has no kernel. Run evaluates it."])
    offer_to_refuse(state, opened)


def _show_resources(code: _Code) -> None:
    bundle, words = code.compiled.bundle, f"step {code.step}"
    if bundle.resources:
        figures = resource_figures(bundle.resources, bundle.launch.shared)
        listed = ", ".join(f"{name.lower()} {figure}" for name, figure in figures.items())
        words += f": {listed}, by {bundle.resources.source}"
    is_lacking = bundle.kernel.target == "cuda" and not (bundle.resources or sass.is_installed())
    show_notes([words, sass.HOW_TO_GET * is_lacking])
