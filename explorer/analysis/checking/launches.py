"""In a check, a kernel runs as one arbitrary thread of its launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.attributes import integers, segments, word
from explorer.evaluate.control import Lowering
from explorer.evaluate.program import FUNCTIONS, Argument, Op
from explorer.evaluate.types import NoSemanticsError, type_of
from explorer.evaluate.values import Value, chosen, uniform

if TYPE_CHECKING:
    from explorer.analysis.checking.trial import Trial

IDS = {"gpu.block_id": "gpu.grid_dim", "gpu.thread_id": "gpu.block_dim"}
_INDEX = type_of("index")


def _start_launch(trial: Trial, op: Op, *sizes: Value) -> None:
    """Pick one thread of the launch."""
    for index, size in enumerate(sizes):
        name, axis = list(IDS)[index // 3], "xyz"[index % 3]
        trial.undefined(size.signed <= 0, "a size of the launch is not positive")
        wished = trial.inputs.get(f"{name} {axis}", _INDEX, ())
        own = {f"{name} {axis}": Value(wished % size.bits), f"{IDS[name]} {axis}": size}
        for key, value in own.items():
            trial.registers[key] = chosen(trial.mask, value, trial.registers.get(key, value))


def register(trial: Trial, op: Op, key: str = "") -> Value:
    key = key or f"{op.name} {word(op, 'dimension')}"
    if not trial.registers:
        function = next(one for one in op.ancestors() if one.name in FUNCTIONS)
        sizes = [
            uniform(known[axis])
            if known
            else Value(trial.inputs.get(f"{name} {'xyz'[axis]}", _INDEX, ()) % 1024 + 1)
            for name, what in (("gpu.grid_dim", "grid"), ("gpu.block_dim", "block"))
            for known in [
                integers(function, f"known_{what}_size")
                or integers(function, f"gpu.known_{what}_size")
            ]
            for axis in range(3)
        ]
        mask, trial.mask = trial.mask, np.ones(trial.lanes, bool)
        _start_launch(trial, op, *sizes)
        trial.mask = mask
    return trial.registers[key]


def lower_launch(code: Lowering, op: Op) -> None:
    sizes = tuple(name for group in segments(op, op.operands)[1:7] for name in group)
    code.run.steps.append((_start_launch, op.on(sizes)))
    if op.name == "gpu.launch":
        keys = [f"{name} {axis}" for name in (*IDS, *IDS.values()) for axis in "xyz"]
        for key, name in zip(keys, op.body.names, strict=False):
            code.run.steps.append((lambda t, o, key=key: register(t, o, key), op.on((), (name,))))
        _define_rest(code, op, op.body.arguments[len(keys) :])
        code.inline(op.regions[0], ())
    elif kernel := op.find(op.attributes["kernel"]):
        if len(kernel.body.names) != len(arguments := segments(op, op.operands)[-2]):
            raise NoSemanticsError("a kernel's memory attributions")
        code.call(op.on(tuple(arguments)), kernel)
    for token in op.results:
        code.run.steps.append((lambda *_: uniform(0), op.on((), (token,))))


def _define_rest(code: Lowering, op: Op, arguments: Sequence[Argument]) -> None:
    for index, one in enumerate(arguments):
        code.run.steps.append(
            (
                lambda trial, _, key=f"launch {index}", type_=one.type: trial.given(key, type_),
                op.on((), (one.name,)),
            )
        )
