"""Affine maps and integer sets, applied to arrays of int64."""

import functools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from explorer.ir.lexer import items, words

Expression = Callable[[Sequence[np.ndarray]], Any]

_HEAD = re.compile(r"affine_(?:map|set)<\((.*?)\)(?:\[(.*?)\])? (?:->|:) \((.*)\)>")
_TOKEN = re.compile(r"\w+|[>=]=|\S")
_DIVISIONS = "floordiv", "ceildiv", "mod"
_LEVELS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (
    {">=": operator.ge, "==": operator.eq},
    {"+": operator.add, "-": operator.sub},
    {
        "*": operator.mul,
        "floordiv": operator.floordiv,
        "ceildiv": lambda a, b: -(-a // b),
        "mod": operator.mod,
    },
)


def _expression(tokens: list[str], names: list[str], level: int = 0) -> Expression:
    if level == len(_LEVELS):
        token = tokens.pop(0)
        if token == "-":
            inner = _expression(tokens, names, level)
            return lambda values: -inner(values)
        if token == "(":
            inner = _expression(tokens, names)
            tokens.pop(0)
            return inner
        if token in names:
            return operator.itemgetter(names.index(token))
        number = np.array([int(token)], "u8").view("i8")
        return lambda _: number
    left = _expression(tokens, names, level + 1)
    while tokens and tokens[0] in _LEVELS[level]:
        left = _joined(_LEVELS[level][tokens.pop(0)], left, _expression(tokens, names, level + 1))
    return left


def _joined(function: Callable[[Any, Any], Any], left: Expression, right: Expression) -> Expression:
    return lambda values: function(left(values), right(values))


@functools.lru_cache(1024)
def parts(text: str) -> tuple[list[str], list[str]]:
    """The names of the dimensions and symbols, and the text of each result."""
    match = _HEAD.fullmatch(text)
    assert match is not None, text
    results = items(f"({match[3]})")
    return words(f"{match[1]} {match[2] or ''}"), results


@functools.lru_cache(1024)
def _compiled(text: str) -> list[Expression]:
    names, results = parts(text)
    return [_expression(_TOKEN.findall(result), names) for result in results]


def apply(text: str, values: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [expression(values) for expression in _compiled(text)]


def divisors(text: str, values: Sequence[np.ndarray]) -> list[np.ndarray]:
    """What it divides by, for these values."""
    found = []
    names, results = parts(text)
    for result in results:
        tokens = _TOKEN.findall(result)
        starts = (at + 1 for at, token in enumerate(tokens) if token in _DIVISIONS)
        found += [_expression(tokens[at:], names, len(_LEVELS))(values) for at in starts]
    return found


def multiplies_values(text: str) -> bool:
    return bool(re.search(r"\* [ds(]", text))


def divides_by_a_value(text: str) -> bool:
    return bool(re.search(r"(mod|div) [ds(]", text))
