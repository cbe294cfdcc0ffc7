"""See what MLIR does to GPU code, one rewrite at a time. `docs/library.md` lists what is public."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explorer.analysis.check import check
    from explorer.analysis.client import lint
    from explorer.analysis.history import history
    from explorer.analysis.why import why
    from explorer.bundle import Bundle
    from explorer.compile.client import compile_step
    from explorer.counts import op_counts, pass_times
    from explorer.engine.client import trace_passes
    from explorer.errors import (
        DeviceError,
        EngineError,
        ExplorerError,
        InputError,
        UsageError,
        WrongStepError,
    )
    from explorer.export.filecheck import export_test
    from explorer.launch import Argument, Launch
    from explorer.launch_comments import read_launch
    from explorer.optimize import run_passes
    from explorer.render import step_diff, step_dot, step_svg
    from explorer.run.client import compare_bundles, run_bundle
    from explorer.shipped import samples
    from explorer.trace import Step, Trace
    from explorer.ui.offline import export_html

# Imported on first use: running a bundle must work where only NumPy and a binding are installed.
_HOMES = {
    "analysis.check": "check",
    "analysis.client": "lint",
    "analysis.history": "history",
    "analysis.why": "why",
    "bundle": "Bundle",
    "compile.client": "compile_step",
    "counts": "op_counts pass_times",
    "engine.client": "trace_passes",
    "optimize": "run_passes",
    "errors": "DeviceError EngineError ExplorerError InputError UsageError WrongStepError",
    "export.filecheck": "export_test",
    "launch": "Argument Launch",
    "launch_comments": "read_launch",
    "render": "step_diff step_dot step_svg",
    "run.client": "compare_bundles run_bundle",
    "shipped": "samples",
    "trace": "Step Trace",
    "ui.offline": "export_html",
}

__all__ = [
    "Argument",
    "Bundle",
    "DeviceError",
    "EngineError",
    "ExplorerError",
    "InputError",
    "Launch",
    "Step",
    "Trace",
    "UsageError",
    "WrongStepError",
    "check",
    "compare_bundles",
    "compile_step",
    "export_html",
    "export_test",
    "history",
    "lint",
    "op_counts",
    "pass_times",
    "read_launch",
    "run_bundle",
    "run_passes",
    "samples",
    "step_diff",
    "step_dot",
    "step_svg",
    "trace_passes",
    "why",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"explorer.{module}"), name)
    raise AttributeError(f"module 'explorer' has no attribute '{name}'")
