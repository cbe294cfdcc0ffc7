"""Named sizes, and the formulas in braces that follow them.

// size n: 1024 cpu=256 sweep=256,512,1024
// launch: grid={n/128}x{n/128}
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from explorer.errors import InputError

MOST_POINTS = 32

FORMULA = re.compile(r"\{([^{}]*)\}")
_MOST_CHARACTERS = 200


@dataclass(frozen=True)
class Size:
    name: str
    value: int
    cpu: int | None = None
    """A value small enough for the CPU reference. None once a user has chosen `value`."""
    sweep: tuple[int, ...] = ()

    @property
    def points(self) -> tuple[int, ...]:
        """What a sweep takes unless it is told."""
        return self.sweep or tuple(self.value * factor for factor in (1, 2, 4))


def parse_value(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or not int(text):
        raise InputError(f"'{text[:40]}' is not a size from 1 to 999999999")
    return int(text)


def parse_points(text: str) -> tuple[int, ...]:
    points = tuple(sorted({parse_value(word) for word in text.split(",")}))
    if len(points) > MOST_POINTS:
        raise InputError(f"a sweep has at most {MOST_POINTS} sizes, not {len(points)}")
    return points


def setting_words(text: str) -> list[str]:
    """Spaces part them, except round `=` and `,`."""
    return re.sub(" ?([=,]) ?", r"\1", " ".join(text.split())).split()


def parse_size(name: str, text: str) -> Size:
    """`1024 cpu=256 sweep=256,512`."""
    value, *settings = setting_words(text) or [""]
    given = {key: text for key, _, text in (setting.partition("=") for setting in settings)}
    if unknown := given.keys() - {"cpu", "sweep"}:
        raise InputError(f"'{min(unknown)[:40]}' is no setting of a size; there are cpu=, sweep=")
    return Size(
        name,
        parse_value(value),
        parse_value(given["cpu"]) if "cpu" in given else None,
        parse_points(given["sweep"]) if "sweep" in given else (),
    )


def _exact_quotient(left: int, right: int) -> int:
    if left % right:
        raise ValueError(f"{left} is no multiple of {right}")
    return left // right


_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _exact_quotient,
    ast.FloorDiv: operator.floordiv,
}


def filled(text: str, values: Mapping[str, int]) -> str:
    """`text` with each formula replaced by its value. Formulas are interpreted, never executed."""

    def value(node: ast.AST) -> int:
        match node:
            case ast.Constant(value=int() as number):
                return int(number)
            case ast.Name(id=name) if name in values:
                return values[name]
            case ast.Name(id=name):
                raise ValueError(f"there is no size '{name}'; name one with `// size {name}: 256`")
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
        raise SyntaxError

    def computed(match: re.Match[str]) -> str:
        try:
            if len(match[1]) > _MOST_CHARACTERS:
                raise ValueError(f"it has more than {_MOST_CHARACTERS} characters")
            return str(value(ast.parse(match[1].strip(), mode="eval").body))
        except SyntaxError:
            reason = "it may use sizes, whole numbers, brackets and + - * / //"
        except ZeroDivisionError:
            reason = "it divides by 0"
        except ValueError as error:
            reason = str(error)
        raise InputError(f"cannot compute {{{match[1][:40]}}}: {reason}")

    return FORMULA.sub(computed, text)
