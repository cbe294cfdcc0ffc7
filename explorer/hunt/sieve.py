"""What a worker does for `hunt`: run the passes whole on many cases, and pick the suspects.

Nothing here is a verdict. A suspect is traced and checked step by step before it counts."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from explorer import limits
from explorer.analysis.check.functions import FunctionCheck
from explorer.analysis.check.inputs import constants_in
from explorer.analysis.check.slices import rewritten_uses
from explorer.analysis.check.verdict import Judgement
from explorer.analysis.check.version import Version
from explorer.engine.bridge import rule_driver
from explorer.engine.builds import Build
from explorer.engine.builtin import mlir, wheels
from explorer.engine.builtin.generic import generic_form, generic_text
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.external import program
from explorer.errors import InputError
from explorer.evaluate.ops.llvm import read_as_equivalents
from explorer.hunt.generate.mutants import functions_of, seeds_in
from explorer.hunt.plan import EVALUATING, MAY_NOT_FAIL, Cases, Outcome, is_avoided
from explorer.intake.disguise import restored
from explorer.ir.pipeline import Pass, Pipeline
from explorer.ir.read.generic import read_program
from explorer.ir.types import NoSemanticsError
from explorer.passes import CATALOGUE, USER_PASS, Wheel
from explorer.workers.child import announce

_EVALUATING_SECONDS = 3.0


def originals(text: str) -> list[str]:
    announce("parsing")
    with mlir.session():
        return list(map(generic_form, seeds_in(generic_form(text))))


def ops_of_rules(files: tuple[str, ...]) -> list[str]:
    return sorted({name for rule in rule_driver.load(Pass(USER_PASS), files) for name in rule.ops})


class _BuiltIn:
    """Collecting a pass's patterns costs more than running them, so that is done once a batch."""

    def __init__(self, rule_files: tuple[str, ...]) -> None:
        self._rule_files = rule_files
        self._ready: dict[object, Any] = {}

    def run(self, parsed: Parsed, pass_: Pass) -> None:
        if not pass_.is_ours:
            announce("running the passes", limits.pass_seconds(len(parsed.text)), "")
            self._run(parsed.top, pass_)
        elif rule_driver.has_work(pass_, parsed.written):
            if pass_ not in self._ready:
                self._ready[pass_] = rule_driver.load(pass_, self._rule_files)
            list(rule_driver.rewrites(parsed.top, pass_, parsed.place, self._ready[pass_]))

    def _run(self, top: Op, pass_: Pass) -> None:
        if wheels.wheel_of(pass_) is not Wheel.IREE or CATALOGUE[pass_.name].script:
            wheels.run(top, pass_)
            return
        if (key := wheels.pipeline_text(pass_, top)) not in self._ready:
            self._ready[key] = wheels.manager(pass_, top)
        self._ready[key].run(top)


Result = str | Outcome
"""IR, or why there is none."""


def _in_built_in(engine: _BuiltIn, case: Parsed | Outcome, passes: Pipeline) -> Parsed | Outcome:
    if isinstance(case, Outcome):
        return case
    for pass_ in passes:
        try:
            engine.run(case, pass_)
        except (ir.MLIRError, InputError):
            return Outcome.SUSPECT if pass_.name in MAY_NOT_FAIL else Outcome.REFUSED
    return case


def _printed(case: Parsed) -> str:
    return restored(mlir.printed(case.top))


def _parsed(text: Result) -> Parsed | Outcome:
    try:
        return text if isinstance(text, Outcome) else parse(text)
    except InputError:
        return Outcome.REFUSED


def _in_one_process(build: Build, texts: Sequence[str], passes: Pipeline) -> list[Result]:
    """If the program is lost, halving finds the case."""
    flags = [*program.pass_flags(passes), "--split-input-file"]
    with contextlib.suppress(program.ProgramLostError):
        output = program.run(build, program.SPLIT.join(texts), flags, "running", piped=True)
        if len(parts := output.text.split(program.SPLIT.strip())) == len(texts):
            return [part if part.strip() else Outcome.REFUSED for part in parts]
    if len(texts) == 1:
        return [Outcome.SUSPECT]
    halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
    return [result for half in halves for result in _in_one_process(build, half, passes)]


def _in_build(
    build: Build, engine: _BuiltIn, texts: list[Result], passes: Pipeline
) -> list[Result]:
    for is_ours, group in itertools.groupby(passes, lambda pass_: pass_.is_ours):
        own, live = tuple(group), [at for at, x in enumerate(texts) if not isinstance(x, Outcome)]
        if is_ours:
            for at in live:
                if any(rule_driver.has_work(pass_, texts[at]) for pass_ in own):
                    case = _in_built_in(engine, _parsed(texts[at]), own)
                    texts[at] = case if isinstance(case, Outcome) else _printed(case)
        elif live:
            results = _in_one_process(build, [texts[at] for at in live], own)
            for at, result in zip(live, results, strict=True):
                texts[at] = result
    return texts


def sifted(
    cases: Cases,
    numbers: Sequence[int],
    passes: Pipeline,
    build: Build | None,
    rule_files: tuple[str, ...],
    avoided: Sequence[frozenset[str]],
) -> Iterator[Outcome]:
    """One for each number."""
    texts: list[Result] = [
        Outcome.AVOIDED if is_avoided(text, avoided) else text for text in map(cases.text, numbers)
    ]
    with mlir.session():
        # All are read first, so that the patterns of all their dialects are there to collect.
        engine, inputs = _BuiltIn(rule_files), list(map(_parsed, texts))
        results = _in_build(build, engine, texts, passes) if build else texts
        for case, result in zip(inputs, results, strict=True):
            if isinstance(case, Outcome) or isinstance(result, Outcome):
                yield case if isinstance(case, Outcome) else Outcome(result)
                continue
            before = generic_text(case.top)
            after = _parsed(result) if build else _in_built_in(engine, case, passes)
            if isinstance(after, Outcome):
                yield after
            else:
                yield _compared(before, case.lines, generic_text(after.top), after.lines)


def _compared(before: str, lines: Sequence[str], after: str, later: Sequence[str]) -> Outcome:
    announce(EVALUATING, _EVALUATING_SECONDS, "")
    outcomes = {Outcome.UNCHANGED}
    try:
        then, now = (
            functions_of(read_as_equivalents(read_program(text))) for text in (before, after)
        )
        survivors = {op.symbol: op for op in now}
        for old in then:
            if new := survivors.get(old.symbol):
                outcomes.add(_judged(Version(old, lines), Version(new, later)))
            else:
                outcomes.add(Outcome.UNCHECKED)
    except NoSemanticsError:
        return Outcome.UNCHECKED
    return max(outcomes, key=list(Outcome).index)


def _judged(before: Version, after: Version) -> Outcome:
    if rewritten_uses(before.slices, after.slices) == []:
        return Outcome.UNCHANGED
    values = (op.attributes.get("value", "") for op in (*before.ops, *after.ops))
    verdict = FunctionCheck("@f", constants_in(values)).judge(1, "", before, after)
    if verdict.verdict is Judgement.WRONG or verdict.is_suspect:
        return Outcome.SUSPECT
    return Outcome.AGREES if verdict.verdict is Judgement.AGREES else Outcome.UNCHECKED
