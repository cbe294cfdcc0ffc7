"""What host code asks of a device, apart from launches. All of it happens at once and in order."""

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.accesses import copy, every_element
from explorer.evaluate.ops.memrefs import Memref, allocate, scalar_of
from explorer.evaluate.ops.table import effect
from explorer.evaluate.values import Value, per_lane, rearranged, uniform
from explorer.ir.attributes import segments
from explorer.ir.tree import Op


def tokens(op: Op) -> list[Value]:
    return [uniform(0)] * len(op.results)


@effect("gpu.wait gpu.host_register gpu.host_unregister gpu.set_default_device")
def _nothing(_: Machine, op: Op, *__: Value) -> list[Value]:
    return tokens(op)


@effect("gpu.alloc")
def _allocate(machine: Machine, op: Op, *values: Value) -> list[Value]:
    return [allocate(machine, op, *segments(op, values)[1]), *tokens(op)[1:]]


@effect("gpu.dealloc")
def _free(machine: Machine, op: Op, *values: Value) -> list[Value]:
    machine.free(Memref.of(values[-1]).base)
    return tokens(op)


@effect("gpu.memcpy")
def _copy(machine: Machine, op: Op, *values: Value) -> list[Value]:
    copy(machine, op, values[-1], values[-2])
    return tokens(op)


@effect("gpu.memset")
def _set(machine: Machine, op: Op, *values: Value) -> list[Value]:
    addresses, where = every_element(machine, values[-2], op.operand_types[-2])
    value = rearranged(lambda a: per_lane(a, addresses.ndim), values[-1])
    machine.store(addresses, scalar_of(op.operand_types[-2]), value, where)
    return tokens(op)
