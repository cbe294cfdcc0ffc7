"""The start of a trace: the source's listing, and the steps that come before any pass."""

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.builtin.parse import parse
from explorer.engine.builtin.upstream import rejections
from explorer.engine.listing import prelude
from explorer.engine.listing.recorder import Recorder
from explorer.errors import InputError
from explorer.intake.unwrap import Dump, dumps
from explorer.ir.lines import Listing
from explorer.ir.pipeline import Pipeline, format_pipeline
from explorer.ir.trace import Finding, Trace
from explorer.workers.child import announce


def opened(source: str, pipeline: Pipeline) -> tuple[Trace, Op, Recorder]:
    """The trace as far as the first pass, and the tagged IR that this pass will get."""
    announce("parsing")
    names, listings, unread = _earlier_states(log := dumps(source))
    parsed = parse(log[-1].text if log else source)
    warnings = (*unread, *parsed.warnings, *rejections(parsed))  # before tags replace locations
    recorder = Recorder(parsed)
    listings.append(list(recorder.lines.values()))
    lines, steps = prelude.log_steps(names, listings)
    if parsed.respelled and len(listings) == 1:
        lines, upgrade = prelude.upgrade(parsed, lines)
        steps = [upgrade]
    parts = mlir.version(), "", format_pipeline(pipeline), tuple(lines), tuple(steps)
    return Trace(*parts, warnings=warnings), parsed.top, recorder


def _earlier_states(log: list[Dump]) -> tuple[list[str], list[Listing], list[Finding]]:
    """The passes that led to each state of a log, and the listings of all but the last. A state
    that MLIR cannot read back is left out, and the next step has its pass too."""
    names, listings, unread, passes = [], [], [], []
    for dump in log:
        passes.append(dump.after)
        try:
            if dump is not log[-1]:
                announce("parsing")
                listings.append(list(Recorder(parse(dump.text)).lines.values()))
        except InputError as error:
            message = f"the dump after {dump.after} is left out, as it does not load: {error}"
            unread.append(Finding("warning", message, dump.line, 1))
        else:
            names.append(", ".join(passes))
            passes = []
    return names, listings, unread
