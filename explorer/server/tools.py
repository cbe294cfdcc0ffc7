"""The engines, rules and devices that the page may use. No path comes from the browser."""

import functools
import json
import os
import re
import sys
import threading

from explorer.analysis.hover import known_ops
from explorer.engine.builds import find_builds
from explorer.errors import ExplorerError
from explorer.ir.pipeline import Pipeline, parse_pipeline, with_user_rules
from explorer.ir.toolchain import BUILT_IN, Toolchain, toolchain_of
from explorer.passes import USER_PASS
from explorer.run.client import find_devices
from explorer.server.visitors import hosting
from explorer.shipped import APP, TOOLS_VARIABLE
from explorer.workers.context import HaltedError, JobContext, Visitor
from explorer.workers.job import Job

_OWN_FOLDERS = sys.prefix, str(APP.parent), os.path.expanduser("~")
_looking = threading.Lock()


def _given(kind: str) -> list[str]:
    return json.loads(os.environ.get(TOOLS_VARIABLE, "{}")).get(kind, [])


@functools.cache
def engines() -> dict[str, str]:
    """The label of each, by its program."""
    builds = find_builds(_given("mlir_opt"))
    labels = list(map(str, builds))
    if hosting().is_shared:  # a number tells two alike apart, and shows no path
        counts = [labels[:at].count(label) for at, label in enumerate(labels)]
        labels = [f"{name} #{n + 1}" if n else name for name, n in zip(labels, counts, strict=True)]
    return {BUILT_IN: "Built-in MLIR"} | {
        build.program: label if labels.count(label) == 1 else f"{build.program} ({build.version})"
        for build, label in zip(builds, labels, strict=True)
    }


def given_engines() -> list[str]:
    return [build for build in _given("mlir_opt") if build in engines()]


def rule_files() -> tuple[str, ...]:
    return tuple(_given("rules"))


def lesson_folders() -> tuple[str, ...]:
    return tuple(_given("lessons"))


def with_rules(pipeline: str) -> Pipeline:
    passes = parse_pipeline(pipeline)
    return with_user_rules(passes) if rule_files() else passes


def toolchain_for(pipeline: Pipeline, engine: str) -> Toolchain:
    """On the page the user's rules run only where the list of passes shows them."""
    has_rules = any(pass_.name == USER_PASS for pass_ in pipeline)
    return toolchain_of(engine, rule_files() if has_rules else ())


def file_version(file: str | os.PathLike[str]) -> tuple[object, ...]:
    """Changes when the file is saved."""
    try:
        status = os.stat(file)
    except OSError:  # reading it will say why
        return (file,)
    return file, status.st_ctime_ns, status.st_mtime_ns, status.st_size


def devices(api: str) -> tuple[bool, str]:
    """Whether there is one; and their names, or what is missing."""
    if refusal := hosting().device_refusal:
        return False, refusal
    try:
        with _looking:  # a class arrives at once, and the driver is asked once
            return _devices(api)
    except HaltedError as halt:
        return False, halt.message


@functools.cache
def _devices(api: str) -> tuple[bool, str]:
    try:
        return True, "; ".join(map(str, find_devices(api)))
    except HaltedError:
        raise
    except ExplorerError as error:
        return False, error.message


def op_names() -> list[str] | None:
    """None until they are found. That takes seconds, which no key press may wait for or end."""
    if (job := _op_names()).is_halted:
        _op_names.cache_clear()
        return None
    return [] if isinstance(found := job.outcome(), ExplorerError) else found


@functools.cache
def _op_names() -> Job[list[str]]:
    return Job(JobContext(Visitor()), lambda _: known_ops())


def public(text: str) -> str:
    """On a shared server, with the host's files by their names alone."""
    if not hosting().is_shared:
        return text
    files = [file for file in (*engines(), *rule_files()) if file != BUILT_IN]
    folders = {*map(os.path.dirname, files), *lesson_folders(), *_OWN_FOLDERS} - {"", "/"}
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./-])(?:{longest_first})/", "", text)
