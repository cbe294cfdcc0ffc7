"""Change one thing about an op in the user's own text. Nothing here knows what folds: an edit that
makes no sense does not parse, and is dropped."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from explorer.analysis.why.constants import Choice, choices, element_of, statements, usual
from explorer.engine.what_if import Place, Site, Statement, Value, WrittenOp
from explorer.ir.lexer import (
    Span,
    closing_bracket,
    code_only,
    find_value,
    is_value_name,
    items,
    statement_start,
    terms,
    tokens,
    words,
)
from explorer.ir.types import TypeKind, written_type

MOST_OPERANDS = 6
FLAGS = {
    "fastmath": ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
    "overflow": ("nsw", "nuw"),
}
_WRAPPING = ("arith.addi", "arith.subi", "arith.muli", "arith.shli", "arith.trunci")
_WRAPPING += ("llvm.add", "llvm.sub", "llvm.mul", "llvm.shl", "llvm.trunc")
_FAST = ("math.", "complex.", "arith.fpto", "vector.reduction")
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
    operand: str = ""
    choice: str = ""
    """For the condition `if operand is choice`."""
    if_in_vain: str = ""
    """The condition, where it reads otherwise for a change that does not help."""


def with_lines(source: str, lines: Iterable[tuple[int, str]]) -> str:
    parts = re.split(r"(\r\n?|\n)", source)
    for number, text in lines:
        parts[2 * number - 2] = text.replace("\n", parts[1] if parts[1:] else "\n")
    return "".join(parts)


def _splat(constant: str) -> str:
    """`1.0` of `dense<1.0>`."""
    return "".join(items(constant)) if constant.startswith("dense<") and "[" not in constant else ""


class Editor:
    def __init__(self, text: str, op: WrittenOp) -> None:
        self._text, self._code, self._op = text, code_only(text), op
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._head = self._span(op.statement)
        self._first = statement_start(self._code, self._head[0])
        named = {value.name: value for value in op.operands if value.name and self._uses(value)}
        self.operands = list(named.values())[:MOST_OPERANDS]

    def _offset(self, place: Place) -> int:
        return self._starts[min(place[0], len(self._starts)) - 1] + place[1] - 1

    def _span(self, statement: Statement) -> Span:
        end = self._offset(statement.end) if statement.end else len(self._text)
        return self._offset(statement.start), statement_start(self._code, end)

    def _uses(self, value: Value) -> list[Span]:
        return find_value(self._code, value.name, self._head)

    def _swap(self, value: Value, name: str) -> list[Edit]:
        return [(*use, name) for use in self._uses(value)]

    def _fresh(self, stem: str, taken: set[str]) -> str:
        names = (f"%{stem}{f'_{count}' if count > 1 else ''}" for count in itertools.count(1))
        name = next(n for n in names if n not in taken and not find_value(self._code, n))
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
        return [self._constant(value, choice) for choice in choices(value, self._op.site.op)]

    def _constant(self, value: Value, choice: Choice) -> Variant:
        variant = self._constants([(value, choice)], f"if {value.name} is {choice.words}")
        return replace(variant, operand=value.name, choice=choice.words)

    def any_constant(self, value: Value) -> Variant | None:
        if value.constant is not None or (choice := usual(value, 0)) is None:
            return None
        return self._constant(value, choice)

    def all_constant(self) -> Variant | None:
        variables = [value for value in self.operands if value.constant is None]
        chosen = [(v, choice) for i, v in enumerate(variables) if (choice := usual(v, i))]
        if len(chosen) < 2:
            return None
        which = "all operands are" if len(chosen) == len(variables) else "these are"
        example = ", ".join(f"{value.name} = {choice.words}" for value, choice in chosen)
        return self._constants(chosen, f"if {which} constants, such as {example}")

    def same_operands(self) -> Iterator[Variant]:
        for first, second in itertools.combinations(self.operands, 2):
            if first.type == second.type:
                kept, lost = (second, first) if first.constant is not None else (first, second)
                variant = self._variant(
                    f"if {lost.name} is {kept.name}", self._swap(lost, kept.name)
                )
                if len(self._op.operands) == 2:
                    yield replace(variant, condition=f"if both operands are the same, {kept.name}")
                else:
                    yield replace(variant, operand=lost.name, choice=kept.name)

    def _flag_holders(self, keyword: str) -> dict[str, Span]:
        """Some folds ask for flags on the op that made an operand."""
        makers = {value.name: self._span(value.maker) for value in self.operands if value.maker}
        holders = {"": self._head, **(makers if self._op.results else {})}

        def takes_flags(span: Span) -> bool:
            op = next(terms(self._text, *span)).text.strip('"')
            is_fast = op.startswith(_FAST) or (op.startswith("arith.") and op.endswith("f"))
            return is_fast if keyword == "fastmath" else op in _WRAPPING

        return {name: span for name, span in holders.items() if takes_flags(span)}

    def _flags_on(self, keyword: str, span: Span) -> tuple[Span | None, set[str]]:
        for word, opening in itertools.pairwise(tokens(self._code, *span)):
            if word.text in (keyword, f"#arith.{keyword}") and opening.text == "<":
                end = closing_bracket(self._code, opening.start)
                names = set(items(self._code[opening.start : end])) - {"none"}
                return (word.end - len(keyword), end), set(
                    FLAGS[keyword]
                ) if "fast" in names else names
        return None, set()

    def missing_flags(self, keyword: str) -> list[Flag]:
        return [
            (name, flag)
            for name, span in self._flag_holders(keyword).items()
            for flag in FLAGS[keyword]
            if flag not in self._flags_on(keyword, span)[1]
        ]

    def with_flags(self, keyword: str, flags: Sequence[Flag]) -> Variant:
        edits, described = [], []
        for name, span in self._flag_holders(keyword).items():
            if new := {flag for holder, flag in flags if holder == name}:
                written, old = self._flags_on(keyword, span)
                text = f"{keyword}<{','.join(f for f in FLAGS[keyword] if f in old | new)}>"
                edits.append((*written, text) if written else self._add(keyword, text, span))
                described.append(text + (f" on {name}" if name else ""))
        return self._variant(f"with {' and '.join(described)}", edits)

    def _add(self, keyword: str, text: str, span: Span) -> Edit:
        """After the operands."""
        own = tokens(self._code, *span)
        last = max((at for at, token in enumerate(own) if is_value_name(token.text)), default=0)
        if self._text[span[0]] != '"':
            pairs = itertools.pairwise(own[last:])
            end = next((token.end for token, after in pairs if after.text in ":{"), span[1])
            return end, end, f" {text}"
        entry = f"{_PROPERTIES[keyword]} = #arith.{text}"
        closing, *rest = itertools.dropwhile(lambda token: token.text != ")", own[last:])
        if [token.text for token in rest[:2]] == ["<", "{"]:
            return rest[1].end, rest[1].end, f"{entry}, "
        return closing.end, closing.end, f" <{{{entry}}}>"

    def _retyped(self, span: Span) -> list[Edit]:
        """Each vector or matrix of the op's types as its element, and so each splat of one."""
        values = (*self._op.operands, *self._op.results)
        shaped = [value for value in values if element_of(value.type) not in (None, value.type)]
        elements = {text: element_of(v.type) for v in shaped for text in (v.type, v.alias)}
        own, edits = [], []
        for token in tokens(self._code, *span):
            if not own or token.start >= own[-1].end:
                is_whole = token.text in ("dense", *(text.partition("<")[0] for text in elements))
                own.append(next(terms(self._code, token.start)) if is_whole else token)
        for value, colon, type_ in zip(own, own[1:], own[2:], strict=False):
            if element := elements.get(type_.text):
                is_dense = value.text.startswith("dense<") and colon.text == ":"
                splat = _splat(value.text) if is_dense and "\n" not in value.text else ""
                text = splat if splat in ("true", "false") else f"{splat} : {element}"
                edits.append((value.start, type_.end, text) if splat else (*type_[1:], element))
        return edits

    def scalars(self) -> Iterator[Variant]:
        """The whole function on scalars; or, as that may not verify, this op on first elements."""
        results = self._op.results
        if len(results) != 1 or element_of(results[0].type) in (None, results[0].type):
            return
        result = results[0]
        type_ = written_type(result.type)
        shape = "matrix" if type_.kind is TypeKind.MATRIX else type_.name
        ways = [self._retyped(self._span(self._op.function))] if self._op.function else []
        for edits in ways + [self._on_first_elements(result)] * (shape != "tensor"):
            variant = self._variant(f"for a scalar, but not for a {shape}", edits)
            yield replace(variant, if_in_vain=f"for a scalar in place of a {shape}")

    def _on_first_elements(self, result: Value) -> list[Edit]:
        is_spirv = self._op.site.op.startswith("spirv.")
        taken: set[str] = set()
        new, edits = [], self._retyped(self._head)

        def scalar_name(value: Value) -> str:
            return self._fresh(f"scalar_{''.join(words(value.name))}", taken)

        for value in self.operands:
            if (element := element_of(value.type)) in (None, value.type):
                continue
            name = scalar_name(value)
            edits += self._swap(value, name)
            if splat := _splat(value.constant or ""):
                scalar = Value(name, element, element)
                new += statements(name, "", splat, scalar, self._op.site.op)
            elif is_spirv:
                new += [f"{name} = spirv.CompositeExtract {value.name}[0 : i32] : {value.alias}"]
            else:
                zeros = ", ".join("0" * len(written_type(value.type).shape))
                new += [
                    f"{name} = vector.extract {value.name}[{zeros}] : {element} from {value.alias}"
                ]
        name, element = scalar_name(result), element_of(result.type)
        splat = f"vector.broadcast {name} : {element} to {result.alias}"
        if is_spirv:
            type_ = written_type(result.type)
            count = type_.shape[0] if type_.kind is TypeKind.VECTOR else 1
            names, types = ", ".join([name] * count), ", ".join([str(element)] * count)
            splat = f"spirv.CompositeConstruct {names} : ({types}) -> {result.alias}"
        end = self._head[0] + len(self._code[slice(*self._head)].rstrip(" \t\n}"))
        rest = self._code[end : self._code.find("\n", end) + 1]
        end += len(rest) - 1 if rest.isspace() else 0  # past a comment
        return [
            self._above(new),
            (self._first, self._first + len(result.name), name),
            *edits,
            (end, end, f"{self._gap()}{result.name} = {splat}"),
        ]
