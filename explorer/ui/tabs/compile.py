"""Compile the step on screen, and read or download each stage."""

import streamlit as st

from explorer.analysis.results import compile_step
from explorer.compile import sass
from explorer.compile.stages import ARCHES, Compiled, Stage
from explorer.errors import ExplorerError
from explorer.kernels.launch import Launch
from explorer.run.report import resource_figures
from explorer.server.open_trace import OpenTrace
from explorer.ui.components import component
from explorer.ui.launch_form import choose_kernel, choose_tensor_maps, filled_launch, kernels_of
from explorer.ui.state import State
from explorer.ui.text import file_stem, notice, show_error, show_figures, show_notes
from explorer.ui.views.refusal import show_refusal, show_refused
from explorer.ui.widgets import key_for, segments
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
    is_refused = show_refusal(state, opened, step)
    with st.container(horizontal=True, vertical_alignment="center"):
        # Noted in a callback, as a rerun that cuts this one short would lose the press.
        st.button(
            f"Compile step {step}",
            "compile",
            type="primary",
            disabled=is_refused,
            on_click=st.session_state.update,
            args=({_ASKED: True},),
        )
        arch = None
        if kernel.target == "cuda":
            arch = st.radio(
                "Architecture",
                ARCHES,
                int(bool(kernel.needs_sm_90)),
                horizontal=True,
                label_visibility="collapsed",
            )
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
            if not show_refused(opened, error):
                show_error(error)
        case Compiled() as compiled:
            _show_stages(compiled, f"{file_stem(kernel.name)}.step{step}", opened.trace().ir(step))
        case _:
            goal = "NVVM, LLVM IR and PTX" if kernel.target == "cuda" else "a SPIR-V binary"
            st.caption(f"Compiles this step to {goal}. No GPU is needed.")


def _show_stages(compiled: Compiled, stem: str, ir: str) -> None:
    for warning in compiled.warnings:
        notice("warning", warning)
    stages = {stage.title: stage for stage in compiled.stages}
    readable = [
        title
        for title, stage in stages.items()
        if isinstance(stage.content, str) and stage.name != "sass"
    ]
    with st.container(horizontal=True, vertical_alignment="center"):
        title = segments("Stage", stages, readable[-1])
        stage = stages[title]
        st.download_button(
            f"Download {title}", stage.content, stem + stage.suffix, on_click="ignore"
        )
        st.download_button(
            "Download bundle",
            compiled.bundle.to_bytes(),
            f"{stem}.bundle",
            help="All that a run needs. On a machine with a GPU: `ir-explorer run FILE`.",
            on_click="ignore",
        )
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
    data = {
        "id": key_for("origins", ir, stage.content),
        "ir": ir,
        "title": stage.title,
        "code": stage.content,
        "origins": stage.origins,
    }
    component("origins")(key="origins", data=data)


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
    rows = (
        words[start : start + _WORDS_IN_A_ROW] for start in range(0, len(words), _WORDS_IN_A_ROW)
    )
    return "\n".join(map(" ".join, rows))
