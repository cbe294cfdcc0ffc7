"""Write well-typed ops in MLIR's generic form, which reads alike in all releases.

A rewrite needs a few related ops that feed one another. So a function prefers the ops, values,
types and flags that it already has."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, TypeVar

from explorer.hunt.generate.domains import Domain, Form, element, form_of, matrix, shaped
from explorer.hunt.generate.literals import Literals

T = TypeVar("T")
_MOST_DEPTH = 2


class Value(NamedTuple):
    name: str
    type: str


@dataclass(frozen=True)
class Row:
    """Ops that are written alike. `write` is given one's name, and a value of `domain` for it."""

    names: tuple[str, ...]
    domain: Domain
    write: Callable[["Writer", str, Value], object]
    weight: float = 1.0
    has_regions: bool = False

    @property
    def dialect(self) -> str:
        return self.names[0].partition(".")[0]


def statement(
    name: str,
    operands: Sequence[Value],
    types: Iterable[str],
    attributes: Mapping[str, str | None],
    between: str = "",
) -> str:
    """An op without its results. `between` is its successors and regions."""
    pairs = (
        f"{key} = {text}" if text else key for key, text in attributes.items() if text is not None
    )
    used, taken = (", ".join(value[part] for value in operands) for part in (0, 1))
    return f'"{name}"({used}){between} {{{", ".join(pairs)}}} : ({taken}) -> ({", ".join(types)})'


def array(numbers: Iterable[int], type_: str = "i64") -> str:
    listed = ", ".join(map(str, numbers))
    return f"array<{type_}{': ' * bool(listed)}{listed}>"


class Writer:
    def __init__(self, random: Random, rows: Sequence[Row], prefix: str = "%v") -> None:
        self.random, self.rows, self.literals = random, rows, Literals(random)
        self.lines: list[str] = []
        self.arguments: list[Value] = []
        self.scope: list[Value] = []
        self.used: set[Value] = set()
        self.is_spirv = rows[0].dialect == "spirv"
        self.is_closed = False
        """Then it may add no argument."""
        self._prefix = prefix
        self._constant_share = random.choice((0.15, 0.3, 0.5, 0.5, 0.7, 0.7, 1.0))
        self._chosen: dict[str, list] = {}
        self._types: list[str] = []
        self._last: tuple[Row, str] | None = None
        self._count = self._depth = 0

    @property
    def is_nested(self) -> bool:
        return self._depth > 0

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def again(self, key: str, choices: Sequence[T], share: float = 0.6) -> T:
        """Most often, one that was chosen for this key before."""
        earlier = self._chosen.setdefault(key, [])
        known = [choice for choice in earlier if choice in choices]
        earlier.append(self.random.choice(known if known and self.chance(share) else choices))
        return earlier[-1]

    def recent(self, values: Sequence[T]) -> T:
        return values[-1 - int(self.random.expovariate(0.9)) % len(values)]

    def size(self) -> int:
        return self.again("size", (1, 1, 2, 2, 3, 4), 0.3)

    def type_in(self, domain: Domain) -> str:
        known = [type_ for type_ in self._types if domain.holds(type_)]
        if known and self.chance(0.5):
            return self.random.choice(known)
        scalar, size = self.again("element", domain.elements), self.random.randint(2, 4)
        match self.random.choice(domain.forms):
            case Form.ROW:
                return shaped([size], scalar)
            case Form.VECTOR:
                rank = self.random.choice((0, 1, 2, 2, 2, 2, 3, 3))
                return shaped([self.size() for _ in range(rank)], scalar)
            case Form.TENSOR | Form.BUFFER as form:
                name = "tensor" if form is Form.TENSOR else "memref"
                return shaped([self.size() for _ in range(size - 1)], scalar, name)
            case Form.MATRIX:
                return matrix(scalar)
            case Form.COMPOSITE:
                inner = Domain(domain.elements, (Form.SCALAR, Form.ROW, Form.SCALAR))
                part = self.type_in(inner)
                if self.chance(0.25):
                    return f"!spirv.struct<({part}, {self.type_in(inner)})>"
                for _ in range(self.random.randint(1, 2)):
                    part = f"!spirv.array<{self.size()} x {part}>"
                return part
            case _:
                return scalar

    def fresh(self, type_: str) -> Value:
        self._count += 1
        self._types.append(type_)
        if scalar := element(type_):
            self._chosen.setdefault("element", []).append(scalar)
        return Value(f"{self._prefix}{self._count}", type_)

    def emit(
        self,
        name: str,
        operands: Sequence[Value],
        types: Sequence[str],
        regions: Sequence[str] = (),
        **attributes: str | None,
    ) -> list[Value]:
        results = [self.fresh(type_) for type_ in types]
        head = ", ".join(result.name for result in results) + " = " * bool(results)
        between = f" ({', '.join(regions)})" if regions else ""
        self.lines.append(head + statement(name, operands, types, attributes, between))
        self.used.update(operands)
        self.scope += results
        return results

    def constant(self, type_: str, attribute: str | None = None) -> Value | None:
        if not (attribute := attribute or self.literals.attribute(type_)):
            return None
        is_spirv = self.is_spirv or form_of(type_) in (Form.MATRIX, Form.COMPOSITE)
        is_spirv &= "index" not in type_
        self.emit("spirv.Constant" if is_spirv else "arith.constant", (), [type_], value=attribute)
        return self.scope.pop()

    def number(self, number: int, type_: str = "index") -> Value:
        value = self.constant(type_, f"{number} : {type_}")
        assert value is not None
        return value

    def operand(self, type_: str, is_subject: bool = False) -> Value:
        """A subject is seldom constant, or most chains would fold away at once."""
        share = self._constant_share ** (8 if is_subject else 1)
        if self.chance(share) and (constant := self.constant(type_)):
            return constant
        known = [value for value in (*self.arguments, *self.scope) if value.type == type_]
        if known and (self.is_closed or self.chance(0.55)):
            return self.recent(known)
        if self.is_closed and (constant := self.constant(type_)):
            return constant
        if self.is_closed or (not self.is_spirv and self.chance(0.02)):
            self.emit("ub.poison", (), [type_])
            return self.scope.pop()
        self.arguments.append(self.fresh(type_))
        return self.arguments[-1]

    def beside(self, subject: Value, count: int) -> list[Value]:
        """`count` operands of one type. The subject is among them, and most often first."""
        others = [self.operand(subject.type) for _ in range(count - 1)]
        others.insert(0 if self.chance(0.6) else self.random.randrange(count), subject)
        return others

    def _next(self) -> tuple[Row, str]:
        rows = [row for row in self.rows if self._depth < _MOST_DEPTH or not row.has_regions]
        if self._last and self._last[0] in rows and self.chance(0.3):
            last, name = self._last
            return last, name if self.chance(0.6) else self.random.choice(last.names)
        if self.scope and self.chance(0.8):
            rows = [row for row in rows if row.domain.holds(self.scope[-1].type)] or rows
        (chosen,) = self.random.choices(rows, [row.weight for row in rows])
        return chosen, self.again("op", chosen.names, 0.3)

    def grow(self, count: int) -> None:
        for _ in range(count):
            chosen, name = self._last = self._next()
            fitting = [v for v in (*self.arguments, *self.scope) if chosen.domain.holds(v.type)]
            if fitting and self.chance(0.9):
                subject = fitting[-1] if self.chance(0.7) else self.recent(fitting)
            else:
                subject = self.operand(self.type_in(chosen.domain), is_subject=True)
            chosen.write(self, name, subject)

    def region(self, types: Sequence[str], fill: Callable[[list[Value]], object]) -> str:
        """One block, whose arguments `fill` is given. It writes the terminator too."""
        outer, arguments = (self.lines, self.scope), [self.fresh(type_) for type_ in types]
        self.lines, self.scope = [], [*self.scope, *arguments]
        self._depth += 1
        fill(arguments)
        self._depth -= 1
        lines, (self.lines, self.scope) = self.lines, outer
        return "\n".join([f"{{\n^bb0({declared(arguments)}):", *lines, "}"])

    def function(self) -> str:
        """It returns all that nothing uses."""
        results = [value for value in self.scope if value not in self.used]
        types = ", ".join(value.type for value in results)
        head = f"func.func @f({declared(self.arguments)}) -> ({types}) {{"
        return "\n".join([head, *self.lines, statement("func.return", results, (), {}), "}\n"])


def declared(values: Iterable[Value]) -> str:
    return ", ".join(f"{name}: {type_}" for name, type_ in values)
