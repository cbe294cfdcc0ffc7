"""Run PTX through the CUDA driver. After a fault a process cannot use CUDA again: one run each."""

import ctypes
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.bundle import Bundle
from explorer.errors import DeviceError, InputError
from explorer.kernel import Parameter
from explorer.launch import format_sizes
from explorer.run.result import Device, Timing
from explorer.workers.child import doing

HOW_TO_GET = "PTX runs on an NVIDIA GPU with its driver (libcuda) installed, on Linux"

_TENSOR_MAP_BYTES = 128
_TENSOR_MAP_TYPES = {"f16": "FLOAT16", "bf16": "BFLOAT16", "f32": "FLOAT32", "f64": "FLOAT64"}
_REPLAYS, _WARM_REPLAYS = 30, 3
_LAUNCHES_IN_A_GRAPH = 100
_REPLAY_US, _TIMING_US = 20_000, 3_000_000
_FAULTS = {
    "ILLEGAL_ADDRESS": "the kernel read or wrote outside its buffers",
    "MISALIGNED_ADDRESS": "the kernel used a misaligned address",
    "ILLEGAL_INSTRUCTION": "the kernel ran an illegal instruction, as a bad TMA copy does",
    "LAUNCH_FAILED": "the kernel faulted",
    "LAUNCH_OUT_OF_RESOURCES": "the block needs more registers than the GPU has",
    "UNSUPPORTED_PTX_VERSION": "the driver is too old for PTX 8.3; install 545 or later",
    "OUT_OF_MEMORY": "the GPU has too little free memory",
}


def _driver() -> Any:
    try:
        cu: Any = importlib.import_module("cuda.bindings.driver")
        (status,) = cu.cuInit(0)
    except Exception as error:  # each release of the binding has its own type for a missing driver
        missing = "the cuda-bindings package" if isinstance(error, ImportError) else "a CUDA driver"
        raise DeviceError(f"{missing} is missing. {HOW_TO_GET}") from None
    if status != cu.CUresult.CUDA_SUCCESS:
        raise DeviceError(f"the CUDA driver offers no GPU ({status.name}). {HOW_TO_GET}")
    return cu


def _ok(result: tuple[Any, ...], doing_what: str = "CUDA reports an error") -> Any:
    status = result[0].name
    if status != "CUDA_SUCCESS":
        raise DeviceError(
            f"{_FAULTS.get(status.removeprefix('CUDA_ERROR_'), doing_what)} ({status})"
        )
    return result[1] if len(result) > 1 else None


def _gpus(cu: Any) -> list[tuple[Any, Device, int]]:
    found = []
    for index in range(_ok(cu.cuDeviceGetCount())):
        handle = _ok(cu.cuDeviceGet(index))
        name = _ok(cu.cuDeviceGetName(128, handle)).split(b"\0")[0].decode()
        major, minor = (
            _ok(cu.cuDeviceGetAttribute(getattr(cu.CUdevice_attribute, key), handle))
            for key in (
                f"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_{part}" for part in ("MAJOR", "MINOR")
            )
        )
        found.append((handle, Device("cuda", name, True, f"sm_{major}{minor}"), 10 * major + minor))
    return found


def devices() -> list[Device]:
    return [device for _, device, _ in _gpus(_driver())]


def memref_words(address: int, array: np.ndarray) -> list[int]:
    """A memref, even a static one: allocated, aligned, offset, sizes, strides in elements."""
    strides = [int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim)]
    return [address, address, 0, *array.shape, *strides]


def run(bundle: Bundle, arrays: list[np.ndarray]) -> tuple[Device, Callable[[], Timing]]:
    """Launch once and write the results into `arrays`. The callable times further launches."""
    cu = _driver()
    gpus = _gpus(cu)
    # Code for sm_90a runs on Hopper alone. Code for sm_80 runs on all that came later, too.
    able = [gpu for gpu in gpus if (gpu[2] == 90 if bundle.arch == "sm_90a" else gpu[2] >= 80)]
    if not able:
        have = ", ".join(f"{device.name} ({device.details})" for _, device, _ in gpus) or "no GPU"
        need = "a Hopper GPU (H100, H200)" if bundle.arch == "sm_90a" else "an Ampere GPU or later"
        raise DeviceError(f"code for {bundle.arch} needs {need}; this machine has {have}")
    handle, device, _ = able[0]
    _ok(cu.cuCtxSetCurrent(_ok(cu.cuDevicePrimaryCtxRetain(handle))))
    stream = _ok(cu.cuStreamCreate(0))
    addresses: dict[int, int] = {}
    arguments: list[Any] = []
    for index, (parameter, array) in enumerate(zip(bundle.kernel.parameters, arrays, strict=True)):
        if not parameter.is_array:
            arguments.append((ctypes.c_char * 8).from_buffer_copy(array.tobytes().ljust(8, b"\0")))
            continue
        addresses[index] = address = _upload(cu, array)
        if parameter.kind == "tensor_map":
            encoded = _tensor_map(cu, parameter, address, array)
            if bundle.kernel.maps_by_value:
                arguments.append(
                    (ctypes.c_char * _TENSOR_MAP_BYTES).from_buffer_copy(encoded.tobytes())
                )
                continue
            words = [_upload(cu, encoded)]
        else:
            words = memref_words(address, array)
        arguments += map(ctypes.c_uint64, words)
    doing("loading the PTX")
    launch = _launcher(cu, bundle, arguments, stream)
    doing("waiting for the kernel")
    first_us = _elapsed_us(cu, stream, launch)
    _ok(cu.cuCtxSynchronize())
    for index, address in addresses.items():
        _ok(cu.cuMemcpyDtoH(arrays[index].ctypes.data, address, arrays[index].nbytes))
    return device, lambda: _time(cu, stream, launch, first_us)


def _upload(cu: Any, array: np.ndarray) -> int:
    address = int(_ok(cu.cuMemAlloc(array.nbytes)))
    _ok(cu.cuMemcpyHtoD(address, array.ctypes.data, array.nbytes))
    return address


def _tensor_map(cu: Any, parameter: Parameter, address: int, array: np.ndarray) -> np.ndarray:
    """CUDA takes sizes innermost first, and rank - 1 strides in bytes."""
    wanted = parameter.tensor_map
    assert wanted is not None

    def option(kind: Any, prefix: str, value: str) -> Any:
        return getattr(kind, f"CU_TENSOR_MAP_{prefix}_{value.upper()}")

    element = _TENSOR_MAP_TYPES.get(parameter.element, f"UINT{8 * array.itemsize}")
    strides = [words * array.itemsize for words in memref_words(0, array)[3 + array.ndim : -1]]
    status, encoded = cu.cuTensorMapEncodeTiled(
        option(cu.CUtensorMapDataType, "DATA_TYPE", element),
        array.ndim,
        address,
        [cu.cuuint64_t(size) for size in array.shape[::-1]],
        # At rank 1 there is no stride; an empty list would be a null pointer.
        [cu.cuuint64_t(stride) for stride in strides[::-1] or [0]],
        [cu.cuuint32_t(size) for size in wanted.box[::-1]],
        [cu.cuuint32_t(1)] * array.ndim,
        option(cu.CUtensorMapInterleave, "INTERLEAVE", wanted.interleave.split("_")[-1]),
        option(cu.CUtensorMapSwizzle, "SWIZZLE", wanted.swizzle.split("_")[-1]),
        option(cu.CUtensorMapL2promotion, "L2_PROMOTION", wanted.l2promo.replace("promo", "")),
        cu.CUtensorMapFloatOOBfill(int(wanted.oob == "nan")),
    )
    if status != cu.CUresult.CUDA_SUCCESS:
        raise InputError(
            f"the driver rejects the tensor map of {parameter.name}: a {format_sizes(wanted.box)} "
            f"box over {format_sizes(array.shape)} {parameter.element} ({status.name})"
        )
    return np.frombuffer(ctypes.string_at(encoded.getPtr(), _TENSOR_MAP_BYTES), np.uint8)


def _launcher(cu: Any, bundle: Bundle, arguments: list[Any], stream: Any) -> Callable[[], None]:
    module = _ok(cu.cuModuleLoadData(bundle.code + b"\0"), "the driver cannot compile the PTX")
    function = _ok(cu.cuModuleGetFunction(module, bundle.kernel.name.encode()))
    grid, block, shared = bundle.launch.grid, bundle.launch.block, bundle.launch.shared
    assert grid and block
    most_shared = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    too_much = f"the GPU cannot give a block {shared} bytes of dynamic shared memory"
    _ok(cu.cuFuncSetAttribute(function, most_shared, shared), too_much)
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    refused = f"the GPU refuses a grid of {format_sizes(grid)} blocks of {format_sizes(block)}"

    def launch() -> None:
        table = ctypes.addressof(pointers) if arguments else 0  # keeps `arguments` alive, too
        _ok(cu.cuLaunchKernel(function, *grid, *block, shared, stream, table, 0), refused)

    return launch


def _elapsed_us(cu: Any, stream: Any, work: Callable[[], None]) -> float:
    start, end = _ok(cu.cuEventCreate(0)), _ok(cu.cuEventCreate(0))
    _ok(cu.cuEventRecord(start, stream))
    work()
    _ok(cu.cuEventRecord(end, stream))
    _ok(cu.cuEventSynchronize(end))
    return _ok(cu.cuEventElapsedTime(start, end)) * 1e3


def _time(cu: Any, stream: Any, launch: Callable[[], None], first_us: float) -> Timing:
    """One launch between two events mostly measures the launch, so replay a graph of many."""
    one_us = max(_elapsed_us(cu, stream, launch) if first_us < _TIMING_US else first_us, 1)
    count = int(np.clip(_REPLAY_US // one_us, 1, _LAUNCHES_IN_A_GRAPH))
    replays = int(np.clip(_TIMING_US // (one_us * count), 1, _REPLAYS))
    _ok(cu.cuStreamBeginCapture(stream, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED))
    for _ in range(count):
        launch()
    graph = _ok(cu.cuGraphInstantiate(_ok(cu.cuStreamEndCapture(stream)), 0))
    warm = _WARM_REPLAYS if replays == _REPLAYS else 0
    samples = [
        _elapsed_us(cu, stream, lambda: _ok(cu.cuGraphLaunch(graph, stream))) / count
        for _ in range(warm + replays)
    ]
    return Timing(tuple(samples[warm:]), f"{replays} replays of a CUDA graph of {count} launches")
