"""A trace as the stepper reads it, on the page and in an exported file."""

from collections.abc import Callable, Iterator

from explorer.analysis.check.refusal import last_right, obstacle_to_switching
from explorer.analysis.check.verdict import Judgement, StepVerdict, Verdict
from explorer.analysis.hover import card_of, general_card, op_name
from explorer.analysis.step_filter import touched_by
from explorer.errors import ExplorerError, illegal_ops
from explorer.ir.lines import Line, Listing
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.trace import Origin, Step, StepKind, Trace, added_by, apply_edits
from explorer.pictures.catalogue import picture_finder
from explorer.render import DiffRow, edit_rows
from explorer.web.graphs import ALL, graph_for

Fields = dict[str, object]
_LineWriter = Callable[[Line], tuple[object, ...]]


def start_fields(trace: Trace) -> Fields:
    return {
        "engine": trace.engine,
        "lines": list(map(_line_writer(trace), trace.input)),
        "pipeline": list(map(str, parse_pipeline(trace.pipeline, None))),
    }


def _line_writer(trace: Trace) -> _LineWriter:
    has_picture = picture_finder(trace.input)

    def written(line: Line) -> tuple[object, ...]:
        fields = line.id, line.text, line.origin
        return (*fields, True) if has_picture(line) else fields

    return written


def steps_from(trace: Trace, first: int) -> Iterator[Fields]:
    if first < len(trace.steps):
        lines, written = trace.listing(first), _line_writer(trace)
        for number, step in enumerate(trace.steps[first:], first + 1):
            is_rule = step.kind is StepKind.PATTERN or step.origin is not Origin.MLIR
            can_switch = is_rule and not obstacle_to_switching(trace, number)
            yield _step(step, lines, written) | {"canSwitch": can_switch}
            apply_edits(lines, step.edits)


def _step(step: Step, before: Listing, written: _LineWriter) -> Fields:
    def row(diff: DiffRow) -> list[object]:
        new = diff.new and written(diff.new)
        return [diff.old and True, new, diff.old_spans, diff.new_spans, diff.moved]

    rows, touched = edit_rows(before, step.edits), touched_by(step, before)
    return {
        "pass": step.pass_index,
        "kind": step.kind,
        "rule": step.rule,
        "summary": step.summary,
        "ours": step.origin is not Origin.MLIR,
        "root": step.root,
        "named": step.is_named,
        "ops": touched.ops,
        "functions": touched.functions,
        "dead": step.dead,
        "invalid": step.invalid,
        "edits": [
            [edit.start, list(map(row, own))] for edit, own in zip(step.edits, rows, strict=True)
        ],
    }


def illegal_lines(trace: Trace) -> list[str]:
    """Of the last step: the ops that a failed conversion left."""
    return [op.id for op in illegal_ops(trace.error)]


def first_graph_key(step: int, graph: str = "", reach: str = "") -> str:
    """What the pane will ask for first, under a link's settings."""
    return f"{step}:{graph or 'dataflow'}{ALL * (reach == 'all')}:"


def graph_fields(trace: Trace, key: str) -> Fields:
    """The key is `step:kind:lines`. A large graph is cut round the first line, and has the rest."""
    step, kind, focus = key.split(":")
    try:
        return graph_for(trace, int(step), kind, focus.split(",") if focus else [])
    except ExplorerError as error:
        return {"error": error.message}


def hover_fields(trace: Trace, key: str) -> Fields:
    """The key is `step:line:`, and ends in `old` for the line as it was before the step."""
    step, line, side = key.split(":")
    card = card_of(trace, min(int(step), len(trace.steps)), line, bool(side))
    return {"card": card and vars(card)}


def all_hovers(trace: Trace) -> Fields:
    """For a page with no server: each line's op, and what is said of any such op."""
    lines = (*trace.input, *(line for step in trace.steps for line in added_by(step.edits)))
    names = {line.id: name for line in lines if (name := op_name(line))}
    return {
        "names": names,
        "cards": {name: vars(general_card(name)) for name in sorted({*names.values()})},
    }


def check_fields(
    trace: Trace, verdict: Verdict | None, steps: list[StepVerdict], first: int
) -> Fields:
    """For a stepper that has the verdicts of `first` steps already."""

    def row(judged: StepVerdict) -> list[object]:
        is_tried = judged.verdict is Judgement.AGREES and not judged.is_proved
        told: list[object] = [
            judged.step,
            "tried" if is_tried else _mark(judged),
            verdict_words(judged),
        ]
        if judged.is_wrong:
            told.append(last_right(trace, judged.step))
        return told

    return {
        "first": first,
        "verdicts": list(map(row, steps[first:])),
        "verdict": verdict and _mark(verdict),
        "proved": bool(verdict and verdict.is_proved),
        "step": verdict and verdict.step,
        "summary": verdict.summary if verdict else "",
    }


def _mark(judged: Verdict | StepVerdict) -> str:
    return "poison" if judged.only_for_poison else judged.verdict


def verdict_words(judged: StepVerdict) -> str:
    if judged.counterexample is None or judged.only_for_poison:
        return str(judged)
    return str(judged.counterexample) + (f" ({judged.reason})" if judged.reason else "")
