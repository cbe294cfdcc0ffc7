"""One run of a kernel, and what it leaves."""

import contextlib
import math
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from explorer import limits
from explorer.analysis.check.kernels import callers
from explorer.analysis.check.kernels.changes import is_cooperative
from explorer.errors import InputError
from explorer.evaluate.control import Handler
from explorer.evaluate.findings import Hazard
from explorer.evaluate.gpu import threads
from explorer.evaluate.gpu.grid import Launched, Shape
from explorer.evaluate.gpu.strict import Strict
from explorer.evaluate.memory import Part, Space
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.runner import World
from explorer.evaluate.values import Array, Value, numbers
from explorer.hardware.model import Role
from explorer.hardware.ops import row_of
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind
from explorer.kernels.bundle import Bundle
from explorer.run.data import make_inputs, on_device
from explorer.run.devices import cpu
from explorer.workers.child import announce

REFERENCE = cpu.Reference(seconds=limits.SECOND_OPINION_SECONDS)
_RARITY = 8


class Data(Enum):
    PLAIN = auto()
    WHOLE = auto()
    """Floats are rounded to small integers, on which sums and products are exact."""
    EDGES = auto()
    """A few elements are NaNs, infinities and zeros, or the ends of an integer's range."""

    def made_of(self, name: str, values: Array) -> Array:
        if self is Data.PLAIN or not values.ndim or values.dtype.kind == "b":
            return values
        is_float = values.dtype.kind == "f"
        if self is Data.WHOLE:
            return np.rint(np.fmod(values, 1) * 2) if is_float else values
        half = 2 ** (8 * values.itemsize - 1)
        edges = [np.nan, np.inf, -np.inf, 0.0, -0.0] if is_float else [-half, half - 1, -1, 0]
        random = np.random.default_rng(zlib.crc32(name.encode()))
        picks = random.integers(0, _RARITY * len(edges), values.shape, "u1")
        rare = np.array(edges).astype(values.dtype)[picks % len(edges)]
        return np.where(picks < len(edges), rare, values)


@dataclass(frozen=True)
class How:
    data: Data = Data.PLAIN
    is_strict: bool = False
    is_traced: bool = False
    caller: bool | None = None
    """For a function, unless it is None: as `callers.called` takes it."""


PLAINLY = How()


@dataclass
class Outcome:
    arrays: dict[str, Array] = field(default_factory=dict)
    elements: dict[str, str] = field(default_factory=dict)
    printed: str = ""
    hazards: Sequence[Hazard] = ()
    fault: str = ""
    """Why it stopped, if that is the kernel's fault."""
    has_output: bool = False
    """Whether it left anything but zeros and what it was given."""
    reached: set[int] = field(default_factory=set)
    """The lines whose ops some thread ran."""
    depends_on_order: bool = False
    doubt: str = ""
    slack: dict[str, Array] = field(default_factory=dict)
    """These two are from a strict run, as in `Launched`."""
    requests: tuple[str, ...] = ()
    """Of a host: its launches and registrations, in words."""
    trace: int = 0
    """From a traced run: a digest of its accesses, and of the operands of its cooperative ops."""

    @property
    def is_clean(self) -> bool:
        return not (self.fault or self.hazards)

    def finish(self, inputs: Mapping[str, Array], finals: Mapping[str, Array]) -> None:
        self.arrays |= finals
        self.has_output = any(
            ((array != inputs.get(name, 0)) & (array != 0)).any()
            for name, array in self.arrays.items()
        )


@contextlib.contextmanager
def watched(outcome: Outcome, how: How) -> Iterator[type[threads.Threads]]:
    """A machine that tells `outcome` what it does."""

    class Watched(Strict if how.is_strict else threads.Threads):  # pyright: ignore[reportGeneralTypeIssues]
        def __init__(self, launched: Launched, *rest: object) -> None:
            super().__init__(launched, *rest)  # pyright: ignore[reportArgumentType]
            self.visited, launches[:] = visited, [launched]

        def call(self, function: Op, arguments: Sequence[Value]) -> list[Value]:
            if function not in entered:
                entered.add(function)
                outcome.depends_on_order |= threads.depends_on_order(function)
            call = partial(super().call, function, arguments)
            is_alone = how.caller is None
            results = (
                call()
                if is_alone
                else callers.called(self, function, arguments, call, bool(how.caller))
            )
            for at, (value, type_) in enumerate(zip(results, _returned(function), strict=False)):
                bits = np.broadcast_to(value.bits, (self.lanes, *value.bits.shape[1:]))
                own = bits[: math.prod(self.launch.block)]
                outcome.arrays[f"result {at} by thread"] = numbers(Value(own), type_)
                outcome.elements[f"result {at} by thread"] = type_.scalar
                if value.taint is not None and value.taint.any():
                    launches[0].doubt = "a result is poison"
                elif value.slack is not None:
                    outcome.slack[f"result {at} by thread"] = value.slack.max(keepdims=True).ravel()
            return results

    class Traced(Watched):
        def note(self, *arrays: Array | None) -> None:
            for array in (own for own in arrays if own is not None):
                outcome.trace = zlib.crc32(np.ascontiguousarray(array).tobytes(), outcome.trace)

        def notice(self, part: Part, lanes: Array, words: Array | None) -> None:
            self.note(part.indices, lanes, part.words[part.indices] if words is None else words)
            super().notice(part, lanes, words)

        def handler(self, op: Op) -> Handler:
            handler = super().handler(op)

            def noting(own: Traced, op: Op, *values: Value) -> Any:
                own.note(own.mask, *(own.each(value.bits)[own.mask] for value in values))
                return handler(own, op, *values)

            is_told_by_accesses = row_of(op.name).role is Role.TMA
            return noting if is_cooperative(op.name) and not is_told_by_accesses else handler

    visited, entered, launches = set(), set[Op](), list[Launched]()
    try:
        yield Traced if how.is_traced else Watched
    except InputError as error:
        outcome.fault = error.message
    outcome.reached = {op.line for run in visited for op in run.ops}
    for launched in launches:
        outcome.hazards = tuple(launched.world.warnings.values())
        outcome.printed, outcome.doubt = "".join(launched.world.printed), launched.doubt
        known = launched.slack.items()
        outcome.slack |= {own.name: slack for own, slack in known if own.space == "device"}


def _returned(function: Op) -> Sequence[Type]:
    ends = (op for op in function.children() if op.name in ("func.return", "gpu.return"))
    return next((op.operand_types for op in ends), ())


def run_bundle(bundle: Bundle, how: How = PLAINLY, function: Op | None = None) -> Outcome:
    """`function` is the gpu.func that a bundle of SPIR-V was made from, to run in its place."""
    inputs = dict(zip(bundle.elements, make_inputs(bundle), strict=True))
    inputs = {name: how.data.made_of(name, own) for name, own in inputs.items()}
    (arrays, read_back), outcome = on_device(bundle, inputs), Outcome(elements={**bundle.elements})
    launch = bundle.launch
    if function and launch.grid and launch.block:
        subgroup = bundle.kernel.subgroup or cpu.vulkan_subgroup(function, launch.block)
        shape = Shape(launch.grid, launch.block, subgroup=subgroup, is_vulkan=True)
        run_function(function, shape, dict(zip(inputs, arrays, strict=True)), outcome, how)
    else:
        with watched(outcome, how) as machine:
            loaded = REFERENCE.load(bundle, arrays, machine)
            outcome.hazards, outcome.printed = loaded.warnings, loaded.stdout
    outcome.finish(inputs, read_back())
    return outcome


def with_lines(message: str, moved: Callable[[int], int | None]) -> str:
    """A hazard's words name lines of the text that ran."""
    return re.sub(r"(?<=\bline )\d+", lambda match: str(moved(int(match[0])) or "?"), message)


def run_function(
    function: Op,
    shape: Shape,
    given: Mapping[str, Array | Value],
    outcome: Outcome,
    how: How,
) -> None:
    """In place, on arrays as a device holds them."""
    world, arguments = World(announce), []
    if len(given) != len(function.parameters):
        raise NoSemanticsError(f"the parameters of @{function.symbol}")
    for (name, own), argument in zip(given.items(), function.body.arguments, strict=False):
        arguments.append(argument_value(world, name, own, argument.type))
    with watched(outcome, how) as machine:
        threads.launch(Launched(world, REFERENCE.budget(), shape), function, arguments, machine)


def argument_value(
    world: World, name: str, given: Array | Value, type_: Type, space: Space = "device"
) -> Value:
    if isinstance(given, Value):
        return given
    if type_.kind is TypeKind.SCALAR and given.itemsize == type_.size:
        return Value(given.reshape(1).view(f"u{given.itemsize}").astype("u8"))
    is_plain = type_.kind is TypeKind.MEMREF and not type_.layout
    if not is_plain or type_.element.size != given.itemsize:
        raise NoSemanticsError(f"a parameter of {type_.text}")
    if given.ndim != len(type_.shape) and type_.shape.count(-1) > 1:
        raise NoSemanticsError(f"a parameter of {type_.text}")
    sizes = given.shape if given.ndim == len(type_.shape) else given.reshape(type_.shape).shape
    return Memref.dense(world.memory.add(name, space, given), sizes).value()
