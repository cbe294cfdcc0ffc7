"""From a PTX module to runs for the machine. Every instruction is decoded, so what cannot be run is
refused before anything runs.

Calls are inlined. One that is recursive, or through a pointer, goes to a copy of its function with
registers and variables of its own, of which there is one for each depth of such calls.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.evaluate.control import Edge, Run
from explorer.evaluate.gpu.meetings import team_gate
from explorer.evaluate.ptx import instructions
from explorer.evaluate.ptx.dataflow import reached
from explorer.evaluate.ptx.flow import number_runs
from explorer.evaluate.ptx.program import FunctionScope, Program, Step
from explorer.evaluate.ptx.specials import CLOCKS
from explorer.evaluate.ptx.table import SINK, Action, Form, Scope, decode, effect
from explorer.evaluate.values import Array
from explorer.hardware.model import WARP, WARPGROUP, Team
from explorer.ir.ptx import (
    Function,
    Immediate,
    Instruction,
    Module,
    Operand,
    Register,
    Symbol,
    Variable,
    Vector,
)

MOST_INSTRUCTIONS, _DEEPEST_CALL = 200_000, 64
_TEAMS = {Team.SUBGROUP: WARP, Team.WARPGROUP: WARPGROUP}
Decoder = Callable[[Instruction, Scope], Action]
_ONE = np.ones(1, "u8")


@dataclass
class _Copy:
    """A function at one depth, and where it may return to."""

    scope: FunctionScope
    call: Instruction
    site: str
    """The value that says which call it was entered by."""
    entry: Run = field(default_factory=Run)
    end: Run = field(default_factory=Run)
    returns: list[Run] = field(default_factory=list)


def _gate(test: Callable[..., Array]) -> Callable[..., Array]:
    return lambda threads, _, *values: test(threads, *[value.bits for value in values])


class _Loader:
    def __init__(self, program: Program, lines: Sequence[int], decoder: Decoder) -> None:
        self._program, self._lines, self._decode = program, lines, decoder
        self._exit, self._count = Run(), 0
        self._copies: dict[tuple[Function, int], _Copy] = {}
        self._unloaded: list[_Copy] = []
        self._start(program.entry)

    def kernel(self) -> None:
        self.function(FunctionScope(self._program, self._program.kernel, {}), None, ())
        while self._unloaded:
            copy = self._unloaded.pop()
            self._start(copy.entry)
            self.function(copy.scope, copy.end, ())
        for copy in self._copies.values():
            self._start(copy.end)
            self._choose(copy.call, copy.site, range(len(copy.returns) - 1), *copy.returns)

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

    def _spend(self, at: Instruction) -> None:
        self._count += 1
        if self._count > MOST_INSTRUCTIONS:
            limit = f"{MOST_INSTRUCTIONS:,} instructions, with its calls inlined"
            raise InputError(f"the CPU takes a kernel of up to {limit}", at.line)

    def _tally(self, at: Instruction) -> None:
        self._spend(at)
        step = self._step(at, effect(functools.partial(_ran, len(self._program.lines))))
        if self._counted is None:
            self._program.lines.append(counted := [])
            self._counted = counted
            self._add(step)
        self._counted.append(step.line)

    def _negate(self, at: Instruction, scope: FunctionScope) -> None:
        for name in scope.negations:
            self._add(self._step(at, Action(_ONE.__xor__, [f"!{name}"], [name])))
        scope.negations.clear()

    def _choose(self, at: Instruction, selector: str, cases: Sequence[int], *to: Run) -> None:
        self._run.selector = self._step(at, Action(lambda: None, (), [selector]))
        self._run.cases, self._run.edges = cases, [Edge(run) for run in to]

    def function(
        self, scope: FunctionScope, after: Run | None, callers: tuple[Function, ...]
    ) -> None:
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

    def _branch_on_guard(
        self, at: Instruction, scope: FunctionScope, taken: Run, skipped: Run
    ) -> None:
        assert at.guard is not None
        name = scope.register(at.guard.name)[0]
        self._choose(at, name, [int(not at.guard.is_negated)], taken, skipped)

    def _plain(self, at: Instruction, scope: FunctionScope, action: Action | None = None) -> None:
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

    def _call(
        self, form: Form, scope: FunctionScope, after: Run, callers: tuple[Function, ...]
    ) -> None:
        at, operands = form.instruction, list(form.operands)
        results = _listed(operands.pop(0)) if operands and isinstance(operands[0], Vector) else ()
        name, *rest = operands or form.malformed("lacks its function")
        callee = self._program.module.functions.get(name.name) if isinstance(name, Symbol) else None
        arguments = _listed(rest[0]) if rest and isinstance(rest[0], Vector) else ()
        if isinstance(name, Register):
            self._call_through(form, scope, form.value(name, "u64"), (arguments, results), after)
            return
        if callee is None or callee.is_kernel or len(rest) > (rest[:1] == [Vector(arguments)]):
            form.malformed("needs a .func, and its arguments in parentheses")
        if (len(arguments), len(results)) != (len(callee.parameters), len(callee.results)):
            form.malformed(f"does not fit the declaration of {callee.name[:100]}")
        bare = Instruction(at.name, (), at.line)
        if callee.body is None:
            self._plain(bare, scope, instructions.calls.built_in(form, callee, arguments))
            self._run.edges = [Edge(after)]
            return
        if callee in callers or len(callers) > _DEEPEST_CALL:
            self._call_copy(form, scope, callee, (*arguments, *results), after)
            return
        pairs = list(
            zip((*callee.parameters, *callee.results), (*arguments, *results), strict=True)
        )
        bound = {
            own.name: _passed(form, scope, given) for own, given in pairs if own.space != "reg"
        }
        inner, back = FunctionScope(self._program, callee, bound, scope.depth), Run()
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

    def _call_through(
        self,
        form: Form,
        scope: FunctionScope,
        pointer: str,
        lists: Sequence[Sequence[Operand]],
        after: Run,
    ) -> None:
        """It may reach any function that has its address taken, and takes these operands."""
        at, cases, runs = form.instruction, [], []
        fork = self._run
        for name, address in self._program.pointees.items():
            self._spend(at)
            callee = self._program.module.functions[name]
            fits = (len(callee.parameters), len(callee.results)) == tuple(map(len, lists))
            own, given = (*callee.parameters, *callee.results), (*lists[0], *lists[1])
            if (
                fits
                and callee.body is not None
                and not callee.is_kernel
                and all(_fits(scope, *pair) for pair in zip(own, given, strict=True))
            ):
                cases.append(address)
                runs.append(run := Run())
                self._start(run)
                self._call_copy(form, scope, callee, given, after)
        self._start(wild := Run())
        self._fail(at, "a call through a pointer to no function that takes these arguments")
        self._start(fork)
        self._choose(at, pointer, cases, *runs, wild)

    def _call_copy(
        self,
        form: Form,
        scope: FunctionScope,
        callee: Function,
        given: Sequence[Operand],
        after: Run,
    ) -> None:
        at, depth = form.instruction, scope.depth + 1
        if depth > _DEEPEST_CALL:
            self._fail(at, f"calls are nested more than {_DEEPEST_CALL} deep")
            return
        if (callee, depth) not in self._copies:
            copy = _Copy(
                FunctionScope(self._program, callee, {}, depth), at, f"{callee.name}:{depth}"
            )
            self._copies[callee, depth] = copy
            self._unloaded.append(copy)
        copy = self._copies[callee, depth]
        pairs = list(zip((*callee.parameters, *callee.results), given, strict=True))
        if not all(_fits(scope, *pair) for pair in pairs):
            form.malformed(f"does not fit the declaration of {callee.name[:100]}")

        def pass_on(own: Variable, operand: Operand, order: int) -> None:
            inner = Register(own.name) if own.space == "reg" else Symbol(own.name)
            ends = Form(at, "", copy.scope).value(inner, own.type), form.value(operand, own.type)
            if own.space == "reg":
                self._move(at, *ends[::order])
            else:
                copying = effect(lambda t, *ends: t.copy_local(*ends, own.size), (), ends[::order])
                self._add(self._step(at, copying))

        for pair in pairs[: len(callee.parameters)]:
            pass_on(*pair, 1)
        self._move(at, copy.site, scope.constant(len(copy.returns)))
        self._run.edges = [Edge(copy.entry)]
        copy.returns.append(back := Run())
        self._start(back)
        for own, operand in pairs[len(callee.parameters) :]:
            if not isinstance(operand, Immediate):
                pass_on(own, operand, -1)
        self._run.edges = [Edge(after)]

    def _fail(self, at: Instruction, reason: str) -> None:
        failing = effect(lambda threads: threads.fail(int(threads.mask.argmax()), reason))
        self._add(self._step(at, failing))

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


def _fits(scope: FunctionScope, own: Variable, operand: Operand) -> bool:
    if own.space == "reg":
        return isinstance(operand, Register | Immediate)
    found = scope.variables.get(operand.name) if isinstance(operand, Symbol) else None
    is_kernels = scope.function.is_kernel and found in scope.function.parameters
    return found is not None and (found.space, found.size) == ("param", own.size) and not is_kernels


def _passed(form: Form, scope: FunctionScope, operand: Operand) -> Variable:
    found = scope.variables.get(operand.name) if isinstance(operand, Symbol) else None
    return found if found and found.space == "param" else form.lacks("with this argument")


def _follow_values(program: Program) -> None:
    pure = [step for step in program.steps if not step.action.takes_machine]
    swaps = (step for step in program.steps if "cas" in step.name.split("."))
    program.compared = reached(pure, (step.operands[1] for step in swaps), is_forward=False)
    if clocks := program.values.keys() & {f"#{name}" for name in CLOCKS}:
        times = reached(pure, clocks, is_forward=True)
        for step in program.steps:
            if step.action.takes_machine and not times.isdisjoint(step.operands):
                message = (
                    f"the CPU keeps no time, and {step.name} takes a value of {min(clocks)[1:]}"
                )
                raise DeviceError(message, step.ptx_line)


def load(module: Module, name: str, lines: Sequence[int], decoder: Decoder = decode) -> Program:
    """`lines` has the source's line for each of the PTX. Errors name the source's."""
    kernel = module.functions.get(name)
    if kernel is None or not kernel.is_kernel or kernel.body is None:
        raise InputError(f"the PTX has no kernel '{name[:100]}'")
    program = Program(kernel, module)
    try:
        for parameter in kernel.parameters:
            program.layout.add_parameter(parameter)
        _Loader(program, lines, decoder).kernel()
        _follow_values(program)
    except (InputError, DeviceError) as error:
        at = error.line or 0
        if not (line := lines[at - 1] if 0 < at <= len(lines) else 0):
            raise type(error)(f"{error.message}, on line {at} of the PTX") from None
        raise type(error)(error.message, line) from None
    number_runs(program.entry)
    return program
