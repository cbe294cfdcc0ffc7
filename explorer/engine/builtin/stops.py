"""Halt MLIR's greedy rewrite driver at any op, and see what it has changed.

The driver cannot be told to stop after one fold, but it can after one pattern. So a *stop* is
planted: an op that exactly one pattern rewrites. With a budget of one rewrite, the driver halts
there, having visited only the ops above it. If the stop was not reached, one of the user's patterns
took the budget.
"""

from dataclasses import dataclass
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import ADVANCE, INTERRUPT, PRE_ORDER, Op, ir
from explorer.ir.lexer import is_constant_op
from explorer.ir.pipeline import Pass, with_options

# `%s = join max(%s, %s)` is pure, is never dead, and loses an operand when it is visited. No user
# writes IREE's `stream` dialect, so its pattern can stay on while all others are off.
_STOP = "stream.timepoint.join"
_STOP_PATTERN = (
    "mlir::iree_compiler::IREE::Stream::(anonymous namespace)::FoldDuplicateTimepointJoinOperands"
)
# MLIR crashes on a foreign op in these.
SEALED = {"vector.mask", "scf.forall.in_parallel", "spirv.SpecConstantOperation"}
_ONCE = {"max-iterations": "1", "max-num-rewrites": "1", "region-simplify": "disabled"}
_LOOK_AHEAD = 12


@dataclass(frozen=True)
class Probe:
    halted: bool
    """The driver got as far as the stop."""
    changed: list[int]
    end: int
    """How many ops now stand above the stop."""
    made_constant: bool = False
    only_erased: bool = False
    """One op is gone and no other changed, so only its own visit can have done anything."""


def one_rewrite(pass_: Pass, patterns: bool = True, **overrides: str) -> str:
    options = {key: value for key, value in pass_.options if key.endswith("-patterns")}
    if not patterns or pass_.name == "fold":
        options = {"enable-patterns": _STOP_PATTERN}
    elif "enable-patterns" in options:
        options["enable-patterns"] += f",{_STOP_PATTERN}"
    overrides = {key.replace("_", "-"): value for key, value in overrides.items()}
    return with_options("canonicalize", (_ONCE | options | overrides).items())


def is_constant(op: Op) -> bool:
    return bool(is_constant_op(op.name)) and len(op.results) == 1


def _first_operand(op: Op) -> Any:
    """MLIR's hash of an op covers its operands, but for a commutative op not their order."""
    operands = op.operands
    return operands[0] if len(operands) > 1 else None


class Prober:
    """The ops of a root, in the order of the text. They are listed only as far as needed."""

    def __init__(self, root: Op) -> None:
        self._location, self._guard = ir.Location.name("stop"), ir.Location.name("guard")
        self._timepoint = ir.Type.parse("!stream.timepoint")
        self._seed = ir.Operation.create("explorer.seed", results=[self._timepoint], ip=False)
        self._stop: Op = None
        self.settled = 0
        """No op above this index will swap its operands."""
        self.start_over(root)

    def start_over(self, root: Op) -> None:
        self.root = root
        self._list([], is_complete=False)

    def list_ops(self, count: int | None = None) -> None:
        """Make sure that the first `count` ops are listed, or all."""
        if not (self._is_complete or (count is not None and count <= len(self.ops))):
            enough = -1 if count is None else count + _LOOK_AHEAD
            ops = mlir.walk(self.root, enough)
            self._list(ops, is_complete=len(ops) != enough)

    def hash_again(self) -> None:
        self._list(self.ops, self._is_complete)

    def _list(self, ops: list[Op], is_complete: bool) -> None:
        self.ops, self.hashes, self._is_complete = ops, list(map(hash, ops)), is_complete

    def stop_place(self, index: int) -> int | None:
        """The first op from `index` on that a stop may stand above."""
        while True:
            self.list_ops(index + 1 if index < len(self.ops) else 2 * index)
            if index >= len(self.ops):
                return None
            op = self.ops[index]
            if not is_constant_op(op.name) and op.parent.name not in SEALED:
                return index
            index += 1

    def place_after(self, op: Op) -> int | None:
        return self.stop_place(self.ops.index(op) + len(mlir.walk(op)))

    def probe(self, limit: int | None, passes: Any, is_guarded: bool = False) -> Probe:
        """Run `passes` with a stop above the op at `limit`. The stop stays. If `is_guarded`, the
        driver halts after the op round the stop even if a fold erases that op, and the stop."""
        self.list_ops(None if limit is None else limit + 1)
        guard = None
        if is_guarded and limit is not None:
            guard = self.place_after(self.ops[limit].parent)
        before = self.hashes[:limit]
        firsts = {at: _first_operand(self.ops[at]) for at in range(self.settled, len(before))}
        if limit is not None:
            self._plant(self.ops[limit], self._location)
        if guard is not None:
            self._plant(self.ops[guard], self._guard)
        passes.run(self.root)
        if guard is not None:
            for op in [op for op in mlir.walk(self.root) if op.location == self._guard]:
                self._erase(op)
        end = self.look_for_stop()
        halted = self._stop is not None and len(self._stop.operands) == 1
        now = self.hashes[:end]
        if now == before:
            swapped = [at for at, first in firsts.items() if _first_operand(self.ops[at]) != first]
            return Probe(halted, swapped, end)
        then, still = set(before), dict(zip(now, self.ops, strict=False))
        # A fold may only make constants, for users below the stop. Any op above may have done it.
        changed = [
            at
            for at, mark in enumerate(before)
            if mark not in still or (at in firsts and _first_operand(still[mark]) != firsts[at])
        ] or [1]
        new = [op for op, mark in zip(self.ops, now, strict=False) if mark not in then]
        only_erased = now == before[: changed[0]] + before[changed[0] + 1 :] and len(changed) == 1
        return Probe(halted, changed, end, any(is_constant_op(op.name) for op in new), only_erased)

    def _plant(self, above: Op, location: Any) -> None:
        place = {"loc": location, "ip": ir.InsertionPoint(above)}
        stop = ir.Operation.create(_STOP, [self._timepoint], [self._seed.result] * 2, **place)
        stop.operands[0] = stop.operands[1] = stop.result

    def look_for_stop(self) -> int:
        """List the ops down to the stop and a few more. Returns how many stand above it."""
        ops: list[Op] = []
        end = enough = -1
        self._stop = None

        def visit(op: Op) -> object:
            nonlocal end, enough
            if op.name == _STOP and op.location == self._location:
                self._stop, end, enough = op, len(ops), len(ops) + _LOOK_AHEAD
                return ADVANCE
            ops.append(op)
            return INTERRUPT if len(ops) == enough else ADVANCE

        self.root.walk(visit, PRE_ORDER)
        self._list(ops, is_complete=len(ops) != enough)
        return len(ops) if end < 0 else end

    def remove_stop(self) -> None:
        if self._stop is not None:
            self._erase(self._stop)
            self._stop = None

    def _erase(self, stop: Op) -> None:
        for index in range(len(stop.operands)):
            stop.operands[index] = self._seed.result
        stop.erase()
