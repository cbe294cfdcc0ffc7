"""The start of a trace with another build."""

from dataclasses import replace

from explorer.engine.builds import Build
from explorer.engine.external.recorder import TextRecorder
from explorer.engine.external.source import ForeignParsed, parse
from explorer.engine.listing.log_steps import read_states
from explorer.ir.pipeline import Pipeline, format_pipeline
from explorer.ir.trace import Trace


def opened(build: Build, source: str, pipeline: Pipeline) -> tuple[Trace, TextRecorder]:
    def load(text: str) -> tuple[ForeignParsed, TextRecorder]:
        parsed = parse(build, text)
        return parsed, TextRecorder(parsed)

    empty = Trace(str(build), "", format_pipeline(pipeline), ())
    start, (parsed, recorder) = read_states(
        source, empty, load, lambda own: [*own[1].lines.values()]
    )
    return replace(start, warnings=(*start.warnings, *parsed.warnings)), recorder
