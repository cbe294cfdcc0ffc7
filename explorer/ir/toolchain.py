"""What a trace runs on, besides its source and its pipeline."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

StrPath = str | os.PathLike[str]

BUILT_IN = "built-in"
"""Names the built-in engine wherever a program can be named."""


@dataclass(frozen=True)
class Toolchain:
    """Paths come from the command line or the library's caller, never from the page or a link."""

    mlir_opt: str | None = None
    """Another build of MLIR, in place of the built-in engine."""
    rules: tuple[str, ...] = ()
    """Python files with the user's own rules."""


def toolchain_of(mlir_opt: StrPath | None, rules: StrPath | Iterable[StrPath]) -> Toolchain:
    """With whole paths, as a worker may have started in another folder."""
    files = [rules] if isinstance(rules, str | os.PathLike) else rules
    program = None if mlir_opt in (None, BUILT_IN) else os.fspath(mlir_opt or "")
    if program and os.sep in program:
        program = os.path.abspath(program)
    return Toolchain(program, tuple(dict.fromkeys(os.path.abspath(file) for file in files)))
