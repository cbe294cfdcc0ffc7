"""Run PTX through the CUDA driver. After a fault a process cannot use CUDA again: one run each."""

import ctypes
import functools
import importlib
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.evaluate.ptx import tensor_maps
from explorer.evaluate.ptx.tensor_maps import Tiled
from explorer.hardware.arches import ARCHES
from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Dim3, Resources
from explorer.run.devices import marshalling
from explorer.run.devices.driver import Globals, Loaded, Passed
from explorer.run.result import Device, Timing
from explorer.run.status import InKernel
from explorer.workers.child import announce

HOW_TO_GET = "PTX runs on an NVIDIA GPU with its driver (libcuda) installed, on Linux"

OLDEST_DRIVER = 12030
"""CUDA 12.3, of driver 545: the first that reads PTX 8.3."""
_GLOBAL = re.compile(rb"^\.visible \.global [^=;\[]*?([\w$]+) ?[\[=;]", re.MULTILINE)
_GENERATIONS = {
    80: "an Ampere GPU",
    90: "a Hopper GPU (H100, H200)",
    100: "a Blackwell GPU of sm_100 (B200)",
    120: "a Blackwell GPU of sm_120 (RTX 50)",
}
_REPLAYS, _WARM_REPLAYS = 30, 3
_LAUNCHES_IN_A_GRAPH = 100
_REPLAY_US, _TIMING_US = 20_000, 3_000_000
_FAULTS = {
    "ILLEGAL_ADDRESS": "the kernel read or wrote outside its buffers",
    "MISALIGNED_ADDRESS": "the kernel used a misaligned address",
    "ILLEGAL_INSTRUCTION": "the kernel ran an illegal instruction, as a bad TMA copy does",
    "LAUNCH_FAILED": "the kernel faulted",
    "LAUNCH_OUT_OF_RESOURCES": "the block needs more registers than the GPU has",
    "UNSUPPORTED_PTX_VERSION": "the driver is too old for this .version of PTX (8.3 needs 545)",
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
    if (version := _ok(cu.cuDriverGetVersion())) < OLDEST_DRIVER:
        have = f"{version // 1000}.{version % 1000 // 10}"
        raise DeviceError(
            f"the driver is for CUDA {have}, and PTX 8.3 needs 12.3: install 545 or later"
        )
    return cu


@functools.cache
def _event_elapsed_time(cu: Any) -> Callable[..., int]:
    """cuda-bindings 13 knows only the form of this call that came with driver 570."""
    found = _ok(cu.cuGetProcAddress(b"cuEventElapsedTime", OLDEST_DRIVER, 0))
    events = [ctypes.c_void_p] * 2
    return ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_float), *events)(found)


def _ok(result: tuple[Any, ...], otherwise: str = "CUDA reports an error") -> Any:
    status = result[0].name
    if status != "CUDA_SUCCESS":
        words = _FAULTS.get(status.removeprefix("CUDA_ERROR_"), otherwise)
        raise DeviceError(f"{words} ({status})")
    return result[1] if len(result) > 1 else None


def _attributes(query: Any, handle: Any, keys: Any, prefix: str, *names: str) -> list[int]:
    return [_ok(query(getattr(keys, f"{prefix}_{name}"), handle)) for name in names]


def _gpus(cu: Any) -> list[tuple[Any, Device, int]]:
    found = []
    for index in range(_ok(cu.cuDeviceGetCount())):
        handle = _ok(cu.cuDeviceGet(index))
        name = _ok(cu.cuDeviceGetName(128, handle)).split(b"\0")[0].decode()
        keys = cu.CUdevice_attribute, "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY"
        major, minor = _attributes(cu.cuDeviceGetAttribute, handle, *keys, "MAJOR", "MINOR")
        found.append((handle, Device("cuda", name, True, f"sm_{major}{minor}"), 10 * major + minor))
    return found


def devices() -> list[Device]:
    return [device for _, device, _ in _gpus(_driver())]


def _capability(arch: str) -> int:
    return int(re.sub(r"\D", "", arch) or 80)


def _runs(arch: str, gpu: int) -> bool:
    """Code for sm_90a runs on sm_90 alone, and that for sm_100f on the later of its family."""
    number = _capability(arch)
    newest = {"a": number, "f": number // 10 * 10 + 9}.get(arch[-1:], gpu)
    return number <= gpu <= newest


def choose(bundles: Sequence[Bundle]) -> "_Gpu":
    cu = _driver()
    able = gpus = _gpus(cu)
    for arch in sorted({bundle.arch for bundle in bundles}, key=_capability, reverse=True):
        if not (able := [gpu for gpu in able if _runs(arch, gpu[2])]):
            have = ", ".join(f"{gpu.name} ({gpu.details})" for _, gpu, _ in gpus) or "no GPU"
            number, is_open = _capability(arch), not arch.endswith(("a", "f"))
            need = _GENERATIONS.get(number, f"a GPU of sm_{number}") + " or later" * is_open
            later = (own for own in ARCHES if _capability(own) > number)
            newer = [own for own in later for *_, gpu in gpus if _runs(own, gpu)]
            advice = f". Compile for {newer[0]}, if that has the kernel's ops" if newer else ""
            raise DeviceError(f"code for {arch} needs {need}; this machine has {have}{advice}")
    return _Gpu(cu, *able[0][:2])


class _Gpu:
    def __init__(self, cu: Any, handle: Any, device: Device) -> None:
        self._cu, self._handle, self.device = cu, handle, device
        self.identity = bytes(_ok(cu.cuDeviceGetUuid(handle)).bytes).hex()
        self._stream: Any = None
        self._buffers: dict[Hashable, int] = {}

    def load(self, bundle: Bundle, arrays: list[np.ndarray]) -> "_Kernel":
        parameters = bundle.kernel.parameters
        pairs = zip(parameters, arrays, strict=True)
        keys = [(parameter.name, array.nbytes) for parameter, array in pairs]
        arguments = list(map(marshalling.whole, parameters, arrays))
        return self._launch(bundle, arguments, keys, bundle.launch.cluster or (1, 1, 1), {})

    def launch(
        self, bundle: Bundle, arguments: Sequence[Passed], cluster: Dim3, held: Globals
    ) -> "_Kernel":
        keys = [(id(argument.data), argument.data.nbytes) for argument in arguments]
        return self._launch(bundle, arguments, keys, cluster, held)

    def _launch(
        self,
        bundle: Bundle,
        arguments: Sequence[Passed],
        keys: Sequence[Hashable],
        cluster: Dim3,
        held: Globals,
    ) -> "_Kernel":
        """Arguments with one key share one buffer on the device, from launch to launch."""
        cu = self._cu
        if self._stream is None:
            _ok(cu.cuCtxSetCurrent(_ok(cu.cuDevicePrimaryCtxRetain(self._handle))))
            self._stream = _ok(cu.cuStreamCreate(0))
        pairs = list(zip(keys, arguments, strict=True))
        buffers = {key: passed.data for key, passed in pairs if passed.start is not None}
        for key, data in buffers.items():
            self._buffers[key] = _upload(cu, data, self._buffers.get(key))
        addresses = [self._buffers.get(key, 0) for key in keys]
        encode, upload = functools.partial(_encode, cu), functools.partial(_upload, cu)
        given = marshalling.parameter_bytes(bundle.kernel, arguments, addresses, encode, upload)
        words = [(ctypes.c_char * len(data)).from_buffer_copy(data) for data in given]
        kernel = _Kernel(cu, self._stream, bundle, words, cluster, self.device, held)
        for key, data in buffers.items():
            _ok(cu.cuMemcpyDtoH(data.ctypes.data, self._buffers[key], data.nbytes))
        return kernel


def _upload(cu: Any, array: np.ndarray, address: int | None = None) -> int:
    address = address or int(_ok(cu.cuMemAlloc(max(array.nbytes, 1))))
    _ok(cu.cuMemcpyHtoD(address, array.ctypes.data, array.nbytes))
    return address


def _encode(cu: Any, name: str, map_: Tiled) -> bytes:
    status, encoded = cu.cuTensorMapEncodeTiled(
        getattr(cu.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_{map_.data_type}"),
        len(map_.sizes),
        map_.address,
        [cu.cuuint64_t(size) for size in map_.sizes],
        # At rank 1 there is no stride; an empty list would be a null pointer.
        [cu.cuuint64_t(stride) for stride in map_.strides or [0]],
        [cu.cuuint32_t(size) for size in map_.box],
        [cu.cuuint32_t(stride) for stride in map_.element_strides],
        cu.CUtensorMapInterleave(map_.interleave),
        cu.CUtensorMapSwizzle(map_.swizzle),
        cu.CUtensorMapL2promotion(map_.l2_promotion),
        cu.CUtensorMapFloatOOBfill(map_.oob_fill),
    )
    if status != cu.CUresult.CUDA_SUCCESS:
        raise InputError(
            f"the driver rejects the tensor map of {name}: a {format_sizes(map_.box[::-1])} "
            f"box over {format_sizes(map_.sizes[::-1])} {map_.data_type} ({status.name})"
        )
    return ctypes.string_at(encoded.getPtr(), tensor_maps.BYTES)


def _launcher(
    cu: Any, function: Any, bundle: Bundle, arguments: list[Any], cluster: Dim3, stream: Any
) -> Callable[[], None]:
    grid, block, shared = bundle.launch.grid, bundle.launch.block, bundle.launch.shared
    assert grid and block
    most_shared = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    too_much = f"the GPU cannot give a block {shared} bytes of dynamic shared memory"
    _ok(cu.cuFuncSetAttribute(function, most_shared, shared), too_much)
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    refused = f"the GPU refuses a grid of {format_sizes(grid)} blocks of {format_sizes(block)}"

    def launch() -> None:
        table = ctypes.addressof(pointers) if arguments else 0  # keeps `arguments` alive, too
        if cluster == (1, 1, 1):
            _ok(cu.cuLaunchKernel(function, *grid, *block, shared, stream, table, 0), refused)
        else:
            config = _in_clusters(cu, (*grid, *block), shared or 0, cluster, stream)
            _ok(cu.cuLaunchKernelEx(config, function, table, 0), f"{refused} in these clusters")

    return launch


def _in_clusters(cu: Any, sizes: Sequence[int], shared: int, cluster: Dim3, stream: Any) -> Any:
    config, attribute = cu.CUlaunchConfig(), cu.CUlaunchAttribute()
    fields = (f"{what}Dim{axis}" for what in ("grid", "block") for axis in "XYZ")
    for name, size in zip(fields, sizes, strict=True):
        setattr(config, name, size)
    attribute.id = cu.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
    dimension = attribute.value.clusterDim
    dimension.x, dimension.y, dimension.z = cluster
    config.sharedMemBytes, config.hStream = shared, stream
    config.attrs, config.numAttrs = [attribute], 1
    return config


def _elapsed_us(cu: Any, stream: Any, work: Callable[[], None]) -> float:
    start, end = _ok(cu.cuEventCreate(0)), _ok(cu.cuEventCreate(0))
    _ok(cu.cuEventRecord(start, stream))
    work()
    _ok(cu.cuEventRecord(end, stream))
    _ok(cu.cuEventSynchronize(end))
    status = _event_elapsed_time(cu)(milliseconds := ctypes.c_float(), int(start), int(end))
    return _ok((cu.CUresult(status), milliseconds.value)) * 1e3


def _resources(cu: Any, function: Any, bundle: Bundle, device: Device) -> Resources:
    keys = cu.CUfunction_attribute, "CU_FUNC_ATTRIBUTE"
    names = "NUM_REGS", "SHARED_SIZE_BYTES", "LOCAL_SIZE_BYTES"
    registers, shared, local = _attributes(cu.cuFuncGetAttribute, function, *keys, *names)
    # The driver does not count spills, but they lie in local memory. Another assembler's count
    # holds only if its code has the same footprint on the same architecture.
    source, spills, known = "the CUDA driver", None if local else 0, bundle.resources
    is_alike = known and (known.registers, known.local_bytes) == (registers, local)
    if known and local and is_alike and bundle.arch.startswith(device.details):
        source, spills = f"{source}, with spills from {known.source}", known.spill_bytes
    return Resources(source, registers, shared, local, spills)


def _global(cu: Any, module: Any, name: bytes) -> tuple[int, int]:
    """Its address and its size."""
    found = cu.cuModuleGetGlobal(module, name)
    return int(_ok(found)), found[2]


class _Kernel(Loaded):
    def __init__(
        self,
        cu: Any,
        stream: Any,
        bundle: Bundle,
        arguments: list[Any],
        cluster: Dim3,
        device: Device,
        held: Globals,
    ) -> None:
        self._cu, self._stream = cu, stream
        announce("loading the PTX")
        module = _ok(cu.cuModuleLoadData(bundle.code + b"\0"), "the driver cannot compile the PTX")
        function = _ok(cu.cuModuleGetFunction(module, bundle.kernel.name.encode()))
        self._launch = _launcher(cu, function, bundle, arguments, cluster, stream)
        self.resources = _resources(cu, function, bundle, device)
        places = {name.decode(): _global(cu, module, name) for name in _GLOBAL.findall(bundle.code)}
        for name in places.keys() & held.keys():
            _upload(cu, held[name], places[name][0])
        announce(InKernel.WAITING)
        self._first_us = _elapsed_us(cu, stream, self._launch)
        _ok(cu.cuCtxSynchronize())
        for name, (address, size) in places.items():  # before timing launches it again
            held[name] = np.empty(size, np.uint8)
            _ok(cu.cuMemcpyDtoH(held[name].ctypes.data, address, size))

    def rough_us(self) -> float:
        if self._first_us >= _TIMING_US:
            return self._first_us
        return max(_elapsed_us(self._cu, self._stream, self._launch), 1)

    def sampler(self, rough_us: float) -> tuple[Callable[[], float], str]:
        """One launch between two events mostly measures the launch, so replay a graph of many."""
        cu, stream, count = self._cu, self._stream, _graph_size(rough_us)
        _ok(cu.cuStreamBeginCapture(stream, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED))
        for _ in range(count):
            self._launch()
        graph = _ok(cu.cuGraphInstantiate(_ok(cu.cuStreamEndCapture(stream)), 0))

        def sample() -> float:
            return _elapsed_us(cu, stream, lambda: _ok(cu.cuGraphLaunch(graph, stream))) / count

        return sample, f"replays of a CUDA graph of {count} launches"

    def timing(self) -> Timing:
        rough_us = self.rough_us()
        replays = int(np.clip(_TIMING_US // (rough_us * _graph_size(rough_us)), 1, _REPLAYS))
        sample, method = self.sampler(rough_us)
        warm = _WARM_REPLAYS if replays == _REPLAYS else 0
        samples = [sample() for _ in range(warm + replays)]
        _ok(self._cu.cuCtxSynchronize())  # flushes what the replays printed
        return Timing(tuple(samples[warm:]), f"{replays} {method}")


def _graph_size(rough_us: float) -> int:
    return int(np.clip(_REPLAY_US // rough_us, 1, _LAUNCHES_IN_A_GRAPH))
