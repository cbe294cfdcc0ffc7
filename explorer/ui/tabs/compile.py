"""Compile the step on screen, and read or download each stage."""

from functools import partial

import streamlit as st

from explorer.analysis.results import compile_step
from explorer.compile import sass
from explorer.compile.stages import Compiled, Stage
from explorer.errors import ExplorerError
from explorer.hardware.arches import ARCHES
from explorer.hardware.ops import arches_of
from explorer.kernels.launch import Launch
from explorer.run.report import resource_figures
from explorer.server.open_trace import OpenTrace
from explorer.ui.components import component
from explorer.ui.launch_form import choose_kernel, choose_tensor_maps, filled_launch, kernels_of
from explorer.ui.state import State
from explorer.ui.text import file_stem, notice, show_figures, show_notes
from explorer.ui.views.refusal import show_failure, show_refusal
from explorer.ui.widgets import download, key_for, segments
from explorer.workers.job import attempt

_MOST_CHARACTERS = 300_000
_WORDS_IN_A_ROW = 8
_ASKED = "asked-to-compile"


def show(state: State, opened: OpenTrace, step: int) -> None:
    if (chosen := choose_kernel(opened, step)) is None:
        return
    kernel, launch = chosen
    found = kernels_of(opened, step)
    if isinstance(found, tuple) and kernel == found[0] and launch == Launch(kernel.name):
        launch = Launch()  # so the bundle is of the whole program, if there is one
    launch = filled_launch(state, kernel) or launch
    is_off = show_refusal(state, opened, step)
    with st.container(horizontal=True, vertical_alignment="center"):
        # Noted in a callback, as a rerun that cuts this one short would lose the press.
        ask = partial(st.session_state.update, {_ASKED: True})
        st.button(f"Compile step {step}", "compile", type="primary", disabled=is_off, on_click=ask)
        arch = None
        if kernel.target == "cuda":
            label, usual = "Architecture", ARCHES.index(arches_of(kernel.needs_sm_90)[0])
            arch = st.radio(label, ARCHES, usual, horizontal=True, label_visibility="collapsed")
        maps = choose_tensor_maps(kernel)
    key = "compiled", step, arch, maps, launch, opened.allows_wrong
    if st.session_state.get(_ASKED):
        with st.spinner("Compiling", show_time=True):
            compiled = attempt(
                compile_step,
                opened.trace(),
                step,
                launch=launch,
                arch=arch,
                tensor_maps=maps,
                sass=True,
                origins=True,
                allow_wrong=opened.allows_wrong,
                verdicts=opened.verdicts_until(step),
            )
            opened.results.put(key, compiled)
            del st.session_state[_ASKED]
    match opened.results.get(key):
        case ExplorerError() as error:
            show_failure(opened, error)
        case Compiled() as compiled:
            _show_stages(compiled, f"{file_stem(kernel.name)}.step{step}", opened.trace().ir(step))
        case _:
            goal = "NVVM, LLVM IR and PTX" if kernel.target == "cuda" else "a SPIR-V binary"
            st.caption(f"Compiles this step to {goal}. No GPU is needed.")


def _show_stages(compiled: Compiled, stem: str, ir: str) -> None:
    for warning in compiled.warnings:
        notice("warning", warning)
    stages = {stage.title: stage for stage in compiled.stages}
    texts = [stage for stage in compiled.stages if isinstance(stage.content, str)]
    usual = [stage.title for stage in texts if stage.name != "sass"][-1]
    with st.container(horizontal=True, vertical_alignment="center"):
        stage = stages[segments("Stage", stages, usual)]
        download(f"Download {stage.title}", stage.content, stem + stage.suffix)
        why = "All that a run needs. On a machine with a GPU: `ir-explorer run FILE`."
        download("Download bundle", compiled.bundle.to_bytes(), f"{stem}.bundle", help=why)
    if stage.origins:
        _show_origins(stage, ir)
    else:
        _show_text(stage)
        if stage.name in ("llvm", "ptx", "sass"):
            show_notes(["this code could not be traced to the step's lines"])
    if resources := compiled.bundle.resources:
        show_figures({"": resource_figures(resources, compiled.bundle.launch.shared)})
        show_notes([f"from {resources.source}; a GPU's driver assembles the PTX itself"])
    elif compiled.bundle.kernel.target == "cuda" and not sass.is_installed():
        show_notes([sass.HOW_TO_GET])


def _show_origins(stage: Stage, ir: str) -> None:
    data = {"ir": ir, "title": stage.title, "code": stage.content, "origins": stage.origins}
    component("origins")(key="origins", data=data | {"id": key_for("origins", ir, stage.content)})


def _show_text(stage: Stage) -> None:
    text = _as_text(stage)
    if len(text) > _MOST_CHARACTERS:
        st.caption("This shows the start. The download has all of it.")
    language = "llvm" if stage.name == "llvm" else None
    st.code(text[:_MOST_CHARACTERS], language, line_numbers=True, height=480)


def _as_text(stage: Stage) -> str:
    if isinstance(stage.content, str):
        return stage.content
    words = [f"{word:08x}" for word in memoryview(stage.content).cast("I")]
    starts = range(0, len(words), _WORDS_IN_A_ROW)
    return "\n".join(" ".join(words[start : start + _WORDS_IN_A_ROW]) for start in starts)
