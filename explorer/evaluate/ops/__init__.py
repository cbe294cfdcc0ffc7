"""The table of op semantics. Importing a module here adds its rows."""

from explorer.evaluate.ops import (
    accesses,
    complexes,
    composites,
    integers,
    masks,
    matrices,
    memrefs,
    pointers,
    reals,
    streams,
    vectors,
)
from explorer.evaluate.ops.table import HANDLERS, PURE
