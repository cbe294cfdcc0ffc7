"""A kernel's arguments as its PTX takes them, for the CUDA driver and for the CPU alike."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from explorer.evaluate.ptx.tensor_maps import Tiled
from explorer.hardware.tensor_map import SETTINGS, element_bytes
from explorer.ir.types import type_of
from explorer.kernels.kernel import Kernel, Parameter
from explorer.run.devices.driver import Passed

_REALS = {"f16": "FLOAT16", "bf16": "BFLOAT16", "f32": "FLOAT32", "f64": "FLOAT64"}


def whole(parameter: Parameter, array: np.ndarray) -> Passed:
    if not parameter.is_array:
        return Passed(array)
    unit = array.itemsize if parameter.tensor_map else 1
    strides = tuple(unit * math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim))
    return Passed(array, 0, 0, array.shape, strides, parameter.element, parameter.tensor_map)


def _data_type(element: str) -> str:
    """Only a reduction tells signed from unsigned, and the driver has signed types for it alone."""
    bits, type_ = 8 * element_bytes(element), type_of(element)
    is_signed = bits >= 32 and not (type_.is_unsigned or type_.is_float)
    return _REALS.get(element, f"{'' if is_signed else 'U'}INT{bits}")


def _tiled(passed: Passed, address: int) -> Tiled:
    wanted, sizes = passed.tensor_map, passed.sizes
    assert wanted is not None
    order = "interleave", "swizzle", "l2promo", "oob"
    settings = (SETTINGS[key].index(getattr(wanted, key)) for key in order)
    shape = sizes[::-1], passed.strides[-2::-1], wanted.box[::-1], (1,) * len(sizes)
    return Tiled(_data_type(passed.element), address, *shape, *settings)


def parameter_bytes(
    kernel: Kernel,
    arguments: Sequence[Passed],
    buffers: Sequence[int],
    encode: Callable[[str, Tiled], bytes],
    upload: Callable[[np.ndarray], int],
) -> list[bytes]:
    """For each parameter of the PTX. `buffers` has the address of each argument's buffer; `encode`
    takes a name and makes its tensor map, and `upload` puts that on the device."""
    found: list[bytes | int] = []
    for parameter, passed, buffer in zip(kernel.parameters, arguments, buffers, strict=True):
        address = buffer + (passed.start or 0)
        if passed.start is None:
            found.append(passed.data.tobytes().ljust(8, b"\0"))
        elif passed.tensor_map:
            data = encode(parameter.name, _tiled(passed, address))
            found.append(data if kernel.maps_by_value else upload(np.frombuffer(data, "u1")))
        elif parameter.kind == "pointer":
            found.append(address)
        else:  # even a static memref has all of these
            found += address, address, passed.offset, *passed.sizes, *passed.strides
    return [
        word if isinstance(word, bytes) else (word % 2**64).to_bytes(8, "little") for word in found
    ]
