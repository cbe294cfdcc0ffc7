"""One of the two listings of a cut, with where each thing in it stands."""

from collections.abc import Callable, Mapping
from functools import cached_property

from explorer.ir.ids import NO_ID, ArgumentId, Id, LaterLineId
from explorer.ir.lexer import value_names
from explorer.ir.lines import Line, by_id


class Side:
    def __init__(self, lines: Mapping[Id, Line], types: Callable[[], Mapping[Id, str]]) -> None:
        """`types` gives that of each value. It is dear, and many cuts never call it."""
        self.by_id, self._types = lines, types
        self._names: dict[Id, str] = {}

    @cached_property
    def lines(self) -> list[Line]:
        return list(self.by_id.values())

    @cached_property
    def types(self) -> Mapping[Id, str]:
        return self._types()

    def without(self, span: range) -> "Side":
        rest = self.lines[: span.start] + self.lines[span.stop :]
        return Side(by_id(rest), lambda: self.types)

    def renamed(self, ops: Mapping[Id, Id]) -> "Side":
        def own(id_: Id) -> Id:
            return Id.parse(ops.get(id_.owner, id_.owner) + id_.removeprefix(id_.owner))

        lines = (
            line._replace(id=own(line.id), values=tuple(map(own, line.values)))
            for line in self.lines
        )
        return Side(
            by_id(lines),
            lambda: {
                own(id_): type_
                for id_, type_ in self.types.items()
                if id_.owner not in ops.values()
            },
        )

    @cached_property
    def index(self) -> dict[Id, int]:
        return {id_: index for index, id_ in enumerate(self.by_id)}

    @cached_property
    def own_lines(self) -> dict[Id, list[int]]:
        """Of each op that has several."""
        found: dict[Id, list[int]] = {}
        for index, id_ in enumerate(self.by_id):
            if isinstance(id_, LaterLineId):
                found.setdefault(id_.owner, [self.index[id_.owner]]).append(index)
        return found

    def span(self, op: Id) -> range:
        own = self.own_lines.get(op) or [self.index[op]]
        return range(own[0], own[-1] + 1)

    @cached_property
    def parents(self) -> list[Id]:
        """For each line, the op round it. For an op's later line, that is the op itself."""
        found, stack = [], [NO_ID]
        for index, id_ in enumerate(self.by_id):
            found.append(stack[-1])
            if own := self.own_lines.get(id_.owner):
                if index == own[0]:
                    stack.append(id_)
                elif index == own[-1]:
                    stack.pop()
        return found

    def parent(self, id_: Id) -> Id:
        return self.parents[self.index[id_]]

    @cached_property
    def depths(self) -> list[int]:
        found: list[int] = []
        for parent in self.parents:
            found.append(found[self.index[parent]] + 1 if parent else 0)
        return found

    @cached_property
    def _arguments(self) -> dict[Id, Id]:
        """In a graph of blocks, a use may stand above the label."""
        found: dict[Id, Id] = {}
        for line in self.lines:
            for value in line.values:
                if isinstance(value, ArgumentId) and (line.is_label or value not in found):
                    found[value] = line.id
        return found

    def home(self, value: Id) -> Id:
        """The line that defines a value."""
        return self._arguments.get(value, NO_ID) if isinstance(value, ArgumentId) else value.owner

    def uses(self, line: Line) -> list[Id]:
        return [value for value in line.values if self.home(value) != line.id]

    def name(self, value: Id) -> str:
        if value not in self._names:
            line = self.by_id[self.home(value)]
            spelled = dict(zip(line.values, value_names(line.text), strict=False))
            self._names[value] = line.results.get(value) or spelled[value]
        return self._names[value]
