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
from explorer.errors import EngineError
from explorer.workers.child import doing
from explorer.workers.pool import describe_exit

WITH_LOCATIONS = "--mlir-print-debuginfo", "--mlir-print-local-scope"
LOG = "log"
"""A flag may name this file, which then comes back."""

_GRACE_SECONDS = 5.0
_ERROR = re.compile(r"^(.*?)error: (?:(loc\(.*?\)+): )?(.*)", re.MULTILINE)
_TIME = re.compile(r"^ +([\d.]+) \( *[\d.]+%\)  (\S.*)", re.MULTILINE)


class ProgramLostError(EngineError):
    """`how` completes a sentence: "crashed (SIGSEGV)"."""

    def __init__(self, build: Build, how: str, label: str) -> None:
        super().__init__(f"{build} {how} while {label}")
        self.how = how


@dataclass(frozen=True)
class Output:
    text: str
    messages: str
    failed: bool
    log: str

    def complaint(self) -> tuple[str, str]:
        """The first error: where, as the program wrote it, and what."""
        if error := _ERROR.search(self.messages):
            return error[2] or error[1], error[3][:2_000]
        return "", " ".join(self.messages.split())[:2_000] or "it gave no reason"

    def pass_seconds(self) -> float:
        """From the report of `--mlir-timing`."""
        rows = _TIME.findall(self.messages)
        others = ("Parser", "Output", "Rest", "Total")
        return sum(float(seconds) for seconds, name in rows if name.strip() not in others)


def run(build: Build, text: str, flags: Sequence[str], label: str) -> Output:
    seconds = limits.pass_seconds(len(text))
    doing(label, seconds + _GRACE_SECONDS)
    plain = "--allow-unregistered-dialect", "--mlir-disable-threading", "-o", "out"
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                [build.program, *plain, *flags],
                input=text,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                cwd=folder,
                env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise ProgramLostError(build, f"did not finish in {seconds:.0f} s", label) from None
        if done.returncode not in (0, 1) or "LLVM ERROR: " in done.stderr:
            raise ProgramLostError(build, describe_exit(done.returncode), label)
        out, log = (
            file.read_text("utf-8", "replace") if file.exists() else ""
            for file in (Path(folder, "out"), Path(folder, LOG))
        )
    return Output(out, done.stderr, done.returncode != 0, log)
