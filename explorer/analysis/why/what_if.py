"""Change one thing about an op in the user's own text. Nothing here knows what folds: an edit that
makes no sense does not parse, and is dropped."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from explorer.analysis.why.constants import Choice, choices, element_of, statements, usual
from explorer.engine.probe import Place, Site, Statement, Value, WrittenOp
from explorer.ir.lexer import RESULT_LIST, VALUE, code_only, whole_name

MOST_OPERANDS = 6
FLAGS = {
    "fastmath": ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
    "overflow": ("nsw", "nuw"),
}
_PROPERTIES = {"fastmath": "fastmath", "overflow": "overflowFlags"}

Edit = tuple[int, int, str]
"""Start, end and new text, within one line."""
Flag = tuple[str, str]
"""The result of the op that gets it, or "" for the op in question; and the flag."""


@dataclass(frozen=True)
class Variant:
    condition: str
    lines: tuple[tuple[int, str], ...]
    """The number of each line that changes, and the line or lines that take its place."""
    site: Site


def with_lines(source: str, lines: Iterable[tuple[int, str]]) -> str:
    parts = re.split(r"(\r\n?|\n)", source)
    for number, text in lines:
        parts[2 * number - 2] = text.replace("\n", parts[1] if parts[1:] else "\n")
    return "".join(parts)


class Editor:
    def __init__(self, text: str, op: WrittenOp) -> None:
        self._text, self._code, self._op = text, code_only(text), op
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._head = self._span(op.statement)
        results = self._results_before(self._head[0])
        self._first = results.start() if results else self._head[0]
        named = {value.name: value for value in op.operands if value.name and self._uses(value)}
        self.operands = list(named.values())[:MOST_OPERANDS]

    def _offset(self, place: Place) -> int:
        return self._starts[min(place[0], len(self._starts)) - 1] + place[1] - 1

    def _results_before(self, offset: int) -> re.Match[str] | None:
        lists = RESULT_LIST.finditer(self._code, max(offset - 2_000, 0), offset)
        return next((match for match in lists if match.end() == offset), None)

    def _span(self, statement: Statement) -> tuple[int, int]:
        end = self._offset(statement.end) if statement.end else len(self._text)
        results = self._results_before(end)
        return self._offset(statement.start), results.start() if results else end

    def _found(self, pattern: str, span: tuple[int, int]) -> list[re.Match[str]]:
        return list(re.compile(pattern).finditer(self._code, *span))

    def _uses(self, value: Value) -> list[re.Match[str]]:
        return self._found(whole_name(value.name), self._head)

    def _swap(self, value: Value, name: str) -> list[Edit]:
        return [(*use.span(), name) for use in self._uses(value)]

    def _fresh(self, stem: str, taken: set[str]) -> str:
        names = (f"%{stem}{f'_{count}' if count > 1 else ''}" for count in itertools.count(1))
        name = next(n for n in names if n not in taken and not re.search(whole_name(n), self._code))
        taken.add(name)
        return name

    def _gap(self) -> str:
        """What parts two statements here."""
        margin = self._text[self._text.rfind("\n", 0, self._first) + 1 : self._first]
        return " " if margin.strip() else f"\n{margin}"

    def _above(self, new: Iterable[str]) -> Edit:
        return self._first, self._first, "".join(line + self._gap() for line in new)

    def _variant(self, condition: str, edits: Sequence[Edit]) -> Variant:
        lines: dict[int, str] = {}
        for start, end, new in sorted(edits, key=lambda edit: edit[:2], reverse=True):
            number = self._text.count("\n", 0, start) + 1
            margin = self._starts[number - 1]
            old = lines.get(number) or self._text[margin:].partition("\n")[0]
            lines[number] = old[: start - margin] + new + old[end - margin :]
        above = sum(new.count("\n") for start, _, new in edits if start <= self._first)
        site = replace(self._op.site, line=self._op.site.line + above)
        return Variant(condition, tuple(sorted(lines.items())), site)

    def _constants(self, chosen: Sequence[tuple[Value, Choice]], condition: str) -> Variant:
        taken: set[str] = set()
        new, edits = [], []
        for value, choice in chosen:
            name, spare = (self._fresh(choice.stem + end, taken) for end in ("", "_element"))
            new += statements(name, spare, choice.text, value, self._op.site.op)
            edits += self._swap(value, name)
        return self._variant(condition, [self._above(new), *edits])

    def special_values(self, value: Value) -> list[Variant]:
        return [
            self._constants([(value, choice)], f"if {value.name} is {choice.words}")
            for choice in choices(value, self._op.site.op)
        ]

    def any_constant(self, value: Value) -> Variant | None:
        if value.constant is not None or (choice := usual(value, 0)) is None:
            return None
        return self._constants([(value, choice)], f"if {value.name} is {choice.words}")

    def all_constant(self) -> Variant | None:
        variables = [value for value in self.operands if value.constant is None]
        chosen = [(v, choice) for i, v in enumerate(variables) if (choice := usual(v, i))]
        if len(chosen) < 2:
            return None
        which = "all operands are" if len(chosen) == len(variables) else "these are"
        example = ", ".join(f"{value.name} = {choice.words}" for value, choice in chosen)
        return self._constants(chosen, f"if {which} constants, such as {example}")

    def same_operands(self) -> Iterator[Variant]:
        for one, other in itertools.combinations(self.operands, 2):
            if one.type == other.type:
                kept, lost = (other, one) if one.constant is not None else (one, other)
                words = f"{lost.name} is {kept.name}"
                if len(self._op.operands) == 2:
                    words = f"both operands are the same, {kept.name}"
                yield self._variant(f"if {words}", self._swap(lost, kept.name))

    def _flag_holders(self, keyword: str) -> dict[str, tuple[int, int]]:
        """Some folds ask for flags on the op that made an operand."""
        makers = {
            operand.name: self._span(operand.maker) for operand in self.operands if operand.maker
        }
        takes_flags = re.compile(
            r'"?(?:arith\.(?:\w+f|fptoui|fptosi)|(?:math|complex)\.\w+|vector\.reduction)\b'
            if keyword == "fastmath"
            else r'"?(?:arith\.(?:addi|subi|muli|shli|trunci)|llvm\.(?:add|sub|mul|shl|trunc))\b'
        ).match
        holders = {"": self._head, **(makers if self._op.results else {})}
        return {name: span for name, span in holders.items() if takes_flags(self._text, span[0])}

    def _flags_on(
        self, keyword: str, span: tuple[int, int]
    ) -> tuple[re.Match[str] | None, set[str]]:
        written = next(iter(self._found(rf"{keyword} *<([\w, ]*)>", span)), None)
        names = set(re.findall(r"\w+", written[1])) - {"none"} if written else set()
        return written, set(FLAGS[keyword]) if "fast" in names else names

    def missing_flags(self, keyword: str) -> list[Flag]:
        return [
            (name, flag)
            for name, span in self._flag_holders(keyword).items()
            for flag in FLAGS[keyword]
            if flag not in self._flags_on(keyword, span)[1]
        ]

    def with_flags(self, keyword: str, flags: Sequence[Flag]) -> Variant:
        edits, words = [], []
        for name, span in self._flag_holders(keyword).items():
            if new := {flag for holder, flag in flags if holder == name}:
                written, old = self._flags_on(keyword, span)
                text = f"{keyword}<{','.join(f for f in FLAGS[keyword] if f in old | new)}>"
                edits.append((*written.span(), text) if written else self._add(keyword, text, span))
                words.append(text + (f" on {name}" if name else ""))
        return self._variant(f"with {' and '.join(words)}", edits)

    def _add(self, keyword: str, text: str, span: tuple[int, int]) -> Edit:
        uses = self._found(VALUE, span)
        rest = uses[-1].end() if uses else span[0], span[1]
        if self._text[span[0]] != '"':
            end = next((match.start() for match in self._found(r"\s*[:{]", rest)), span[1])
            return end, end, f" {text}"
        entry = f"{_PROPERTIES[keyword]} = #arith.{text}"
        end = self._found(r"\)(\s*<\{)?|$", rest)[0]
        return end.end(), end.end(), f"{entry}, " if end[1] else f" <{{{entry}}}>"

    def _retyped(self, span: tuple[int, int]) -> list[Edit]:
        edits = []
        for value in {one.type: one for one in (*self._op.operands, *self._op.results)}.values():
            element = element_of(value.type)
            if element in (None, value.type):
                continue
            either = f"(?:{re.escape(value.type)}|{re.escape(value.alias)}(?![\\w$.]))"
            for match in self._found(rf"(?:dense<([^<>\[\]\n]*)> *: *)?{either}", span):
                is_bool = match[1] in ("true", "false")
                text = match[1] if is_bool else " : ".join(filter(None, [match[1], element]))
                edits.append((*match.span(), text))
        return edits

    def scalars(self) -> Iterator[Variant]:
        """The whole function on scalars; or, as that may not verify, this op on first elements."""
        results = self._op.results
        if len(results) != 1 or element_of(results[0].type) in (None, results[0].type):
            return
        result = results[0]
        shape = re.search("matrix|vector|tensor", result.type)
        condition = f"for a scalar, but not for a {shape[0] if shape else 'vector'}"
        if self._op.function:
            yield self._variant(condition, self._retyped(self._span(self._op.function)))
        if not result.type.startswith("tensor"):
            yield self._variant(condition, self._on_first_elements(result))

    def _on_first_elements(self, result: Value) -> list[Edit]:
        is_spirv = self._op.site.op.startswith("spirv.")
        taken: set[str] = set()
        new, edits = [], self._retyped(self._head)

        def scalar_name(value: Value) -> str:
            return self._fresh(f"scalar_{re.sub(r'[^A-Za-z0-9_]', '', value.name)}", taken)

        for value in self.operands:
            if (element := element_of(value.type)) in (None, value.type):
                continue
            name = scalar_name(value)
            edits += self._swap(value, name)
            if splat := re.fullmatch(r"dense<([^\[\]]*)>", value.constant or ""):
                scalar = Value(name, element, element)
                new += statements(name, "", splat[1], scalar, self._op.site.op)
            elif is_spirv:
                new += [f"{name} = spirv.CompositeExtract {value.name}[0 : i32] : {value.alias}"]
            else:
                zeros = ", ".join("0" * len(re.findall(r"\d\]?x", value.type)))
                new += [
                    f"{name} = vector.extract {value.name}[{zeros}] : {element} from {value.alias}"
                ]
        name, element = scalar_name(result), element_of(result.type)
        splat = f"vector.broadcast {name} : {element} to {result.alias}"
        if is_spirv:
            lanes = re.match(r"vector<(\d+)", result.type)
            count = int(lanes[1]) if lanes else 1
            names, types = ", ".join([name] * count), ", ".join([str(element)] * count)
            splat = f"spirv.CompositeConstruct {names} : ({types}) -> {result.alias}"
        end = self._head[0] + len(self._code[slice(*self._head)].rstrip(" \t\n}"))
        end = self._found(r"[ \t]*(?=\n)|", (end, len(self._code)))[0].end()
        return [
            self._above(new),
            (self._first, self._first + len(result.name), name),
            *edits,
            (end, end, f"{self._gap()}{result.name} = {splat}"),
        ]
