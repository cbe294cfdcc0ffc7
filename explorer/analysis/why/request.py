"""Put the questions about one op to the workers."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from explorer.analysis.why.answer import Answer
from explorer.analysis.why.probing import Search
from explorer.engine.builds import open_build
from explorer.engine.client import POOL
from explorer.engine.what_if import Inspection, Site
from explorer.errors import EngineError
from explorer.intake.text import clean
from explorer.ir.lines import Line
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Trace
from explorer.passes import USER_PASS
from explorer.workers.pool import Progress
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.engine.builtin import inspection as inspections
    from explorer.engine.builtin import patterns
else:
    inspections = worker_module("explorer.engine.builtin.inspection")
    patterns = worker_module("explorer.engine.builtin.patterns")


@dataclass(frozen=True)
class Request:
    source: str
    pipeline: str
    site: Site
    toolchain: Toolchain
    progress: Progress | None

    def inspect(self) -> Inspection:
        """With another engine, the built-in one only reads the text and holds it for the rules."""
        passes = parse_pipeline(self.pipeline, None)
        if self.toolchain.mlir_opt:
            passes = tuple(pass_ for pass_ in passes if pass_.name == USER_PASS)[:1]
        arguments = clean(self.source), self.site, passes, self.toolchain.rules
        return POOL.call(inspections.inspect, *arguments, progress=self.progress)

    def probed(self, answer: Answer, inspection: Inspection) -> Answer | None:
        search = Search(
            self.source, self.pipeline, inspection.written, self.toolchain, self.progress
        )
        if not search.run():
            return None
        return replace(
            answer,
            patterns=inspection.patterns,
            rules=inspection.declined,
            probes=tuple(search.probes),
            in_vain=tuple(search.in_vain),
            notes=tuple(search.notes),
        )


def patterns_of_build(trace: Trace, op: Line) -> tuple[str, ...] | None:
    """Those that another engine tries, when its last `canonicalize` is run again."""
    passes = parse_pipeline(trace.pipeline, None)
    last = max((i for i, pass_ in enumerate(passes) if pass_.name == "canonicalize"), default=None)
    if last is None:
        return ()
    build = open_build(trace.toolchain.mlir_opt or "")
    before = trace.listing(sum(step.pass_index < last for step in trace.steps))
    lines = before if any(line.id == op.id for line in before) else trace.listing()
    if "log-actions-to" not in build.flags:
        return None
    try:
        arguments = build, lines, op, str(passes[last])
        return POOL.call(patterns.tried_by_build, *arguments)
    except EngineError:
        return None
