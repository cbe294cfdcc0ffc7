"""What an engine knows of the change that is to be cut."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.engine.cutting.side import Side
from explorer.ir.ids import Id


class Applied(NamedTuple):
    op: str
    pattern: str
    """Empty for one that has no name in C++ either."""


Patterns = Mapping[Id, Sequence[Applied]]
"""For each old op, in MLIR's order: the patterns that matched on it, and on the ops made for it."""


def is_lowering(pass_name: str, patterns: Patterns | None) -> bool:
    """Some passes translate ops by hand, with no conversion. This only decides names."""
    return patterns is not None or "-to-" in pass_name


@dataclass(frozen=True)
class Cut:
    pass_name: str
    old: Side
    new: Side
    patterns: Patterns | None = None
    """None unless a conversion made the change."""
    illegal: frozenset[Id] = frozenset()
    """The old ops that the conversion could not lower."""
    is_part: bool = False
    """The pass did more than this."""
    rewrites: Patterns = field(default_factory=dict)
    """The patterns that matched outside conversions."""
