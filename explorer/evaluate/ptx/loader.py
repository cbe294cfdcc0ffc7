"""From a PTX module to runs for the machine. Calls are inlined, and every instruction is decoded,
so what cannot be run is refused before anything runs."""

import functools
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.evaluate.control import Edge, Run
from explorer.evaluate.gpu.meetings import team_gate
from explorer.evaluate.ptx import instructions
from explorer.evaluate.ptx.flow import number_runs
from explorer.evaluate.ptx.layout import Layout
from explorer.evaluate.ptx.specials import SPECIALS
from explorer.evaluate.ptx.table import SINK, Action, Form, Scope, decode, effect
from explorer.evaluate.values import Array
from explorer.hardware.model import WARP, WARPGROUP, Team
from explorer.ir.ptx import (
    TYPE_BITS,
    Function,
    Instruction,
    Module,
    Operand,
    Register,
    Symbol,
    Variable,
    Vector,
)
from explorer.ir.tree import Op

MOST_INSTRUCTIONS, _DEEPEST_CALL = 200_000, 64
_TEAMS = {Team.SUBGROUP: WARP, Team.WARPGROUP: WARPGROUP}
Decoder = Callable[[Instruction, Scope], Action]
_ONE = np.ones(1, "u8")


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
    steps: list[Step] = field(default_factory=list)
    _declared: dict[Function | Module, dict[str, Variable]] = field(default_factory=dict)

    def declared_in(self, owner: Function | Module) -> dict[str, Variable]:
        if owner not in self._declared:
            passed = (*owner.parameters, *owner.results) if isinstance(owner, Function) else ()
            self._declared[owner] = {own.name: own for own in (*owner.variables, *passed)}
        return self._declared[owner]

    def has(self, *prefixes: str) -> bool:
        return any(step.name.startswith(prefixes) for step in self.steps)


class _Scope(Scope):
    def __init__(self, program: Program, function: Function, bound: Mapping[str, Variable]) -> None:
        """`bound` has the caller's variable for each parameter."""
        self._program, self.function = program, function
        self._prefix = "" if function.is_kernel else f"{function.name}:"
        self.variables = ChainMap(
            dict(bound), *map(program.declared_in, (function, program.module))
        )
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


def _gate(test: Callable[..., Array]) -> Callable[..., Array]:
    return lambda threads, _, *values: test(threads, *[value.bits for value in values])


class _Loader:
    def __init__(self, program: Program, lines: Sequence[int], decoder: Decoder) -> None:
        self._program, self._lines, self._decode = program, lines, decoder
        self._exit, self._count = Run(), 0
        self._start(program.entry)

    def _start(self, run: Run) -> None:
        self._run, self._counted = run, None

    def _continue_in(self, run: Run) -> None:
        self._run.edges = [Edge(run)]
        self._start(run)

    def _step(self, at: Instruction, action: Action, guard: str = "") -> Step:
        line = self._lines[at.line - 1] if at.line <= len(self._lines) else 0
        step = Step(at.name, tuple(action.sources), tuple(action.targets), (), None, [])
        step.action, step.source_line, step.ptx_line, step.guard = action, line, at.line, guard
        step.is_plain = len(action.targets) == 1 and not (action.takes_machine or guard)
        self._program.used.update(action.sources)
        self._program.values[SINK] = 0
        for name in (*action.sources, *action.targets):
            self._program.values.setdefault(name, 0)
        return step

    def _add(self, step: Step) -> None:
        self._run.steps.append((step.action.compute, step))

    def _tally(self, at: Instruction) -> None:
        self._count += 1
        if self._count > MOST_INSTRUCTIONS:
            limit = f"{MOST_INSTRUCTIONS:,} instructions, with its calls inlined"
            raise InputError(f"the CPU takes a kernel of up to {limit}", at.line)
        step = self._step(at, effect(functools.partial(_ran, len(self._program.lines))))
        if self._counted is None:
            self._program.lines.append(counted := [])
            self._counted = counted
            self._add(step)
        self._counted.append(step.line)

    def _negate(self, at: Instruction, scope: _Scope) -> None:
        for name in scope.negations:
            self._add(self._step(at, Action(_ONE.__xor__, [f"!{name}"], [name])))
        scope.negations.clear()

    def _choose(self, at: Instruction, selector: str, cases: Sequence[int], *to: Run) -> None:
        self._run.selector = self._step(at, Action(lambda: None, (), [selector]))
        self._run.cases, self._run.edges = cases, [Edge(run) for run in to]

    def function(self, scope: _Scope, after: Run | None, callers: tuple[Function, ...]) -> None:
        """Into the current run and on. It returns to `after`."""
        function, after = scope.function, after or self._exit
        starts = {index: Run() for index in function.labels.values()}
        labels = {label: starts[index] for label, index in function.labels.items()}
        for index, at in enumerate([*(function.body or ()), None]):
            if index in starts:
                self._continue_in(starts[index])
            if at is None:
                self._run.edges = [Edge(after)]
                break
            self._tally(at)
            opcode = at.name.partition(".")[0]
            if opcode not in ("bra", "brx", "ret", "exit", "call"):
                self._plain(at, scope)
                continue
            form, skipped = Form(at, opcode, scope), Run()
            form.flag("uni")
            target = {"ret": after, "exit": self._exit}.get(opcode)
            target = _label(form, 0, labels) if opcode == "bra" else target
            if at.guard:
                self._branch_on_guard(at, scope, target or (inside := Run()), skipped)
                if target is None:
                    self._start(inside)  # pyright: ignore[reportPossiblyUnboundVariable]
            elif target:
                self._run.edges = [Edge(target)]
            if opcode == "call":
                self._call(form, scope, skipped, (*callers, function))
            elif opcode == "brx":
                names = _label(form, 1, function.branch_targets)
                targets = [labels.get(name) or form.malformed("has a bad label") for name in names]
                form.required("idx")
                self._choose(at, form.source(0, "u32"), range(len(targets) - 1), *targets)
            if form.modifiers:
                form.lacks()
            self._start(skipped)

    def _branch_on_guard(self, at: Instruction, scope: _Scope, taken: Run, skipped: Run) -> None:
        assert at.guard is not None
        name = scope.register(at.guard.name)[0]
        self._choose(at, name, [int(not at.guard.is_negated)], taken, skipped)

    def _plain(self, at: Instruction, scope: _Scope, action: Action | None = None) -> None:
        action = action or self._decode(at, scope)
        size, skipped = _TEAMS.get(action.team), None
        gate = action.gate or (size and (lambda threads, *_: team_gate(threads, size)))
        guard = Form(at, "", scope).value(at.guard, "pred") if at.guard and not gate else ""
        self._negate(at, scope)
        step = self._step(at, action, guard)
        self._program.steps.append(step)
        if gate:
            inside = Run(gate=(_gate(gate), step))
            if at.guard:
                self._branch_on_guard(at, scope, inside, skipped := Run())
                self._start(inside)
            else:
                self._continue_in(inside)
        self._add(step)
        if skipped:
            self._continue_in(skipped)

    def _call(self, form: Form, scope: _Scope, after: Run, callers: tuple[Function, ...]) -> None:
        at, operands = form.instruction, list(form.operands)
        results = _listed(operands.pop(0)) if operands and isinstance(operands[0], Vector) else ()
        name, *rest = operands or form.malformed("lacks its function")
        callee = self._program.module.functions.get(name.name) if isinstance(name, Symbol) else None
        if callee is None or len(rest) > 1 or callee.is_kernel:
            form.lacks("through a pointer")
        arguments = _listed(rest[0]) if rest else ()
        if (len(arguments), len(results)) != (len(callee.parameters), len(callee.results)):
            form.malformed(f"does not fit the declaration of {callee.name[:100]}")
        bare = Instruction(at.name, (), at.line)
        if callee.body is None:
            self._plain(bare, scope, instructions.calls.built_in(form, callee, arguments))
            self._run.edges = [Edge(after)]
            return
        if callee in callers or len(callers) > _DEEPEST_CALL:
            form.lacks(f"of {callee.name[:100]}, which is recursive")
        pairs = list(
            zip((*callee.parameters, *callee.results), (*arguments, *results), strict=True)
        )
        bound = {
            own.name: _passed(form, scope, given) for own, given in pairs if own.space != "reg"
        }
        inner, back = _Scope(self._program, callee, bound), Run()
        moves = [
            (own, inner.register(own.name)[0], given) for own, given in pairs if own.space == "reg"
        ]
        for own, register, given in moves:
            if own in callee.parameters:
                self._move(bare, register, form.value(given, own.type))
        self.function(inner, back, callers)
        self._start(back)
        for own, register, given in moves:
            if own in callee.results and isinstance(given, Register):
                self._move(bare, scope.register(given.name)[0], register)
        self._run.edges = [Edge(after)]

    def _move(self, at: Instruction, target: str, source: str) -> None:
        self._add(self._step(at, Action(np.asarray, [target], [source], is_copy=True)))


def _ran(number: int, threads: Any) -> None:
    threads.counters.ran(number, threads.mask, threads.running)


def _listed(operand: Operand) -> tuple[Operand, ...]:
    return operand.items if isinstance(operand, Vector) else (operand,)


def _label(form: Form, position: int, known: Mapping[str, Any]) -> Any:
    form.count(position + 1)
    (operand,) = form.items(position, 1)
    if not isinstance(operand, Symbol) or not known.get(operand.name):
        form.malformed("needs a label of its function")
    return known[operand.name]


def _passed(form: Form, scope: _Scope, operand: Operand) -> Variable:
    found = scope.variables.get(operand.name) if isinstance(operand, Symbol) else None
    return found if found and found.space == "param" else form.lacks("with this argument")


def load(module: Module, name: str, lines: Sequence[int], decoder: Decoder = decode) -> Program:
    """`lines` has the source's line for each of the PTX. Errors name the source's."""
    kernel = module.functions.get(name)
    if kernel is None or not kernel.is_kernel or kernel.body is None:
        raise InputError(f"the PTX has no kernel '{name[:100]}'")
    program = Program(kernel, module)
    try:
        for parameter in kernel.parameters:
            program.layout.add_parameter(parameter)
        _Loader(program, lines, decoder).function(_Scope(program, kernel, {}), None, ())
    except (InputError, DeviceError) as error:
        at = error.line or 0
        if not (line := lines[at - 1] if 0 < at <= len(lines) else 0):
            raise type(error)(f"{error.message}, on line {at} of the PTX") from None
        raise type(error)(error.message, line) from None
    number_runs(program.entry)
    return program
