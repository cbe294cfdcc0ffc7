"""Run whole kernels on the CPU reference, before and after a suspect step.

An execution follows one thread, so it cannot see a value through shared memory or a shuffle.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from explorer import limits
from explorer.analysis.check.verdict import Counterexample
from explorer.compile.stages import FOR_THE_CPU, Options
from explorer.compile.tasks import compile_kernel, kernels
from explorer.errors import ExplorerError
from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import read_launch
from explorer.run import expect
from explorer.run.data import make_inputs, on_device
from explorer.run.devices import cpu
from explorer.run.pairing import Arrays
from explorer.run.reference import MOST_ELEMENTS

_IR_ALONE = Options(None, False, False, False, "cpu", allow_wrong=True, why_no_code=FOR_THE_CPU)
_MOST_KERNELS, _FEW_BLOCKS = 8, 2
_ROUNDING = 0.05


@dataclass(frozen=True)
class _Outcome:
    buffers: Arrays
    has_warnings: bool


def counterexample(
    before: str, after: str, comments: str, may_round: bool = False
) -> Counterexample | None:
    """A launch that is free of faults and races before the step, and ends otherwise after it.
    `may_round` is for a step that goes over to tensor cores, which keep fewer bits."""
    with contextlib.suppress(ExplorerError):
        for launch in _launches(before, comments):
            if may_round:
                launch = replace(launch, tolerance=max(launch.tolerance or 0, _ROUNDING))
            with contextlib.suppress(ExplorerError):
                if found := _compared(before, after, launch):
                    return found
    return None


def _launches(text: str, comments: str) -> Iterator[Launch]:
    """That of the comments for its kernel, and the default for the others. A large grid is
    first tried with a few blocks, unless the kernel knows its size."""
    written = read_launch(comments).for_cpu()
    for index, kernel in enumerate(kernels(text)[:_MOST_KERNELS]):
        is_described = kernel.name == written.kernel if written.kernel else index == 0
        launch = replace(written if is_described else Launch(), kernel=kernel.name)
        grid = launch.grid or kernel.grid
        x, y, z = (min(size, _FEW_BLOCKS) for size in grid)
        if (x, y, z) != grid and "known_grid_size" not in text:
            yield replace(launch, grid=(x, y, z))
        yield launch


def _compared(before: str, after: str, launch: Launch) -> Counterexample | None:
    old, new = (compile_kernel(text, launch, _IR_ALONE).bundle for text in (before, after))
    elements = sum(math.prod(argument.shape) for argument in old.launch.arguments)
    if old.launch != new.launch or old.elements != new.elements or elements > MOST_ELEMENTS:
        return None
    inputs = dict(zip(old.elements, make_inputs(old), strict=True))
    if (then := _run(old, inputs)).has_warnings:
        return None
    now = _run(new, inputs)
    for name, was in then.buffers.items():
        _, wrong = expect.differences(was, now.buffers[name], old.elements[name], launch.tolerance)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            what = f"{name}[{', '.join(map(str, at))}] at the end"
            values = str(was[at]), str(now.buffers[name][at])
            return Counterexample(f"@{old.kernel.name}", _listed(old.launch), what, *values)
    return None


def _run(bundle: Bundle, inputs: Arrays) -> _Outcome:
    arrays, read_back = on_device(bundle, inputs)
    ran = cpu.Reference(seconds=limits.SECOND_OPINION_SECONDS).load(bundle, arrays)
    return _Outcome(read_back(), bool(ran.warnings))


def _listed(launch: Launch) -> tuple[tuple[str, str], ...]:
    listed = {"grid": format_sizes(launch.grid or ()), "block": format_sizes(launch.block or ())}
    for argument in launch.arguments:
        fill = argument.value if argument.fill == "value" else argument.fill
        listed[argument.name] = f"{fill} {'x'.join(map(str, argument.shape))}".rstrip()
    return tuple(listed.items())
