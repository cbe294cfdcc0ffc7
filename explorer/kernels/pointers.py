"""A pointer's type says nothing of what it points at, so its argument does."""

import io
from dataclasses import replace

import numpy as np

from explorer.errors import InputError
from explorer.ir.types import NATIVE
from explorer.kernels.kernel import Kernel, Parameter
from explorer.kernels.launch import Argument, Launch

TENSOR_MAP_BYTES = 128


def open_pointer(name: str) -> Parameter:
    return Parameter(name, "pointer", "i64", default=0)


def open_bytes(name: str, size: int) -> Parameter:
    """A struct or a tensor map, passed by value."""
    return Parameter(name, "scalar", "i8", (size,), default=0)


def is_open(parameter: Parameter) -> bool:
    return parameter.kind == "pointer" or (parameter.kind == "scalar" and bool(parameter.shape))


class ArgumentError(InputError):
    name = ""

    def of(self, name: str) -> "ArgumentError":
        self.name = name
        return self


def bound(kernel: Kernel, launch: Launch) -> Kernel:
    """Each pointer as an array, a tensor map or a plain number, which is null by default."""
    given = {argument.name: argument for argument in launch.arguments}
    parameters, by_value = [], set()
    for parameter in kernel.parameters:
        try:
            parameters.append(now := _bound(parameter, given.get(parameter.name)))
        except InputError as error:
            raise ArgumentError(error.message).of(parameter.name) from None
        if now.tensor_map:
            by_value.add(kernel.maps_by_value if parameter.tensor_map else bool(parameter.shape))
        if len(by_value) > 1:
            message = "a kernel must take all its tensor maps by value, or all by pointer"
            raise ArgumentError(message).of(parameter.name)
    is_by_value = by_value.pop() if by_value else kernel.maps_by_value
    return replace(kernel, parameters=tuple(parameters), maps_by_value=is_by_value)


def _bound(parameter: Parameter, argument: Argument | None) -> Parameter:
    name, is_pointer = parameter.name, parameter.kind == "pointer"
    if argument and argument.tensor_map:
        if not is_pointer and parameter != open_bytes(name, TENSOR_MAP_BYTES):
            raise InputError(f"{name} takes no box: that is for a pointer, or 128 bytes by value")
        element, rank = _element(argument), len(argument.tensor_map.box)
        if argument.shape and len(argument.shape) != rank:
            raise InputError(f"{name} has {len(argument.shape)} sizes, and its box has {rank}")
        return Parameter(
            name, "tensor_map", element, (None,) * rank, tensor_map=argument.tensor_map
        )
    if not is_pointer:
        return parameter
    if argument is None or (argument.fill == "value" and not argument.shape):
        return replace(parameter, kind="scalar")
    return Parameter(name, "pointer", _element(argument), (None,))


def _element(argument: Argument) -> str:
    name = argument.name
    if argument.fill == "file":
        return argument.element or _element_of_file(argument)
    if not (argument.shape and argument.element):
        example = f"{argument.value if argument.fill == 'value' else argument.fill} 128x64xf16"
        raise InputError(f"{name} needs a shape that ends in its element type, as in `{example}`")
    return argument.element


def _element_of_file(argument: Argument) -> str:
    if not argument.npy:
        return "i8"  # a run will ask for the file
    try:
        dtype = np.lib.format.read_array(io.BytesIO(argument.npy), allow_pickle=False).dtype
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"the data for {argument.name} is no .npy array: {error}") from None
    element = f"{dtype.kind.replace('u', 'ui').replace('b', 'i')}{8 * dtype.itemsize}"
    if element not in NATIVE:
        raise InputError(f"the data for {argument.name} holds {dtype}, which no kernel reads")
    return element
