"""Run the step on screen, and show what the device gave."""

import streamlit as st

from explorer.compile.client import compile_step
from explorer.errors import ExplorerError
from explorer.run.client import find_devices, run_bundle
from explorer.run.result import Result
from explorer.ui.job import TraceJob
from explorer.ui.launch_form import choose_kernel, show_launch_form
from explorer.ui.result_view import show_result
from explorer.ui.text import notice, show_error


@st.cache_data(ttl=300, show_spinner="Looking for devices")
def _devices(api: str) -> tuple[bool, str]:
    try:
        return True, "; ".join(map(str, find_devices(api)))
    except ExplorerError as error:
        return False, error.message


def show_run(job: TraceJob, step: int) -> None:
    if (chosen := choose_kernel(job, step, "run")) is None:
        return
    kernel, written = chosen
    form, outcome = st.columns([2, 3], gap="medium")
    with form:
        launch = show_launch_form(job, kernel, written)
    with outcome:
        exists, devices = _devices(kernel.target)
        can_run = exists and launch is not None
        asked = st.button(f"Run step {step}", type="primary", key="run", disabled=not can_run)
        if not exists:
            elsewhere = "To run it elsewhere, download a bundle under Compile."
            notice("warning", f"No device can run this: {devices}. {elsewhere}")
        key = "ran", step, launch
        if asked:
            # Outputs can be large, so only the latest few runs are kept.
            for old in [one for one in job.results if one[0] == "ran"][:-2]:
                del job.results[old]
            with st.spinner("Compiling and running", show_time=True):
                try:
                    compiled = compile_step(job.trace(), step, launch=launch)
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
                notice("info", f"Device: {devices}")
