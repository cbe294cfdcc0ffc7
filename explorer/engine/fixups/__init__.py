"""Passes of ours that do what no pass of MLIR does on the way to PTX or SPIR-V.

Each is a function that changes the IR under an op, and yields after each change.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from explorer.ir.read.source import Place


@dataclass(frozen=True)
class Fix:
    """To a step, it is what a rule is."""

    name: str
    equation: str
    kind: str = "lowering"


Fixes = Iterator[tuple[Fix, Any]]
"""Each with the location of the op that it changed."""
Placer = Callable[[Any], Place]
