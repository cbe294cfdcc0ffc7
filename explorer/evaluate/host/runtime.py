"""The functions that lowered host code calls: C's, and those of MLIR's runtime for CUDA."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.host import library
from explorer.evaluate.host.conventions import unranked
from explorer.evaluate.host.layouts import layout_of
from explorer.evaluate.host.llvm import address_of, loaded
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.ops.table import adder
from explorer.evaluate.values import Value, uniform
from explorer.hardware.tensor_map import SETTINGS, TensorMap
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, type_of

if TYPE_CHECKING:
    from explorer.evaluate.host.lowered import LoweredHost

_FUNCTIONS: dict[str, Handler] = {}
_function = adder(_FUNCTIONS)
_DATA_TYPES = ("ui8", "ui16", "ui32", "i32", "ui64", "i64", "f16", "f32", "f64", "bf16")
"""In the order of `CUtensorMapDataType`. Those after them flush or round."""
_PRINTED = {
    f"printMemref{name.upper()}": name
    for name in ("i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64")
}
_WRAPPED = "_mlir_ciface_"


def external(op: Op) -> Handler:
    name = op.attributes.get("callee", "@")[1:]
    if element := _PRINTED.get(name.removeprefix(_WRAPPED)):
        return functools.partial(_print_memref, element)
    if (function := _FUNCTIONS.get(name)) is None:
        raise NoSemanticsError(f"@{name}" if name else "a call of a pointer")
    if function.__code__.co_argcount != 1 + len(op.operands):
        raise NoSemanticsError(f"@{name} with {len(op.operands)} arguments")
    return lambda host, _, *values: function(host, *values)


def _print_memref(element: str, host: LoweredHost, op: Op, *given: Value) -> None:
    """A wrapper for C takes a pointer to the pair that the function itself takes."""
    if len(given) == 1:
        pair = loaded(host, address_of(given[0]), layout_of("struct<(i64, ptr)>"))
        given = tuple(map(Value, pair.bits.T))
    call = replace(op, operand_types=(type_of(f"memref<*x{element}>"),))
    library.print_memref(host, call, unranked(host, *given))


@_function("printString")
def _print_string(host: LoweredHost, pointer: Value) -> None:
    data = host.read_bytes(address_of(pointer)).tobytes()
    host.world.print(data.partition(b"\0")[0].decode(errors="replace"))


@_function("puts")
def _puts(host: LoweredHost, pointer: Value) -> None:
    _print_string(host, pointer)
    host.world.print("\n")


@_function("abort")
def _abort(host: LoweredHost) -> None:
    host.fail(0, "the program aborts")


@_function("malloc")
def _malloc(host: LoweredHost, size: Value) -> Value:
    return uniform(host.add_buffer("a buffer from malloc", "host", int(size.bits[0])))


@_function("free")
def _free(host: LoweredHost, pointer: Value) -> None:
    host.free(pointer.signed)


@_function("mgpuStreamCreate mgpuEventCreate")
def _create(host: LoweredHost) -> Value:
    return uniform(host.streams.new())


@_function("mgpuStreamDestroy mgpuEventDestroy")
def _destroy(host: LoweredHost, handle: Value) -> None:
    host.work_of([handle])
    del host.streams.handles[address_of(handle)]


@_function("mgpuStreamSynchronize mgpuEventSynchronize")
def _synchronize(host: LoweredHost, handle: Value) -> None:
    host.streams.wait(host.work_of([handle]))


@_function("mgpuEventRecord")
def _record(host: LoweredHost, event: Value, stream: Value) -> None:
    host.work_of([event])
    host.streams.handles[address_of(event)] = host.work_of([stream])


@_function("mgpuStreamWaitEvent")
def _wait_for_event(host: LoweredHost, stream: Value, event: Value) -> None:
    host.streams.handles[address_of(stream)] = host.work_of([stream, event])


@_function("mgpuMemAlloc")
def _allocate(host: LoweredHost, size: Value, _: Value, is_shared: Value) -> Value:
    space = "registered" if is_shared.bits[0] else "device"
    return uniform(host.add_buffer("a buffer from mgpuMemAlloc", space, int(size.bits[0])))


@_function("mgpuMemFree")
def _free_on_device(host: LoweredHost, pointer: Value, _: Value) -> None:
    host.free(pointer.signed)


@_function("mgpuMemcpy")
def _copy(host: LoweredHost, target: Value, source: Value, size: Value, stream: Value) -> None:
    with host.on_stream("copy", stream):
        data = host.read_bytes(address_of(source), int(size.bits[0]))
        host.write_bytes(address_of(target), data)


def _setter(word: str) -> Callable[..., None]:
    def fill(host: LoweredHost, target: Value, value: Value, count: Value, stream: Value) -> None:
        host.afford(int(count.bits[0]))
        with host.on_stream("memset", stream):
            words = np.repeat(value.bits.astype(word), int(count.bits[0]))
            host.write_bytes(address_of(target), words.view("u1"))

    return fill


_FUNCTIONS.update(mgpuMemset16=_setter("u2"), mgpuMemset32=_setter("u4"))


@_function("mgpuMemHostRegisterMemRef")
def _register(host: LoweredHost, rank: Value, descriptor: Value, element_size: Value) -> None:
    host.register(unranked(host, rank, descriptor), int(element_size.bits[0]))


@_function("mgpuMemHostUnregisterMemRef")
def _unregister(_: LoweredHost, rank: Value, descriptor: Value, element_size: Value) -> None:
    """As `gpu.host_unregister` is taken here."""


@_function("mgpuSetDefaultDevice")
def _set_device(_: LoweredHost, device: Value) -> None:
    """There is one."""


@_function("mgpuTensorMapEncodeTiledMemref")
def _tensor_map(
    host: LoweredHost,
    rank: Value,
    descriptor: Value,
    data_type: Value,
    interleave: Value,
    swizzle: Value,
    l2promo: Value,
    oob: Value,
    box: Value,
) -> Value:
    """The runtime takes the aligned pointer without the offset, and rows as having no gaps."""

    def case(cases: tuple[str, ...], number: Value) -> str:
        if (at := int(number.bits[0]) % 2**32) >= len(cases):
            raise NoSemanticsError(f"a tensor map with a setting of {at}")
        return cases[at]

    memref = Memref.of(unranked(host, rank, descriptor))
    sizes = loaded(host, address_of(box), layout_of(f"array<{len(memref.sizes)} x i64>"))
    given = {"interleave": interleave, "swizzle": swizzle, "l2promo": l2promo, "oob": oob}
    settings = {key: case(cases, given[key]) for key, cases in SETTINGS.items()}
    tensor_map = TensorMap(tuple((sizes.bits[0] % 2**32).tolist()), **settings)
    strides = [*memref.strides[:-1], np.ones(1, "i8")]
    tensor = Memref(memref.base, np.zeros(1, "i8"), memref.sizes, strides)
    number = host.add_tensor(tensor, type_of(case(_DATA_TYPES, data_type)), tensor_map)
    return uniform(host.address_of_map(number))
