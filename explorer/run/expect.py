"""Check an output against a NumPy expression. The expression is interpreted, never executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from explorer.errors import InputError
from explorer.run.result import Check, Output

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_UNARY = ("abs", "sqrt", "exp", "log", "sin", "cos", "tanh")
_FUNCTIONS = dict.fromkeys(_UNARY, 1) | {"minimum": 2, "maximum": 2, "where": 3}
"""NumPy's, with how many arguments each takes."""
_REDUCTIONS = {name: getattr(np, name) for name in ("sum", "mean", "max", "min")}
_TOLERANCE = {"f16": 4e-3, "bf16": 3e-2, "f32": 1e-4, "f64": 1e-10}
_MOST_EXPECTED = 2**20
_TOO_LARGE = OverflowError, RecursionError, MemoryError
_NAME = r"(?<![\w.])(?=[A-Za-z_])"


def names_in(expression: str) -> set[str]:
    return set(re.findall(rf"{_NAME}\w+", expression))


def product_flops(expression: str, inputs: Mapping[str, np.ndarray]) -> int:
    """2MNK for each product of floats, which is counted and not computed."""
    counts = []

    def count(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        empty = left[..., :0] @ (right[..., :0, :] if right.ndim > 1 else right[:0])
        counts.append(2 * empty.size * left.shape[-1] * (empty.dtype.kind == "f"))
        return empty

    if "@" in expression:
        evaluate(expression, inputs, count)
    return sum(counts)


def evaluate(
    expression: str, inputs: Mapping[str, np.ndarray], matmul: Callable[..., Any] = operator.matmul
) -> np.ndarray:
    """Floats are computed in float64, and integers in int64."""
    operators = _OPERATORS | {ast.MatMult: matmul}
    wide = {
        f"_{name}": array.astype("f8" if array.dtype.kind == "f" else "i8")
        for name, array in inputs.items()
    }

    def value(node: ast.AST) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.asarray(number, "f8" if isinstance(number, float) else "i8")
            case ast.Name(id=name) if name in wide:
                return wide[name]
            case ast.Name(id=name):
                is_note = re.search(rf"//\s*{name[1:]}\b", expression)
                advice = ". Here `//` divides; begin a note with `#`" if is_note else ""
                known = ", ".join(inputs)
                raise ValueError(f"'{name[1:]}' is no parameter; there are {known}{advice}")
            case ast.Attribute(value=array, attr="T"):
                return value(array).T
            case ast.UnaryOp(op=op, operand=operand) if type(op) in operators:
                return operators[type(op)](value(operand))
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ) if type(op) in operators:
                return operators[type(op)](value(left), value(right))
            case ast.Call(ast.Name(name), args, []) if _FUNCTIONS.get(name[1:]) == len(args):
                return getattr(np, name[1:])(*map(value, args))
            case (
                ast.Call(func=ast.Name(id=name), args=[array, *axes], keywords=named)
                | ast.Call(func=ast.Attribute(value=array, attr=name), args=axes, keywords=named)
            ) if name.lstrip("_") in _REDUCTIONS and len(axes) <= 1:
                given = dict(zip(["_axis"], axes, strict=False)) | {k.arg: k.value for k in named}
                keeps = ast.unparse(given.pop("_keepdims", ast.Name("_False")))
                if given.keys() <= {"_axis"} and keeps in ("_True", "_False"):
                    axis = operator.index(value(given["_axis"])) if given else None
                    reduce = _REDUCTIONS[name.lstrip("_")]
                    return reduce(value(array), axis, keepdims=keeps == "_True")
        raise ValueError(f"it may use operators, .T and {', '.join([*_FUNCTIONS, *_REDUCTIONS])}")

    try:
        # The underscore lets a parameter be called `in`.
        tree = ast.parse(re.sub(_NAME, "_", expression), mode="eval")
        with np.errstate(all="ignore"):
            return np.asarray(value(tree.body))
    except (SyntaxError, IndexError, ValueError, TypeError, *_TOO_LARGE) as error:
        raise InputError(f"cannot compute the expectation `{expression[:200]}`: {error}") from None


def compare(
    expression: str, wanted: np.ndarray, actual: np.ndarray, element: str, tolerance: float | None
) -> Check:
    return _compared(expression, wanted, actual, element, tolerance)[0]


def checked_output(
    name: str,
    expression: str,
    wanted: np.ndarray,
    actual: np.ndarray,
    element: str,
    tolerance: float | None,
) -> Output:
    check, wanted, wrong = _compared(expression, wanted, actual, element, tolerance)
    if check.matches and actual.size > _MOST_EXPECTED:
        return Output(name, actual, check)
    with np.errstate(all="ignore"):
        expected = wanted.astype(actual.dtype)
    return Output(name, actual, check, None if check.matches else wrong, expected)


def _compared(
    expression: str, wanted: np.ndarray, actual: np.ndarray, element: str, tolerance: float | None
) -> tuple[Check, np.ndarray, np.ndarray]:
    if wanted.size not in (1, actual.size):
        raise InputError(
            f"`{expression[:200]}` has {wanted.size} values; the output has {actual.size}"
        )
    wanted = np.broadcast_to(wanted.reshape(-1), actual.size).reshape(actual.shape)
    errors, wrong = differences(wanted, actual, element, tolerance)
    return Check(expression, not wrong.any(), float(errors.max()), int(wrong.sum())), wanted, wrong


def differences(
    wanted: np.ndarray,
    actual: np.ndarray,
    element: str,
    tolerance: float | None,
    typical: Callable[[np.ndarray], Any] = np.mean,
) -> tuple[np.ndarray, np.ndarray]:
    """Each error, and whether it counts. Integers must be equal once wrapped. A float may be off
    by the tolerance times the sum of its expected size and the output's `typical` size, since sums
    cancel."""
    with np.errstate(all="ignore"):
        rounded = wanted.astype(actual.dtype)
        exact = (rounded == actual) | (np.isnan(rounded) & np.isnan(actual))
        if actual.dtype.kind != "f":
            return np.abs(actual.astype("f8") - rounded), ~exact
        errors = np.where(exact, 0, np.abs(actual - wanted.astype("f8")))
        sizes = np.where(np.isfinite(wanted), np.abs(wanted), 0)
        allowed = (_TOLERANCE[element] if tolerance is None else tolerance) * (
            sizes + typical(sizes)
        )
        return errors, ~(errors <= allowed)
