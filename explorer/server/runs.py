"""A visitor's runs. They outlast the text that they are of, which may come back."""

from dataclasses import dataclass
from typing import Any

from explorer.errors import ExplorerError
from explorer.intake.logs.steps import is_log
from explorer.ir.lexer import code_only
from explorer.kernels.launch_comments import read_launch
from explorer.workers.cache import digest
from explorer.workers.job import Job, attempt


@dataclass(frozen=True)
class Run:
    subject: bytes
    settings: Any
    request: object
    job: Job[Any]


def runnable_part(source: str) -> bytes:
    """Alike for texts that differ only in comments that a run does not read. A result names its
    lines by number, so each must keep its place."""
    if is_log(source) or isinstance(launch := attempt(read_launch, source), ExplorerError):
        return digest(source)
    lines = zip(source.split("\n"), code_only(source).split("\n"), strict=False)
    return digest("\n".join(line[: len(code.rstrip())] for line, code in lines).rstrip(), launch)
