"""A function of the host, run whole with the kernels that it launches."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from explorer.analysis.check.kernels.runs import REFERENCE, How, Outcome, argument_value, watched
from explorer.analysis.check.kernels.subjects import Function
from explorer.analysis.check.state import State
from explorer.compile.programs import evaluable, host_program
from explorer.engine.builtin import upstream
from explorer.engine.builtin.parse import parse
from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu import threads
from explorer.evaluate.gpu.grid import Launched, Shape
from explorer.evaluate.host import conventions
from explorer.evaluate.host.lowered import LoweredHost
from explorer.evaluate.memory import Part
from explorer.evaluate.runner import World
from explorer.evaluate.values import Array, Value, numbers
from explorer.hardware.tensor_map import element_bytes, is_descriptor
from explorer.ir.lines import FUNCTIONS, text_of
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, function_types
from explorer.kernels.launch import Launch
from explorer.workers.child import announce

_ADDRESS = re.compile(r"(?<=base@ = )0x[0-9a-f]+")


def _entry(state: State, key: str, is_lowered: bool) -> Op:
    """With linalg as loops; and, unless it is lowered, with each launch outlined."""
    parsed = parse(text_of(state.lines))
    if is_lowered:
        upstream.convert_own_forms(parsed)
    text = evaluable(parsed, parsed.top) if is_lowered else host_program(parsed)
    line = state.spans[key].start + 1 if key in state.spans else 0
    functions = (op for op in read_program(text).walk() if op.name in FUNCTIONS) if text else ()
    if (found := next((op for op in functions if op.line == line), None)) is None:
        raise NoSemanticsError(f"{key} as host code")
    return found


class Program(Function):
    is_host = True

    def __init__(self, state: State, key: str) -> None:
        super().__init__(state.version(key), state.spans[key].start + 1)
        self.has_callers, self._shift = False, 0
        self._source = self._entry = _entry(state, key, is_lowered=False)

    @property
    def kernels(self) -> object:
        """All that its kernels say, but for where they stand, and the sizes of their launches."""
        *_, top = self._source.ancestors()
        ops = (op for module in top.walk() if module.name == "gpu.module" for op in module.walk())
        names: dict[str, int] = {}
        return [
            (
                op.name,
                {key: text for key, text in op.attributes.items() if "known_" not in key},
                [type_.text for type_ in (*op.operand_types, *op.types)],
                op.successors,
                [names.setdefault(name, len(names)) for name in (*op.results, *op.operands)],
            )
            for op in ops
        ]

    def lowered(self, state: State, key: str) -> "Program":
        """Its code at a later step, with the same arguments and the same kernels."""
        later = copy.copy(self)
        later._entry, later._runs = _entry(state, key, is_lowered=True), {}
        later.is_lowered = True
        return later

    def trials(self) -> Iterator[list[Launch]]:
        for arguments in self._choices():
            yield [Launch(arguments=arguments)]

    def _perform(
        self, shape: Shape, given: Mapping[str, Array | Value], outcome: Outcome, how: How
    ) -> None:
        world, types = World(announce), list(self._types.values())
        values = [
            argument_value(world, name, own, self._types[name], "registered")
            for name, own in given.items()
        ]
        theirs = list(world.memory.buffers.values())
        with watched(outcome, how) as machine:

            class Touching(machine):
                def notice(self, part: Part, lanes: Array, words: Array | None) -> None:
                    super().notice(part, lanes, words)
                    if part.buffer.space in ("host", "registered", "device"):
                        host.touch(part, words is not None)

            def launch(op: Op, kernel: Op, shape: Shape, arguments: Sequence[Value]) -> None:
                if "spirv.entry_point_abi" in kernel.attributes:
                    raise NoSemanticsError("a launch of a shader")
                host.requests.append(_described(world, kernel, shape, arguments))
                launched = Launched(world, budget, replace(shape, reaches_host=False))
                threads.launch(launched, kernel, arguments, Touching)

            budget = REFERENCE.budget()
            host = LoweredHost(world, REFERENCE.budget(), launch, self._source)
            wanted = [argument.type for argument in self._entry.body.arguments]
            results = host.call(self._entry, conventions.lowered(host, values, types, wanted))
            for buffer, name in host.streams.unfinished(theirs):
                reason = f"{self.name} returns while a {name} may still be at work on {buffer.name}"
                host.report(Kind.WAIT, 0, f"a missing wait: {reason}")
            self._note_results(results, outcome)
        outcome.hazards, outcome.requests = tuple(world.warnings.values()), tuple(host.requests)
        outcome.printed = _ADDRESS.sub("", "".join(world.printed))
        outcome.reached |= {op.line for run in host.visited for op in run.ops}

    def _note_results(self, results: Sequence[Value], outcome: Outcome) -> None:
        """Lowered, several are one struct."""
        types = function_types(self._function.attributes["function_type"])[1]
        words = np.concatenate([np.zeros(0, "u8"), *(value.bits.ravel() for value in results)])
        if len(words) != sum(len(type_.leaves) for type_ in types):
            raise NoSemanticsError(f"the results of {self.name}")
        for at, type_ in enumerate(types):
            own, words = np.split(words, [len(type_.leaves)])
            outcome.arrays[f"result {at}"] = numbers(Value(own), type_)
            outcome.elements[f"result {at}"] = type_.scalar


def _described(world: World, kernel: Op, shape: Shape, arguments: Sequence[Value]) -> str:
    pairs = zip(arguments, kernel.body.arguments, strict=False)
    tensors = [world.tensors[int(value.bits[0])] for value, own in pairs if is_descriptor(own.type)]
    maps = "".join(
        f", {own.map} over {list(own.sizes)} elements of {element_bytes(own.element)} bytes"
        for own in tensors
    )
    sizes = f"{shape.grid} blocks of {shape.block} in clusters of {shape.cluster}"
    return f"a launch of @{kernel.symbol} on {sizes}, with {shape.shared} shared bytes{maps}"
