"""What can be run whole: a kernel that compiles, or any function with GPU ops in it."""

import functools
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from explorer.analysis.check.kernels import callers, launches
from explorer.analysis.check.kernels.runs import (
    PLAINLY,
    Data,
    How,
    Outcome,
    run_bundle,
    run_function,
    with_lines,
)
from explorer.analysis.check.version import Version
from explorer.compile.stages import FOR_THE_CPU, Options
from explorer.compile.tasks import compile_kernel
from explorer.errors import DeviceError
from explorer.evaluate.gpu.grid import Shape
from explorer.evaluate.values import Array, Value, words
from explorer.ir.attributes import integers
from explorer.ir.lines import FUNCTIONS
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind, function_types, type_of
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import DEFAULT_SHARED_BYTES, Dim3
from explorer.kernels.launch import Argument, Launch
from explorer.run.data import dtype_of, from_device, to_device
from explorer.run.reference import MOST_ELEMENTS

_TO_PTX = Options(None, False, False, False, "cpu", allow_wrong=True, lines=False)
_IR_ALONE = replace(_TO_PTX, why_no_code=FOR_THE_CPU)
_SIZED = ("known_block_size", "gpu.launch", "nvvm.reqntid", "nvvm.maxntid")
_GRIDDED = ("known_grid_size", "gpu.launch", "cluster")
_LOOPS = ("scf.for", "scf.while", "affine.for", "cf.cond_br", "spirv.mlir.loop")
_AS_KERNEL = ("gpu.kernel", "kernel", "__parallel_region_boundary_for_test")
"""The last is how MLIR's tests of barriers say so."""
_INDICES = (1, 0, 2, 8, 16, 24, 64)
_OPEN_SIZE = 128


class Subject:
    """One side of a step. It keeps its runs, as it is the other side of the next."""

    name: str
    has_callers = is_host = is_too_slow = False
    is_lowered = False
    """Then its lines are not those of the step's listing."""

    def __init__(self) -> None:
        self._runs: dict[tuple[Launch, How], Outcome] = {}

    def run(self, launch: Launch, how: How = PLAINLY) -> Outcome:
        if (key := (launch, how)) not in self._runs:
            if sum(math.prod(argument.shape) for argument in launch.arguments) > MOST_ELEMENTS:
                raise DeviceError("its buffers are too large")
            self._runs[key] = self._run(*key)
        return self._runs[key]

    def _run(self, launch: Launch, how: How) -> Outcome:
        raise NotImplementedError

    @property
    def signature(self) -> object:
        raise NotImplementedError

    def trials(self) -> Iterator[list[Launch]]:
        """Of each list, the first launch that is free of faults counts."""
        raise NotImplementedError

    def larger(self, launch: Launch) -> Launch:
        """For when `launch` does not reach an op."""
        return launch

    def on_more_blocks(self, launch: Launch) -> list[Launch]:
        """Where the grid is open, and the kernel asks for its place in it."""
        return []

    def longer(self, launch: Launch) -> list[Launch]:
        """With loops that go round more often, where the comments name sizes."""
        return []


class Compiled(Subject):
    def __init__(self, text: str, written: Launch, original: Op | None = None) -> None:
        """`original` is a gpu.func that compiling would turn into SPIR-V."""
        super().__init__()
        self._sizes, written = written.sizes, written.for_cpu()
        self.bundle = compile_kernel(text, written, _IR_ALONE).bundle
        self.name, self.text, self.written = f"@{self.bundle.kernel.name}", text, written
        self._original = original if self.bundle.kernel.target == "vulkan" else None

    @property
    def signature(self) -> object:
        return self.bundle.launch, self.bundle.elements

    def _run(self, launch: Launch, how: How) -> Outcome:
        return run_bundle(replace(self.bundle, launch=launch), how, self._original)

    def trials(self) -> Iterator[list[Launch]]:
        kernel, whole, elements = self.bundle.kernel, self.bundle.launch, self.bundle.elements
        blocks = [whole.block]
        is_sized = self.written.block or any(word in self.text for word in _SIZED)
        if kernel.target == "cuda" and not is_sized:
            ops = read_program(self.bundle.ir).walk()
            blocks = launches.blocks_for(next(op for op in ops if op.name in FUNCTIONS))
        if "known_grid_size" not in self.text:
            whole = launches.on_few_blocks(whole)
        # Integers may be indices or counts, which random ones would break.
        floats = {name for name, element in elements.items() if type_of(element).is_float}
        is_open = "gpu.launch" not in self.text
        for launch in dict.fromkeys(launches.variants(whole, self.written, kernel, is_open)):
            fills = dict.fromkeys(launches.stirred(launch, own) for own in ({*elements}, floats))
            fills.setdefault(launches.stirred(launch, floats, ramps=False))
            yield [replace(filled, block=block) for block in blocks for filled in fills]

    def larger(self, launch: Launch) -> Launch:
        return replace(launch, grid=self.bundle.launch.grid)

    def on_more_blocks(self, launch: Launch) -> list[Launch]:
        if self.written.grid or any(word in self.text for word in _GRIDDED):
            return []
        grid = launches.grid_for(read_program(self.bundle.ir))
        return [replace(launch, grid=grid)] * (math.prod(grid) > math.prod(launch.grid or ()))

    def longer(self, launch: Launch) -> list[Launch]:
        has_loops = any(name in self.bundle.ir for name in _LOOPS)
        return launches.enlarged(self.bundle.launch, launch, self._sizes) if has_loops else []


class Lowered(Subject):
    """A later step of a compiled kernel, which goes the rest of the way to PTX and runs as that."""

    is_lowered = True

    def __init__(self, described: Compiled, text: str) -> None:
        super().__init__()
        self.name, self._described, self._text = described.name, described, text
        self._bundles: dict[tuple[Dim3 | None, bool], Bundle] = {}

    @property
    def signature(self) -> object:
        return self._described.signature

    def _bundle(self, launch: Launch, with_lines: bool) -> Bundle:
        if (key := (launch.block, with_lines)) not in self._bundles:
            source = self._described.text
            text = self._text and "\n" * (source.count("\n") + 1) + self._text
            chosen = replace(launch, kernel=self._described.written.kernel)
            bundle = compile_kernel(source, chosen, replace(_TO_PTX, lines=with_lines), text).bundle
            if not bundle.code:
                raise DeviceError(bundle.kernel.refusal)
            self._bundles[key] = bundle
        return replace(self._bundles[key], launch=launch)

    def _run(self, launch: Launch, how: How) -> Outcome:
        return run_bundle(replace(self._bundle(launch, False), ir=""), How(how.data))

    def beside_its_ir(self, launch: Launch) -> Outcome:
        """As `run` does it, which knows how a right lowering may differ."""
        return run_bundle(self._bundle(launch, True))


class Function(Subject):
    """Each thread of one block calls it."""

    def __init__(self, version: Version, first_line: int) -> None:
        super().__init__()
        self._function, self._shift = version.op, first_line - version.op.line
        self.name = f"@{version.op.symbol}"
        self.has_callers = not version.op.attributes.keys() & {*_AS_KERNEL}
        arguments = zip(version.op.parameters, version.op.body.arguments, strict=False)
        self._types = {version.name(name): argument.type for name, argument in arguments}
        results = function_types(version.op.attributes["function_type"])[1]
        for type_ in (*self._types.values(), *results):
            is_buffer = type_.kind is TypeKind.MEMREF and type_ not in results and type_.is_ranked
            if not (type_.element.is_native if is_buffer else type_.scalar and type_.bits <= 64):
                raise NoSemanticsError(f"{type_.text} in the signature of {self.name}")

    @property
    def signature(self) -> object:
        return self._function.attributes["function_type"], list(self._types)

    def trials(self) -> Iterator[list[Launch]]:
        keys = ("known_block_size", "gpu.known_block_size")
        known = [
            (x, y, z) for key in keys for x, y, z in filter(None, [integers(self._function, key)])
        ]
        blocks = known or launches.blocks_for(self._function)
        is_called = self._function.name != "gpu.func"  # a kernel's threads all get the same
        for arguments in self._choices([(None, 0), (0, None)] * is_called):
            yield [Launch(grid=(1, 1, 1), block=block, arguments=arguments) for block in blocks]

    def _choices(self, more: Sequence[tuple[int | None, ...]] = ()) -> list[tuple[Argument, ...]]:
        choices = [*((value,) for value in _INDICES), launches.DISTINCT, *more]
        return list(dict.fromkeys(map(self._arguments, choices)))

    def _arguments(self, values: tuple[int | None, ...]) -> tuple[Argument, ...]:
        """The integers take these in turn. None is the thread's number."""
        found, count = [], 0
        for name, type_ in self._types.items():
            if type_.kind is not TypeKind.SCALAR or type_.is_float:
                shape = tuple(_OPEN_SIZE if size < 0 else size for size in type_.shape)
                found.append(Argument(name, "random", shape))
                continue
            value, count = values[count % len(values)], count + 1
            fill = "ramp" if value is None else "value"
            found.append(Argument(name, fill, value=(value or 0) % 2**type_.bits))
        return tuple(found)

    def _run(self, launch: Launch, how: How) -> Outcome:
        shape = Shape((1, 1, 1), launch.block or (1, 1, 1), DEFAULT_SHARED_BYTES)
        lanes = 1 if self._function.name == "gpu.func" or self.is_host else shape.block_lanes
        given: dict[str, Array | Value] = {}
        outcome, inputs, stored = Outcome(), {}, {}
        for argument, type_ in zip(launch.arguments, self._types.values(), strict=True):
            name, element = argument.name, type_.element.text
            draw = functools.partial(_random, name, type_.element, how.data)
            if type_.kind is TypeKind.MEMREF:
                values = np.asarray(draw(argument.shape)).astype(dtype_of(element))
                given[name] = stored[name] = to_device(values, element)
                inputs[name] = from_device(stored[name], element).copy()
                outcome.elements[name] = element
            elif argument.fill == "random":
                share = -(-math.prod(type_.shape) // shape.subgroup)
                own = (share,) if type_.kind is TypeKind.MATRIX else type_.shape
                given[name] = Value(words(draw((lanes, *own)), type_))
            else:
                values = np.arange(lanes) if argument.fill == "ramp" else np.array([argument.value])
                given[name] = Value(words(values, type_))
        self._perform(shape, given, outcome, how)
        finals = {name: from_device(own, outcome.elements[name]) for name, own in stored.items()}
        outcome.finish(inputs, finals)
        outcome.reached = {line + self._shift for line in outcome.reached}
        outcome.hazards = [
            replace(
                own,
                message=with_lines(own.message, self._moved),
                line=self._moved(own.line),
                other_line=self._moved(own.other_line),
            )
            for own in outcome.hazards
        ]
        return outcome

    def _perform(
        self, shape: Shape, given: Mapping[str, Array | Value], outcome: Outcome, how: How
    ) -> None:
        run_function(self._function, shape, given, outcome, how)

    def _moved(self, line: int | None) -> int | None:
        return line and line + self._shift * (line < callers.FIRST_LINE)


def _random(name: str, type_: Type, data: Data, shape: tuple[int, ...]) -> Array:
    random = np.random.default_rng(zlib.crc32(name.encode()))
    if type_.is_float:
        return data.made_of(name, random.uniform(-1, 1, shape))
    return data.made_of(name, random.integers(0, 100, shape).astype(f"i{type_.scalar_size}"))
