"""In a worker: learn what `why` needs of one op, for less than a whole trace.

An op that the passes leave alone needs no steps, and one that goes needs no later ones.
"""

from collections.abc import Iterable
from dataclasses import replace

from explorer.analysis.selection import Selection, holds_code, selections, source_site
from explorer.engine.builtin import mlir
from explorer.engine.builtin.inspection import WholeRun, written_op
from explorer.engine.builtin.opening import opened
from explorer.engine.builtin.tasks import BuiltInTracer
from explorer.engine.what_if import Inspection
from explorer.ir.ids import Id, ResultId
from explorer.ir.lexer import is_constant_op
from explorer.ir.lines import Line, by_id
from explorer.ir.pipeline import Pipeline
from explorer.ir.trace import Step, Trace, apply_edits, removed_by


def first_look(
    source: str, where: str, pipeline: Pipeline, rule_files: tuple[str, ...]
) -> tuple[Selection, Trace, Inspection | None] | None:
    """The trace tells only of the selection; with an inspection, it stops before the passes. None
    if that is no saving, as for several selections, which can share a whole trace."""
    with mlir.session():
        start, top, recorder = opened(source, pipeline)
        start = replace(start, source=source)
        selection, *others = selections(start, where)
        if others or isinstance(selection.id, ResultId):  # one result may go while its op stays
            return None
        tag = selection.id.owner
        site = source_site(start, tag)
        if site and not is_constant_op(site.op) and not holds_code(site.op):
            run = WholeRun(top, tag, site, source, pipeline, rule_files)
            if run.is_untouched():
                return selection, start, run.inspect(recorder, written_op(source, site))
        tracer = BuiltInTracer(top, recorder, None, len(start.steps), rule_files, tag)
        steps = _until_gone(tracer.run(pipeline), start.listing(), tag)
        return selection, replace(start, steps=(*start.steps, *steps)), None


def _until_gone(items: Iterable[object], lines: list[Line], tag: Id) -> list[Step]:
    """Up to the step after which the op is gone, or has become a constant."""
    steps = []
    for step in (item for item in items if isinstance(item, Step)):
        steps.append(step)
        then = by_id(removed_by(lines, step.edits)).get(tag)
        apply_edits(lines, step.edits)
        if then:
            now = next((line for line in lines if line.id == tag), None)
            if now is None or (now.is_constant and not then.is_constant):
                break
    return steps
