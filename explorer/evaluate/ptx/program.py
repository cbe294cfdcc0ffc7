"""A kernel as the machine has it, and the names of its values."""

import functools
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from explorer.evaluate.control import Run
from explorer.evaluate.ptx.layout import Layout
from explorer.evaluate.ptx.specials import SPECIALS
from explorer.evaluate.ptx.table import Action, Scope
from explorer.ir.ptx import (
    TYPE_BITS,
    Function,
    Module,
    Symbol,
    Variable,
)
from explorer.ir.tree import Op

_CODE_WINDOW = 2**35


@dataclass(slots=True, eq=False)
class Step(Op):
    """An instruction as the machine has it."""

    action: Action = field(default_factory=lambda: Action(lambda: None))
    source_line: int = 0
    ptx_line: int = 0
    guard: str = ""
    is_plain: bool = False
    """It needs only its sources, and has one target."""

    @property
    def line(self) -> int:
        return self.source_line


@dataclass
class Program:
    kernel: Function
    module: Module
    entry: Run = field(default_factory=Run)
    layout: Layout = field(default_factory=Layout)
    values: dict[str, int | str | tuple[Variable, int]] = field(default_factory=dict)
    """What each starts as: a word, a special register, or a place in a variable."""
    lines: list[list[int]] = field(default_factory=list)
    """For each straight run, the source's line of each instruction."""
    used: set[str] = field(default_factory=set)
    compared: set[str] = field(default_factory=set)
    """What a compare-and-swap expects to find. A load of that is a guess, and races with none."""
    steps: list[Step] = field(default_factory=list)
    _declared: dict[tuple[Function | Module, int], dict[str, Variable]] = field(
        default_factory=dict
    )

    def declared_in(self, owner: Function | Module, depth: int = 0) -> dict[str, Variable]:
        if (owner, depth) not in self._declared:
            passed = (*owner.parameters, *owner.results) if isinstance(owner, Function) else ()
            self._declared[owner, depth] = {
                own.name: replace(own) if depth and own.space in ("local", "param") else own
                for own in (*owner.variables, *passed)
            }
        return self._declared[owner, depth]

    @functools.cached_property
    def pointees(self) -> dict[str, int]:
        """The address of each function that has its address taken. No buffer lies there."""
        functions = self.module.functions
        code = (at for function in functions.values() for at in function.body or ())
        named = [own for at in code if not at.name.startswith("call") for own in at.operands]
        named += [symbol for variable in self.module.variables for _, symbol in variable.pointers]
        names = {own.name for own in named if isinstance(own, Symbol) and own.name in functions}
        return {name: _CODE_WINDOW + 16 * index for index, name in enumerate(sorted(names))}

    def has(self, *prefixes: str) -> bool:
        return any(step.name.startswith(prefixes) for step in self.steps)


class FunctionScope(Scope):
    def __init__(
        self, program: Program, function: Function, bound: Mapping[str, Variable], depth: int = 0
    ) -> None:
        """`bound` has the caller's variable for each parameter."""
        self._program, self.function, self.depth = program, function, depth
        self._prefix = "" if function.is_kernel else f"{function.name}:{depth}:"
        declared = program.declared_in(function, depth), program.declared_in(program.module)
        self.variables = ChainMap(dict(bound), *declared)
        self.negations: list[str] = []

    def register(self, name: str) -> tuple[str, int]:
        self._program.values.setdefault(self._prefix + name, 0)
        type_ = self.function.registers.get(name) or self.variables[name].type
        return self._prefix + name, TYPE_BITS[type_]

    def constant(self, word: int) -> str:
        self._program.values[f"#{word}"] = word
        return f"#{word}"

    def negated(self, name: str) -> str:
        self.negations.append(name)
        return f"!{name}"

    def special(self, name: str) -> str | None:
        if name in SPECIALS:
            self._program.values[f"#{name}"] = name
            return f"#{name}"
        return None

    def symbol(self, symbol: Symbol) -> tuple[str, str] | None:
        if symbol.name not in self.variables and symbol.name in self._program.pointees:
            return self.constant(self._program.pointees[symbol.name]), "global"
        if (variable := self.variables.get(symbol.name)) is None or variable.space == "reg":
            return None
        layout, space = self._program.layout, variable.space
        if space == "param" and variable not in self._program.kernel.parameters:
            space = "local"
        if variable not in layout.offsets and space == "local":
            layout.add_local(variable)
        elif variable not in layout.offsets and space == "shared" and variable.size:
            layout.add_shared(variable)
        name = f"#{variable.name}@{id(variable)}+{symbol.offset}"
        self._program.values[name] = variable, symbol.offset
        return name, space
