"""The pure part of a function that a step rewrote.

The *anchors* of a function are its ops that are not pure. If a step leaves them as they are, it can
only have changed how their operands are computed from their results and from block arguments.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from explorer.analysis.check.execution import DESCRIPTOR, Execution
from explorer.evaluate.control import RETURNS
from explorer.evaluate.ops import PURE
from explorer.evaluate.values import Value
from explorer.ir.lines import FUNCTIONS
from explorer.ir.tree import Block, Op
from explorer.ir.types import NoSemanticsError, Type

_MAY_TRAP = (
    *(f"{verb}{sign}" for verb in ("div", "rem") for sign in ("s", "u", "si", "ui")),
    *(f"{sign}{verb}" for verb in ("Div", "Rem", "Mod") for sign in "SU"),
)


@dataclass
class Slices:
    skeleton: list[Hashable] = field(default_factory=list)
    leaves: dict[str, tuple[str, Type]] = field(default_factory=dict)
    """For each value that no pure op makes: a key that both sides share, and its type."""
    makers: dict[str, Op] = field(default_factory=dict)
    uses: list[tuple[Op, int]] = field(default_factory=list)
    """Every operand of every anchor."""
    traps: Counter[tuple[str, int]] = field(default_factory=Counter)
    """The pure ops that may be undefined, by their name and their place among the anchors."""
    _function: Op | None = None

    @classmethod
    def of(cls, function: Op) -> "Slices":
        found = cls()
        found._add(function)
        found._function = function
        return found

    def _add(self, op: Op) -> None:
        if op.name in PURE or op.name == DESCRIPTOR:
            if op.name.endswith(_MAY_TRAP):
                self.traps[op.name, len(self.skeleton)] += 1
            self.makers |= dict.fromkeys(op.results, op)
            return
        self.skeleton.append((op.name, op.signature, op.successors))
        self.uses += [(op, index) for index in range(len(op.operands))]
        for name, type_ in zip(op.results, op.types, strict=True):
            self.leaves[name] = f"v{len(self.leaves)}", type_
        for region in op.regions:
            for block in region:
                self.skeleton.append(
                    (block.label, *(argument.type.text for argument in block.arguments))
                )
                for declared in block.arguments:
                    self.leaves[declared.name] = f"v{len(self.leaves)}", declared.type
                for inner in block.ops:
                    self._add(inner)
            self.skeleton.append("end")

    def ops_behind(self, names: Sequence[str]) -> list[Op]:
        """Each after those that it uses."""
        done: dict[Op, None] = {}
        entered, todo = set(), [self.makers[name] for name in names if name in self.makers]
        while todo:
            op = todo[-1]
            needed = [self.makers[name] for name in op.operands if name in self.makers]
            if not (needed := [maker for maker in needed if maker not in done]):
                done[todo.pop()] = None
            elif op in entered:
                raise NoSemanticsError("a value that depends on itself")
            else:
                entered.add(op)
                todo += needed
        return list(done)

    def numbered(self, table: dict[Hashable, int]) -> list[Hashable]:
        """A number for each use. Operands that are computed alike get the same from one table."""
        used = [op.operands[index] for op, index in self.uses]
        numbers: dict[str, Hashable] = {name: key for name, (key, _) in self.leaves.items()}
        for op in self.ops_behind(used):
            operands = tuple(numbers[name] for name in op.operands)
            for index, name in enumerate(op.results):
                numbers[name] = table.setdefault(
                    (op.name, op.signature, index, operands), len(table)
                )
        return [numbers[name] for name in used]

    def names(self, uses: Sequence[int]) -> list[str]:
        return [op.operands[index] for op, index in map(self.uses.__getitem__, uses)]

    def by_block(self, uses: Sequence[int]) -> list[list[int]]:
        found: dict[Block, list[int]] = {}
        for use in uses:
            found.setdefault(self.uses[use][0].block, []).append(use)
        return list(found.values())

    def visible(self, uses: Sequence[int], unregistered: set[str]) -> list[int]:
        """The uses at which every call hands its caller a value that can be any: the function
        returns it at its one end, and makes it of arguments that no branch, loop or access uses."""
        function = self._function
        if function is None or function.name not in FUNCTIONS or len(function.regions[0]) > 1:
            return []
        made = (name for op in function.body.ops if op.name in unregistered for name in op.results)
        handing = {*RETURNS, *unregistered}
        steering = [op.operands[index] for op, index in self.uses if op.name not in handing]
        free = {*function.parameters, *made} - self._leaves_behind(steering)
        return [
            use
            for use, (op, _) in zip(uses, map(self.uses.__getitem__, uses), strict=True)
            if op.parent is function and op.name in handing
            if self._leaves_behind(self.names([use])) <= free
        ]

    def _leaves_behind(self, names: Sequence[str]) -> set[str]:
        used = {*names, *(name for op in self.ops_behind(names) for name in op.operands)}
        return used & self.leaves.keys()

    def evaluate(self, execution: Execution, uses: Sequence[int]) -> list[Value]:
        names = self.names(uses)
        ops = self.ops_behind(names)
        wanted = dict.fromkeys([*(name for op in ops for name in op.operands), *names])
        env = {name: execution.given(*self.leaves[name]) for name in wanted if name in self.leaves}
        execution.perform([(execution.handler(op), op) for op in ops], env)
        return [env[name] for name in names]


def rewritten_uses(before: Slices, after: Slices) -> list[int] | None:
    """None if the step changed an anchor, or put one more division between two."""
    return None if after.traps - before.traps else changed_uses(before, after)


def changed_uses(before: Slices, after: Slices) -> list[int] | None:
    """None if the step changed an anchor."""
    if before.skeleton != after.skeleton:
        return None
    table: dict[Hashable, int] = {}
    pairs = zip(before.numbered(table), after.numbered(table), strict=True)
    return [index for index, (then, now) in enumerate(pairs) if then != now]
