"""The commands `doctor` and `passes`: what this machine has, and how to get the rest."""

import importlib.metadata
import itertools
import platform
import shutil
import textwrap
from argparse import Namespace
from collections.abc import Iterator

from explorer.commands import terminal
from explorer.compile import sass
from explorer.engine import binaries
from explorer.engine.builds import builds_with, catalogue_of, find_builds, read_pipeline
from explorer.engine.client import trace_passes
from explorer.errors import DeviceError, ExplorerError, in_words
from explorer.installing import install_line
from explorer.ir.pipeline import Pass, passes_of
from explorer.ir.toolchain import toolchain_of
from explorer.passes import CATALOGUE, NAMED_PIPELINES, Option, PassInfo, by_topic
from explorer.run.client import APIS, check_device_name, find_devices
from explorer.run.remote.client import NAME_A_PYTHON, facts_of
from explorer.run.remote.hosts import is_remote, parse_host
from explorer.run.result import REFERENCE

_PACKAGES = {
    "iree-base-compiler": "stepping and compiling",
    "numba-cuda-mlir": "the passes to NVVM and LLVM, and PTX (Linux only)",
    "cuda-bindings": "running PTX (Linux only)",
    "z3-solver": "proofs",
    "streamlit": "the app",
    "pygraphviz": "graphs",
}
_PROGRAMS = {"spirv-val": "checks SPIR-V binaries", "spirv-dis": "shows SPIR-V assembly"}
_FAR_PACKAGES = {
    "numpy": "every run",
    "cuda-bindings": "running PTX",
    "vulkan": "running SPIR-V",
}
_NOT_BUILT_IN = "convert-vector-to-gpu"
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
    _row(True, "passes", f"{len(CATALOGUE)} are built in; `ir-explorer passes` lists them")
    has_more = any(_NOT_BUILT_IN in build.catalogue for build in find_builds())
    where = builds_with(lambda build: _NOT_BUILT_IN in build.catalogue)
    _row(has_more, "other passes", f"optional, such as {_NOT_BUILT_IN}. {where}")
    for program, job in _PROGRAMS.items():
        path = shutil.which(program)
        _row(bool(path), program, path or f"optional; it {job}. Install conda-forge's spirv-tools")
    translator = binaries.find_translator()
    how = f"optional; it reads .spv files: {binaries.HOW_TO_GET}"
    _row(bool(translator), "mlir-translate", translator or how)
    has_sass = sass.is_installed()
    _row(has_sass, "sass", "nvJitLink and nvdisasm" if has_sass else f"optional. {sass.HOW_TO_GET}")
    ssh = shutil.which("ssh")
    _row(bool(ssh), "ssh", ssh or "optional; it runs on other machines. Install OpenSSH's client")
    _list_devices(machine)
    return status


def _offered(program: str | None) -> list[PassInfo]:
    named = [
        PassInfo(name, each.explanation, topic="Pipelines")
        for name, each in NAMED_PIPELINES.items()
    ]
    return by_topic(
        info
        for info in (*named, *catalogue_of(program).values())
        if not (info.refusal or (program and Pass(info.name).needs_built_in))
    )


def _options(info: PassInfo) -> list[Option]:
    return [option for option in info.options if not option.refusal]


def _in_full(info: PassInfo) -> str:
    lines = [info.name, f"  {info.explanation}"]
    if info.runs_on:
        lines.append(f"  It runs on each {in_words(info.runs_on, 'or')}.")
    if info.name in NAMED_PIPELINES:
        lines += [f"    {pass_}" for pass_ in passes_of(info.name)]
    for option in _options(info):
        values = "|".join(option.choices) or "..."
        default = f" (default: {option.default})" * bool(option.default)
        lines += [f"  {option.name}={values}{default}", f"      {option.explanation}"]
    return "\n".join(lines) + "\n"


def _fields(info: PassInfo) -> dict[str, object]:
    keys = "name", "explanation", "default", "choices"
    options = [{key: getattr(option, key) for key in keys} for option in _options(info)]
    return {
        "name": info.name,
        "topic": info.topic,
        "explanation": info.explanation,
        "options": options,
    }


def do_passes(arguments: Namespace) -> int:
    program, word = (
        toolchain_of((arguments.mlir_opt or [None])[-1], ()).mlir_opt,
        arguments.word.lower(),
    )
    infos = _offered(program)
    exact = [info for info in infos if info.name == word]
    found = exact or [
        info for info in infos if word in f"{info.name} {info.topic} {info.explanation}".lower()
    ]
    if not found:
        read_pipeline(word, program)  # it says where such a pass is to be had
    if arguments.json:
        for info in found:
            terminal.write_json(_fields(info))
    else:
        terminal.write(None, _in_full(exact[0]) if exact else "".join(_listed(found)))
    return 0


def _listed(infos: list[PassInfo]) -> Iterator[str]:
    width = max(shutil.get_terminal_size((120, 0)).columns - 46, 30)
    for topic, group in itertools.groupby(infos, lambda info: info.topic):
        rows = (
            f"  {info.name:42} {textwrap.shorten(info.explanation, width, placeholder='...')}"
            for info in group
        )
        yield "\n".join([f"{topic}:", *rows, ""])
