"""The table of instructions. A row decodes one instruction, once, before anything runs.

A register holds an array of unsigned 64-bit words, zero-extended from its own width, with a word
for each lane or one for all. No handler may change an array that it is given.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.evaluate.values import Array
from explorer.hardware.model import Team
from explorer.ir import floats
from explorer.ir.ptx import (
    TYPE_BITS,
    Address,
    Immediate,
    Instruction,
    Operand,
    Register,
    Sink,
    Special,
    Symbol,
    Vector,
)

SINK = "_"
_REALS = {"f16": "f16", "bf16": "bf16", "f32": "f32", "tf32": "f32", "f64": "f64"}


@dataclass(frozen=True)
class Action:
    """`compute` takes an array for each source. It gives one for its only target, a sequence of
    them for several, or None."""

    compute: Callable[..., Any]
    targets: Sequence[str] = ()
    sources: Sequence[str] = ()
    takes_machine: bool = False
    """If so, the machine comes before the sources."""
    team: Team = Team.THREAD
    """The threads that take it together. Each waits for the others."""
    gate: Callable[..., Array] | None = None
    """In place of a team: takes the machine and the sources, and gives the lanes that may go on."""
    is_copy: bool = False
    """It only moves a register, which an assembler does by renaming."""
    is_asynchronous: bool = False
    """Its targets are not ready until the wait for its `wgmma` group."""


def effect(
    compute: Callable[..., Any],
    targets: Sequence[str] = (),
    sources: Sequence[str] = (),
    **how: Any,
) -> Action:
    return Action(compute, targets, sources, takes_machine=True, **how)


@dataclass(frozen=True)
class Pointer:
    """An address operand. `base` is a source."""

    base: str
    offset: int
    space: str
    """`global`, `shared`, `shared::cluster`, `local`, `param`, `const` or `generic`."""

    def at(self, base: Array) -> Array:
        return base.view("i8") + self.offset


class Scope:
    """What the operands of a function's instructions stand for, as names of values."""

    def register(self, name: str) -> tuple[str, int]:
        """With its bits."""
        raise NotImplementedError

    def constant(self, word: int) -> str:
        raise NotImplementedError

    def negated(self, name: str) -> str:
        raise NotImplementedError

    def special(self, name: str) -> str | None:
        raise NotImplementedError

    def symbol(self, symbol: Symbol) -> tuple[str, str] | None:
        """Its address, and the space that this is in."""
        raise NotImplementedError


class Form:
    """An instruction being decoded. Its row takes each modifier that it knows, and the instruction
    is refused if any is left."""

    def __init__(self, instruction: Instruction, opcode: str, scope: Scope) -> None:
        self.instruction, self.opcode, self.scope = instruction, opcode, scope
        self.operands = instruction.operands
        self.modifiers = instruction.name[len(opcode) :].split(".")[1:]

    def lacks(self, what: str = "") -> NoReturn:
        """It may be valid PTX, but cannot be run here."""
        message = f"the CPU has no semantics for {self.instruction.name[:100]}"
        raise DeviceError(f"{message} {what}".rstrip(), self.instruction.line)

    def malformed(self, reason: str) -> NoReturn:
        raise InputError(f"{self.instruction.name[:100]} {reason}", self.instruction.line)

    def flag(self, name: str) -> bool:
        return bool(self.choice(name))

    def choice(self, *names: str) -> str:
        """Takes the first modifier that is among these; empty if there is none."""
        found = next((modifier for modifier in self.modifiers if modifier in names), "")
        if found:
            self.modifiers.remove(found)
        return found

    def required(self, *names: str) -> str:
        return self.choice(*names) or self.lacks()

    def type(self) -> str:
        return self.required(*TYPE_BITS)

    def count(self, fewest: int, most: int = 0) -> int:
        """Of the operands."""
        if not fewest <= len(self.operands) <= (most or fewest):
            wanted = f"{fewest} to {most}" if most else fewest
            self.malformed(f"takes {wanted} operands, not {len(self.operands)}")
        return len(self.operands)

    def items(self, position: int, count: int | None = None) -> tuple[Operand, ...]:
        """Of a vector; any other operand is one item."""
        if position >= len(self.operands):
            self.malformed(f"lacks operand {position + 1}")
        operand = self.operands[position]
        items = operand.items if isinstance(operand, Vector) else (operand,)
        if count not in (None, len(items)):
            self.malformed(f"needs {count} in operand {position + 1}, not {len(items)}")
        return items

    def bits(self, position: int) -> int:
        """Of the first register in an operand, which may be wider than the instruction's type."""
        registers = (item for item in self.items(position) if isinstance(item, Register))
        return next((self.scope.register(register.name)[1] for register in registers), 64)

    def integer(self, position: int) -> int:
        (operand,) = self.items(position, 1)
        if not (isinstance(operand, Immediate) and isinstance(operand.value, int)):
            self.malformed(f"needs a whole number as operand {position + 1}")
        return operand.value

    def targets(self, position: int, count: int | None = None) -> list[str]:
        return [self._target(item) for item in self.items(position, count)]

    def _target(self, operand: Operand) -> str:
        if isinstance(operand, Sink):
            return SINK
        if not isinstance(operand, Register) or operand.is_negated:
            self.malformed("must write to a register")
        return self.scope.register(operand.name)[0]

    def sources(self, position: int, type_: str, count: int | None = None) -> list[str]:
        """`type_` says how a literal is encoded."""
        return [self.value(item, type_) for item in self.items(position, count)]

    def source(self, position: int, type_: str) -> str:
        return self.sources(position, type_, 1)[0]

    def value(self, operand: Operand, type_: str) -> str:
        match operand:
            case Register(name, is_negated):
                name = self.scope.register(name)[0]
                return self.scope.negated(name) if is_negated else name
            case Immediate():
                return self.scope.constant(_encoded(operand, type_))
            case Special(name):
                return self.scope.special(name) or self.lacks(f"with {name}")
            case Symbol():
                return self._symbol(operand)[0]
        self.malformed("has an operand that is no value")

    def _symbol(self, symbol: Symbol) -> tuple[str, str]:
        return self.scope.symbol(symbol) or self.lacks(f"with the address of {symbol.name[:100]}")

    def space(self) -> str:
        """Takes the next state space."""
        names = "global", "shared", "shared::cta", "shared::cluster", "local", "const"
        found = self.choice(*names, "param", "param::entry", "param::func") or "generic"
        return found if found == "shared::cluster" else found.partition(":")[0]

    def pointer(self, position: int, space: str) -> Pointer:
        (operand,) = self.items(position, 1)
        if not isinstance(operand, Address):
            self.malformed(f"needs an address in brackets as operand {position + 1}")
        offset = (operand.offset + 2**63) % 2**64 - 2**63
        if not isinstance(operand.base, Symbol):
            return Pointer(self.value(operand.base or Immediate(0), "u64"), offset, space)
        name, own = self._symbol(operand.base)
        return Pointer(name, offset, own if space in ("generic", "param") else space)

    def simple(self, compute: Callable[..., Array], *types: str) -> Action:
        """`d, a, b, ...`, with one source of each type."""
        self.count(1 + len(types))
        sources = [self.source(position, type_) for position, type_ in enumerate(types, 1)]
        return Action(compute, self.targets(0, 1), sources)


def _encoded(literal: Immediate, type_: str) -> int:
    value, bits = literal.value, TYPE_BITS[type_]
    real = _REALS.get(type_) or (f"f{bits}" if isinstance(value, float) and bits > 16 else "")
    if real and literal.float_bits not in (0, bits):
        value = floats.from_bits(int(value), f"f{literal.float_bits}")
    if isinstance(value, float):
        return floats.to_bits(value, real or "f16")
    return int(value != 0) if bits == 1 else value % (1 << min(bits, 64))


def constant(word: int) -> Array:
    return np.array([word % 2**64], "u8")


Row = Callable[[Form], Action]
INSTRUCTIONS: dict[str, Row] = {}
"""By opcode, which may have dots. The longest that fits an instruction is its row."""


def instruction(opcodes: str) -> Callable[[Row], Row]:
    def add(row: Row) -> Row:
        INSTRUCTIONS.update(dict.fromkeys(opcodes.split(), row))
        return row

    return add


def decode(instruction: Instruction, scope: Scope) -> Action:
    parts = instruction.name.split(".")
    opcodes = (".".join(parts[:count]) for count in range(min(len(parts), 6), 0, -1))
    opcode = next((opcode for opcode in opcodes if opcode in INSTRUCTIONS), parts[0])
    form = Form(instruction, opcode, scope)
    action = INSTRUCTIONS.get(opcode, Form.lacks)(form)
    if form.modifiers:
        form.lacks(f"with .{form.modifiers[0][:40]}")
    return action
