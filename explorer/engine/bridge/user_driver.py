"""Run a user's rules to a fixed point, one rewrite at a time, and trust none of them."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

from xdsl.ir import Operation

from explorer.dialects.opaque import name_of
from explorer.engine.bridge.mirror import Mirror, UnwritableError
from explorer.engine.bridge.typed_mirror import TypedMirror
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.cycles import Cycles
from explorer.errors import InputError, in_words
from explorer.ir.read.source import Place
from explorer.rules.rule import Changes
from explorer.rules.user import UserRule
from explorer.workers.child import announce

CHAIN_REWRITES = 100
"""In a row, of one op and the ops that were made for it."""
REWRITES_AN_OP = 10
"""In one pass, on average, past `CHAIN_REWRITES`."""
_RECENT = 20

Rewrites = Generator[tuple[UserRule, Any], None, bool]


class UserDriver:
    def __init__(self, top: Op, anchors: tuple[str, ...], place: Callable[[Any], Place]) -> None:
        self._top, self._anchors, self._place = top, anchors, place
        self._cycles = Cycles(mlir.printed(top))
        self._fired: list[UserRule] = []
        self._budget = CHAIN_REWRITES + REWRITES_AN_OP * len(mlir.walk(top))

    def rewrites(self, rules: Sequence[UserRule]) -> Iterator[tuple[UserRule, Any]]:
        """The two kinds of rule need two kinds of copy, so they take turns."""
        groups = {
            Mirror: [rule for rule in rules if not rule.is_xdsl_pattern],
            TypedMirror: [rule for rule in rules if rule.is_xdsl_pattern],
        }
        turns = [(kind, group) for kind, group in groups.items() if group]
        quiet = 0
        while quiet < len(turns):
            kind, group = turns[0]
            announce("preparing your rules")
            mirror, before = kind(self._top), len(self._fired)
            while (yield from self._sweep(mirror, group)):
                pass
            quiet = 1 if len(self._fired) > before else quiet + 1
            turns.reverse()

    def _sweep(self, mirror: Mirror, rules: list[UserRule]) -> Rewrites:
        targets, before = mlir.nested(self._top, self._anchors), len(self._fired)
        roots = [copy for copy, op in mirror.handles.items() if op in targets]
        for first in [op for root in roots for op in root.walk() if op is not root]:
            # What a rewrite made is visited next, so that a runaway shows before it spreads.
            waiting, start = [first], len(self._fired)
            while waiting:
                if (op := waiting.pop()) not in mirror.handles:
                    continue
                location = mirror.handles[op].location
                try:
                    if not (rule := next((rule for rule in rules if _fires(rule, op)), None)):
                        continue
                    waiting += [*reversed(self._write(mirror, rule, location)), op]
                    cycle = self._note(rule)
                    yield rule, location
                    self._stop_runaway(cycle, len(self._fired) - start)
                except InputError as error:
                    raise InputError(error.message, *self._place(location)) from None
        return len(self._fired) > before

    def _write(self, mirror: Mirror, rule: UserRule, location: Any) -> list[Operation]:
        announce(f"taking over what the rule {rule.name} ({rule.place}) made")
        try:
            fresh = mirror.sync(location)
        except UnwritableError as error:
            raise InputError(rule.blamed(str(error))) from None
        if diagnostic := mlir.diagnostic(self._top):
            raise InputError(rule.blamed(f"made IR that does not verify: {diagnostic}"))
        return fresh

    def _note(self, rule: UserRule) -> list[str]:
        self._fired.append(rule)
        cycle = self._cycles.after(_cited(rule), mlir.printed(self._top))
        if len(cycle) == 1:
            advice = "" if rule.is_xdsl_pattern else "; to decline, return the reason in words"
            raise InputError(rule.blamed(f"says that it fired, but changed nothing{advice}"))
        return cycle

    def _stop_runaway(self, cycle: list[str], chain: int) -> None:
        if cycle:
            names = in_words(dict.fromkeys(cycle))
            raise InputError(
                f"the rewrites go round in a cycle: {names} brought the IR back "
                f"to what it was {len(cycle)} steps before"
            )
        if chain >= CHAIN_REWRITES or len(self._fired) >= self._budget:
            names = in_words(dict.fromkeys(map(_cited, self._fired[-_RECENT:])))
            raise InputError(
                f"the rewrites do not end: after {len(self._fired)} of them, what {names} made "
                "still matches a rule"
            )


def _cited(rule: UserRule) -> str:
    return f"{rule.name} ({rule.place})"


def _fires(rule: UserRule, op: Operation) -> bool:
    is_wanted = rule.is_xdsl_pattern or not rule.ops or name_of(op) in rule.ops
    return is_wanted and rule.apply(op, Changes()) is None
