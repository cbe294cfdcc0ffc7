"""The names that values and blocks are shown under. A name changes only to avoid a clash."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from explorer.ir.ids import (
    NO_ID,
    ArgumentId,
    BlockId,
    Id,
    ResultId,
    age,
    numbered,
    result_id,
    result_index,
)
from explorer.ir.lexer import Groups, labels
from explorer.ir.lines import CAST, Line
from explorer.ir.read.rows import Row


def substitutions(rows: Iterable[Row], before: Mapping[Id, Line]) -> Iterator[tuple[Id, Id]]:
    """(old, new) wherever an op that stayed has one operand in the place of another."""
    for row in rows:
        if (line := before.get(row.id)) and line is not row.line:
            old, new = line.operands, row.values[bool(row.results) :]
            if len(old) == len(new):
                yield from (pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])


def replacements(
    rows: list[Row], before: Mapping[Id, Line], fresh: Mapping[Id, str]
) -> dict[Id, Id]:
    """For each new op or argument, the vanished one whose place it took. `fresh` has op names."""
    present = {row.id for row in rows} | {value.owner for row in rows for value in row.values}
    found: dict[Id, Id] = {}
    texts = {row.id: row.parts[1] for row in rows if row.is_constant and row.id in fresh}

    def is_twin(old: Id, new: Id) -> bool:
        return new in texts and old in before and before[old].text.endswith(texts[new])

    wishes = {row.id: wished_name(row, "") for row in rows if row.id in texts}

    def would_mislead(old: Id, new: Id) -> bool:
        """A constant 3 in the place of `%c8` is not `%c8`."""
        line = before.get(old)
        if new not in wishes or not (line and line.is_constant and line.literal):
            return False
        name = line.text.split()[0].partition("_")[0]
        return name == f"%c{line.literal}" and wishes[new] not in (name, "%cst")

    # One result of several does not stand for the whole op.
    pairs = [
        (old.owner, new.owner)
        for old, new in substitutions(rows, before)
        if (isinstance(new, ResultId) or not isinstance(old, ResultId))
        and not would_mislead(old.owner, new.owner)
    ]
    order = {tag: index for index, tag in enumerate(before)}
    pairs.sort(key=lambda pair: (not is_twin(*pair), order.get(pair[0], 0)))
    for old, new in itertools.chain(pairs, _first_arguments(rows, before)):
        if new in fresh and new not in found and old not in present and type(old) is type(new):
            found[new] = old
            present.add(old)
    # Uses tell nothing about a terminator or an unused constant.
    vacant: dict[tuple[str, str], list[Id]] = {}
    for line in before.values():
        if line.op and line.id not in present:
            defines = line.text.partition(" = ")[2] if line.id in line.values else ""
            vacant.setdefault((line.op, defines), []).append(line.id)
    for row in rows:
        if row.id in fresh and row.id not in found and (row.is_constant or not row.results):
            key = fresh[row.id], row.parts[1].removeprefix(" = ") if row.results else ""
            if vacant.get(key):
                found[row.id] = vacant[key].pop(0)
    return found


def _first_arguments(rows: list[Row], before: Mapping[Id, Line]) -> Iterator[tuple[Id, Id]]:
    """A rebuilt loop may gain or lose arguments, but its induction variable stays the first."""
    for row in rows:
        if not row.tag and row.id in before:
            old = (value for value in before[row.id].values if isinstance(value, ArgumentId))
            new = (value for value in row.values if isinstance(value, ArgumentId))
            yield from itertools.islice(zip(old, new, strict=False), 1)


class ValueNames:
    def __init__(self) -> None:
        self._groups: dict[Id, Groups] = {}
        self._uses: Counter[str] = Counter()
        self._shared: set[str] = set()

    def __contains__(self, tag: Id) -> bool:
        return tag in self._groups

    def groups(self, tag: Id) -> Groups:
        return self._groups.get(tag, ())

    def count(self, tag: Id) -> int:
        return sum(count for _, count in self._groups.get(tag, ()))

    def assign(self, tag: Id, groups: Groups) -> None:
        self._groups[tag] = groups
        for name, _ in groups:
            self._uses[name] += 1
            if self._uses[name] > 1:
                self._shared.add(name)

    def unused(self, wish: str) -> str:
        """A name like `wish` that no value has had."""
        stem = f"%v{wish[1:]}" if wish[1].isdigit() else wish
        for number in itertools.count(self._uses[f"{stem} "]):
            name = f"{stem}_{number}" if number else stem
            if not self._uses[name]:
                self._uses[f"{stem} "] = number + 1  # where the next search starts
                return name
        raise AssertionError

    def recount(self, tag: Id, count: int, moves: Mapping[Id, Id]) -> None:
        """An op was rebuilt with another number of results. `moves` has each one's old self."""
        groups = self._groups[tag]
        olds = [moves.get(result_id(tag, i, count), NO_ID) for i in range(count)]
        names = [self.spell(old) if old.owner in self._groups else "#" for old in olds]
        if len(groups) == 1 and any("#" in name for name in names):
            self._groups[tag] = ((groups[0][0], count),)
        else:
            self.assign(tag, tuple((self.unused("%r") if "#" in n else n, 1) for n in names))

    def spell(self, value: Id) -> str:
        if (groups := self._groups.get(value)) and groups[0][1] == 1:
            return groups[0][0]
        index = result_index(value)
        for name, count in self._groups.get(value.owner, ()):
            if index < count:
                return f"{name}#{index}" if count > 1 else name
            index -= count
        return "%out_of_scope"

    def definition(self, tag: Id) -> tuple[str, tuple[Id, ...]]:
        """The text before ` = `, and the value that each name in it stands for."""
        groups = self._groups[tag]
        if groups[0][1] == len(groups) == 1:
            return groups[0][0], (tag,)
        text = ", ".join(f"{name}:{count}" if count > 1 else name for name, count in groups)
        if len(groups) == 1:
            return text, (tag,)
        firsts = itertools.accumulate((count for _, count in groups[:-1]), initial=0)
        return text, tuple(result_id(tag, first) for first in firsts)

    def resolve_clashes(self, rows: list[Row]) -> bool:
        """Moving ops can bring two values of one name into one scope. Rename the younger."""
        renamed = False
        while self._shared and (losers := set(self._clashes(rows))):
            for tag, name in sorted(losers):
                groups = self._groups[tag]
                self.assign(tag, tuple((self.unused(n) if n == name else n, c) for n, c in groups))
            renamed = True
        return renamed

    def _clashes(self, rows: list[Row]) -> Iterator[tuple[Id, str]]:
        visible: dict[str, Id] = {}
        scopes: list[tuple[int, str]] = []
        arguments: set[Id] = set()
        for row in rows:
            while scopes and scopes[-1][0] > row.indent + 2 * row.is_label:
                del visible[scopes.pop()[1]]
            groups = self._groups.get(row.tag, ())
            if row.tag and (not groups or (len(groups) == 1 and groups[0][0] not in self._shared)):
                continue
            # As in the parser, results come into scope after the op's regions.
            defined = [(row.tag, row.indent)] if row.tag else []
            if not row.tag:
                new = [v for v in row.values if isinstance(v, ArgumentId) and v not in arguments]
                arguments.update(new)
                defined = [(value, row.indent + 2) for value in new]
            for tag, depth in defined:
                for name, _ in self._groups.get(tag, ()):
                    if name not in self._shared or visible.get(name) == tag:
                        continue
                    if name in visible:
                        yield max(tag, visible[name], key=age), name
                    else:
                        visible[name] = tag
                        scopes.append((depth, name))


def wished_name(row: Row, op: str) -> str:
    """What to call a value that nobody named: `%c8`, `%true`, `%select`."""
    if row.is_constant:
        value = "".join(row.parts[1].split()[2:3]).lstrip("(")
        if value in ("true", "false"):
            return f"%{value}"
        digits = value.removeprefix("-")
        return f"%c{value.replace('-', 'm')}" if digits.isdigit() and len(digits) <= 12 else "%cst"
    if op == CAST:
        return "%cast"
    letters = (char for char in op.rpartition(".")[2].lower() if "a" <= char <= "z" or char == "_")
    return "%" + ("".join(letters) or "v")


class BlockNames:
    """MLIR numbers blocks afresh in every print. A block here is known by the ops in it."""

    def __init__(self) -> None:
        self._home: dict[Id, tuple[Id, str]] = {}
        self._numbers = itertools.count()

    def assign(self, first_op: Id, name: str) -> None:
        self._home[first_op] = numbered(BlockId, next(self._numbers)), name

    def label(self, rows: list[Row], are_all: bool = True) -> dict[tuple[int, str], str]:
        """Give each label its id. Returns the name for each (region, printed label)."""
        members: dict[int, list[Id]] = {}
        for row in rows:
            if row.is_label:
                members[row.block] = list(row.values)
            elif row.block in members:
                members[row.block].append(row.id)
        spelling: dict[tuple[int, str], str] = {}
        taken: set[object] = set()
        homes: dict[Id, tuple[Id, str]] = {}
        blocks = [row for row in rows if row.is_label]
        for row in sorted(blocks, key=lambda r: not any(t in self._home for t in members[r.block])):
            printed = labels(row.parts[0])[0]
            earlier = (self._home[tag] for tag in members[row.block] if tag in self._home)
            home = next((home for home in earlier if home[0] not in taken), None)
            row.id, wish = home or (numbered(BlockId, next(self._numbers)), printed)
            spare = (f"^bb{number}" for number in itertools.count(int(printed[3:])))
            name = next(n for n in itertools.chain([wish], spare) if (row.region, n) not in taken)
            taken |= {row.id, (row.region, name)}
            spelling[row.region, printed] = name
            homes |= dict.fromkeys(members[row.block], (row.id, name))
        if are_all:
            self._home = {}
        self._home |= homes
        return spelling
