"""What each instruction computes. Importing a module here adds its rows to the table."""

from explorer.evaluate.ptx.instructions import (
    bits,
    comparisons,
    conversions,
    integers,
    matrices,
    moves,
    reals,
    wgmma,
    wmma,
)
