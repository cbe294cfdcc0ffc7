"""Turn passes into steps. What is here holds for every engine; a subclass runs its own."""

import time
from collections.abc import Generator, Hashable, Iterator
from dataclasses import replace
from typing import Any

from explorer import limits
from explorer.engine.bridge import rule_driver
from explorer.engine.builtin.driver import can_step
from explorer.engine.cycles import Cycles
from explorer.engine.listing import summary
from explorer.engine.listing.recorder import Recorder
from explorer.engine.listing.tags import tag_in
from explorer.errors import ExplorerError, in_words
from explorer.ir.change import Change
from explorer.ir.equivalence import shape_of, skeleton
from explorer.ir.pipeline import Pass, Pipeline
from explorer.ir.trace import Origin, PassRun, Step, StepKind
from explorer.passes import GREEDY_PASSES, USER_PASS

_RECENT = 20
ENDS_ELSEWHERE = "single steps end elsewhere than the pass run whole, which also: "

Steps = Iterator[tuple[Step, Change]]
PassSteps = Generator[Step | ExplorerError, None, float]
"""An error is that of the real pass, which steps may yet follow. It returns the pass's seconds."""
Item = Step | PassRun | ExplorerError


class Tracer:
    def __init__(self, recorder: Recorder, count: int, rule_files: tuple[str, ...]) -> None:
        self.recorder = recorder
        self.count = count
        """The steps so far."""
        self._rule_files = rule_files

    def begin(self) -> Any:
        """A copy of the IR, on which the real pass will run."""
        raise NotImplementedError

    def single_steps(self, pass_: Pass) -> Steps:
        raise NotImplementedError

    def finish(self, pass_: Pass, copy: Any, label: str, stepped: bool) -> tuple[Change, float]:
        """Run the real pass and go on from its result. Also returns the seconds that it took."""
        raise NotImplementedError

    def pass_steps(self, pass_: Pass) -> PassSteps:
        """Of any pass but those of the greedy driver alone. Each has its verifier's diagnostic."""
        raise NotImplementedError

    def rule_steps(self, pass_: Pass, rules: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
        """As `rule_driver.rewrites`. `capture` records each."""
        raise NotImplementedError

    def capture(self) -> Change:
        raise NotImplementedError

    def diagnostic(self) -> str | None:
        return None

    def has_work(self, pass_: Pass) -> bool:
        return True

    def obstacle(self, pass_: Pass) -> str:
        """What keeps a pass from being stepped, in words that end in "rule out"."""
        return "" if can_step(pass_) else "these options rule out"

    def run(self, pipeline: Pipeline) -> Iterator[Item]:
        theirs = dict.fromkeys(pass_ for pass_ in pipeline if pass_.name == USER_PASS)
        users = {pass_: rule_driver.load(pass_, self._rule_files) for pass_ in theirs}
        for index, pass_ in enumerate(pipeline):
            if pass_.name in GREEDY_PASSES:
                yield from self._run(pass_, index)
            elif not pass_.is_ours:
                yield from self._run_cut(pass_, index)
            elif self.has_work(pass_):
                yield from self._run_rules(
                    pass_, index, users[pass_] if pass_ in users else rule_driver.load(pass_)
                )
            else:
                yield PassRun(pass_.name, 0.0, 0)

    def _run(self, pass_: Pass, index: int) -> Iterator[Step | PassRun]:
        first, copy, remark, label = self.count, self.begin(), "", f"running {pass_.name}"
        obstacle = self.obstacle(pass_)
        if stepped := not obstacle:
            remark = ENDS_ELSEWHERE
            deadline = time.monotonic() + limits.STEPPING_SECONDS
            cycles, rules, looks = Cycles(None), [], set()
            for step, change in self.single_steps(pass_):
                yield self._numbered(step, pass_, index)
                rules.append(step.rule)
                state = _state(step, change, looks) or len(rules)
                if cycle := cycles.after(step.rule, state):
                    words = (
                        f"the IR comes back to what it was after {in_words(dict.fromkeys(cycle))}"
                    )
                    remark = f"the rewrites go round in a cycle: {words}; so the rest at once: "
                    label += f", whose rewrites go round in a cycle: {words}"
                    break
                if len(rules) >= limits.STEPS_IN_A_PASS or time.monotonic() > deadline:
                    remark = "too many rewrites to step one by one, so the rest at once: "
                    label += (
                        f", whose last rewrites were by {in_words(dict.fromkeys(rules[-_RECENT:]))}"
                    )
                    break
        else:
            remark = f"taken whole, as {obstacle} single steps: "
        change, seconds = self.finish(pass_, copy, label, stepped)
        if change.edits:
            yield self._numbered(summary.of_pass(change, pass_.name, remark), pass_, index)
        yield PassRun(pass_.name, seconds, self.count - first)

    def _run_cut(self, pass_: Pass, index: int) -> Iterator[Item]:
        first, items = self.count, self.pass_steps(pass_)
        try:
            while True:
                if isinstance(item := next(items), Step):
                    self.count += 1
                    item = replace(item, pass_name=pass_.name, pass_index=index)
                yield item
        except StopIteration as end:
            yield PassRun(pass_.name, end.value, self.count - first)

    def _run_rules(
        self, pass_: Pass, index: int, rules: tuple[Any, ...]
    ) -> Iterator[Step | PassRun]:
        first, seconds, start = self.count, 0.0, time.thread_time()
        origin = Origin.USER if pass_.name == USER_PASS else Origin.OURS
        for rule, location in self.rule_steps(pass_, rules):
            seconds += time.thread_time() - start
            change, place = self.capture(), getattr(rule, "place", "")
            parts = StepKind(rule.kind), rule.name, rule.equation, tag_in(location), place
            step = replace(summary.of_rule(change, *parts), origin=origin)
            yield self._numbered(step, pass_, index)
            start = time.thread_time()
        yield PassRun(pass_.name, seconds + time.thread_time() - start, self.count - first)

    def _numbered(self, step: Step, pass_: Pass, index: int) -> Step:
        self.count += 1
        return replace(step, pass_name=pass_.name, pass_index=index, invalid=self.diagnostic())


def _state(step: Step, change: Change, looks: set[Hashable]) -> Hashable | None:
    """It is costly, so it is taken only after a pattern's step that looks like an earlier one. No
    cycle of patterns is missed, as it comes round again."""
    if step.kind is not StepKind.PATTERN:
        return None
    look = step.rule, len(change.after), *(skeleton(line.text) for line in change.new[:4])
    is_familiar = look in looks
    looks.add(look)
    scope = next(iter(change.after))  # two functions may be alike in all but their ids
    return (scope, shape_of(list(change.after.values()))) if is_familiar else None
