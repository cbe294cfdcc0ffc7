"""Which thread this is, and values that go from lane to lane."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.meetings import lane_bits, member_gate, team_gate
from explorer.evaluate.gpu.table import each_lane, gate, kernel_op
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.ops.vectors import combiner
from explorer.evaluate.values import (
    UNKNOWN,
    Array,
    Value,
    also_tainted,
    chosen,
    in_lanes,
    numbers,
    per_lane,
    signed,
    tainted,
    wrap,
)
from explorer.hardware.model import WARP
from explorer.ir import floats
from explorer.ir.attributes import integer, is_set, word
from explorer.ir.tree import Block, Op
from explorer.ir.types import NoSemanticsError, TypeKind

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads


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
    if threads.is_strict:
        is_open = per_lane(
            ~is_valid | (lane >= (width.signed if width else np.inf)), moved.bits.ndim
        )
        moved = also_tainted(moved, tainted(None, is_open, UNKNOWN))
    return [moved, Value(wrap(is_valid, 1))][: len(op.results)]


@gate("gpu.shuffle")
def _before_shuffle(threads: Threads, _: Op, __: Value, ___: Value, width: Value) -> Array:
    """The first `width` lanes must all come."""
    members = (np.uint64(1) << np.minimum(width.bits, 32)) - np.uint64(1)
    if threads.subgroup != WARP:
        return team_gate(threads, threads.subgroup, needs_all=False)
    is_open = member_gate(threads, members)
    missing = members & lane_bits(threads.alive & ~threads.running)
    if (is_short := threads.mask & is_open & (missing != 0)).any():
        lane = int(is_short.argmax())
        reason = f"a divergent warp-wide op: the lanes {int(missing[lane]):#010x} never come"
        threads.report(Kind.BARRIER, lane, reason)
    return is_open


@gate("nvvm.shfl.sync")
def _members(threads: Threads, _: Op, members: Value, *__: Value) -> Array:
    return member_gate(threads, members.bits)


def shuffled_lanes(kind: str, lane: Array, offset: Array, limits: Array) -> tuple[Array, Array]:
    """Of `shfl.sync`: the lane that each reads, and whether that is the one it asked for. `limits`
    packs the highest lane and, eight bits up, the mask of a segment."""
    step, segment = offset & 31, limits >> 8 & 31
    edge = lane & segment | limits & 31 & ~segment
    sources = {
        "up": lane - step,
        "down": lane + step,
        "bfly": lane ^ step,
        "idx": lane & segment | step & ~segment,
    }[kind]
    is_valid = sources >= edge if kind == "up" else sources <= edge
    return np.where(is_valid, sources, lane), is_valid


@kernel_op("nvvm.shfl.sync")
def _ptx_shuffle(
    threads: Threads, op: Op, _: Value, value: Value, offset: Value, limits: Value
) -> Value:
    if op.types[0].kind is not TypeKind.SCALAR:
        raise NoSemanticsError(f"{op.name} with return_value_and_is_valid")
    lane, kind = threads.ids["lane_id"][0], word(op, "kind")
    return _from_lanes(threads, value, shuffled_lanes(kind, lane, offset.signed, limits.signed)[0])


def _by_region(threads: Threads, body: Block, a: Value, b: Value) -> Value:
    env = dict(zip(body.names, (a, b), strict=True))
    threads.perform([(threads.handler(op), op) for op in body.ops[:-1]], env)
    return env[body.ops[-1].operands[0]]


_IN_ANY_ORDER = ("minnumf", "maxnumf", "minimumf", "maximumf")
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
    if is_set(op, "uniform"):
        absent = (threads.alive & ~threads.mask).reshape(-1, whole).any(1).repeat(whole)
        threads.undefined(absent, "it is marked uniform, and only some of its threads run it")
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
    if threads.is_strict and op.types[0].is_float and kind not in _IN_ANY_ORDER:
        sizes = (np.abs(np.nan_to_num(numbers(own, op.types[0]))).max() for own in (value, total))
        largest = np.full((1,) * total.bits.ndim, max(sizes))
        slack = 4 * size * floats.spacing(largest, op.types[0].scalar)
        return Value(total.bits, total.taint, slack + (0 if total.slack is None else total.slack))
    return total
