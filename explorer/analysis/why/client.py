"""Why an op did not fold: what looked at it, what keeps it, and what would make it fold."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from explorer.analysis.history import EventKind, history_of, values_of
from explorer.analysis.selection import (
    Selection,
    check_spelling,
    holds_code,
    selections,
    source_site,
)
from explorer.analysis.why.answer import Answer, Effects, Fact, FactKind, Fate
from explorer.analysis.why.effects import effects_of
from explorer.analysis.why.fate import Ending, ending_of
from explorer.analysis.why.request import Request, patterns_of_build
from explorer.engine.client import POOL, trace_with
from explorer.engine.planning import planned
from explorer.engine.what_if import Inspection, Site
from explorer.errors import EngineError, ExplorerError, InputError, UsageError, in_words
from explorer.intake.text import clean
from explorer.ir.ids import ResultId
from explorer.ir.lines import Line, Listing, by_id, home_of, literal_of, text_of, users_of
from explorer.ir.pipeline import format_pipeline, parse_pipeline
from explorer.ir.toolchain import StrPath, Toolchain, toolchain_of
from explorer.ir.trace import StepKind, Trace
from explorer.passes import DEFAULT_PIPELINE, OUR_FOLDS, USER_PASS
from explorer.workers.pool import Progress
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.analysis.why import first_look, meaning
else:
    first_look = worker_module("explorer.analysis.why.first_look")
    meaning = worker_module("explorer.analysis.why.meaning")

_GONE = {
    Fate.FOLDED: "did fold",
    Fate.REWRITTEN: "was rewritten by a pattern",
    Fate.REPLACED: "was replaced",
    Fate.REMOVED: "was removed",
}
_KEPT_BY: dict[Effects | None, str] = {
    Effects.SOME: "To MLIR it has side effects, so it is kept even if nothing uses it.",
    Effects.UNKNOWN: "MLIR does not know this op, so it must assume that it has side effects.",
    Effects.TERMINATOR: "It ends its block, so it is never dead code.",
    Effects.SYMBOL: "It defines a symbol, which only symbol-dce removes.",
}
_OF_A_PASS = StepKind.PASS, StepKind.CHANGE, StepKind.LOWERING
_SIMPLIFYING = ("canonicalize", "fold", "cse", *OUR_FOLDS, USER_PASS)


def why(
    source: str,
    where: str | int,
    pipeline: str = DEFAULT_PIPELINE,
    *,
    mlir_opt: StrPath | None = None,
    rules: Iterable[StrPath] = (),
    progress: Progress | None = None,
) -> tuple[Answer, ...]:
    """Why `%name`, or the op on `LINE[:COL]`, did not fold; or the step in which it did. There is
    an answer for each function that has the name."""
    check_spelling(where := str(where))
    tools = toolchain_of(mlir_opt, rules)
    arguments = clean(source), where, planned(pipeline, tools), tools.rules
    look = None
    try:
        if not tools.mlir_opt:
            look = POOL.call(first_look.first_look, *arguments, progress=progress)
    except ExplorerError as error:  # a step may give the name; and a whole trace tells what broke
        if isinstance(error, UsageError) and not where.startswith("%"):
            raise
    if look:
        selection, trace, inspection = look
        trace = replace(trace, source=source, toolchain=tools)
        if inspection is None:
            return (why_in(trace, selection, progress),)
        if answer := _untouched(trace, selection, inspection, progress):
            return (answer,)
    trace = trace_with(source, pipeline, tools, progress)
    return tuple(why_in(trace, selection, progress) for selection in selections(trace, where))


def _untouched(
    start: Trace, selection: Selection, inspection: Inspection, progress: Progress | None
) -> Answer | None:
    if (index := home_of(inspection.result, selection.id)) is None:
        return None
    request = Request(
        start.source, start.pipeline, inspection.written.site, start.toolchain, progress
    )
    answer = Answer(selection, Fate.STAYS, "", inspection.result[index].text.strip())
    probed = request.probed(answer, inspection)
    return probed and _summed_up(probed, inspection.result, index, start.toolchain)


def why_in(trace: Trace, selection: Selection, progress: Progress | None = None) -> Answer:
    """The same for an op or a value of any step of a finished trace."""
    answer = _why_in(trace, selection, progress)
    events = [
        event for event in history_of(trace, selection).events if event.what is EventKind.LOWERED
    ]
    if not events:
        return answer
    chain = ", then ".join(f"{event.op} in step {event.step}" for event in events)
    is_told = answer.step == events[-1].step
    rest = "" if is_told and answer.fate in _GONE else answer.summary
    rest = rest.replace(selection.name, "It" if answer.fate in _GONE else "That", 1)
    told = f"Step {answer.step} rewrote it"
    notes = tuple(note for note in answer.notes if not (is_told and note.startswith(told)))
    return replace(answer, summary=f"{selection.name} becomes {chain}. {rest}".strip(), notes=notes)


def _end_in_a_pass(trace: Trace, selection: Selection, fate: Fate, number: int) -> str:
    """The step's own summary tells of all the ops that it changed."""
    now, name = by_id(trace.listing(number)), trace.steps[number - 1].pass_name
    replacements = [
        literal_of(now, event.id) or event.replacement
        for value in values_of(trace, selection)
        for event in history_of(trace, value).events
        if (event.step, event.what) == (number, EventKind.REPLACED)
    ]
    if not replacements and (literal := literal_of(now, selection.id.owner)):
        replacements = [literal]
    by = f" by {in_words(replacements)}" if replacements and all(replacements) else ""
    return f"{selection.name} {_GONE[fate]}{by} in step {number} ({name})."


def _why_in(trace: Trace, selection: Selection, progress: Progress | None) -> Answer:
    ending = ending_of(trace, selection)
    step = trace.steps[ending.step - 1] if ending.step else None
    answer = Answer(selection, ending.fate, "", ending.line.text.strip(), ending.step)
    answer = replace(answer, rule=step.rule if step else None)
    if step and ending.fate in _GONE:
        words = f"{selection.name} {_GONE[ending.fate]}, in step {ending.step}. {step.summary}"
        if step.kind in _OF_A_PASS and ending.step:
            words = _end_in_a_pass(trace, selection, ending.fate, ending.step)
        return replace(answer, summary=words)
    lines = trace.listing()
    index = lines.index(ending.line)
    if ending.fate is not Fate.STAYS:
        return _nothing_to_fold(answer, ending, lines)
    if trace.error:
        error = trace.error
        message = f"{selection.name} is still there when the trace stops: {error}"
        raise type(error)(message, error.line, error.column)
    if holds_code(ending.line.op):
        words = f"{selection.name} holds code, and computes nothing itself. Ask about an op in it."
        return replace(answer, fate=Fate.CONTAINER, summary=words)
    answer = _summed_up(
        _probed(trace, answer, lines, index, progress), lines, index, trace.toolchain
    )
    if step:
        cause = step.pass_name if step.kind in _OF_A_PASS else step.summary
        words = f"Step {ending.step} rewrote it ({cause})."
        if answer.probes and not answer.probes_edit_result:
            words += " The what-ifs change it as it is written in the source."
        return replace(answer, notes=(words, *answer.notes))
    return answer


def _nothing_to_fold(answer: Answer, ending: Ending, lines: Listing) -> Answer:
    name, users = answer.selection.name, users_of(lines, answer.selection.id)
    if ending.fate is Fate.CONSTANT:
        words = f"{name} is a constant already, so there is nothing to fold."
    else:
        is_parameter = ending.line.is_function
        owner = answer.selection.function if is_parameter else ending.line.op or "a block"
        words = f"{name} is an argument of {owner}: no op computes it, so there is nothing to fold."
    return replace(answer, summary=f"{words} {_used_by(users)}", users=_texts(users))


def _probed(
    trace: Trace, answer: Answer, lines: Listing, index: int, progress: Progress | None
) -> Answer:
    """On the source if the op is there; else on the result, with the passes that simplify."""
    line, tools = lines[index], trace.toolchain
    site = source_site(trace, line.id)
    kept = [pass_ for pass_ in parse_pipeline(trace.pipeline, None) if pass_.name in _SIMPLIFYING]
    result = text_of(lines), format_pipeline(tuple(kept)), Site(index + 1, line.op)
    requests = [Request(*result, tools, progress)]
    if site and site.op == line.op:
        requests.insert(0, Request(trace.source, trace.pipeline, site, tools, progress))
    words = "No what-if was tried, as the passes would change it if they ran once more."
    for request in requests:
        try:
            inspection = request.inspect()
        except InputError as error:
            words = f"No what-if could be written, as the built-in MLIR cannot read this: {error}"
            continue
        if probed := request.probed(answer, inspection):
            answer = replace(probed, probes_edit_result=request is requests[-1])
            break
    else:
        answer = replace(answer, patterns=None, notes=(words,))
    return replace(answer, patterns=patterns_of_build(trace, line)) if tools.mlir_opt else answer


def _summed_up(answer: Answer, lines: Listing, index: int, toolchain: Toolchain) -> Answer:
    line, effects = lines[index], effects_of(lines, index, toolchain)
    is_one_result = (
        isinstance(answer.selection.id, ResultId) and answer.selection.id in line.results
    )
    users = users_of(lines, answer.selection.id if is_one_result else line.id)
    words = [f"{answer.selection.name} stays.", _KEPT_BY.get(effects, "")]
    if users:
        words.append(_used_by(users))
    elif users_of(lines, line.id):
        words.append("Nothing uses it, but another result of its op is used.")
    elif effects is Effects.NONE:
        words.append("It is dead code, but no pass removes dead code after it becomes so.")
    if answer.probes:
        count = len(answer.probes)
        ways = dict.fromkeys("go" if probe.removes else "fold" for probe in answer.probes)
        words.append(f"{count} change{'s' * (count > 1)} would make it {' or '.join(ways)}.")
    elif answer.in_vain:
        words.append("No what-if makes it fold.")
    summary = " ".join(filter(None, words))
    facts = () if effects in (Effects.SOME, Effects.SYMBOL) else _facts(answer, lines, line)
    return replace(answer, summary=summary, users=_texts(users), effects=effects, facts=facts)


def _facts(answer: Answer, lines: Listing, line: Line) -> tuple[Fact, ...]:
    value = answer.selection.id
    if value not in line.results:
        return ()
    try:
        facts = POOL.call(meaning.facts, lines, value)
    except EngineError:
        return ()
    is_missed = bool(answer.in_vain) and not any(probe.passes for probe in answer.probes)
    return tuple(
        replace(fact, kind=FactKind.MISSED, summary=f"MLIR misses this fold. {fact.summary}")
        if fact.kind is FactKind.PROVED and is_missed
        else fact
        for fact in facts
    )


def _texts(lines: list[Line]) -> tuple[str, ...]:
    return tuple(line.text.strip() for line in lines)


def _used_by(users: list[Line]) -> str:
    listed = in_words(dict.fromkeys(user.title for user in users), most=4)
    return f"It is still used by {listed}." if users else "Nothing uses it."
