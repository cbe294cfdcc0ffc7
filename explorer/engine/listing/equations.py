"""Write a rewrite as an equation, such as `x + 0 -> x`, from the lines before and after it."""

import itertools
import re
import struct
from collections.abc import Callable, Mapping

from explorer.engine.listing.names import tag_of
from explorer.ir.lexer import CONSTANT_OP, replace_values, split_outside_brackets
from explorer.ir.trace import Line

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
_PREFIX = {"logicalnot": "!", "not": "~", "snegate": "-", "fnegate": "-", "negf": "-"}
_PLAIN = {"0", "1", "-1", "0.0", "-0.0", "1.0", "true", "false"}
_FLOAT = re.compile(r"-?\d\.\d+e[+-]\d+")
_HEAD = re.compile(r'\s*(?:%[^=]*= )?"?[\w.]+"?')
_DEPTH = 4
_LONGEST_LITERAL = 40


def operands(line: Line) -> tuple[str, ...]:
    return tuple(itertools.dropwhile(lambda value: tag_of(value) == line.id, line.values))


def _arguments(line: Line) -> str:
    """The op's text between its name and its types."""
    head = _HEAD.match(line.text)
    return split_outside_brackets(line.text[head.end() if head else 0 :], " : ")[0].strip()


def literal(line: Line | None) -> str | None:
    """A constant's value as a person writes it: `2.5`, `[1, 2]`, `poison`."""
    if line is None or not CONSTANT_OP(line.op):
        return None
    text = _FLOAT.sub(lambda match: repr(float(match[0])), _arguments(line))
    if float_type := re.search(r"(?<![a-z])x?(b?f16|f32|f64)>?$|x(b?f16|f32|f64)>$", line.text):
        width = float_type[1] or float_type[2]
        text = re.sub(r'(?<!")0x([0-9A-F]+)', lambda match: _from_bits(match[1], width), text)
    text = re.sub(r" : \w+", "", text)
    text = re.sub(r"^dense<(.*)>$|^\((.*)\)$", lambda match: match[1] or match[2] or "", text)
    if len(text) > _LONGEST_LITERAL:
        text = f"{text[:_LONGEST_LITERAL]}..."
    return text or line.op.rpartition(".")[2].lower()


def _from_bits(digits: str, width: str) -> str:
    """MLIR prints infinities and NaNs as their bits."""
    code = {"f16": ">e", "bf16": ">f", "f32": ">f", "f64": ">d"}[width]
    bits = int(digits, 16) << (16 if width == "bf16" else 0)
    return repr(struct.unpack(code, bits.to_bytes(struct.calcsize(code)))[0])


class Equation:
    """Both sides share their letters: a value that is `x` on the left is `x` on the right."""

    def __init__(self) -> None:
        self._letters: dict[str, str] = {}

    @property
    def unknowns(self) -> int:
        return len(self._letters)

    def value(self, value: str, lines: Mapping[str, Line], opens: Callable[[str], bool]) -> str:
        return self._value(value, lines, opens, 0)

    def op(self, line: Line, lines: Mapping[str, Line], opens: Callable[[str], bool]) -> str:
        return self._op(line, lines, opens, 0)

    def _value(
        self,
        value: str,
        lines: Mapping[str, Line],
        opens: Callable[[str], bool],
        depth: int,
        bracket: bool = False,
    ) -> str:
        line = lines.get(value)
        if (constant := literal(line)) is not None:
            return constant
        if line and depth < _DEPTH and opens(value) and not line.text.endswith("{"):
            text = self._op(line, lines, opens, depth)
            return f"({text})" if bracket and _is_infix(line) else text
        if value not in self._letters:
            count = len(self._letters)
            self._letters[value] = "xyzwuv"[count] if count < 6 else f"x{count}"
        return self._letters[value]

    def _op(
        self, line: Line, lines: Mapping[str, Line], opens: Callable[[str], bool], depth: int
    ) -> str:
        mnemonic = line.op.partition(".")[2] or line.op
        prefix = _PREFIX.get(mnemonic.lower()) if len(operands(line)) == 1 else None
        bracket = bool(prefix) or _is_infix(line)
        words = [self._value(value, lines, opens, depth + 1, bracket) for value in operands(line)]
        if prefix:
            return (
                f"{prefix}({words[0]})"
                if re.match(r"[-~!\d]|inf|nan", words[0])
                else prefix + words[0]
            )
        if bracket:
            # MLIR prints the bits of a large unsigned number as a negative one.
            is_unsigned = re.fullmatch("U[A-Z].*|.*ui?", mnemonic) and re.search(r"-\d", str(words))
            flags = re.search(r"(?:overflow|fastmath)(<[^>]*>)", line.text)  # often the very reason
            symbol = (
                _INFIX[mnemonic.lower()]
                + ("u" if is_unsigned else "")
                + (flags[1] if flags else "")
            )
            return f" {symbol} ".join(words)
        remaining = iter(words)
        text = replace_values(_arguments(line), lambda name: next(remaining, name))
        text = re.sub(r" : \w+", "", text)
        if text.startswith("(") and text.endswith(")") and text.count("(") == 1:
            text = text[1:-1]
        return f"{mnemonic}({text})"


def _is_infix(line: Line) -> bool:
    return line.op.partition(".")[2].lower() in _INFIX and len(operands(line)) == 2


def speaks_for_itself(root: Line, lines: Mapping[str, Line]) -> bool:
    """Whether the operands alone explain a fold. `x & 255 -> x` would be false as a rule."""
    values = operands(root)
    literals = [literal(lines.get(value)) for value in values]
    if None not in literals or len(set(values)) < len(values):
        return True
    is_select = root.op.lower().endswith(".select")
    is_arithmetic = _is_infix(root) and not re.search("equal|than", root.op.lower())
    return (is_select or is_arithmetic) and not _PLAIN.isdisjoint(literals)


def leads_to(value: str, targets: set[str], lines: Mapping[str, Line], depth: int = _DEPTH) -> bool:
    """Whether `value` is computed from one of `targets` within a few ops."""
    line = lines.get(value)
    if line is None or depth == 1:
        return False
    return any(v in targets or leads_to(v, targets, lines, depth - 1) for v in operands(line))
