"""Runs as their callers see them, on this machine or another."""

from collections.abc import Iterable
from typing import Any

from explorer.errors import DeviceError, ExplorerError, InputError, UsageError, in_words
from explorer.kernels.bundle import Bundle
from explorer.kernels.sizes import MOST_POINTS
from explorer.run import local
from explorer.run.local import Request
from explorer.run.remote import client as remote
from explorer.run.remote.hosts import is_remote, parse_host
from explorer.run.result import Comparison, Device, Point, Result
from explorer.workers.context import current_context
from explorer.workers.job import attempt
from explorer.workers.pool import Progress

APIS = ("cuda", "vulkan")
_LOCAL = ("auto", *APIS, "cpu")


def check_device_name(device: str) -> None:
    if is_remote(device):
        parse_host(device)
    elif device not in _LOCAL:
        names = in_words([*_LOCAL, "ssh://HOST"], "or")
        raise DeviceError(f"there is no device '{device}'; it can be {names}")


def _check(bundles: Iterable[Bundle], device: str) -> str:
    """Returns the device as the machine that has it names it."""
    check_device_name(device)
    for bundle in bundles if device in APIS else ():
        bundle.refuse_devices()
        if (target := bundle.kernel.target) != device:
            message = f"{bundle.kernel.name} runs on {target}; no {device} device can run it"
            raise DeviceError(message)
    return "auto" if is_remote(device) else device


def _ask(device: str, progress: Progress | None, request: Request, *arguments: Any) -> Any:
    """Every request passes here, so this is where a server's refusal of devices holds."""
    progress = progress or (lambda _: None)
    if (context := current_context()) and (refusal := context.visitor.device_refusal):
        if request not in (Request.RUN, Request.COMPARE) or device not in ("auto", "cpu"):
            raise DeviceError(refusal)
        return local.on_reference_alone(request, progress, *arguments[:-1])
    if is_remote(device):
        return remote.ask(parse_host(device), progress, request, *arguments)
    return local.REQUESTS[request](progress, *arguments)


def run_bundle(bundle: Bundle, device: str = "auto", *, progress: Progress | None = None) -> Result:
    """Launch the kernel once for its outputs, then time it; or run the bundle's whole program.
    `auto` falls back to the CPU reference."""
    return _ask(device, progress, Request.RUN, bundle, _check(bundle.kernels, device))


def compare_bundles(
    before: Bundle, after: Bundle, device: str = "auto", *, progress: Progress | None = None
) -> Comparison:
    """Launch both on the inputs of `after`, then time them in turns."""
    if before.kernel.target != after.kernel.target:
        raise InputError(
            f"one kernel runs on {before.kernel.target} and the other on {after.kernel.target}, "
            "whose times are taken in different ways; run each by itself"
        )
    if bool(before.program) != bool(after.program):
        raise InputError("one is a whole program and the other a kernel; name one with --kernel")
    kind = _check(before.kernels + after.kernels, device)
    return _ask(device, progress, Request.COMPARE, before, after, kind)


def sweep_bundle(
    bundle: Bundle,
    name: str,
    sizes: Iterable[int] | None = None,
    device: str = "auto",
    *,
    progress: Progress | None = None,
) -> tuple[Point, ...]:
    """Run at several values of a named size; by default, those in its comment."""
    if bundle.program:
        raise InputError(
            "a whole program sets its own sizes; to sweep, name a kernel with --kernel"
        )
    if _check([bundle], device) == "cpu":
        raise DeviceError("a sweep plots times, and the CPU reference keeps none")
    if sizes is None:
        sizes = next((size.points for size in bundle.launch.sizes if size.name == name), (1,))
    sizes = tuple(map(int, sizes))
    if not 0 < len(sizes) <= MOST_POINTS:
        raise UsageError(f"a sweep takes 1 to {MOST_POINTS} sizes, not {len(sizes)}")
    launches = [attempt(bundle.launch.resized, {name: size}) for size in sizes]
    refusals = [launch for launch in launches if isinstance(launch, ExplorerError)]
    if len(refusals) == len(sizes):  # known before any device is woken
        raise refusals[0]
    return _ask(device, progress, Request.SWEEP, bundle, name, sizes)


def find_devices(api: str, device: str = "auto") -> tuple[Device, ...]:
    """Raises a `DeviceError` that says what is missing, if there is none."""
    return _ask(device, None, Request.DEVICES, api)
