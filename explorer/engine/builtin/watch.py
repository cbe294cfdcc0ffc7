"""Run a pass once with the action handler on, in the wheel that holds it."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from explorer.engine import handover
from explorer.engine.builtin import actions, mlir, wheels
from explorer.engine.builtin.actions import Attempt, Conversion
from explorer.engine.builtin.mlir import Op
from explorer.engine.cutting.model import Applied
from explorer.engine.listing.tags import arguments_of
from explorer.errors import InputError
from explorer.ir.ids import Id
from explorer.ir.locations import first_tag
from explorer.ir.pipeline import Pass
from explorer.passes import Wheel


@dataclass
class Sighting:
    """What one run showed."""

    matches: set[int] = field(default_factory=set)
    """The attempts outside conversions that matched, by their numbers."""
    rewrites: dict[Id, list[Applied]] = field(default_factory=dict)
    """The same, by the op that was rewritten, or that the rewritten one was made for."""
    patterns: dict[Id, list[Applied]] | None = None
    """As `Patterns`, once a conversion has run."""
    has_sweeps: bool = False
    """The greedy driver ran, and so may have folded."""
    unlowered: set[Id] = field(default_factory=set)
    """In a lenient run, the ops that could not be made legal."""
    illegal: set[Id] = field(default_factory=set)
    """Those of them that were in a full conversion."""


class Watch:
    """Works on a copy of `top`. It needs a `wheel_session`."""

    def __init__(self, top: Op, pass_: Pass, is_lenient: bool = False) -> None:
        wheel = wheels.wheel_of(pass_)
        self.ir, self._is_visitor = wheels.bindings(wheel).ir, wheel is Wheel.NVIDIA
        self.top = wheels.to_nvidia(top) if self._is_visitor else mlir.clone(top)
        self.seen = Sighting()
        self._pass, self._is_lenient = pass_, is_lenient
        self._attempts = self._conversions = 0
        self._chain: list[Applied] | None = None

    def run(self) -> Any:
        """Returns the pass's first diagnostic, if it fails."""
        with actions.watching(self.top.context, self._attempt, self._conversion, self._sweep):
            try:
                wheels.manager(self._pass, self.top, verify=False).run(self.top)
            except self.ir.MLIRError as error:
                return next(iter(error.error_diagnostics), error)
            except InputError as error:
                return error
        return None

    def engine_copy(self) -> Op:
        """Where the recorder can work. Raises if the other wheel cannot read the IR."""
        return wheels.to_iree(self.top) if self._is_visitor else self.top

    def adopt_tags(self, copy: Op) -> None:
        if not self._is_visitor:
            return
        for op, twin in zip(handover.walk(self.ir, self.top), mlir.walk(copy), strict=False):
            op.location = self.ir.Location.name(first_tag(str(twin.location)))
            for argument, other in zip(arguments_of(op), arguments_of(twin), strict=False):
                argument.set_location(self.ir.Location.name(first_tag(str(other.location))))

    def subject(self, attempt: Attempt) -> tuple[Id, Applied]:
        """Before it runs, which may erase the op."""
        op = actions.op_at(self.ir, attempt.root)
        return first_tag(str(op.location)), Applied(op.name, attempt.pattern)

    def rewrite(self, attempt: Attempt, number: int) -> None:
        """An attempt outside any conversion."""
        root, applied = self.subject(attempt)
        if attempt.run():
            self.seen.matches.add(number)
            self.seen.rewrites.setdefault(root, []).append(applied)

    def change_of_driver(self) -> None:
        """A conversion is about to begin, or the greedy driver after one."""

    def _sweep(self) -> None:
        self.seen.has_sweeps = True
        if not self._conversions and self.seen.patterns is not None:
            self.change_of_driver()

    def _attempt(self, attempt: Attempt) -> None:
        if not self._conversions:
            self._attempts += 1
            self.rewrite(attempt, self._attempts)
            return
        # The ops that a pattern makes are legalized inside its attempt, which fails if they fail.
        root, applied = self.subject(attempt)
        outer, self._chain = self._chain, [applied]
        is_match = attempt.run()
        chain, self._chain = self._chain, outer
        if is_match and outer is not None:
            outer += chain
        elif is_match and root and self.seen.patterns is not None:
            self.seen.patterns.setdefault(root, []).extend(chain)

    def _conversion(self, conversion: Conversion) -> None:
        if not self._conversions and self.seen.patterns is None:
            self.change_of_driver()
            self.seen.patterns = {}
        self._conversions += 1
        if self._is_lenient:
            self._run_leniently(conversion)
        else:
            conversion.run()
        self._conversions -= 1

    def _run_leniently(self, conversion: Conversion) -> None:
        roots = (actions.op_at(self.ir, root) for root in conversion.roots)
        ops = (op for root in roots for op in handover.walk(self.ir, root))
        tags = {actions.address_of(op): first_tag(str(op.location)) for op in ops}
        legal = conversion.run_leniently()
        unlowered = {tag for address, tag in tags.items() if address not in legal}
        self.seen.unlowered |= unlowered
        if conversion.is_full:
            self.seen.illegal |= unlowered


@contextlib.contextmanager
def wheel_session(pass_: Pass) -> Iterator[None]:
    is_visitor = wheels.wheel_of(pass_) is Wheel.NVIDIA
    with wheels.nvidia_session() if is_visitor else contextlib.nullcontext():
        yield


def illegal_ops(top: Op, pass_: Pass, seen: Sighting, name_of: Callable[[Id], str]) -> set[Id]:
    """A partial conversion may leave an op that it knows nothing of, and names only the first that
    it may not leave. So those are hidden under another name, kind by kind, until it names none."""
    found = set(seen.illegal)
    while not seen.illegal:
        watch = Watch(top, pass_)
        for op in handover.walk(watch.ir, watch.top)[::-1]:
            if first_tag(str(op.location)) in found:
                handover.recast(watch.ir, op, f"explorer_hidden.{op.name}", mlir.attributes_of(op))
        failure = watch.run()
        named = mlir.ILLEGAL_OP.search(failure.message) if failure else None
        more = {tag for tag in seen.unlowered if named and name_of(tag) == named[1]} - found
        if not more:
            break
        found |= more
    return found
