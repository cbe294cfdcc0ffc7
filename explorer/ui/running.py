"""What a press of Run does, in a thread of its own: wait for the trace, compile, run, and make
ready what will be drawn."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from explorer.analysis.results import compile_step
from explorer.engine.client import POOL
from explorer.errors import InputError
from explorer.kernels.bundle import Bundle
from explorer.kernels.ptx_files import ptx_bundle
from explorer.kernels.sizes import Size, parse_points
from explorer.run.client import APIS, compare_bundles, run_bundle, sweep_bundle
from explorer.run.remote.hosts import HOSTS_VARIABLE
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import devices
from explorer.server.visitors import hosting
from explorer.ui.launching import Setup, offer_of, setup_of
from explorer.ui.views.result import View, result_view
from explorer.ui.views.timing import comparison_view, sweep_view
from explorer.workers.pool import Progress

MODES = {"run": "One step", "before-after": "Before against after", "sweep": "Sweep a size"}
DEVICE, BEFORE, AFTER, SWEPT = "device", "before", "after", "swept"
"""Names of settings."""
_NO_SIZE = (
    "a sweep needs a named size, which the GEMM samples have: a comment such as `// size n: 1024`, "
    "and others that follow it, as `// launch: grid={n/64}` or `// arg %x: random {n}`"
)


class FormError(InputError):
    """The form says what is wrong, for as long as it is."""


def hosts() -> list[str]:
    return list(dict.fromkeys(os.environ.get(HOSTS_VARIABLE, "").splitlines()))


def usual_device() -> str:
    if hosting().device_refusal:
        return "cpu"
    return hosts()[0] if hosts() and not any(devices(api)[0] for api in APIS) else "auto"


def swept_size(setup: Setup, views: Mapping[Hashable, Any]) -> Size:
    if not (sizes := setup.offer.written.sizes):
        raise InputError(_NO_SIZE)
    return next((size for size in sizes if size.name == views.get(SWEPT)), sizes[0])


def usual_points(size: Size) -> str:
    return ", ".join(map(str, size.points))


@dataclass(frozen=True)
class Request:
    """The settings are copies, from when Run was pressed."""

    mode: str
    step: int | None
    """None for the result."""
    chosen: Mapping[Hashable, Any]
    views: Mapping[Hashable, Any]
    allows_wrong: bool

    def carry_out(self, opened: OpenTrace, progress: Progress) -> tuple[list[str], View]:
        """Gives warnings, and what to draw."""
        if self.step is None or self.mode == "before-after" or not opened.shared.parsed.is_set():
            opened.await_end(progress)
        steps, warnings = self._steps(opened)
        setup = setup_of(offer_of(opened, steps[-1]), self.chosen)
        if setup.form.problems:
            raise FormError(setup.form.problems[0])
        device = self.chosen.get(DEVICE) or usual_device()
        label = "the PTX" if opened.is_ptx else f"step {steps[-1]}"
        if self.step is None and not (opened.is_ptx or warnings):
            label = f"the result ({label})"
        build = partial(self._build, opened, setup, device, warnings, progress)
        if self.mode == "sweep":
            size = swept_size(setup, self.views)
            sizes = parse_points(self.views.get(size, usual_points(size)))
            points = sweep_bundle(
                bundle := build(steps[0]), size.name, sizes, device, progress=progress
            )
            return warnings, sweep_view(bundle, label, size.name, points)
        if self.mode == "before-after":
            before, after = map(build, steps)
            comparison = compare_bundles(before, after, device, progress=progress)
            labelled = {f"Before (step {steps[0]})": before, f"After (step {steps[1]})": after}
            return warnings, comparison_view(labelled, comparison, opened.source)
        result = run_bundle(bundle := build(steps[0]), device, progress=progress)
        return warnings, result_view(bundle, result, label, opened.source)

    def _steps(self, opened: OpenTrace) -> tuple[tuple[int, ...], list[str]]:
        if opened.is_ptx and self.mode == "before-after":
            raise InputError("PTX has no steps, so there is no before and after")
        if opened.is_ptx:
            return (0,), []
        trace = opened.trace()
        last = len(trace.steps)
        if self.mode == "before-after":
            return (
                min(self.views.get(BEFORE, 0), last),
                min(self.views.get(AFTER, last), last),
            ), []
        if self.step is None and trace.error:
            return (last,), [f"The passes stop with an error after step {last}, so that step ran."]
        return (last if self.step is None else min(self.step, last),), []

    def _build(
        self,
        opened: OpenTrace,
        setup: Setup,
        device: str,
        warnings: list[str],
        progress: Progress,
        step: int,
    ) -> Bundle:
        if opened.is_ptx:
            return POOL.shared_call(ptx_bundle, opened.source, setup.form.launch)
        compiled = compile_step(
            opened.trace(),
            step,
            launch=setup.form.launch,
            tensor_maps=setup.tensor_maps,
            sass=device != "cpu",
            device="cpu" if device == "cpu" else "auto",
            allow_wrong=self.allows_wrong,
            verdicts=opened.verdicts_until(step),
            progress=progress,
        )
        warnings += [warning for warning in compiled.warnings if warning not in warnings]
        return compiled.bundle
