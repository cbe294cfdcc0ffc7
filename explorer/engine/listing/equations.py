"""Write a rewrite as an equation, such as `x + 0 -> x`, from the lines before and after it."""

from collections.abc import Callable, Mapping

from explorer.ir.ids import Id
from explorer.ir.lexer import numbers, replace_values
from explorer.ir.lines import Line, literal_of, without_types

_INFIX = {
    mnemonic: symbol
    for symbol, mnemonics in {
        "+": "iadd fadd addi addf add",
        "-": "isub fsub subi subf sub",
        "*": "imul fmul muli mulf mul",
        "/": "sdiv udiv fdiv divsi divui divf divs divu",
        "%": "umod srem remsi remui rems remu",
        "&": "bitwiseand andi and",
        "|": "bitwiseor ori or",
        "^": "bitwisexor xori xor",
        "<<": "shiftleftlogical shli shl",
        ">>": "shiftrightlogical shiftrightarithmetic shrui shrsi shru shrs",
        "&&": "logicaland",
        "||": "logicalor",
        "==": "iequal logicalequal",
        "!=": "inotequal logicalnotequal",
        "<": "slessthan ulessthan",
        "<=": "slessthanequal ulessthanequal",
        ">": "sgreaterthan ugreaterthan",
        ">=": "sgreaterthanequal ugreaterthanequal",
    }.items()
    for mnemonic in mnemonics.split()
}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_FLAGS = ("overflow<", "fastmath<")
_PREFIX = {"logicalnot": "!", "not": "~", "snegate": "-", "fnegate": "-", "negf": "-"}
_PLAIN = {"0", "1", "-1", "0.0", "-0.0", "1.0", "true", "false"}
_DEPTH = 4


class Equation:
    """Both sides share their letters: a value that is `x` on the left is `x` on the right."""

    def __init__(self) -> None:
        self._letters: dict[Id, str] = {}

    @property
    def unknowns(self) -> int:
        return len(self._letters)

    def value(self, value: Id, lines: Mapping[Id, Line], opens: Callable[[Id], bool]) -> str:
        return self._value(value, lines, opens, 0)

    def op(self, line: Line, lines: Mapping[Id, Line], opens: Callable[[Id], bool]) -> str:
        return self._op(line, lines, opens, 0)

    def _value(
        self,
        value: Id,
        lines: Mapping[Id, Line],
        opens: Callable[[Id], bool],
        depth: int,
        bracket: bool = False,
    ) -> str:
        line = lines.get(value)
        if (constant := literal_of(lines, value)) is not None:
            return constant
        if line and depth < _DEPTH and opens(value) and not line.opens_region:
            text = self._op(line, lines, opens, depth)
            return f"({text})" if bracket and _is_infix(line) else text
        if value not in self._letters:
            count = len(self._letters)
            self._letters[value] = "xyzwuv"[count] if count < 6 else f"x{count}"
        return self._letters[value]

    def _op(
        self, line: Line, lines: Mapping[Id, Line], opens: Callable[[Id], bool], depth: int
    ) -> str:
        mnemonic = line.op.partition(".")[2] or line.op
        prefix = _PREFIX.get(mnemonic.lower()) if len(line.operands) == 1 else None
        bracket = bool(prefix) or _is_infix(line)
        words = [self._value(value, lines, opens, depth + 1, bracket) for value in line.operands]
        if prefix:
            is_bare = not words[0].startswith((*"-~!0123456789", "inf", "nan"))
            return prefix + words[0] if is_bare else f"{prefix}({words[0]})"
        if bracket:
            # MLIR prints the bits of a large unsigned number as a negative one.
            is_unsigned = mnemonic.startswith("U") or mnemonic.endswith(("u", "ui"))
            is_large = is_unsigned and any(number[0] == "-" for number in numbers(" ".join(words)))
            flags = next(
                (flag for flag in _FLAGS if flag in line.text), ""
            )  # often the very reason
            listed = f"<{line.text.partition(flags)[2].partition('>')[0]}>" if flags else ""
            symbol = _INFIX[mnemonic.lower()] + "u" * is_large + listed
            return f" {symbol} ".join(words)
        remaining = iter(words)
        text = replace_values(without_types(line.arguments), lambda name: next(remaining, name))
        if text.startswith("(") and text.endswith(")") and text.count("(") == 1:
            text = text[1:-1]
        return f"{mnemonic}({text})"


def _is_infix(line: Line) -> bool:
    return _mnemonic(line) in _INFIX and len(line.operands) == 2


def _mnemonic(line: Line) -> str:
    return line.op.partition(".")[2].lower()


def speaks_for_itself(root: Line, lines: Mapping[Id, Line]) -> bool:
    """Whether the operands alone explain a fold. `x & 255 -> x` would be false as a rule."""
    values = root.operands
    literals = [literal_of(lines, value) for value in values]
    if None not in literals or len(set(values)) < len(values):
        return True
    is_select = root.op.lower().endswith(".select")
    is_arithmetic = _is_infix(root) and _INFIX[_mnemonic(root)] not in _COMPARISONS
    return (is_select or is_arithmetic) and not _PLAIN.isdisjoint(literals)


def leads_to(value: Id, targets: set[Id], lines: Mapping[Id, Line], depth: int = _DEPTH) -> bool:
    """Whether `value` is computed from one of `targets` within a few ops."""
    line = lines.get(value)
    if line is None or depth == 1:
        return False
    return any(v in targets or leads_to(v, targets, lines, depth - 1) for v in line.operands)
