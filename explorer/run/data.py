"""The values that a kernel starts with, as NumPy arrays laid out as the device reads them."""

import io
import math
import re
import zlib

import numpy as np

from explorer import limits
from explorer.bundle import Bundle
from explorer.errors import InputError
from explorer.kernel import Parameter
from explorer.launch import Argument, check_shape
from explorer.tensor_map import objections


def dtype_of(element: str) -> np.dtype:
    """The type of values as people see them. NumPy has no bf16, so that is a rounded float32."""
    if special := {"index": "i8", "i1": "?", "bf16": "f4"}.get(element):
        return np.dtype(special)
    bits = int(re.sub(r"\D", "", element))
    return np.dtype(f"{element[0].replace('s', 'i')}{bits // 8}")


def to_device(values: np.ndarray, element: str) -> np.ndarray:
    if element != "bf16":
        return values.copy()
    bits = values.view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # to the nearest, ties to even
    return np.where(np.isnan(values), 0x7FC0, rounded).astype(np.uint16)


def from_device(stored: np.ndarray, element: str) -> np.ndarray:
    if element != "bf16":
        return stored
    return np.asarray(stored.astype(np.uint32) << 16).view(np.float32)


def make_inputs(bundle: Bundle) -> list[np.ndarray]:
    """One array for each parameter; a scalar's has no dimensions."""
    pairs = list(zip(bundle.kernel.parameters, bundle.launch.arguments, strict=True))
    for parameter, _ in pairs:
        if parameter.kind == "unsupported":
            raise InputError(
                f"{parameter.name} cannot be supplied: it is {parameter.element}. "
                "A run can pass only scalars, and arrays of them with no gaps"
            )
    size = sum(math.prod(a.shape) * dtype_of(p.element).itemsize + len(a.npy) for p, a in pairs)
    if size > limits.BUFFER_BYTES:
        raise InputError(f"the buffers take {size / 2**30:.3g} GiB; the limit is 1 GiB")
    inputs = []
    for parameter, argument in pairs:
        values = np.asarray(_values(parameter, argument, bundle.launch.seed), order="C")
        check_shape(parameter, values.shape, bundle.kernel.target == "vulkan")
        if parameter.tensor_map and (
            problems := objections(parameter.tensor_map, parameter.element, values.shape)
        ):
            raise InputError(
                f"the driver rejects the tensor map of {parameter.name}: {problems[0]}"
            )
        inputs.append(from_device(to_device(values, parameter.element), parameter.element))
    return inputs


def _values(parameter: Parameter, argument: Argument, seed: int) -> np.ndarray:
    dtype, shape = dtype_of(parameter.element), argument.shape
    match argument.fill:
        case "zeros":
            return np.zeros(shape, dtype)
        case "ramp":
            return np.arange(math.prod(shape)).reshape(shape).astype(dtype)
        case "value":
            return np.full(shape, _scalar(parameter, argument.value), dtype)
        case "file":
            return _loaded(parameter, argument.npy)
        case "random":
            # Seeded by name, so that every step of a trace gets the same data.
            random = np.random.default_rng([seed, zlib.crc32(parameter.name.encode())])
            if dtype.kind == "f":
                return np.asarray(random.random(shape, np.float32) * 2 - 1).astype(dtype)
            low, high = {"b": (0, 2), "u": (0, 100), "i": (-100, 100)}[dtype.kind]
            return random.integers(0 if parameter.element == "index" else low, high, shape, dtype)


def _scalar(parameter: Parameter, value: float) -> np.ndarray:
    dtype = dtype_of(parameter.element)
    if dtype.kind == "f":
        return np.array(value, dtype)
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    if not (math.isfinite(value) and value == int(value) and -(2 ** (bits - 1)) <= value < 2**bits):
        raise InputError(f"{parameter.name} is {parameter.element}, which cannot hold {value}")
    return np.array(int(value) % 2**bits, np.uint64).astype(dtype)


def _loaded(parameter: Parameter, npy: bytes) -> np.ndarray:
    try:
        values = np.lib.format.read_array(io.BytesIO(npy), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"the data for {parameter.name} is no .npy array: {error}") from None
    dtype = dtype_of(parameter.element)
    if values.dtype.kind not in "biuf":
        raise InputError(f"the data for {parameter.name} holds {values.dtype}, not real numbers")
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
    if dtype.kind == "f":
        fits = np.array_equal(np.isinf(converted), np.isinf(values))
    else:  # a signless integer takes either sign
        unsigned = converted.view(f"u{dtype.itemsize}")
        fits = bool(np.all((converted == values) | (unsigned == values)))
    if not fits:
        message = f"the {values.dtype} data for {parameter.name} does not fit {parameter.element}"
        raise InputError(message)
    return converted


def block_bytes(members: list[tuple[int, np.ndarray]]) -> bytearray:
    """A struct's bytes, from each member's offset and value."""
    size = max((offset + value.nbytes for offset, value in members), default=1)
    block = bytearray(-(-size // 4) * 4)
    for offset, value in members:
        block[offset : offset + value.nbytes] = value.tobytes()
    return block
