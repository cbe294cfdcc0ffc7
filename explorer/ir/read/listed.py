"""A listing as a tree. Its ops have the ids of a trace, but are in custom form, so they tell only
the attributes and types that they print."""

import itertools
import re
from collections import UserDict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from explorer.ir.ids import NO_ID, AliasId, ArgumentId, BlockId, Id, ResourceId
from explorer.ir.lexer import (
    STRING,
    SUFFIX,
    VALUE,
    fields,
    labels,
    replace_aliases,
    split_results,
    symbols,
    terms,
    value_names,
    words,
)
from explorer.ir.lines import Line, Listing, by_id
from explorer.ir.tree import Argument, Block, Op
from explorer.ir.types import Type, types_in, written_type

_INTEGER = re.compile(r"(?:[cC]onstant[ (]|\{value = )(-?\d{1,19}(?![.\w])|true|false)")
_DECLARED = re.compile(rf"{STRING}|({VALUE}): ")
_DECLARES = re.compile(rf"{VALUE}: ").search
_REFERENCE = re.compile(rf"sym_name = ({STRING})|((?:@(?:{STRING}|{SUFFIX})(?:::)?)+)|{STRING}")
_GROUP = re.compile(rf"{STRING}|\[([^][]*)\]|({VALUE})")
_LONGEST_ALIAS = 5_000
_OUTSIDE = (AliasId, ResourceId)


@dataclass(eq=False)
class ListedOp(Op):
    operands: tuple[Id, ...]  # pyright: ignore[reportIncompatibleVariableOverride]
    _: KW_ONLY
    lines: list[Line]
    """Its own, without those of its regions."""
    tree: "Tree"

    def __post_init__(self) -> None:
        self.attributes = _Attributes(self)

    @property
    def id(self) -> Id:
        return self.lines[0].id

    @property
    def line(self) -> int:
        return self.lines[0].origin

    @cached_property
    def reference(self) -> str:
        """The first symbol in it, as `@a` or `@a::@b`: its own name, or that of its callee."""
        match = next((match for match in _REFERENCE.finditer(self.text) if match.lastindex), None)
        return (match[2] or f"@{match[1]}") if match else ""

    @property
    def symbol(self) -> str:
        """Only that of a function or a module: of others, the text does not tell whose it is."""
        is_named = (self.is_function or self.is_module) and self.reference
        return symbols(self.reference)[0].strip('"') if is_named else ""

    @property
    def text(self) -> str:
        return " ".join(line.text.strip() for line in self.lines)

    @property
    def result_list(self) -> str:
        """As it is written: `%a, %b:2`."""
        return self.lines[0].text.partition(" = ")[0].strip() if self.results else ""

    @cached_property
    def _statement(self) -> str:
        return self.tree.expanded(split_results(self.text)[1])

    @cached_property
    def terms(self) -> list[str]:
        """Those after its name, with aliases written out."""
        return [term.text for term in terms(self._statement)][1:]

    @cached_property
    def operand_groups(self) -> list[tuple[Id, ...]]:
        """In custom form: each operand alone, but together those in square brackets."""
        found = _GROUP.finditer(split_results(self.text)[1])
        counts = [match[0].count("%") for match in found if match.lastindex]
        operands = iter(self.operands)
        return [tuple(itertools.islice(operands, count)) for count in counts]

    def name_of(self, value: Id) -> str:
        """Of one of its operands or results."""
        own = (name for line in self.lines for used, name in line.uses if used == value)
        return next(own, None) or self.lines[0].results.get(value, "")

    @cached_property
    def mentioned_types(self) -> list[Type]:
        """All that have parameters, in the order of its text."""
        return types_in(self._statement)

    @cached_property
    def written_types(self) -> list[Type]:
        """Those of them that follow its last colon."""
        colons = [term.end for term in terms(self._statement) if term.text == ":"]
        return types_in(self._statement[colons[-1] :]) if colons else []


class _Attributes(UserDict[str, str]):
    """Read when they are first asked for. Beside `{key = value}`, they are the keywords of a custom
    form: `key = value`, `key[value]`, `key<value>`, and `key` or `<key|key>` with no value."""

    def __init__(self, op: ListedOp) -> None:
        self._op = op

    @cached_property
    def data(self) -> dict[str, str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        found, written = {}, [*self._op.terms, "", ""]
        for term, following, value in zip(written, written[1:], written[2:], strict=False):
            if term.startswith(("{", "<{")):
                found |= fields(term.removeprefix("<"))
            elif term[0] == "<" and "=" not in term:
                found |= dict.fromkeys(words(term), "")
            elif term[0].isalpha():
                own = value if following == "=" else following if following[:1] == "[" else ""
                found.setdefault(term.partition("<")[0], term if "<" in term else own)
        return found


class Tree:
    """Only what is asked for is read."""

    def __init__(self, lines: Listing) -> None:
        self.lines = lines
        self.aliases: dict[str, str] = {}
        for line in lines:
            if not isinstance(line.id, AliasId):
                break
            self.aliases[line.alias] = self.expanded(line.text.partition(" = ")[2])[:_LONGEST_ALIAS]

    @cached_property
    def has_cut_aliases(self) -> bool:
        return any(len(text) == _LONGEST_ALIAS for text in self.aliases.values())

    def expanded(self, text: str) -> str:
        """With aliases written out."""
        aliases = self.aliases
        return replace_aliases(text, lambda name: aliases.get(name, name)) if aliases else text

    @cached_property
    def by_id(self) -> dict[Id, Line]:
        return by_id(self.lines)

    @cached_property
    def names(self) -> dict[str, str]:
        """Of each value."""
        lines = reversed(self.lines)
        pairs = (zip(line.values, value_names(line.text), strict=False) for line in lines)
        return {value: name for own in pairs for value, name in own}

    @cached_property
    def ops(self) -> dict[Id, ListedOp]:
        return {op.id: op for op in self.top.walk() if op is not self.top}

    def integer(self, value: str) -> int | None:
        """If the value is an integer constant."""
        line = self.by_id.get(Id(value))
        if line is None or not line.is_constant:
            return None
        match = _INTEGER.search(self.expanded(split_results(line.text)[1]))
        return int({"true": "1", "false": "0"}.get(match[1], match[1])) if match else None

    def op(self, line: Line, parent: ListedOp | None = None) -> ListedOp:
        """The op that starts on a line, as far as that line tells. It costs no walk of the rest."""
        successors = tuple(labels(line.text)) if "^" in line.text else ()
        operands = line.operands
        results = line.values[: len(line.values) - len(operands)]
        if results and ":" in line.text.partition("=")[0]:  # `%r:2` is one name for two
            results = tuple(line.results)
        return ListedOp(line.op, operands, results, successors, parent, [], lines=[line], tree=self)

    def declared(self, line: Line) -> dict[Id, Type]:
        """The arguments that a line declares with their types."""
        if not _DECLARES(line.text):
            return {}
        ids = {name: value for value, name in line.uses if isinstance(value, ArgumentId)}
        return {
            ids[match[1]]: written_type(self.expanded(next(terms(line.text, match.end())).text))
            for match in _DECLARED.finditer(line.text)
            if match[1] in ids
        }

    @cached_property
    def top(self) -> ListedOp:
        """It stands for the file, and holds the module."""
        top = self.op(Line(NO_ID, ""))
        top.regions, stack = [[Block("")]], [(top, -1)]
        known = {value for line in self.lines if line.is_label for value in line.values}
        for line in self.lines:
            if isinstance(line.id, _OUTSIDE):
                continue
            indent = line.indent
            while stack[-1][1] > indent - bool(line.op):
                stack.pop()
            op = stack[-1][0]
            if isinstance(line.id, BlockId):
                if op.regions[-1][-1].ops or op.regions[-1][-1].line:
                    op.regions[-1].append(Block(""))
                block = op.regions[-1][-1]
                block.label, block.line = labels(line.text)[0], line
                block.arguments = _untyped(line.values)
                continue
            if line.op:
                op.regions[-1][-1].ops.append(op := self.op(line, op))
                stack.append((op, indent))
            else:
                op.lines.append(line)
                op.operands += line.values
                op.successors += tuple(labels(line.text))
            if line.opens_region:
                op.regions.append([Block("", self._take_arguments(op, known))])
        return top

    def _take_arguments(self, op: ListedOp, known: set[Id]) -> list[Argument]:
        """An argument that is first named before a brace belongs to the region that this opens."""
        new = [
            v for v in dict.fromkeys(op.operands) if isinstance(v, ArgumentId) and v not in known
        ]
        known.update(new)
        op.operands = tuple(value for value in op.operands if value not in new)
        return _untyped(new)


def _untyped(values: Sequence[Id]) -> list[Argument]:
    """Few ops print the types of their arguments. `Tree.declared` reads those that do."""
    return [Argument(value, written_type(""), "") for value in values]
