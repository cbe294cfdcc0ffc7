"""Runs as their callers see them. Each has a fresh process, and waits for the one before."""

from explorer import limits
from explorer.bundle import Bundle
from explorer.errors import DeviceError, InputError
from explorer.run.result import Device, Result
from explorer.workers.pool import Pool, Progress, WorkerLostError

APIS = ("cuda", "vulkan")

_RUNS = Pool("the run", 1, memory=limits.RUN_BYTES, reuse=False)
_QUESTIONS = Pool("the driver", 2, reuse=False)


def check_device_name(device: str) -> None:
    if device not in ("auto", *APIS):
        raise DeviceError(f"there is no device '{device}'; it can be auto, {' or '.join(APIS)}")


def run_bundle(bundle: Bundle, device: str = "auto", *, progress: Progress | None = None) -> Result:
    """Launch the kernel once for its outputs, then time it."""
    check_device_name(device)
    if bundle.kernel.refusal:
        raise InputError(f"{bundle.kernel.name} is not run: {bundle.kernel.refusal}")
    target = bundle.kernel.target
    if device not in ("auto", target):
        raise DeviceError(f"{bundle.kernel.name} runs on {target}; no {device} device can run it")
    try:
        return _RUNS.call("explorer.run.tasks:run", bundle, progress=progress)
    except WorkerLostError as lost:
        hint = ""
        if "kernel" in lost.activity.label:
            is_crash = lost.how.startswith("crashed")
            cause = "an access outside a buffer" if is_crash else "an endless loop or wait"
            hint = f". Look for {cause}, or too large a grid"
        raise DeviceError(lost.message + hint) from None


def find_devices(api: str) -> tuple[Device, ...]:
    """Raises a `DeviceError` that says what is missing, if there is none."""
    try:
        return tuple(_QUESTIONS.call("explorer.run.tasks:devices", api))
    except WorkerLostError as lost:
        raise DeviceError(lost.message) from None
