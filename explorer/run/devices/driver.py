"""What `tasks` needs of an API. Its module has `devices()`, and `choose(bundles) -> Chosen`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from explorer.errors import DeviceError
from explorer.evaluate.findings import Counters, Hazard
from explorer.hardware.tensor_map import TensorMap
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Dim3, Resources
from explorer.run.result import Device, Ran, Timing

Globals = dict[str, np.ndarray]
"""The bytes of the globals of one gpu.module, by name."""


@dataclass(frozen=True, eq=False)
class Passed:
    """An argument of a host program's launch: a scalar, or a memref or a tensor in some buffer."""

    data: np.ndarray
    """The scalar's words, or all the bytes of the buffer."""
    start: int | None = None
    """Where the memref or the tensor is based, in bytes."""
    offset: int = 0
    sizes: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    """In elements for a memref, and in bytes for a tensor map."""
    element: str = ""
    tensor_map: TensorMap | None = None


@dataclass(eq=False)
class Loaded:
    """A kernel on a device, launched once already. A device that keeps time has a subclass."""

    stdout: str = ""
    """What it printed, unless that went to C's stdout."""
    warnings: tuple[Hazard, ...] = ()
    resources: Resources | None = None
    ran: Ran | None = None
    """On the CPU."""
    counters: tuple[Counters, ...] = ()
    notes: tuple[str, ...] = ()

    def timing(self) -> Timing | None:
        return None

    def rough_us(self) -> float | None:
        """The time of one launch, to plan by. None if the device keeps no time."""

    def sampler(self, rough_us: float) -> tuple[Callable[[], float], str]:
        """What takes one sample of time, and how. The same `rough_us` gives the same method."""
        raise DeviceError("the CPU reference keeps no time")


class Chosen(Protocol):
    """A device that can run some bundles. It is not used until the first `load`."""

    device: Device
    identity: str
    """Runs with the same identity queue up. A card has the same in every API."""

    def load(self, bundle: Bundle, arrays: list[np.ndarray]) -> Loaded:
        """Launch once, and write the results into `arrays`. A second kernel gets the buffers of
        the first, filled anew, since where a buffer lies changes the time."""
        ...

    def launch(
        self, bundle: Bundle, arguments: Sequence[Passed], cluster: Dim3, held: Globals
    ) -> Loaded:
        """Launch once for a host program, and write the results back into its buffers. The
        kernel's globals start as `held` has them, and are put there as that launch left them."""
        ...
