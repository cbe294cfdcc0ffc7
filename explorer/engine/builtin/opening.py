"""The start of a trace: the source's listing, and the steps that come before any pass."""

from dataclasses import replace

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.builtin.upstream import rejections
from explorer.engine.listing import prelude
from explorer.engine.listing.log_steps import read_states
from explorer.engine.listing.recorder import Recorder
from explorer.ir.pipeline import Pipeline, format_pipeline
from explorer.ir.trace import Trace


def opened(source: str, pipeline: Pipeline) -> tuple[Trace, Op, Recorder]:
    """The trace as far as the first pass, and the tagged IR that this pass will get."""
    empty = Trace(mlir.version(), "", format_pipeline(pipeline), ())
    start, (parsed, recorder) = read_states(
        source, empty, _load, lambda own: [*own[1].lines.values()]
    )
    if parsed.respelled and not start.steps:
        lines, upgrade = prelude.upgrade(parsed, start.input)
        start = replace(start, input=tuple(lines), steps=(upgrade,))
    return replace(start, warnings=(*start.warnings, *parsed.warnings)), parsed.top, recorder


def _load(text: str) -> tuple[Parsed, Recorder]:
    parsed = parse(text)
    parsed.warnings += rejections(parsed)  # before tags replace locations
    return parsed, Recorder(parsed)
