"""The command `doctor`: what works on this machine, and how to get the rest."""

import importlib.metadata
import platform
import shutil
from argparse import Namespace

from explorer.commands import terminal
from explorer.compile import sass
from explorer.engine.builds import find_builds
from explorer.engine.client import trace_passes
from explorer.errors import DeviceError, ExplorerError
from explorer.installing import install_line
from explorer.run.client import APIS, check_device_name, find_devices
from explorer.run.remote.client import NAME_A_PYTHON, facts_of
from explorer.run.remote.hosts import is_remote, parse_host
from explorer.run.result import REFERENCE

_PACKAGES = {
    "iree-base-compiler": "stepping and compiling",
    "numba-cuda-mlir": "compiling to PTX (Linux only)",
    "cuda-bindings": "running PTX (Linux only)",
    "streamlit": "the app",
    "pygraphviz": "graphs",
}
_PROGRAMS = {"spirv-val": "checks SPIR-V binaries", "spirv-dis": "shows SPIR-V assembly"}
_FAR_PACKAGES = {
    "numpy": "every run",
    "cuda-bindings": "running PTX",
    "vulkan": "running SPIR-V",
}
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


def _list_devices(machine: str) -> bool:
    """Whether there is any."""
    found = False
    for api in APIS:
        try:
            for device in find_devices(api, machine):
                _row(True, api, f"{device}; {device.details}")
                found = True
        except ExplorerError as error:
            _row(False, api, error.message)
    _row(True, "cpu", f"{REFERENCE.name}; {REFERENCE.details}")
    return found


def _examine_host(machine: str) -> bool:
    """Whether anything can run there."""
    host = parse_host(machine)
    try:
        facts = facts_of(host)
    except DeviceError as error:
        _row(False, "ssh", error.message)
        return False
    _row(True, "ssh", host.name)
    advice = "" if facts.is_recent else f" is too old. {NAME_A_PYTHON}"
    _row(facts.is_recent, "python", f"{facts.python} at {facts.path}{advice}")
    for package, job in _FAR_PACKAGES.items():
        how = f"needed for {job}: {install_line(package, python=facts.path)}"
        _row(facts.packages[package], package, "installed" if facts.packages[package] else how)
    return facts.is_recent and facts.packages["numpy"] and _list_devices(machine)


def do_doctor(arguments: Namespace) -> int:
    """Here, only a broken engine is a failure; no device is needed to step or to compile."""
    check_device_name(machine := arguments.device or "auto")
    if is_remote(machine):
        return 0 if _examine_host(machine) else DeviceError.exit_status
    _row(True, "python", platform.python_version())
    for package, job in _PACKAGES.items():
        version = _version(package)
        _row(bool(version), package, version or f"needed for {job}: {install_line(package)}")
    status = 0
    try:
        trace = trace_passes(_ONE_FOLD, "canonicalize")
        if trace.error:
            raise trace.error
        _row(True, "engine", f"{trace.engine} folds {trace.steps[0].summary}")
    except ExplorerError as error:
        _row(False, "engine", error.message)
        status = 3
    for build in find_builds():
        _row(True, "engine", f"{build}, at {build.program}")
    for program, job in _PROGRAMS.items():
        path = shutil.which(program)
        _row(bool(path), program, path or f"optional; it {job}. Install conda-forge's spirv-tools")
    has_sass = sass.is_installed()
    _row(has_sass, "sass", "nvJitLink and nvdisasm" if has_sass else f"optional. {sass.HOW_TO_GET}")
    ssh = shutil.which("ssh")
    _row(bool(ssh), "ssh", ssh or "optional; it runs on other machines. Install OpenSSH's client")
    _list_devices(machine)
    return status
