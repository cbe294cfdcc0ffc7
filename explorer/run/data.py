"""The values that a kernel starts with, as NumPy arrays laid out as the device reads them."""

import io
import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from explorer import limits
from explorer.errors import InputError
from explorer.hardware.tensor_map import objections
from explorer.ir.types import format_sizes, type_of
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Parameter
from explorer.kernels.launch import Argument, check_shape


def dtype_of(element: str) -> np.dtype:
    """The type of values as people see them. NumPy has no bf16, so that is a rounded float32."""
    if special := {"i1": "?", "bf16": "f4"}.get(element):
        return np.dtype(special)
    scalar = type_of(element)
    kind = "f" if scalar.is_float else "u" if scalar.is_unsigned else "i"
    return np.dtype(f"{kind}{scalar.scalar_size}")


def to_device(values: np.ndarray, element: str) -> np.ndarray:
    """Not `floats.encode`, whose many arrays of float64 are too much for a buffer of 1 GiB."""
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
    elements, size = bundle.elements, 0
    for parameter, argument in pairs:
        _check_supplied(parameter, argument)
        stride = max([dtype_of(elements[parameter.name]).itemsize, *parameter.strides[-1:]])
        size += math.prod(argument.shape) * stride + len(argument.npy)
    if size > limits.BUFFER_BYTES:
        raise InputError(f"the buffers take {size / 2**30:.3g} GiB; the limit is 1 GiB")
    has_unsigned = any("u8" in (need.a, need.b) for need in bundle.kernel.matrices)
    inputs = []
    for parameter, argument in pairs:
        held = replace(parameter, element=elements[parameter.name])
        values = _values(held, argument, bundle.launch.seed, has_unsigned)
        stored = to_device(np.asarray(values, order="C"), held.element)
        shape, tensor_map = as_declared(bundle, parameter, stored).shape, parameter.tensor_map
        if tensor_map and (problems := objections(tensor_map, parameter.element, shape)):
            raise InputError(f"the driver rejects the tensor map of {held.name}: {problems[0]}")
        inputs.append(from_device(stored, held.element))
    return inputs


def _check_supplied(parameter: Parameter, argument: Argument) -> None:
    name = parameter.name
    if parameter.kind == "unsupported":
        raise InputError(
            f"{name} cannot be supplied: it is {parameter.element}. A run can pass only scalars, "
            "and vectors, arrays and structs of them with their strides and offsets"
        )
    if argument.fill == "file" and not argument.npy:
        raise InputError(f"the data of {name} is in a file; give it with --arg {name}=FILE.npy")


def as_declared(bundle: Bundle, parameter: Parameter, stored: np.ndarray) -> np.ndarray:
    """The same bytes, as elements of the size that the parameter's type has. In a Vulkan buffer,
    zeros fill the last of them."""
    if parameter.kind == "pointer":
        return stored
    is_flat = bundle.kernel.target == "vulkan"
    size = to_device(np.zeros(1, dtype_of(parameter.element)), parameter.element).itemsize
    if size == stored.itemsize:
        check_shape(parameter, stored.shape, is_flat)
        return stored
    unit = size * math.prod(extent or 1 for extent in parameter.shape)
    is_open = None in parameter.shape
    filled = stored.nbytes + is_flat * (-stored.nbytes % size)
    if filled % unit if is_open else filled != unit:
        given = f"{format_sizes(stored.shape)}x{bundle.elements[parameter.name]}"
        raise InputError(
            f"{parameter.name} takes {'a multiple of ' * is_open}{unit} bytes, "
            f"and {given} has {stored.nbytes}"
        )
    shape = [extent or -1 for extent in parameter.shape]
    if shape.count(-1) > 1:  # then the given shape decides, but for its last size
        shape = [*stored.shape[:-1], -1]
    if filled > stored.nbytes:
        stored = np.pad(stored.reshape(-1).view("u1"), (0, filled - stored.nbytes))
    try:
        declared = stored.reshape(-1).view(f"u{size}").reshape(shape)
    except ValueError:
        raise InputError(f"a row of {parameter.name} must hold whole {parameter.element}") from None
    check_shape(parameter, declared.shape, is_flat)
    return declared


def on_device(
    bundle: Bundle, inputs: Mapping[str, np.ndarray]
) -> tuple[list[np.ndarray], Callable[[], dict[str, np.ndarray]]]:
    """Copies of the inputs for a kernel to work on, and what reads them as values afterwards."""
    elements, arrays = bundle.elements, []
    stored = {name: to_device(inputs[name], element) for name, element in elements.items()}
    for parameter, (name, own) in zip(bundle.kernel.parameters, stored.items(), strict=True):
        arrays.append(array := as_declared(bundle, parameter, own))
        if array.nbytes > own.nbytes:
            stored[name] = array.reshape(-1).view(own.dtype)[: own.size].reshape(own.shape)
    return arrays, lambda: {name: from_device(stored[name], elements[name]) for name in stored}


def _values(parameter: Parameter, argument: Argument, seed: int, has_unsigned: bool) -> np.ndarray:
    """Beside a product of unsigned matrices, a signless byte may be one of its factors."""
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
            is_natural = parameter.element in ("index", "i8" * has_unsigned)
            return random.integers(0 if is_natural else low, high, shape, dtype)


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
