"""A listing: printed IR, line by line, with the id of each op and value on it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from explorer.ir.ids import AliasId, ArgumentId, BlockId, Id, result_id
from explorer.ir.lexer import (
    STRING,
    SUFFIX,
    each_result,
    is_constant_op,
    split_outside_brackets,
    split_results,
    value_names,
)

FUNCTIONS = ("func.func", "gpu.func", "spirv.func", "llvm.func")
CAST = "builtin.unrealized_conversion_cast"
ADDRESSING = "llvm.extractvalue", "llvm.getelementptr", "llvm.mlir.constant"
"""The ops that get the address out of a lowered memref."""

_PACKING = (
    "llvm.bitcast",
    *(f"llvm.{verb}{part}" for verb in ("extract", "insert") for part in ("value", "element")),
)
_NAME = re.compile(r'"?[\w.]+"?')
_SYMBOL = re.compile(rf'sym_name = "([^"]*)"|@({STRING}|{SUFFIX})')
_FLOAT = re.compile(r"-?\d\.\d+e[+-]\d+")
_FLOAT_TYPE = re.compile(r"(?:(?<![a-z])|x)(b?f16|f32|f64)>?$")
_BITS = re.compile(r'(?<!")0x[0-9A-F]+')
_LONGEST_LITERAL = 40


class Line(NamedTuple):
    id: Id
    text: str
    op: str = ""
    """The name of the op that starts here, if one does."""
    values: tuple[Id, ...] = ()
    """What each `%name` stands for, in order."""
    origin: int = 0
    """The source line that the op came from, or 0."""

    @property
    def owner(self) -> Id:
        return self.id.owner

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" "))

    @property
    def is_constant(self) -> bool:
        return bool(is_constant_op(self.op))

    @property
    def is_label(self) -> bool:
        return isinstance(self.id, BlockId)

    @property
    def is_function(self) -> bool:
        return self.op.endswith(".func")

    @property
    def is_module(self) -> bool:
        return self.op.endswith(".module")

    @property
    def is_call(self) -> bool:
        return self.op.lower().endswith("call")

    @property
    def is_cast(self) -> bool:
        return self.op == CAST

    @property
    def is_plumbing(self) -> bool:
        """A conversion packs and casts values round the op that does the work."""
        return self.op == CAST or self.op in _PACKING

    @property
    def is_private(self) -> bool:
        return " private @" in self.text

    @property
    def is_generic(self) -> bool:
        """MLIR prints an op so if it does not know it, or if the IR does not verify."""
        return f'"{self.op}"(' in self.text

    @property
    def opens_region(self) -> bool:
        return self.text.endswith("{")

    @property
    def results(self) -> dict[Id, str]:
        """The name of each result of the op that starts here."""
        names = each_result(split_results(self.text)[0]) if self.op else []
        return {result_id(self.id, index, len(names)): name for index, name in enumerate(names)}

    @property
    def operands(self) -> tuple[Id, ...]:
        """The values after the results; so also the arguments that it declares."""
        for index, value in enumerate(self.values):
            if value.owner != self.id:
                return self.values[index:]
        return ()

    @property
    def uses(self) -> list[tuple[Id, str]]:
        """Each value on it that is not its own, with its name, and with repeats."""
        pairs = zip(self.values, value_names(self.text), strict=False)
        return [(value, name) for value, name in pairs if value.owner != self.id]

    @property
    def title(self) -> str:
        """An op by its first result, or else by its name."""
        has_results = self.op and self.values and self.values[0].owner == self.id
        return value_names(self.text)[0] if has_results else self.op or self.text.strip()

    @property
    def symbol(self) -> str:
        """The first `@name` on it: its own, or that of its callee."""
        match = _SYMBOL.search(self.text)
        return f"@{match[1] or match[2]}" if match else ""

    @property
    def alias(self) -> str:
        """The `!name` or `#name` that it defines."""
        return self.text.partition(" = ")[0] if isinstance(self.id, AliasId) else ""

    @property
    def statement(self) -> str:
        """The op without its results and its types."""
        return split_outside_brackets(split_results(self.text)[1], " : ")[0].removesuffix(" {")

    @property
    def arguments(self) -> str:
        """The op's text between its name and its types."""
        return _NAME.sub("", self.statement, count=1).strip()

    @property
    def literal(self) -> str | None:
        """A constant's value as a person writes it: `2.5`, `[1, 2]`, `poison`."""
        if not self.is_constant:
            return None
        text = plain_floats(self.arguments)
        if "0x" in text and (element := _FLOAT_TYPE.search(self.text)):  # an infinity, or a NaN
            from explorer.ir import floats  # loads NumPy

            text = _BITS.sub(lambda hex_: str(floats.from_bits(int(hex_[0], 16), element[1])), text)
        text = re.sub(r"^dense<(.*)>$|^\((.*)\)$", r"\1\2", without_types(text))
        if len(text) > _LONGEST_LITERAL:
            text = f"{text[:_LONGEST_LITERAL]}..."
        return text or self.op.rpartition(".")[2].lower()


Listing = Sequence[Line]


def plain_floats(text: str) -> str:
    """`2.5` for `2.500000e+00`."""
    return _FLOAT.sub(lambda number: repr(float(number[0])), text)


def without_types(attributes: str) -> str:
    """`[0]` for `[0 : i32]`, and `^a(%x, %y)` for `^a(%x, %y : i32, i32)`."""
    return re.sub(r"(\^\w+\([^():]*) : [^()]*| : \w+", r"\1", attributes)


def is_text(lines: Listing) -> bool:
    """Whether the engine could not read it, so that no line is known as an op."""
    return not any(line.op for line in lines)


def text_of(lines: Listing) -> str:
    return "".join(f"{line.text}\n" for line in lines)


def by_id(lines: Iterable[Line]) -> dict[Id, Line]:
    return {line.id: line for line in lines}


def home_of(lines: Listing, value: Id) -> int | None:
    """The index of the line that defines a value, or that starts an op."""
    if not isinstance(value, ArgumentId):
        op = value.owner
        return next((index for index, line in enumerate(lines) if line.id == op), None)
    # In a graph of blocks, a use may stand above the label.
    mentions = [index for index, line in enumerate(lines) if value in line.values]
    return min(mentions, key=lambda index: not lines[index].is_label, default=None)


def definition(lines: Listing, value: Id) -> Line | None:
    index = home_of(lines, value)
    return None if index is None else lines[index]


def users_of(lines: Listing, value: Id) -> list[Line]:
    """The lines that use a value, or any result of an op."""
    home = home_of(lines, value)
    return [
        line
        for index, line in enumerate(lines)
        if index != home and any(value in (used, used.owner) for used in line.values)
    ]


def extent(lines: Listing, index: int) -> range:
    """The lines of the op that starts at `index`, with all that its regions hold."""
    op, end = lines[index], index + 1
    for at in range(end, len(lines)):
        if lines[at].owner == op.id:
            end = at + 1
        elif lines[at].op and lines[at].indent <= op.indent:
            break
    return range(index, end)


def functions_in(lines: Listing) -> dict[str, range]:
    """The lines of each function with a body, by its path: `@module::@name`."""
    found: dict[str, range] = {}
    modules: list[Line] = []
    index = 0
    while index < len(lines):
        line, index = lines[index], index + 1
        if line.op:
            modules = [outer for outer in modules if outer.indent < line.indent]
        if line.op.endswith(".module"):
            modules.append(line)
        elif line.op in FUNCTIONS and line.opens_region:
            name = "::".join(filter(None, (each.symbol for each in (*modules, line))))
            while name in found:
                name += "'"
            start, closing = index - 1, " " * line.indent + "}"
            while not lines[index].text.startswith(closing):
                index += 1
            found[name] = range(start, index := index + 1)
    return found


def function_at(lines: Listing, index: int) -> str:
    """The `@name` of the function that a line begins or is in."""
    index = min(index, len(lines) - 1)
    for above in range(index, -1, -1):
        if (line := lines[above]).is_function:
            return line.symbol if line.indent <= lines[index].indent else ""
    return ""


def literal_of(lines: Mapping[Id, Line], value: Id) -> str | None:
    return line.literal if (line := lines.get(value)) else None
