"""Run and time SPIR-V through Vulkan."""

import contextlib
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Dim3, Parameter
from explorer.run.data import dtype_of
from explorer.run.devices.driver import Globals, Loaded, Passed
from explorer.run.devices.vulkan_devices import PhysicalDevice, physical_devices
from explorer.run.devices.vulkan_pipelines import ComputePipeline, Session
from explorer.run.result import Device, Timing
from explorer.run.status import InKernel
from explorer.workers.child import announce

_DISPATCHES, _WARM_DISPATCHES = 30, 3
_TIMING_US, _RETRY_US = 2_000_000, 10_000_000
_DISPATCHES_IN_A_SAMPLE, _SAMPLE_US = 9, 10_000


def devices() -> list[Device]:
    return [physical.device for physical in physical_devices()]


def choose(bundles: Sequence[Bundle]) -> "_Chosen":
    objections = []
    for physical in physical_devices():
        if (objection := next(filter(None, map(physical.objection, bundles)), None)) is None:
            return _Chosen(physical)
        objections.append(f"{physical.device.name} {objection}")
    raise DeviceError(". ".join(objections))


class _Chosen:
    def __init__(self, physical: PhysicalDevice) -> None:
        self._physical, self.device, self.identity = physical, physical.device, physical.identity
        self._session: Session | None = None

    def load(self, bundle: Bundle, arrays: list[np.ndarray]) -> "_Kernel":
        with _explained(self._physical.vk):
            announce("building the pipeline")
            self._session = self._session or Session(self._physical)
            return _Kernel(ComputePipeline(self._session, bundle, arrays))

    def launch(
        self, bundle: Bundle, arguments: Sequence[Passed], cluster: Dim3, held: Globals
    ) -> "_Kernel":
        parameters = bundle.kernel.parameters
        buffers = [id(argument.data) for argument in arguments if argument.start is not None]
        is_one_each = len(parameters) == len(arguments) and len(set(buffers)) == len(buffers)
        if cluster != (1, 1, 1) or not is_one_each:
            raise InputError(
                "Vulkan has no clusters, and binds one buffer to each argument; try --device cpu"
            )
        parameters = tuple(map(_packed, parameters, arguments))
        bundle = replace(bundle, kernel=replace(bundle.kernel, parameters=parameters))
        return self.load(bundle, list(map(_bound, parameters, arguments)))


def _packed(parameter: Parameter, passed: Passed) -> Parameter:
    """A shader without narrow integers picks them out of whole words, so the bytes can stay."""
    is_whole_words = (passed.data.nbytes - (passed.start or 0)) % 4 == 0
    is_narrow = passed.element in ("i8", "i16") and is_whole_words
    return replace(parameter, kind="buffer") if is_narrow and parameter.slot else parameter


def _bound(parameter: Parameter, passed: Passed) -> np.ndarray:
    """The shader indexes from the memref's base, with the layout that its type has."""
    if parameter.kind == "unsupported":
        raise InputError(f"{parameter.name} cannot be supplied: it is {parameter.element}")
    if passed.start is None and passed.data.itemsize == 8:  # an index has 32 bits there
        return passed.data.astype(f"u{dtype_of(parameter.element).itemsize}")
    return passed.data[passed.start :]


class _Kernel(Loaded):
    def __init__(self, pipeline: ComputePipeline) -> None:
        self._pipeline = pipeline
        announce(InKernel.WAITING)
        self._first = pipeline.dispatch(1, with_copies=True)

    def _dispatch(self, count: int) -> list[float]:
        with _explained(self._pipeline.vk):
            return self._pipeline.dispatch(count, with_copies=False)

    def rough_us(self) -> float | None:
        if not self._first:
            return None
        # The first dispatch may include the driver's own compiling.
        return max(*(self._dispatch(1) if self._first[0] < _RETRY_US else self._first), 1)

    def sampler(self, rough_us: float) -> tuple[Callable[[], float], str]:
        """The first dispatch of a submission finds the device idle, so take a median of several."""
        count = int(np.clip(_SAMPLE_US // rough_us, 1, _DISPATCHES_IN_A_SAMPLE))
        each = f"medians of {count} dispatches" if count > 1 else "dispatches"
        return lambda: statistics.median(self._dispatch(count)), f"{each} between Vulkan timestamps"

    def timing(self) -> Timing | None:
        if (rough_us := self.rough_us()) is None:
            return None
        count = int(np.clip(_TIMING_US // rough_us, 1, _DISPATCHES))
        warm = _WARM_DISPATCHES if count == _DISPATCHES else 0
        samples = self._dispatch(warm + count)[warm:]
        return Timing(tuple(samples), f"{count} dispatches between Vulkan timestamps")


@contextlib.contextmanager
def _explained(vk: Any) -> Iterator[None]:
    try:
        yield
    except vk.VkErrorDeviceLost:
        raise DeviceError("the kernel faulted or hung, and Vulkan lost the device") from None
    except vk.VkError as error:
        kind = type(error).__name__
        raise DeviceError(f"the Vulkan driver refuses the kernel ({kind})") from None
