"""What the rows of register instructions share: checks of operands, overloads and packed types."""

from collections.abc import Callable, Sequence

from explorer.evaluate.ptx.table import INSTRUCTIONS, Action, Form, Row, constant
from explorer.evaluate.values import Array
from explorer.ir.ptx import TYPE_BITS, Register

Compute = Callable[..., Array]
SIGNED, UNSIGNED, UNTYPED = (tuple(f"{kind}{bits}" for bits in (16, 32, 64)) for kind in "sub")
INTEGERS = SIGNED + UNSIGNED
HALVES = "f16", "bf16", "f16x2", "bf16x2"
REALS = "f32", "f64", *HALVES
_ROWS: dict[tuple[str, bool], Row] = {}


def overload(opcodes: str, *, for_reals: bool) -> Callable[[Row], Row]:
    """For an opcode with one row for floats and another for integers."""

    def add(row: Row) -> Row:
        for opcode in opcodes.split():
            _ROWS[opcode, for_reals] = row
            INSTRUCTIONS[opcode] = _overloaded
        return row

    return add


def _overloaded(form: Form) -> Action:
    is_real = any(modifier in REALS for modifier in form.modifiers)
    return _ROWS.get((form.opcode, is_real), Form.lacks)(form)


def check_width(form: Form, position: int, type_: str, may_be_wider: bool = False) -> None:
    wanted = TYPE_BITS[type_]
    for item in form.items(position):
        bits = form.scope.register(item.name)[1] if isinstance(item, Register) else wanted
        if bits < wanted or (bits > wanted and not may_be_wider) or bits > 64:
            sizes = ["a predicate" if size == 1 else f"{size} bits" for size in (wanted, bits)]
            form.malformed(f"needs {sizes[0]} as operand {position + 1}, not {sizes[1]}")


def typed(form: Form, compute: Compute, result: str, *types: str) -> Action:
    """`d, a, b, ...`, in registers of exactly these types' widths."""
    action = form.simple(compute, *types)
    for position, type_ in enumerate((result, *types)):
        check_width(form, position, type_)
    return action


def ones(bits: int) -> Array:
    return constant((1 << bits) - 1).reshape(())


def wrapping(compute: Compute, bits: int) -> Compute:
    """Of one that gives unsigned 64-bit words."""
    mask = ones(bits)
    return compute if bits == 64 else lambda *words: compute(*words) & mask


def numbers_of(type_: str) -> Compute:
    """From words to an integer type's values, in as few bits as hold them."""
    if type_[0] != "s":
        return lambda words: words
    narrow = f"i{TYPE_BITS[type_] // 8}"
    return lambda words: words.astype(narrow)


def split(words: Array, bits: int, count: int) -> list[Array]:
    """The lowest part comes first."""
    mask = (1 << bits) - 1
    return [(words >> index * bits if index else words) & mask for index in range(count)]


def joined(parts: Sequence[Array], bits: int) -> Array:
    words = parts[0]
    for index, part in enumerate(parts[1:], 1):
        words = words | part << index * bits
    return words


def element_of(type_: str) -> str:
    return type_.removesuffix("x2")


def packed(compute: Compute, type_: str) -> Compute:
    """For each half, if the type is a pair of 16-bit elements."""
    if not type_.endswith("x2"):
        return compute

    def both(*words: Array) -> Array:
        low = compute(*(each & 0xFFFF for each in words))
        return low | compute(*(each >> 16 for each in words)) << 16

    return both
