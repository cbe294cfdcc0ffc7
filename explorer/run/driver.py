"""What `tasks` needs of an API. Its module has `devices()`, and `choose(bundles) -> Chosen`."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from explorer.bundle import Bundle
from explorer.kernel import Resources
from explorer.run.result import Device, Timing


class Loaded(Protocol):
    """A kernel on a device, launched once already."""

    resources: Resources | None

    def timing(self) -> Timing | None: ...

    def rough_us(self) -> float | None:
        """The time of one launch, to plan by. None if the device keeps no time."""

    def sampler(self, rough_us: float) -> tuple[Callable[[], float], str]:
        """What takes one sample of time, and how. The same `rough_us` gives the same method."""
        ...


class Chosen(Protocol):
    """A device that can run some bundles. It is not used until the first `load`."""

    device: Device
    identity: str
    """Runs with the same identity queue up. A card has the same in every API."""

    def load(self, bundle: Bundle, arrays: list[np.ndarray]) -> Loaded:
        """Launch once, and write the results into `arrays`. A second kernel gets the buffers of
        the first, filled anew, since where a buffer lies changes the time."""
        ...
