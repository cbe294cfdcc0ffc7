"""The special registers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.values import Array

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

Reading = Callable[["PtxThreads"], Array | int]

_TRIPLES = {
    **{"tid": "thread_id", "ntid": "block_dim", "ctaid": "block_id", "nctaid": "grid_dim"},
    **{"clusterid": "cluster_id", "nclusterid": "cluster_dim"},
    **{"cluster_ctaid": "cluster_block_id", "cluster_nctaid": "cluster_dim_blocks"},
}
_SINGLES = {"laneid": "lane_id", "warpid": "subgroup_id", "cluster_ctarank": "cluster_rank"}
CLOCKS = ("%clock", "%clock_hi", "%clock64", "%globaltimer", "%globaltimer_lo", "%globaltimer_hi")
"""They stand still. A loop may back off by them, but no result may come of them."""
_MASKS = {"eq": (1, 0), "lt": (1, -1), "le": (2, -1), "ge": (-1, 0), "gt": (-2, 0)}


def _identity(name: str, axis: int = 0) -> Reading:
    return lambda threads: threads.ids[name][axis]


def _lane_mask(unit: int, less: int) -> Reading:
    return lambda threads: ((unit << threads.ids["lane_id"][0]) + less) % 2**32


SPECIALS: dict[str, Reading] = {
    **{
        f"%{register}.{letter}": _identity(name, axis)
        for register, name in _TRIPLES.items()
        for axis, letter in enumerate("xyz")
    },
    **{f"%{register}": _identity(name) for register, name in _SINGLES.items()},
    **{f"%lanemask_{name}": _lane_mask(*how) for name, how in _MASKS.items()},
    **dict.fromkeys(CLOCKS, lambda _: 0),
    "%cluster_nctarank": lambda threads: int(np.prod(threads.launch.cluster)),
    "%is_explicit_cluster": lambda threads: int(threads.launch.cluster != (1, 1, 1)),
    "%dynamic_smem_size": lambda threads: threads.launch.shared,
    "%total_smem_size": lambda threads: threads.launch.shared + threads.layout.static_bytes,
}
