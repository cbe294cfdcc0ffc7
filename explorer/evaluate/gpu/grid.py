"""A launch. The threads of some blocks run at once, and such batches one after another."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from explorer.errors import InputError
from explorer.evaluate.gpu.races import Races
from explorer.evaluate.memory import Buffer
from explorer.evaluate.runner import Budget, OutOfTimeError, World
from explorer.evaluate.values import Array
from explorer.ir.tree import Op
from explorer.ir.types import format_sizes
from explorer.kernels.kernel import Dim3

MOST_LANES, _MOST_CLUSTER_LANES = 2**14, 2**12


@dataclass(frozen=True)
class Shape:
    grid: Dim3
    block: Dim3
    shared: int = 0
    cluster: Dim3 = (1, 1, 1)
    subgroup: int = 32
    is_vulkan: bool = False
    reaches_host: bool = True
    """Whether the kernel can use any memory of the host, as Vulkan's runner lets it."""
    bound: Mapping[Op, int] = field(default_factory=dict)
    """The address of each SPIR-V buffer, and the word of each spec constant."""

    @property
    def block_lanes(self) -> int:
        """Its threads, in whole subgroups."""
        count = math.prod(self.block)
        return count + -count % self.subgroup


def check_shape(shape: Shape) -> None:
    if min(*shape.grid, *shape.block, *shape.cluster) < 1:
        raise InputError("each size of a launch must be at least 1")
    if math.prod(shape.block) > 1024:
        raise InputError(f"a block may have 1024 threads, not {math.prod(shape.block)}")
    if not shape.is_vulkan and (shape.block[2] > 64 or max(shape.grid[1:]) > 65_535):
        sizes = f"a grid of {format_sizes(shape.grid)} blocks of {format_sizes(shape.block)}"
        limit = "CUDA allows 65,535 blocks along y and z, and 64 threads along z"
        raise InputError(f"{sizes} is too large: {limit}")
    if any(blocks % size for blocks, size in zip(shape.grid, shape.cluster, strict=True)):
        raise InputError(f"the grid {shape.grid} is no multiple of the cluster {shape.cluster}")
    if math.prod(shape.cluster) * shape.block_lanes > _MOST_CLUSTER_LANES:
        raise InputError(f"the CPU reference takes clusters of up to {_MOST_CLUSTER_LANES} threads")


@dataclass
class Launched:
    world: World
    budget: Budget
    shape: Shape
    races: Races = field(default_factory=Races)
    slack: WeakKeyDictionary[Buffer, Array] = field(default_factory=WeakKeyDictionary)
    doubt: str = ""
    """From a strict run: how far each byte's element may rightly be off; and why any may be."""

    def batches(self, lanes: int, line: int) -> Iterator[tuple[int, int]]:
        """The first block and the count of each: whole clusters, of about so many lanes in all."""
        shape, budget, start = self.shape, self.budget, time.monotonic()
        check_shape(shape)
        total, size = math.prod(shape.grid), math.prod(shape.cluster)
        step = max(lanes // (shape.block_lanes * size), 1) * size
        for first in range(0, total, step):
            self.races.next_blocks()
            yield first, min(step, total - first)
            # Blocks may differ much, so give up early only when it is far out of reach.
            spent = time.monotonic() - start
            needed = spent * total / (first + step)
            if spent > budget.seconds / 10 and needed > 10 * budget.seconds:
                message = f"the kernel would take about {needed:,.0f} s, and its budget is"
                raise OutOfTimeError(
                    f"{message} {budget.seconds:.0f} s. {budget.advice}", line or None
                )


def unravelled(index: Array, sizes: tuple[int, ...]) -> Array:
    """x, y and z as rows. x changes fastest."""
    return np.array([index // math.prod(sizes[:axis]) % size for axis, size in enumerate(sizes)])


def identities(shape: Shape, numbers: Array, thread: Array) -> dict[str, Array]:
    """Of those threads in each of those blocks, which are counted cluster by cluster. Each has one
    row or three, and a column for each lane or one for all."""
    block, grid, cluster = (
        np.array(sizes)[:, None] for sizes in (shape.block, shape.grid, shape.cluster)
    )
    which, rank = np.divmod(numbers, cluster.prod())
    clusters = unravelled(which, tuple((grid // cluster).ravel().tolist()))
    threads, within = unravelled(thread, shape.block), unravelled(rank, shape.cluster)
    lane, warp = np.divmod(thread[None], shape.subgroup)[::-1]
    threads, lane, warp, ranks = (
        np.tile(own, len(numbers)) for own in (threads, lane, warp, thread[None])
    )
    each = len(thread) if len(numbers) > 1 else 1
    clusters, within, rank = (own.repeat(each, 1) for own in (clusters, within, rank[None]))
    blocks = clusters * cluster + within
    return {
        "thread_id": threads,
        "block_dim": block,
        "block_id": blocks,
        "grid_dim": grid,
        "global_id": blocks * block + threads,
        "cluster_id": clusters,
        "cluster_dim": grid // cluster,
        "cluster_block_id": within,
        "cluster_dim_blocks": cluster,
        "lane_id": lane,
        "subgroup_id": warp,
        "subgroup_size": np.array([[shape.subgroup]]),
        "num_subgroups": np.array([[shape.block_lanes // shape.subgroup]]),
        "thread_rank": ranks,
        "cluster_rank": rank,
    }
