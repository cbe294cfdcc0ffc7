"""PTX's tokens, literals and constant expressions."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from explorer import limits
from explorer.errors import InputError
from explorer.ir.lexer import COMMENT, STRING
from explorer.ir.ptx import Immediate

END = ""
_NOT_CODE = re.compile(rf"({STRING})|{COMMENT}|/\*(?s:.*?)(\*/|\Z)")
_NAME = r"[A-Za-z_$%][\w$]*+"
_TOKEN = re.compile(
    rf"{_NAME}(?:(?:\.|::)\w++)*+|[,;\[\]{{}}]"
    r"|(?:\d++\.?\d*+|\.\d++)[eE][+-]\d++|\d[\w.]*+|\.\w++(?:::\w++)*+"
    rf"|{STRING}|<<|>>|[<>=!]=|&&|\|\||\S",
    re.ASCII,
)
_INTEGER = re.compile(
    r"(?:0[xX]([\da-fA-F]{1,64})|0[bB]([01]{1,64})|(0[0-7]{0,64})|([1-9]\d{0,64}))U?", re.ASCII
)
_BASES = 16, 2, 8, 10
_FLOAT_BITS = re.compile(r"0[fF][\da-fA-F]{8}|0[dD][\da-fA-F]{16}", re.ASCII)
_DECIMAL = re.compile(r"(?:\d++\.\d*+|\.\d++|\d++(?=[eE]))(?:[eE][+-]?\d++)?", re.ASCII)

is_name = re.compile(r"[A-Za-z_$]|%[\w$]", re.ASCII).match


def _quotient(a: Any, b: Any) -> int | float:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_LEVELS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 64), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": lambda a, b: (a & 2**64 - 1) % (b & 2**64 - 1)},
)
_BINARY = {sign: (level, row[sign]) for level, row in enumerate(_LEVELS, 1) for sign in row}
_UNARY = {"+": operator.pos, "-": operator.neg, "~": operator.invert, "!": operator.not_}


def shown(token: str) -> str:
    return repr(token[:60])


class Tokens:
    """A text without its comments, and a place in it."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.lines: list[int] = []
        self.place = self._depth = 0
        for number, line in enumerate(_NOT_CODE.sub(_code, text).split("\n"), 1):
            if words := _TOKEN.findall(line):
                self.words += words
                self.lines += [number] * len(words)
        self.words += [END, END]
        self.lines += 2 * (self.lines[-1:] or [1])

    @property
    def line(self) -> int:
        """Of the token last taken."""
        return self.lines[max(self.place - 1, 0)]

    def fail(self, message: str) -> NoReturn:
        raise InputError(message, self.line)

    def unexpected(self, wanted: str) -> NoReturn:
        if self.peek() == END:
            self.fail(f"the PTX is cut short: it ends where {wanted} should be")
        raise InputError(f"expected {wanted}, not {shown(self.peek())}", self.lines[self.place])

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.place + ahead]

    def take(self, wanted: str = "more") -> str:
        word = self.words[self.place] or self.unexpected(wanted)
        self.place += 1
        return word

    def accept(self, word: str) -> bool:
        if self.words[self.place] != word:
            return False
        self.place += 1
        return True

    def expect(self, word: str) -> None:
        if not self.accept(word):
            self.unexpected(f"'{word}'")

    def name(self, wanted: str = "a name") -> str:
        return self.take() if is_name(self.peek()) else self.unexpected(wanted)

    def string(self) -> str:
        is_string = self.peek().startswith('"') and len(self.peek()) > 1
        return self.take() if is_string else self.unexpected("a string")

    def each(self, closing: str = "") -> Iterator[int]:
        """Counts the items of a list, and takes its commas and what closes it."""
        if closing and self.accept(closing):
            return
        count = 0
        yield count
        while self.accept(","):
            yield (count := count + 1)
        if closing and not self.accept(closing):
            if closing == ";" and self.peek() and self.lines[self.place] > self.line:
                self.fail("expected ';' at the end of this line")
            self.unexpected(f"',' or '{closing}'")

    def skip_past(self, closing: str) -> None:
        while self.take(f"'{closing}'") != closing:
            pass

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > limits.NESTING_DEPTH:
            self.fail(f"this is nested more than {limits.NESTING_DEPTH} deep")
        yield
        self._depth -= 1

    def count(self) -> int:
        """A lone integer literal."""
        found = _INTEGER.fullmatch(self.peek()) or self.unexpected("a whole number")
        self.take()
        assert found.lastindex
        number = int(found[found.lastindex], _BASES[found.lastindex - 1])
        return number if number < 2**64 else self.fail(f"{found[0]} does not fit in 64 bits")

    def integer(self) -> int:
        number = self._expression()
        return number if isinstance(number, int) else self.fail(f"{number} is no whole number")

    def constant(self) -> Immediate:
        is_negative = self.peek() == "-"
        if not _FLOAT_BITS.fullmatch(word := self.peek(is_negative)):
            return Immediate(self._expression())
        self.place += 1 + is_negative
        bits = 4 * len(word[2:])
        return Immediate(int(word[2:], 16) ^ is_negative << bits - 1, bits)

    def _expression(self, lowest: int = 0) -> int | float:
        value = self._term()
        while self.peek() in _BINARY and _BINARY[self.peek()][0] > lowest:
            level, compute = _BINARY[self.take()]
            with self.nested():
                value = self._computed(compute, value, self._expression(level))
        if not lowest and self.accept("?"):
            with self.nested():
                first = self._expression()
                self.expect(":")
                other = self._expression()
            return first if value else other
        return value

    def _term(self) -> int | float:
        word = self.peek()
        if word in _UNARY:
            with self.nested():
                return self._computed(_UNARY[self.take()], self._term())
        if self.accept("("):
            with self.nested():
                value = self._expression()
            self.expect(")")
            return value
        if self.accept("WARP_SZ"):
            return 32
        if _INTEGER.fullmatch(word):
            return self.count()
        return float(self.take()) if _DECIMAL.fullmatch(word) else self.unexpected("a value")

    def _computed(self, compute: Callable[..., Any], *values: int | float) -> int | float:
        try:
            value = compute(*values)
        except (ArithmeticError, TypeError, ValueError):
            self.fail("this constant expression has no value")
        if isinstance(value, float):
            return value
        return int(value if -(2**63) <= value < 2**64 else value % 2**64)


def _code(found: re.Match[str]) -> str:
    if found[2] == "":
        line = found.string.count("\n", 0, found.start()) + 1
        raise InputError("the PTX is cut short: this comment is never closed", line)
    return found[1] or "\n" * found[0].count("\n") or " "
