"""PTX as plain data. `read/ptx.py` builds it. Names of types, spaces and modifiers have no dot."""

from collections.abc import Mapping
from dataclasses import dataclass, field

TYPE_BITS = {
    "pred": 1,
    **{f"{kind}{bits}": bits for kind in "bus" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("f16", "bf16", "e4m3x2", "e5m2x2"), 16),
    **dict.fromkeys(("f32", "tf32", "f16x2", "bf16x2", "u16x2", "s16x2"), 32),
    **{"f64": 64, "b128": 128},
}
"""The types that a register or an instruction's operand can have."""


@dataclass(frozen=True)
class Register:
    name: str
    """Unique in its function: one declared in inner braces gets a suffix."""
    is_negated: bool = False


@dataclass(frozen=True)
class Special:
    name: str
    """Such as `%tid.x`."""


@dataclass(frozen=True)
class Immediate:
    value: int | float
    """For `0f` and `0d`, the bits."""
    float_bits: int = 0
    """32 for `0f`, and 64 for `0d`."""


@dataclass(frozen=True)
class Symbol:
    """A variable, a parameter, a function or a label. Names are made unique as registers' are."""

    name: str
    offset: int = 0


@dataclass(frozen=True)
class Sink:
    """`_`, a result that is dropped."""


@dataclass(frozen=True)
class Vector:
    """`{a, b}`, the pair `a|b`, or a call's `(a, b)`."""

    items: tuple["Operand", ...]


@dataclass(frozen=True)
class Address:
    """`[base + offset]`, or `[map, {x, y}]` with coordinates."""

    base: Register | Symbol | None
    offset: int = 0
    coordinates: tuple["Operand", ...] = ()


Operand = Register | Special | Immediate | Symbol | Sink | Vector | Address


@dataclass(frozen=True, eq=False)
class Instruction:
    name: str
    """With all its modifiers, as in `ld.shared::cta.v4.b32`."""
    operands: tuple[Operand, ...]
    line: int
    guard: Register | None = None


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    space: str
    """`global`, `const`, `shared`, `local` or `param`; or `reg`, for a function's parameter."""
    type: str
    size: int
    """In bytes; 0 for an array of no stated length."""
    alignment: int
    line: int
    is_array: bool = False
    is_pointer: bool = False
    """A kernel's parameter that says `.ptr`."""
    initial: bytes = field(default=b"", repr=False)
    pointers: tuple[tuple[int, Symbol], ...] = ()
    """Where in `initial` the address of another variable goes."""


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    line: int
    is_kernel: bool
    parameters: tuple[Variable, ...]
    results: tuple[Variable, ...]
    body: tuple[Instruction, ...] | None
    """None if it is only declared."""
    registers: Mapping[str, str] = field(default_factory=dict)
    """The type of each that is used."""
    variables: tuple[Variable, ...] = ()
    labels: Mapping[str, int] = field(default_factory=dict)
    """The place in `body` of the instruction after each."""
    branch_targets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    directives: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Such as `reqntid`, `maxntid` and `reqnctapercluster`."""


@dataclass(frozen=True, eq=False)
class Module:
    version: tuple[int, int]
    target: str
    functions: Mapping[str, Function]
    variables: tuple[Variable, ...]

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions.values() if function.is_kernel]
