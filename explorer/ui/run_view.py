"""Run the step on screen, and show what the device gave."""

import streamlit as st

from explorer.compile.client import compile_step
from explorer.errors import ExplorerError
from explorer.run.client import run_bundle
from explorer.run.result import Result
from explorer.ui.job import TraceJob, devices
from explorer.ui.launch_form import choose_kernel, choose_tensor_maps, show_launch_form
from explorer.ui.result_view import show_result
from explorer.ui.text import notice, show_error


def show_run(job: TraceJob, step: int) -> None:
    if (chosen := choose_kernel(job, step, "run")) is None:
        return
    kernel, written = chosen
    form, outcome = st.columns([2, 3], gap="medium")
    with form:
        launch = show_launch_form(job, kernel, written)
    with outcome:
        exists, names = devices(kernel.target)
        can_run = exists and launch is not None
        asked = st.button(f"Run step {step}", type="primary", key="run", disabled=not can_run)
        if not exists:
            elsewhere = "To run it elsewhere, download a bundle under Compile."
            notice("warning", f"No device can run this: {names}. {elsewhere}")
        maps = choose_tensor_maps(kernel, "run")
        key = "ran", step, launch, maps
        if asked:
            # Outputs can be large, so only the latest few runs are kept.
            for old in [one for one in job.results if one[0] == "ran"][:-2]:
                del job.results[old]
            with st.spinner("Compiling and running", show_time=True):
                try:
                    compiled = compile_step(job.trace(), step, launch=launch, tensor_maps=maps)
                    job.remember(key, (compiled.warnings, run_bundle(compiled.bundle)))
                except ExplorerError as error:
                    job.remember(key, error)
        match job.results.get(key):
            case ExplorerError() as error:
                show_error(error)
            case (warnings, Result() as result):
                for warning in warnings:
                    notice("warning", warning)
                show_result(result)
            case _ if exists:
                notice("info", f"Device: {names}")
