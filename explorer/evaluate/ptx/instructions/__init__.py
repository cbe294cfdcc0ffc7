"""What each instruction computes. Importing a module here adds its rows to the table."""

from explorer.evaluate.ptx.instructions import (
    accesses,
    barriers,
    bits,
    calls,
    comparisons,
    conversions,
    copies,
    integers,
    matrices,
    moves,
    reals,
    warps,
    wgmma,
    wmma,
)
