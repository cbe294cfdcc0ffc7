"""See what MLIR does to GPU code, one rewrite at a time. `docs/library.md` lists what is public."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explorer.analysis.check.client import check
    from explorer.analysis.counts import op_counts, pass_times
    from explorer.analysis.history import history
    from explorer.analysis.lint import lint
    from explorer.analysis.results import compile_step, run_passes
    from explorer.analysis.why.client import why
    from explorer.engine.client import trace_passes
    from explorer.engine.inputs import open_log, read_source, trace_dump
    from explorer.errors import (
        DeviceError,
        EngineError,
        ExplorerError,
        InputError,
        UsageError,
        WrongStepError,
    )
    from explorer.export.filecheck import export_test
    from explorer.export.html import export_html
    from explorer.ir.trace import Step, Trace
    from explorer.kernels.bundle import Bundle
    from explorer.kernels.launch import Argument, Launch
    from explorer.kernels.launch_comments import read_launch
    from explorer.kernels.ptx_files import ptx_bundle
    from explorer.render import step_diff, step_dot, step_svg
    from explorer.run.client import compare_bundles, run_bundle
    from explorer.shipped import samples

# Imported on first use: running a bundle must work where only NumPy and a binding are installed.
_HOMES = {
    "analysis.check.client": "check",
    "analysis.counts": "op_counts pass_times",
    "analysis.history": "history",
    "analysis.lint": "lint",
    "analysis.results": "compile_step run_passes",
    "analysis.why.client": "why",
    "engine.client": "trace_passes",
    "engine.inputs": "open_log read_source trace_dump",
    "errors": "DeviceError EngineError ExplorerError InputError UsageError WrongStepError",
    "export.filecheck": "export_test",
    "export.html": "export_html",
    "ir.trace": "Step Trace",
    "kernels.bundle": "Bundle",
    "kernels.launch": "Argument Launch",
    "kernels.launch_comments": "read_launch",
    "kernels.ptx_files": "ptx_bundle",
    "render": "step_diff step_dot step_svg",
    "run.client": "compare_bundles run_bundle",
    "shipped": "samples",
}

__all__ = " ".join(_HOMES.values()).split()  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"explorer.{module}"), name)
    raise AttributeError(f"module 'explorer' has no attribute '{name}'")
