"""Step any pass of another build.

Its log of actions says what kind of pass it is, and names its patterns. The debug counter lets only
the first attempts through, which gives the IR after each pattern. All else is cut into steps.
"""

import bisect
import functools
import time
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterator

from explorer import limits
from explorer.engine.builds import Build
from explorer.engine.cutting.cut import Tools, cut_steps, marked
from explorer.engine.cutting.model import Cut, Patterns, is_lowering
from explorer.engine.cutting.side import Side
from explorer.engine.external import program
from explorer.engine.external.action_log import ActionLog, Visit, read_log
from explorer.engine.external.program import Output, ProgramLostError
from explorer.engine.external.recorder import TextRecorder
from explorer.engine.listing import summary
from explorer.errors import InputError
from explorer.ir.change import Change
from explorer.ir.ids import NO_ID, Id, result_id
from explorer.ir.lines import Listing, text_of
from explorer.ir.locations import first_tag
from explorer.ir.pipeline import Pass
from explorer.ir.read.generic import read_program
from explorer.ir.read.printout import Holder, Printout
from explorer.ir.trace import Step

_GENERIC = "--mlir-print-op-generic", *program.WITH_LOCATIONS
_HIDDEN = "explorer_hidden."
_MOST_ILLEGAL = 40


class TextPassStepper:
    def __init__(self, build: Build, pass_: Pass, recorder: TextRecorder) -> None:
        self._build, self._pass, self._recorder = build, pass_, recorder
        self._start, self._side = self._text(), self._side_now()
        # Each verification is a process.
        self._tools = Tools(recorder.tags.source_of, recorder.spare_cast, self._diagnostic, 0)
        self._tags: dict[Hashable, Id] = {}
        """What each op was last known as. Every run starts from the pass's input."""

    def steps(self, real: Printout) -> Iterator[Step]:
        if real.shape == self._recorder.top.shape:
            return
        log, is_part = self._log(self._start), False
        if log.patterns is None and log.visits and "mlir-debug-counter" in self._build.flags:
            for step in self._pattern_steps(log.visits, real):
                is_part = True
                yield step
        if real.shape != self._recorder.top.shape:
            yield from self._cut_to(real, log.patterns, is_part=is_part)

    def steps_to_failure(self, error: InputError, tag: Id) -> Generator[Step, None, InputError]:
        """Each op that the conversion names is hidden under another name, until it succeeds."""
        lines, illegal, steps = self._recorder.lines, set[Id](), []
        generic = self._run(self._start, *_GENERIC).text
        ops = {first_tag(op.location): op for op in Printout(generic).ops}
        texts = generic.strip("\n").split("\n")
        while tag in ops and tag not in illegal and len(illegal) < _MOST_ILLEGAL:
            illegal.add(tag)
            first, name = ops[tag].first, ops[tag].name
            texts[first] = texts[first].replace(f'"{name}"', f'"{_HIDDEN}{name}"', 1)
            output = self._run_pass(text := "\n".join(texts), *_GENERIC)
            if not output.failed:
                shown = self._run(output.text.replace(_HIDDEN, ""), *program.WITH_LOCATIONS)
                if not shown.failed:
                    parts = Printout(shown.text), self._log(text).patterns or {}, frozenset(illegal)
                    yield from (steps := list(self._cut_to(*parts, is_part=True)))
                break
            where, what = output.diagnostic()
            tag = first_tag(where) if "failed to legalize operation" in what else NO_ID
        return marked(error, lines, steps, illegal, self._tools)

    def _text(self) -> str:
        return f"{self._recorder.tagged}\n{self._recorder.resources}"

    def _run(self, text: str, *flags: str) -> Output:
        try:
            return program.run(self._build, text, flags, f"running {self._pass.name}")
        except ProgramLostError as lost:  # the real pass has ended, so this is no fault of its own
            return Output("", lost.message, True, "")

    def _run_pass(self, text: str, *flags: str) -> Output:
        return self._run(text, *program.pass_flags((self._pass,)), *flags)

    def _log(self, text: str) -> ActionLog:
        if "log-actions-to" not in self._build.flags:
            return ActionLog()
        flags = "--log-actions-to", "--mlir-print-debuginfo", "--mlir-print-assume-verified"
        output = self._run_pass(text, *flags)
        if output.failed and "profile-actions-to" in self._build.flags:
            # The log numbers a whole function for each op, so a long one runs out of time.
            is_conversion = '"apply-conversion"' in self._run_pass(text, "--profile-actions-to").log
            return ActionLog(patterns={} if is_conversion else None)
        return read_log(output.log)

    def _diagnostic(self, lines: Listing) -> str | None:
        output = self._run(text_of(lines))
        return output.diagnostic()[1] if output.failed else None

    def _side_now(self) -> Side:
        unlocated = self._recorder.tags.unlocated
        return Side(self._recorder.lines, functools.partial(self._types, self._text(), unlocated))

    def _types(self, text: str, unlocated: dict[Id, list[Id]]) -> dict[Id, str]:
        output, found = self._run(text, *_GENERIC), {}
        for op in () if output.failed else read_program(output.text.partition("\n{-#")[0]).walk():
            tag = first_tag(op.location)
            results = (result_id(tag, index, len(op.types)) for index in range(len(op.types)))
            found |= zip(results, op.types, strict=True)
            others = iter(unlocated.get(tag, ()))
            for argument in op.inner_arguments():
                found[first_tag(argument.location) or next(others, NO_ID)] = argument.type
        return {value: self._recorder.spelled(type_.text) for value, type_ in found.items()}

    def capture(self, top: Printout, lowers: bool = False) -> Change:
        """An op that an earlier run made too gets the tag that it had then."""
        holders: dict[Hashable, Holder] = {}
        counts = Counter[Hashable]()
        for op in top.ops:
            for holder in (op, *(each for each in op.arguments if each.location)):
                look = holder.location, op.name, op.types, holder is op
                counts[look] += 1
                holders[look, counts[look]] = holder
        for key, holder in holders.items():
            if key in self._tags:
                holder.location = f'("{self._tags[key]}")'
        change = self._recorder.capture(top, is_lowering=lowers)
        self._tags = {key: holder.tag for key, holder in holders.items()}
        self._side = self._side_now()
        return change

    def _cut_to(
        self,
        top: Printout,
        patterns: Patterns | None,
        illegal: frozenset[Id] = frozenset(),
        is_part: bool = False,
    ) -> Iterator[Step]:
        old = self._side
        self.capture(top, is_lowering(self._pass.name, patterns))
        cut = Cut(self._pass.name, old, self._side, patterns, illegal, is_part)
        return cut_steps(cut, self._tools)

    def _after(self, attempts: int) -> Printout | None:
        counter = f"--mlir-debug-counter=apply-pattern-skip=0,apply-pattern-count={attempts}"
        output = self._run_pass(self._start, counter, *program.WITH_LOCATIONS)
        return None if output.failed else Printout(output.text)

    def _pattern_steps(self, visits: list[Visit], real: Printout) -> Iterator[Step]:
        """With no pattern let through, the pass still folds. So all its folds come first."""
        after = functools.lru_cache(32)(lambda index: self._after(visits[index].attempts))
        if (folded := self._after(0)) is None:
            return
        if folded.shape != self._recorder.top.shape:
            yield from self._cut_to(folded, None, is_part=True)
        deadline, done, matched = time.monotonic() + limits.STEPPING_SECONDS, 0, set[str]()

        def differs(index: int) -> bool:
            return (top := after(index)) is None or top.shape != self._recorder.top.shape

        while real.shape != self._recorder.top.shape and time.monotonic() < deadline:
            likely = (at for at in range(done, len(visits)) if visits[at].pattern in matched)
            index = _first(differs, done, len(visits), next(likely, done))
            if index == len(visits) or (top := after(index)) is None:
                return
            visit, change, done = visits[index], self.capture(top), index + 1
            matched.add(visit.pattern)
            root = next((line for line in change.old if line.id == visit.root), None)
            is_root = root is not None and f".{root.op}".endswith(f".{visit.name}")
            yield summary.of_pattern(change, visit.pattern, visit.root if is_root else NO_ID)


def _first(holds: Callable[[int], bool], start: int, end: int, guess: int) -> int:
    """Each try is a process. So the guess is tried first, and then ever longer strides."""
    if start < guess and holds(guess - 1):
        return bisect.bisect_left(range(guess - 1), True, start, key=holds)
    start, stride = guess, 1
    while start + stride < end and not holds(start + stride - 1):
        start, stride = start + stride, stride * 2
    return bisect.bisect_left(range(min(start + stride, end)), True, start, key=holds)
