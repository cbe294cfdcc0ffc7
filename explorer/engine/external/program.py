"""Run an `mlir-opt` once. It sees only text without the user's locations, in an empty folder."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from explorer import limits
from explorer.engine.builds import Build
from explorer.errors import EngineError, Fault, UsageError
from explorer.ir.pipeline import Pipeline, for_mlir_opt
from explorer.passes import INTERPRETER
from explorer.workers.child import announce
from explorer.workers.pool import describe_exit
from explorer.workers.usage import Stopwatch

WITH_LOCATIONS = "--mlir-print-debuginfo", "--mlir-print-local-scope"
LOG_FLAGS = "--profile-actions-to", "--log-actions-to"
"""Given bare, each writes a file, which then comes back."""
BESIDE = "the-file-beside"
"""In a flag, it stands for the path of a file with the text `beside`."""
SPLIT = "\n// -----\n"

_GRACE_SECONDS = 5.0
_LOOK_SECONDS = 0.1
_ERROR = re.compile(r"^(.*?)error: (?:(loc\(.*?\)+): )?(.*)", re.MULTILINE)
_TIME = re.compile(r"^ +([\d.]+) \( *[\d.]+%\)  (\S.*)", re.MULTILINE)


class ProgramLostError(EngineError):
    """`how` completes a sentence: "crashed (SIGSEGV)"."""

    def __init__(self, build: Build, how: str, label: str, fault: Fault = Fault.CRASH) -> None:
        super().__init__(f"{build} {how} while {label}")
        self.how, self.fault = how, fault


@dataclass(frozen=True)
class Output:
    text: str
    messages: str
    failed: bool
    log: str

    def diagnostic(self) -> tuple[str, str]:
        """The first error: where, as the program wrote it, and what."""
        if error := _ERROR.search(self.messages):
            return error[2] or error[1], error[3][:2_000]
        return "", " ".join(self.messages.split())[:2_000] or "it gave no reason"

    def pass_seconds(self) -> float:
        """From the report of `--mlir-timing`."""
        rows = _TIME.findall(self.messages)
        others = ("Parser", "Output", "Rest", "Total")
        return sum(float(seconds) for seconds, name in rows if name.strip() not in others)


def pass_flags(passes: Pipeline) -> list[str]:
    if any(pass_.name == INTERPRETER for pass_ in passes):  # only `transform/` vets a script
        raise UsageError(f"this cannot be asked of a pipeline with {INTERPRETER} on another build")
    return for_mlir_opt(passes)


def _finished(
    process: subprocess.Popen[str], seconds: float
) -> subprocess.CompletedProcess[str] | None:
    """None if it had to be killed."""
    clock = Stopwatch(process.pid)
    while clock.seconds < seconds:
        try:
            printed, messages = process.communicate(timeout=_LOOK_SECONDS)
            return subprocess.CompletedProcess(process.args, process.returncode, printed, messages)
        except subprocess.TimeoutExpired:
            clock.look()
    process.kill()
    return None


def run(
    build: Build,
    text: str,
    flags: Sequence[str],
    label: str,
    *,
    piped: bool = False,
    beside: str = "",
) -> Output:
    """A pass may print, so the IR goes to a file. That is lost if one case of a split input fails,
    while `piped` keeps the others."""
    seconds = limits.pass_seconds(len(text))
    announce(label, seconds + _GRACE_SECONDS)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as source:
        source.write(text.encode(errors="replace"))
        source.seek(0)
        out, log = Path(folder, "out"), Path(folder, "log")  # whole paths, as a wrapper may `cd`
        words = ["--allow-unregistered-dialect", "--mlir-disable-threading"]
        words += [f"{flag}={log}" if flag in LOG_FLAGS else flag for flag in flags]
        if beside:
            (file := Path(folder, "beside.mlir")).write_text(beside, "utf-8", "replace")
            words = [word.replace(BESIDE, str(file)) for word in words]
        with subprocess.Popen(
            [build.program, *words, "-o", "-" if piped else out],
            stdin=source,
            stdout=subprocess.PIPE if piped else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            cwd=folder,
            env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
        ) as process:
            done = _finished(process, seconds)
        if done is None:
            raise ProgramLostError(build, f"did not finish in {seconds:.0f} s", label, Fault.TIME)
        if done.returncode not in (0, 1) or "LLVM ERROR: " in done.stderr:
            raise ProgramLostError(build, describe_exit(done.returncode), label)
        if not (piped or done.returncode or out.exists()):
            raise EngineError(f"{build} wrote no file for -o; a wrapper must pass on all arguments")
        printed, logged = (
            file.read_text("utf-8", "replace") if file.exists() else "" for file in (out, log)
        )
    return Output(done.stdout if piped else printed, done.stderr, done.returncode != 0, logged)
