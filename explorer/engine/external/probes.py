"""In a worker: see whether one op folds in another build, by the witness of `builtin/probes.py`.

A process costs far more than a pass. So the what-ifs first go to it together, as the cases of a
split file, and only one that leaves other ops of that name is looked at alone.
"""

import re
from collections.abc import Iterator, Sequence

from explorer.engine.builds import Build
from explorer.engine.builtin import mlir
from explorer.engine.builtin import parse as built_in
from explorer.engine.builtin.fragment import wrapped
from explorer.engine.builtin.patterns import NO_VERIFIER, UNVERIFIED
from explorer.engine.builtin.probes import WITNESS, op_at
from explorer.engine.builtin.stops import SEALED
from explorer.engine.external import program
from explorer.engine.external.program import ProgramLostError
from explorer.engine.external.recorder import TextRecorder
from explorer.engine.external.source import harmless, parse
from explorer.engine.what_if import (
    INVALID,
    STAYS,
    Footprint,
    Outcome,
    OutcomeKind,
    Remains,
    WhatIf,
    outcome_of,
)
from explorer.errors import InputError
from explorer.intake.fragment import is_fragment
from explorer.ir.ids import Id
from explorer.ir.lines import Line, literal_of, users_of
from explorer.ir.pipeline import Pipeline, parse_pipeline
from explorer.ir.read.printout import Printout, sizes_in

_LABEL = "trying a what-if"


def outcomes(build: Build, batch: Sequence[WhatIf], plain: WhatIf) -> Iterator[Outcome | None]:
    """None where no witness can be planted, so that only single steps can tell."""
    with mlir.session():
        results: dict[WhatIf, str | Outcome] = {}
        for pipeline in {what_if.pipeline for what_if in (plain, *batch)}:
            alike = [what_if for what_if in {plain, *batch} if what_if.pipeline == pipeline]
            results |= zip(alike, _results(build, alike), strict=True)
        usual = sizes_in(str(results[plain]), plain.site.op)
        for what_if in batch:
            if isinstance(result := results[what_if], Outcome):
                yield result
            elif what_if != plain and sizes_in(result, what_if.site.op) == usual:
                yield STAYS
            else:
                yield (
                    Outcome(OutcomeKind.FOLDS) if what_if.may_guess else _witnessed(build, what_if)
                )


def _passes(what_if: WhatIf) -> Pipeline:
    return tuple(pass_ for pass_ in parse_pipeline(what_if.pipeline, None) if not pass_.is_ours)


def _results(build: Build, batch: list[WhatIf]) -> list[str | Outcome]:
    """The IR after their one pipeline, or why there is none. A crash is found by halving."""
    texts = (harmless(what_if.source)[0].replace("// ---", "//    ") for what_if in batch)
    text = program.SPLIT.join(wrapped(text) if is_fragment(text) else text for text in texts)
    flags = [*program.pass_flags(_passes(batch[0])), "--split-input-file"]
    try:
        printed = program.run(build, text, flags, _LABEL, piped=True).text
    except ProgramLostError as lost:
        if not batch[1:]:
            return [Outcome(OutcomeKind.FATAL, f"{build} {lost.how}")]
    else:
        cases = re.split(r"(?m)^// -----$", printed)
        if len(cases) == len(batch):
            return [case if case.strip() else INVALID for case in cases]
        if not batch[1:]:
            return [INVALID]
    middle = len(batch) // 2
    return _results(build, batch[:middle]) + _results(build, batch[middle:])


def _witnessed(build: Build, what_if: WhatIf) -> Outcome | None:
    try:
        recorder = TextRecorder(parse(build, what_if.source))
        typed = built_in.parse(what_if.source)  # the build's own print does not tell the types
        op = op_at(typed, what_if.site)
    except InputError as error:
        return Outcome(OutcomeKind.INVALID, error.message)
    before = dict(recorder.lines)
    if (line := what_if.site.find(list(before.values()))) is None or op.parent.name in SEALED:
        return INVALID
    if not _ran(build, unaided := TextRecorder(parse(build, what_if.source)), _passes(what_if)):
        return None
    if _stays(line, unaided):  # with no witness, which would keep it alive
        return STAYS
    if len(op.results) and not users_of(list(before.values()), line.id):
        return outcome_of(what_if, None)  # it dies before it can fold
    inside = {op.tag for op in recorder.top.ops if line.id in (o.tag for o in op.ancestors())}
    recorder.tagged = _planted(recorder, line, list(map(str, op.results.types)))
    flags = UNVERIFIED if NO_VERIFIER in build.flags else ()  # a spirv.module refuses a witness
    for pass_ in _passes(what_if):
        if not _ran(build, recorder, (pass_,), *flags):
            return None
        if not _stays(line, recorder):
            return outcome_of(what_if, _remains(pass_.name, line, before, recorder.lines, inside))
    return outcome_of(what_if, None)


def _ran(build: Build, recorder: TextRecorder, passes: Pipeline, *flags: str) -> bool:
    """Records the result, if there is one."""
    flags = (*program.pass_flags(passes), *program.WITH_LOCATIONS, *flags)
    try:
        output = program.run(build, f"{recorder.tagged}\n{recorder.resources}", flags, _LABEL)
    except ProgramLostError:
        return False
    if not output.failed:
        recorder.capture(Printout(output.text))
    return not output.failed


def _stays(op: Line, recorder: TextRecorder) -> bool:
    now = recorder.lines.get(op.id)
    return now is not None and Footprint.of(op).stays_as(Footprint.of(now))


def _planted(recorder: TextRecorder, op: Line, types: list[str]) -> str:
    """After the op; or before one with no results, which may end its block."""
    rows = recorder.tagged.split("\n")
    values = [f"%{op.id}#{index}" for index in range(len(types))]
    witness = f'"{WITNESS}"({", ".join(values)}) : ({", ".join(types)}) -> () loc(unknown)'
    first = next(own.first for own in recorder.top.ops if own.tag == op.id)
    last = next(at for at, row in enumerate(rows) if row.endswith(f'loc("{op.id}")'))
    rows.insert(last + 1 if types else first, witness)
    return "\n".join(rows)


def _remains(
    pass_name: str, op: Line, before: dict[Id, Line], after: dict[Id, Line], inside: set[Id]
) -> Remains | None:
    if (witness := next((line for line in after.values() if line.op == WITNESS), None)) is None:
        return None
    new = {
        tag: line.statement
        for tag, line in after.items()
        if line.op not in ("", WITNESS) and not line.is_constant and line.origin == op.origin
        if tag == op.id or tag not in before
    }
    if uses := [(value.owner, name) for value, name in witness.uses]:
        words = ", ".join(new.get(tag) or literal_of(after, tag) or name for tag, name in uses)
        return Remains(pass_name, words, any(tag in new for tag, _ in uses))
    return Remains(pass_name, ["", *new.values()][-1], bool(new), bool(inside & after.keys()))
