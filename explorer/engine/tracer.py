"""Turn passes into steps. What is here holds for every engine; a subclass runs its own."""

import time
from collections.abc import Hashable, Iterator
from typing import Any

from explorer import limits
from explorer.engine.bridge import rule_driver
from explorer.engine.builtin.driver import can_step
from explorer.engine.cycles import Cycles, names_in_words
from explorer.engine.listing import summary
from explorer.engine.listing.recorder import Recorder
from explorer.engine.listing.tags import tag_in
from explorer.ir.change import Change
from explorer.ir.equivalence import shape_of, skeleton
from explorer.ir.pipeline import Pass, Pipeline
from explorer.ir.trace import PassRun, Step
from explorer.passes import USER_PASS

_STEPPED = ("canonicalize", "fold")
_RECENT = 20

Accounts = Iterator[tuple[summary.Account, Change]]


class Tracer:
    def __init__(self, recorder: Recorder, count: int, rule_files: tuple[str, ...]) -> None:
        self.recorder = recorder
        self.count = count
        """The steps so far."""
        self._rule_files = rule_files

    def begin(self) -> Any:
        """A copy of the IR, on which the real pass will run."""
        raise NotImplementedError

    def single_steps(self, one: Pass) -> Accounts:
        raise NotImplementedError

    def finish(self, one: Pass, copy: Any, label: str, stepped: bool) -> tuple[Change, float]:
        """Run the real pass and go on from its result. Also returns the seconds that it took."""
        raise NotImplementedError

    def rule_steps(self, one: Pass, rules: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
        """As `rule_driver.rewrites`. `capture` records each."""
        raise NotImplementedError

    def capture(self) -> Change:
        raise NotImplementedError

    def diagnostic(self) -> str | None:
        return None

    def has_work(self, one: Pass) -> bool:
        return True

    def obstacle(self, one: Pass) -> str:
        """What keeps a pass from being stepped, in words that end in "rule out"."""
        return "" if can_step(one) else "these options rule out"

    def run(self, pipeline: Pipeline) -> Iterator[Step | PassRun]:
        users = {
            fromkey: rule_driver.load(fromkey, self._rule_files)
            for fromkey in dict.fromkeys(pipeline)
            if fromkey.name == USER_PASS
        }
        for index, pass_ in enumerate(pipeline):
            if not pass_.is_ours:
                yield from self._run(pass_, index)
            elif self.has_work(pass_):
                yield from self._run_rules(
                    pass_, index, users[pass_] if pass_ in users else rule_driver.load(pass_)
                )
            else:
                yield PassRun(pass_.name, 0.0, 0)

    def _run(self, one: Pass, index: int) -> Iterator[Step | PassRun]:
        first, copy, remark, label = self.count, self.begin(), "", f"running {one.name}"
        obstacle = self.obstacle(one) if one.name in _STEPPED else ""
        stepped = one.name in _STEPPED and not obstacle
        if stepped:
            remark = "single steps end elsewhere than the pass run whole, which also: "
            deadline = time.monotonic() + limits.STEPPING_SECONDS
            cycles, rules, looks = Cycles(None), [], set()
            for account, change in self.single_steps(one):
                yield self._step(one, index, account, change)
                rules.append(account.rule)
                state = _state(account, change, looks) or len(rules)
                if cycle := cycles.after(account.rule, state):
                    words = f"the IR comes back to what it was after {names_in_words(cycle)}"
                    remark = f"the rewrites go round in a cycle: {words}; so the rest at once: "
                    label += f", whose rewrites go round in a cycle: {words}"
                    break
                if len(rules) >= limits.STEPS_IN_A_PASS or time.monotonic() > deadline:
                    remark = "too many rewrites to step one by one, so the rest at once: "
                    label += f", whose last rewrites were by {names_in_words(rules[-_RECENT:])}"
                    break
        elif obstacle:
            remark = f"taken whole, as {obstacle} single steps: "
        change, seconds = self.finish(one, copy, label, stepped)
        if change.edits:
            yield self._step(one, index, summary.of_pass(change, one.name, remark), change)
        yield PassRun(one.name, seconds, self.count - first)

    def _run_rules(self, one: Pass, index: int, rules: tuple[Any, ...]) -> Iterator[Step | PassRun]:
        first, seconds, start = self.count, 0.0, time.thread_time()
        for rule, location in self.rule_steps(one, rules):
            seconds += time.thread_time() - start
            change, place = self.capture(), getattr(rule, "place", "")
            parts = rule.kind, rule.name, rule.equation, tag_in(location), place
            yield self._step(one, index, summary.of_rule(change, *parts), change)
            start = time.thread_time()
        yield PassRun(one.name, seconds + time.thread_time() - start, self.count - first)

    def _step(self, one: Pass, index: int, account: summary.Account, change: Change) -> Step:
        self.count += 1
        return Step(
            one.name,
            account.kind,
            account.rule,
            account.summary,
            change.edits,
            index,
            account.root,
            account.dead,
            self.diagnostic(),
        )


def _state(account: summary.Account, change: Change, looks: set[Hashable]) -> Hashable | None:
    """It is costly, so it is taken only after a pattern's step that looks like an earlier one. No
    cycle of patterns is missed, as it comes round again."""
    if account.kind != "pattern":
        return None
    look = account.rule, len(change.after), *(skeleton(line.text) for line in change.new[:4])
    is_familiar = look in looks
    looks.add(look)
    return shape_of(list(change.after.values())) if is_familiar else None
