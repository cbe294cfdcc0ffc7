"""A function as it is at one step."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from explorer.analysis.check.execution import (
    EXPOSING,
    MODELLED,
    Execution,
)
from explorer.analysis.check.slices import Slices
from explorer.evaluate.control import BRANCHES, CALLS, LEAVES, RETURNS
from explorer.evaluate.ops.casts import cast_handler
from explorer.evaluate.tensors.regions import INSIDE_BODIES
from explorer.evaluate.values import Value
from explorer.hardware.ops import is_gpu_op
from explorer.ir.affine import divides_by_a_value
from explorer.ir.attributes import integer
from explorer.ir.lexer import is_value_name, tokens, value_names
from explorer.ir.lines import FUNCTIONS
from explorer.ir.locations import place_of
from explorer.ir.tree import Block, Op
from explorer.ir.types import NoSemanticsError, Type, function_types

_EVALUATED = {*Execution.handlers, *Execution.lowerings, *BRANCHES, *LEAVES, *RETURNS, *FUNCTIONS}
_EVALUATED |= {*INSIDE_BODIES}


def is_event(op: Op) -> bool:
    is_on_memrefs = op.name.startswith("linalg.") and op.regions and not op.results
    return (op.name not in _EVALUATED and not cast_handler(op)) or bool(is_on_memrefs)


def is_unknown(op: Op) -> bool:
    return is_event(op) and (bool(op.regions) or not (op.name in MODELLED or is_gpu_op(op.name)))


@dataclass
class Version:
    """`lines` is the text that its locations point into."""

    op: Op
    lines: Sequence[str]
    execution: Execution | None = field(default=None, repr=False)

    @functools.cached_property
    def ops(self) -> list[Op]:
        """With those of the functions that it calls or launches."""
        found, seen = list(self.op.walk()), {self.op}
        for op in found:
            if op.name in CALLS or op.name == "gpu.launch_func":
                callee = op.find(op.attributes.get("callee") or op.attributes.get("kernel", ""))
                if callee and callee not in seen:
                    seen.add(callee)
                    found += callee.walk()
        return found

    @functools.cached_property
    def events(self) -> list[Op]:
        return list(filter(is_event, self.ops[1:]))

    @property
    def unknown(self) -> list[str]:
        """An op that MLIR does not know either is taken as an external call, if it can be one."""
        return [op.name for op in self.events if is_unknown(op) and not self._is_like_a_call(op)]

    def _is_like_a_call(self, op: Op) -> bool:
        is_plain = op.name in self.unregistered and not (op.regions or op.successors)
        return is_plain and op is not op.block.ops[-1]

    @functools.cached_property
    def unregistered(self) -> set[str]:
        """MLIR prints an op's name in quotes if it does not know the op either."""
        unknown = filter(is_unknown, self.events)
        return {op.name for op in unknown if f'"{op.name}"' in self.lines[op.line - 1]}

    @functools.cached_property
    def is_kernel(self) -> bool:
        parent, symbol = self.op.parent, f"@{self.op.symbol}"
        siblings = parent.body.ops if parent else ()
        entered = (op.attributes["fn"] for op in siblings if op.name == "spirv.EntryPoint")
        return (
            (parent is not None and parent.name == "gpu.module" and self.op.name != "spirv.func")
            or "spirv.entry_point_abi" in self.op.attributes
            or symbol in entered
            or any(op.name.startswith(("gpu.", "nvgpu.", "nvvm.")) for op in self.ops)
        )

    @property
    def result_types(self) -> Sequence[Type]:
        if self.op.name == "llvm.func":
            returned = (op.operand_types for op in self.op.walk() if op.name == "llvm.return")
            return next(returned, ())
        return function_types(self.op.attributes["function_type"])[1]

    @property
    def least_ops(self) -> int:
        """How many ops every call runs, as far as loops with constant bounds tell."""
        return _least_ops(self.op.body, {})

    @functools.cached_property
    def slices(self) -> Slices:
        return Slices.of(self.op)

    def name(self, value: str) -> str:
        """What the user calls a value."""
        for op in self.op.walk():
            if value in op.results:
                head = self.lines[op.line - 1].partition(" = ")[0] if op.line else ""
                written = value_names(head)
                index = op.results.index(value)
                if len(written) == len(op.results):
                    return written[index]
                return f"{written[0]}#{index}" if written else f"a result of {op.name}"
            for argument in (each for each in op.inner_arguments() if each.name == value):
                line, column = place_of(argument.location)
                written = tokens(self.lines[line - 1], column - 1)[0].text if line else ""
                return written if is_value_name(written) else f"an argument of {op.name}"
        return value

    @functools.cached_property
    def _has_lost_a_divisor(self) -> bool:
        """Another build may keep `s0 mod s0`, which the built-in engine reads as 0."""
        return any(
            divides_by_a_value(self.lines[op.line - 1]) > divides_by_a_value(op.attributes["map"])
            for op in self.ops
            if "map" in op.attributes and 0 < op.line <= len(self.lines)
        )

    def call(self, execution: Execution) -> Sequence[Value]:
        if self._has_lost_a_divisor:
            raise NoSemanticsError("an affine map that loses a divisor when it is read")
        execution.unregistered = self.unregistered
        promises = self.op.attributes.get("arg_attrs", "")
        execution.may_alias = "noalias" not in promises and "restrict" not in promises
        # No launch passes poison, and SPIR-V has none.
        is_spirv = any(op.name.startswith("spirv.") for op in self.ops)
        is_defined = "noundef" in promises or is_spirv or self.is_kernel
        given = functools.partial(execution.passed, is_defined=is_defined)
        arguments = [
            (given if argument.name in self.op.parameters else execution.own)(
                f"v{i}", argument.type
            )
            for i, argument in enumerate(self.op.body.arguments)
        ]
        execution.is_exposed = bool(self.unregistered) or any(
            op.name in EXPOSING and not has_body(op) for op in self.ops
        )
        return execution.call(self.op, arguments)


def has_body(call: Op) -> bool:
    callee = call.find(call.attributes["callee"]) if "callee" in call.attributes else None
    return bool(callee and callee.regions[0])


def _least_ops(block: Block, constants: dict[str, int]) -> int:
    total = 0
    for op in block.ops:
        total += 1
        if op.name == "arith.constant" and op.types[0].text == "index":
            constants[op.results[0]] = integer(op, "value")
        elif op.name == "scf.for" and all(name in constants for name in op.operands[:3]):
            lower, upper, step = (constants[name] for name in op.operands[:3])
            total += max(upper - lower, 0) // max(step, 1) * _least_ops(op.body, constants)
    return total
