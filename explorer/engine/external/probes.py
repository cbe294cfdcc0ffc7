"""In a worker: see whether one op folds in another build, by the witness of `builtin/probes.py`.

A process costs far more than a pass. So the trials first go to it together, as the cases of a split
file, and only one that leaves other ops of that name is looked at alone.
"""

import itertools
import re
from collections.abc import Iterator, Sequence

from explorer.engine.builds import Build
from explorer.engine.builtin import mlir
from explorer.engine.builtin import parse as built_in
from explorer.engine.builtin.fragment import is_fragment, wrapped
from explorer.engine.builtin.mlir import ir
from explorer.engine.builtin.probes import SEALED, WITNESS, op_at
from explorer.engine.external import program
from explorer.engine.external.program import ProgramLostError
from explorer.engine.external.recorder import TextRecorder
from explorer.engine.external.source import harmless, parse
from explorer.engine.probe import Outcome, Trial
from explorer.engine.sites import line_at, size_of, sizes_in
from explorer.errors import InputError
from explorer.ir.ids import Id
from explorer.ir.lexer import value_names
from explorer.ir.lines import Line, literal_of
from explorer.ir.pipeline import Pipeline, parse_pipeline
from explorer.ir.read.printout import Printout

_LABEL = "trying a what-if"
_NO_VERIFIER = "mlir-very-unsafe-disable-verifier-on-parsing"


def trials(build: Build, batch: Sequence[Trial], plain: Trial) -> Iterator[Outcome | None]:
    """None where no witness can be planted, so that only single steps can tell."""
    with mlir.new_context(), ir.Location.unknown():
        results: dict[Trial, str | Outcome] = {}
        for _, group in itertools.groupby(sorted({plain, *batch}, key=_pipeline), _pipeline):
            alike = list(group)
            results |= zip(alike, _results(build, alike), strict=True)
        usual = sizes_in(str(results[plain]), plain.site.op)
        for trial in batch:
            if isinstance(result := results[trial], Outcome):
                yield result
            elif trial != plain and sizes_in(result, trial.site.op) == usual:
                yield Outcome("stays")
            else:
                yield Outcome("folds") if trial.may_guess else _witnessed(build, trial)


def _pipeline(trial: Trial) -> str:
    return trial.pipeline


def _passes(trial: Trial) -> Pipeline:
    return tuple(pass_ for pass_ in parse_pipeline(trial.pipeline, None) if not pass_.is_ours)


def _results(build: Build, batch: list[Trial]) -> list[str | Outcome]:
    """The IR after the trials' one pipeline, or why there is none. A crash is found by halving."""
    texts = (harmless(trial.source)[0].replace("// ---", "//    ") for trial in batch)
    text = program.SPLIT.join(wrapped(text) if is_fragment(text) else text for text in texts)
    flags = [*program.pass_flags(_passes(batch[0])), "--split-input-file"]
    try:
        printed = program.run(build, text, flags, _LABEL, piped=True).text
    except ProgramLostError as lost:
        if not batch[1:]:
            return [Outcome("fatal", f"{build} {lost.how}")]
    else:
        cases = re.split(r"(?m)^// -----$", printed)
        if len(cases) == len(batch):
            return [case if case.strip() else Outcome("invalid") for case in cases]
        if not batch[1:]:
            return [Outcome("invalid")]
    middle = len(batch) // 2
    return _results(build, batch[:middle]) + _results(build, batch[middle:])


def _witnessed(build: Build, trial: Trial) -> Outcome | None:
    try:
        recorder = TextRecorder(parse(build, trial.source))
        typed = built_in.parse(trial.source)  # the build's own print does not tell the types
        op = op_at(typed, trial.site)
    except InputError as error:
        return Outcome("invalid", error.message)
    before = dict(recorder.lines)
    if (line := line_at(list(before.values()), trial.site)) is None or op.parent.name in SEALED:
        return Outcome("invalid")
    if (stays := _stays(build, trial, line)) is not False:
        return Outcome("stays") if stays else None
    users = (one for one in before.values() if one.owner != line.id)
    if len(op.results) and not any(
        line.id in (value.owner for value in user.values) for user in users
    ):
        return trial.if_only_gone  # it dies before it can fold
    text = _planted(recorder, line, list(map(str, op.results.types)))
    flags = [*program.WITH_LOCATIONS]
    if _NO_VERIFIER in build.flags:  # which would refuse a witness in a spirv.module
        flags += [f"--{_NO_VERIFIER}", "--verify-each=false", "--mlir-print-assume-verified"]
    inside = {op.tag for op in recorder.top.ops if line.id in (o.tag for o in op.ancestors())}
    for pass_ in _passes(trial):
        try:
            text += f"\n{recorder.resources}"
            output = program.run(build, text, [*program.pass_flags((pass_,)), *flags], _LABEL)
        except ProgramLostError:
            return None
        if output.failed:
            return None
        recorder.capture(Printout(output.text))
        text, now = recorder.tagged, recorder.lines.get(line.id)
        if now and now.op == line.op and size_of(now) >= size_of(line):
            continue
        witness = next((line for line in recorder.lines.values() if line.op == WITNESS), None)
        if witness is None or (pass_.name == "cse" and not trial.may_merge):
            break
        left = _what_is_left(line, witness, before, recorder.lines, inside)
        return Outcome("merges", left.words) if pass_.name == "cse" else left
    return trial.if_only_gone


def _stays(build: Build, trial: Trial, op: Line) -> bool | None:
    """With no witness, which would keep it alive. None if the run fails."""
    recorder = TextRecorder(parse(build, trial.source))
    flags = [*program.pass_flags(_passes(trial)), *program.WITH_LOCATIONS]
    try:
        output = program.run(build, f"{recorder.tagged}\n{recorder.resources}", flags, _LABEL)
    except ProgramLostError:
        return None
    if output.failed:
        return None
    recorder.capture(Printout(output.text))
    now = recorder.lines.get(op.id)
    return bool(now and now.op == op.op and size_of(now) >= size_of(op))


def _planted(recorder: TextRecorder, op: Line, types: list[str]) -> str:
    """After the op; or before one with no results, which may end its block."""
    rows = recorder.tagged.split("\n")
    values = [f"%{op.id}#{index}" for index in range(len(types))]
    witness = f'"{WITNESS}"({", ".join(values)}) : ({", ".join(types)}) -> () loc(unknown)'
    first = next(one.first for one in recorder.top.ops if one.tag == op.id)
    last = next(at for at, row in enumerate(rows) if row.endswith(f'loc("{op.id}")'))
    rows.insert(last + 1 if types else first, witness)
    return "\n".join(rows)


def _what_is_left(
    op: Line, witness: Line, before: dict[Id, Line], after: dict[Id, Line], inside: set[Id]
) -> Outcome:
    new = {
        tag: line
        for tag, line in after.items()
        if line.op not in ("", WITNESS) and not line.literal and line.origin == op.origin
        if tag == op.id or tag not in before
    }
    if witness.values:
        makers = [value.owner for value in witness.values]
        words = (
            new[tag].statement if tag in new else literal_of(after, tag) or name
            for tag, name in zip(makers, value_names(witness.text), strict=True)
        )
        return Outcome("folds" if new.keys().isdisjoint(makers) else "rewritten", ", ".join(words))
    if new:
        return Outcome("rewritten", [*new.values()][-1].statement)
    return (
        Outcome("rewritten", "the ops in it")
        if inside & after.keys()
        else Outcome("goes", "nothing")
    )
