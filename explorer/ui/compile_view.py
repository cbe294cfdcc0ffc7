"""Compile the step on screen, and read or download each stage."""

import streamlit as st

from explorer.compile.client import compile_step
from explorer.compile.stages import ARCHES, Compiled, Stage
from explorer.errors import ExplorerError
from explorer.ui.job import TraceJob
from explorer.ui.launch_form import choose_kernel, choose_tensor_maps
from explorer.ui.text import file_stem, notice, show_error

_MOST_CHARACTERS = 300_000
_WORDS_IN_A_ROW = 8


def show_compile(job: TraceJob, step: int) -> None:
    if (chosen := choose_kernel(job, step, "compile")) is None:
        return
    kernel, launch = chosen
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button(f"Compile step {step}", type="primary", key="compile")
        arch = None
        if kernel.target == "cuda":
            arch = st.radio(
                "Architecture",
                ARCHES,
                int(bool(kernel.needs_sm_90)),
                horizontal=True,
                label_visibility="collapsed",
            )
        maps = choose_tensor_maps(kernel, "compile")
    key = "compiled", step, arch, maps, kernel.name
    if asked:
        with st.spinner("Compiling", show_time=True):
            try:
                job.remember(
                    key, compile_step(job.trace(), step, launch=launch, arch=arch, tensor_maps=maps)
                )
            except ExplorerError as error:
                job.remember(key, error)
    match job.results.get(key):
        case ExplorerError() as error:
            show_error(error)
        case Compiled() as compiled:
            _show_stages(compiled, f"{file_stem(kernel.name)}.step{step}")
        case _:
            goal = "NVVM, LLVM IR and PTX" if kernel.target == "cuda" else "a SPIR-V binary"
            st.caption(f"Compiles this step to {goal}. No GPU is needed.")


def _show_stages(compiled: Compiled, stem: str) -> None:
    for warning in compiled.warnings:
        notice("warning", warning)
    stages = {stage.title: stage for stage in compiled.stages}
    readable = [title for title, stage in stages.items() if isinstance(stage.content, str)]
    with st.container(horizontal=True, vertical_alignment="center"):
        title = st.segmented_control(
            "Stage", stages, default=readable[-1], required=True, label_visibility="collapsed"
        )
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
