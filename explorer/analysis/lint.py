"""Lint, as its callers see it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from explorer.compile.client import step_kernels
from explorer.engine.client import POOL, cleaned, trace_passes
from explorer.errors import EngineError, InputError
from explorer.hardware.model import Figure, Role
from explorer.hardware.ops import row_of
from explorer.ir.trace import Finding
from explorer.kernels.launch_comments import read_launch
from explorer.run.client import check_device_name, find_devices
from explorer.workers.pool import WorkerLostError
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.linter import tasks
else:
    tasks = worker_module("explorer.linter.tasks")


def lint(source: str, device: str | None = None) -> tuple[Finding, ...]:
    """What a driver would reject, what would hang, and what MLIR refuses or lowers wrongly. With a
    `device`, also the matrix shapes that it does not list. Raises if the source does not parse."""
    launch = read_launch(source)
    shapes = {argument.name: argument.shape for argument in launch.arguments}
    try:
        arguments = cleaned(source), shapes, launch.block
        findings = POOL.shared_call(tasks.lint, *arguments)
    except WorkerLostError as lost:
        raise EngineError(lost.message) from None
    if device is not None:
        check_device_name(device)
        findings += _unlisted_shapes(source) if device != "cuda" else ()
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: finding.line or 0))


def _unlisted_shapes(source: str) -> Iterator[Finding]:
    trace = trace_passes(source, "")
    try:
        needs = [need for kernel in step_kernels(trace) for need in kernel.matrices]
    except InputError:  # no kernel, so nothing would be asked of a device
        return
    devices = find_devices("vulkan") if needs else ()
    lines = [line for line in trace.listing() if row_of(line.op).role is Role.TENSOR]
    first = min(lines, key=lambda line: row_of(line.op).figure is not Figure.PRODUCT, default=None)
    for need in needs:
        if not any(device.lists(need) for device in devices):
            listed = "; ".join(f"{device.name} lists {device.listed_shapes}" for device in devices)
            message = f"no device here lists the matrix shape {need}: {listed}"
            yield Finding("error", message, *trace.place(first.origin if first else 0))
