"""The command `doctor`: what works on this machine, and how to get the rest."""

import importlib.metadata
import platform
import shutil
from argparse import Namespace

from explorer.commands import terminal
from explorer.engine.client import trace_passes
from explorer.errors import ExplorerError
from explorer.run.client import APIS, find_devices

_PACKAGES = {
    "iree-base-compiler": "stepping and compiling",
    "numba-cuda-mlir": "compiling to PTX (Linux only)",
    "streamlit": "the app",
    "pygraphviz": "graphs",
}
_PROGRAMS = {"spirv-val": "checks SPIR-V binaries", "spirv-dis": "shows SPIR-V assembly"}
_ONE_FOLD = """func.func @f(%x: i32) -> i32 {
  %0 = arith.subi %x, %x : i32
  return %0 : i32
}"""


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def do_version(_: Namespace) -> int:
    terminal.write(None, f"ir-explorer {_version('ir-explorer') or '(not installed)'}\n")
    return 0


def _row(works: bool, name: str, words: str) -> None:
    terminal.write(None, f"{'ok' if works else 'missing':8}{name:20}{words}\n")


def do_doctor(_: Namespace) -> int:
    """Only a broken engine is a failure; no device is needed to step or to compile."""
    _row(True, "python", platform.python_version())
    for package, job in _PACKAGES.items():
        version = _version(package)
        _row(bool(version), package, version or f"needed for {job}: pip install {package}")
    status = 0
    try:
        trace = trace_passes(_ONE_FOLD, "canonicalize")
        if trace.error:
            raise trace.error
        _row(True, "engine", f"{trace.engine} folds {trace.steps[0].summary}")
    except ExplorerError as error:
        _row(False, "engine", error.message)
        status = 3
    for program, job in _PROGRAMS.items():
        path = shutil.which(program)
        _row(bool(path), program, path or f"optional; it {job}. Install conda-forge's spirv-tools")
    for api in APIS:
        try:
            for device in find_devices(api):
                _row(True, api, f"{device}; {device.details}")
        except ExplorerError as error:
            _row(False, api, error.message)
    return status
