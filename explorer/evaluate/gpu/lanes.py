"""Which thread this is, and values that go from lane to lane."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.table import each_lane, kernel_op
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.ops.vectors import combiner
from explorer.evaluate.values import Array, Value, chosen, in_lanes, signed, wrap
from explorer.ir.attributes import integer, word
from explorer.ir.tree import Block, Op
from explorer.ir.types import NoSemanticsError, TypeKind

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Shape, Threads


# The gpu dialect's name, PTX's special register and SPIR-V's built-in. The last two are no ops.
_NAMES = (
    ("thread_id", "tid", "LocalInvocationId"),
    ("block_dim", "ntid", "WorkgroupSize"),
    ("block_id", "ctaid", "WorkgroupId"),
    ("grid_dim", "nctaid", "NumWorkgroups"),
    ("global_id", "", "GlobalInvocationId"),
    ("cluster_id", "clusterid", ""),
    ("cluster_dim", "nclusterid", ""),
    ("cluster_block_id", "cluster.ctaid", ""),
    ("cluster_dim_blocks", "cluster.nctaid", ""),
    ("lane_id", "laneid", "SubgroupLocalInvocationId"),
    ("subgroup_id", "warpid", "SubgroupId"),
    ("subgroup_size", "warpsize", "SubgroupSize"),
    ("num_subgroups", "", "NumSubgroups"),
    ("thread_rank", "", "LocalInvocationIndex"),
    ("cluster_rank", "cluster.ctarank", ""),
)
BUILT_INS = {built_in: name for name, _, built_in in _NAMES}
_REGISTERS = {f"nvvm.read.ptx.sreg.{register}": name for name, register, _ in _NAMES if register}


def unravelled(index: Array, sizes: tuple[int, ...]) -> Array:
    """x, y and z as rows. x changes fastest."""
    return np.array([index // math.prod(sizes[:axis]) % size for axis, size in enumerate(sizes)])


def identities(shape: Shape, blocks: Array, thread: Array) -> dict[str, Array]:
    """`blocks` has each lane's block id, as rows. Each result has one row or three."""
    block, grid, cluster = (
        np.array(sizes)[:, None] for sizes in (shape.block, shape.grid, shape.cluster)
    )
    threads, within = unravelled(thread, shape.block), blocks % cluster
    return {
        "thread_id": threads,
        "block_dim": block,
        "block_id": blocks,
        "grid_dim": grid,
        "global_id": blocks * block + threads,
        "cluster_id": blocks // cluster,
        "cluster_dim": grid // cluster,
        "cluster_block_id": within,
        "cluster_dim_blocks": cluster,
        "lane_id": thread[None] % shape.subgroup,
        "subgroup_id": thread[None] // shape.subgroup,
        "subgroup_size": np.array([[shape.subgroup]]),
        "num_subgroups": np.array([[-(-math.prod(shape.block) // shape.subgroup)]]),
        "thread_rank": thread[None],
        "cluster_rank": (within[0] + cluster[0] * (within[1] + cluster[1] * within[2]))[None],
    }


@kernel_op(" ".join(f"gpu.{name}" for name, _, _ in _NAMES[:-2]))
def _identity(threads: Threads, op: Op) -> Value:
    return Value(wrap(threads.ids[op.name[4:]]["xyz".index(word(op, "dimension"))], 64))


@kernel_op(" ".join(name + axis for name in _REGISTERS for axis in ("", ".x", ".y", ".z")))
def _register(threads: Threads, op: Op) -> Value:
    name, axis = (op.name, "x") if op.name in _REGISTERS else (op.name[:-2], op.name[-1])
    return Value(wrap(threads.ids[_REGISTERS[name]]["xyz".index(axis)], 32))


@kernel_op("gpu.dynamic_shared_memory")
def _dynamic_shared(threads: Threads, _: Op) -> Value:
    return Memref.dense(threads.dynamic_shared(), [threads.launch.shared]).value()


@kernel_op("nvvm.elect.sync spirv.GroupNonUniformElect")
def _elect(threads: Threads, *_: object) -> Value:
    rows = threads.mask.reshape(-1, threads.subgroup)
    return Value(wrap((rows.cumsum(1) == 1).ravel(), 1))


def _from_lanes(threads: Threads, value: Value, sources: Array) -> Value:
    """`sources` counts within the subgroup."""
    own = np.arange(threads.lanes)
    return in_lanes(value, own - own % threads.subgroup + sources % threads.subgroup)


_SHUFFLES = {
    "xor": np.bitwise_xor,
    "down": np.add,
    "up": np.subtract,
    "idx": lambda _, offset: offset,
}
_GROUP = "spirv.GroupNonUniform"
_SPIRV_SHUFFLES = {f"{_GROUP}Shuffle{mode.title()}": mode for mode in ("xor", "down", "up", "")}


@kernel_op(" ".join(["gpu.shuffle", f"{_GROUP}Broadcast", *_SPIRV_SHUFFLES]))
def _shuffle(
    threads: Threads, op: Op, value: Value, offset: Value, width: Value | None = None
) -> list[Value]:
    mode = word(op, "mode") or _SPIRV_SHUFFLES.get(op.name) or "idx"
    lane = threads.ids["lane_id"][0]
    sources = _SHUFFLES[mode](lane, signed(offset.bits, 32) + 0 * lane)
    is_valid = (sources >= 0) & (
        sources < (each_lane(threads, width) if width else threads.subgroup)
    )
    moved = _from_lanes(threads, value, np.where(is_valid, sources, lane))
    return [moved, Value(wrap(is_valid, 1))][: len(op.results)]


@kernel_op("nvvm.shfl.sync")
def _ptx_shuffle(
    threads: Threads, op: Op, _: Value, value: Value, offset: Value, limits: Value
) -> Value:
    """`limits` packs the highest lane and, eight bits up, the mask of a segment."""
    if op.types[0].kind is not TypeKind.SCALAR:
        raise NoSemanticsError(f"{op.name} with return_value_and_is_valid")
    lane, kind = threads.ids["lane_id"][0], word(op, "kind")
    step, segment = offset.signed & 31, limits.signed >> 8 & 31
    edge = lane & segment | limits.signed & 31 & ~segment
    sources = {
        "up": lane - step,
        "down": lane + step,
        "bfly": lane ^ step,
        "idx": lane & segment | step & ~segment,
    }[kind]
    is_valid = sources >= edge if kind == "up" else sources <= edge
    return _from_lanes(threads, value, np.where(is_valid, sources, lane))


def _by_region(threads: Threads, body: Block, a: Value, b: Value) -> Value:
    env = dict(zip(body.names, (a, b), strict=True))
    threads.perform([(threads.handler(op), op) for op in body.ops[:-1]], env)
    return env[body.ops[-1].operands[0]]


_SPIRV_REDUCTIONS = {
    **{"IAdd": "add", "FAdd": "add", "IMul": "mul", "FMul": "mul"},
    **{"FMax": "maxnumf", "FMin": "minnumf"},
    **{"SMax": "maxsi", "SMin": "minsi", "UMax": "maxui", "UMin": "minui"},
    **{"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor"},
}


@kernel_op(
    " ".join(["gpu.subgroup_reduce gpu.all_reduce", *(_GROUP + key for key in _SPIRV_REDUCTIONS)])
)
def _reduce(threads: Threads, op: Op, value: Value, *rest: Value) -> Value:
    """Over the running lanes of a team, from the lowest up."""
    kind = word(op, "op") or _SPIRV_REDUCTIONS.get(op.name.removeprefix(_GROUP))
    operation = word(op, "group_operation") or "Reduce"
    if (
        (not kind and len(op.regions[0]) > 1)
        or rest
        or operation not in ("Reduce", "InclusiveScan")
    ):
        raise NoSemanticsError(f"this form of {op.name}")
    whole = threads.block_lanes if op.name == "gpu.all_reduce" else threads.subgroup
    size, stride = integer(op, "cluster_size", whole), integer(op, "cluster_stride", 1)
    own = np.arange(threads.lanes)
    first = own - own // stride % size * stride
    if kind:
        add = functools.partial(threads.binary, combiner(kind, op.types[0]), op)
    else:
        add = functools.partial(_by_region, threads, op.body)
    total, has_begun = value, np.zeros(threads.lanes, bool)
    for sources in first + np.arange(size)[:, None] * stride:
        counts = threads.mask[sources] & ((sources <= own) | (operation == "Reduce"))
        part = in_lanes(value, sources)
        total = chosen(counts, chosen(has_begun, add(total, part), part), total)
        has_begun |= counts
    return total
