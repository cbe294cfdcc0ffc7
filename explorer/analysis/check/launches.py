"""In a check, a kernel runs as one arbitrary thread of its launch."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.control import Lowering
from explorer.evaluate.gpu.lanes import BUILT_INS
from explorer.evaluate.values import Value, chosen, uniform, wrap
from explorer.ir.attributes import integer, integers, segments, string, word, workgroup_size
from explorer.ir.lines import FUNCTIONS
from explorer.ir.tree import Argument, Op
from explorer.ir.types import NoSemanticsError, Type, type_of

if TYPE_CHECKING:
    from explorer.analysis.check.execution import Execution

IDS = {"gpu.block_id": "gpu.grid_dim", "gpu.thread_id": "gpu.block_dim"}
_INDEX = type_of("index")
_MOST_THREADS, _MOST_ALONG_Z, _SUBGROUP = 1024, 64, 32


def _start_launch(execution: Execution, op: Op, *sizes: Value) -> None:
    """Pick one thread of the launch."""
    for index, size in enumerate(sizes):
        name, axis = list(IDS)[index // 3], "xyz"[index % 3]
        execution.undefined(size.signed <= 0, "a size of the launch is not positive")
        wished = execution.inputs.get(f"{name} {axis}", _INDEX, ())
        own = {f"{name} {axis}": Value(wished % size.bits), f"{IDS[name]} {axis}": size}
        for key, value in own.items():
            execution.registers[key] = chosen(
                execution.mask, value, execution.registers.get(key, value)
            )
    threads = math.prod(size.signed.astype("f8") for size in sizes[3:])
    execution.undefined(np.asarray(threads > _MOST_THREADS), "no device has so large a block")


def _stated_sizes(op: Op, what: str) -> tuple[int, ...]:
    """What the IR says of the grid or the block, in any dialect's way."""
    function = next((ancestor for ancestor in op.ancestors() if ancestor.name in FUNCTIONS), op)
    found = [integers(function, f"{prefix}known_{what}_size") for prefix in ("", "gpu.")]
    if what == "block":
        found += [workgroup_size(function)]
        found += [integers(function, "nvvm.reqntid"), integers(function, "nvvm.maxntid")]
        found += [
            integers(mode, "values")
            for mode in (function.parent.body.ops if function.parent else ())
            if "<LocalSize>" in mode.attributes.get("execution_mode", "")
            and mode.attributes["fn"] == f"@{function.symbol}"
        ]
    return next(((*sizes, 1, 1)[:3] for sizes in found if sizes), ())


def _start_kernel(execution: Execution, op: Op) -> None:
    """A launch that the IR allows, and that a device would take."""
    sizes = []
    for name, what in (("gpu.grid_dim", "grid"), ("gpu.block_dim", "block")):
        stated, room = _stated_sizes(op, what), np.full(1, _MOST_THREADS, "u8")
        for index, axis in enumerate("xyz"):
            if stated:
                sizes.append(uniform(stated[index]))
                continue
            most = np.minimum(room, _MOST_ALONG_Z) if axis == "z" else room
            sizes.append(Value(execution.inputs.get(f"{name} {axis}", _INDEX, ()) % most + 1))
            room = room // sizes[-1].bits if what == "block" else room
    mask, execution.mask = execution.mask, np.ones(execution.lanes, bool)
    _start_launch(execution, op, *sizes)
    execution.mask = mask


def identity(execution: Execution, op: Op, name: str, axis: str = "x") -> np.ndarray | None:
    """By the gpu dialect's name. None for what only a launch in clusters has."""
    if not execution.registers:
        _start_kernel(execution, op)

    def read(name: str, axis: str) -> np.ndarray:
        execution.registers_read.add(key := f"gpu.{name} {axis}")
        return execution.registers[key].bits

    def rank() -> np.ndarray:
        x, y, z = (read("thread_id", axis) for axis in "xyz")
        return x + read("block_dim", "x") * (y + read("block_dim", "y") * z)

    derived = {
        "global_id": lambda: (
            read("block_id", axis) * read("block_dim", axis) + read("thread_id", axis)
        ),
        "thread_rank": rank,
        "lane_id": lambda: rank() % _SUBGROUP,
        "subgroup_id": lambda: rank() // _SUBGROUP,
    }
    if f"gpu.{name} {axis}" in execution.registers:
        return read(name, axis)
    return derived[name]() if name in derived else None


def _register(execution: Execution, op: Op) -> Value:
    name = op.name.removeprefix("gpu.")
    bits = identity(execution, op, name, word(op, "dimension") or "x")
    assert bits is not None
    if "upper_bound" in op.attributes:
        most = integer(op, "upper_bound") - name.endswith("_id")
        execution.undefined(bits > most, "it is past its upper_bound")
    return Value(bits)


REGISTERS = dict.fromkeys(
    (*IDS, *IDS.values(), "gpu.global_id", "gpu.lane_id", "gpu.subgroup_id"), _register
)


def built_in(execution: Execution, variable: Op, type_: Type) -> Value | None:
    """What a SPIR-V built-in holds, if that is known."""
    written = variable.attributes.get("built_in") or variable.attributes.get("builtin", '""')
    name = BUILT_INS.get(string(written), "")
    rows = [
        identity(execution, execution.op, name, axis) for axis in ("xyz" if type_.shape else "x")
    ]
    known = [np.broadcast_to(row, execution.lanes) for row in rows if row is not None]
    if not known:
        return None
    return Value(wrap(np.stack(known, 1) if type_.shape else known[0], type_.bits))


def lower_launch(code: Lowering, op: Op) -> None:
    sizes = tuple(name for group in segments(op, op.operands)[1:7] for name in group)
    code.run.steps.append((_start_launch, op.on(sizes)))
    if op.name == "gpu.launch":
        keys = [f"{name} {axis}" for name in (*IDS, *IDS.values()) for axis in "xyz"]
        for key, name in zip(keys, op.body.names, strict=False):
            code.run.steps.append((functools.partial(_launch_argument, key), op.on((), (name,))))
        _define_rest(code, op, op.body.arguments[len(keys) :])
        code.inline(op.regions[0], ())
    elif kernel := op.find(op.attributes["kernel"]):
        if len(kernel.body.names) != len(arguments := segments(op, op.operands)[-2]):
            raise NoSemanticsError("a kernel's memory attributions")
        code.call(op.on(tuple(arguments)), kernel)
    for token in op.results:
        code.run.steps.append((lambda *_: uniform(0), op.on((), (token,))))


def _launch_argument(key: str, execution: Execution, op: Op) -> Value:
    if key.startswith("gpu.thread_id"):
        execution.registers_read.add(key)
    return execution.registers[key]


def _define_rest(code: Lowering, op: Op, arguments: Sequence[Argument]) -> None:
    for index, argument in enumerate(arguments):
        code.run.steps.append(
            (
                lambda execution, _, key=f"launch {index}", type_=argument.type: execution.own(
                    key, type_
                ),
                op.on((), (argument.name,)),
            )
        )
