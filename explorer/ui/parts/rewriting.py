"""Change the source as a view asks: by a what-if of `why`, or by a setting of a picture."""

from typing import Any

from explorer.analysis.selection import selection_at
from explorer.analysis.why.answer import Answer
from explorer.analysis.why.fate import ending_of
from explorer.analysis.why.variants import with_lines
from explorer.engine.client import run_whole
from explorer.errors import ExplorerError, UsageError
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import Toolchain
from explorer.pictures.editing import with_setting
from explorer.server.open_trace import OpenTrace
from explorer.ui.parts.selection import selection_of
from explorer.ui.state import State


def apply_probe(state: State, trace: str, selection: dict[str, Any], index: int) -> None:
    answer = state.current(trace).why(selection_of(selection))
    if not isinstance(answer, Answer):
        raise UsageError("this answer is no longer here; select the op again")
    probe = answer.probes[index]
    if probe.passes or answer.probes_edit_result:
        state.pipeline = parse_pipeline(probe.pipeline, None)
    if answer.probes_edit_result:
        state.load(probe.source, state.pipeline)
    else:  # by its lines, as the trace may be of one case of the file
        state.rewrite(with_lines(state.source, probe.lines))
    state.opened().applied = probe


def applied_fields(opened: OpenTrace) -> dict[str, object] | None:
    """Where the op is that a probe was to fold, and the step that now does."""
    if (probe := opened.applied) is None:
        return None
    trace = opened.trace()
    if (line := probe.site.find(trace.listing(trace.start))) is None:
        return None
    step = ending_of(trace, selection_at(trace, trace.start, line.id)).step or len(trace.steps)
    return {"line": line.id, "step": step, "condition": probe.condition}


def change_setting(
    state: State, trace: str, step: int, line: str, name: str, setting: str, value: str
) -> dict[str, object]:
    traced = state.current(trace).trace()
    change = with_setting(traced, step, line, name, setting, value)
    try:  # text that does not parse would leave no picture
        run_whole(change.applied_to(traced.source), "", Toolchain(traced.toolchain.mlir_opt))
    except ExplorerError as error:
        where = f" on line {error.line}" if error.line else ""
        raise ExplorerError(f"MLIR rejects {value}{where}: {error.message}") from None
    state.rewrite(change.applied_to(state.source))
    first, count = change.lines[0], len(change.lines)
    where = f"line {first}" if count == 1 else f"{count} lines, from line {first}"
    words = f"Set {setting} = {value} {f'in {change.alias}, ' * bool(change.alias)}on {where}."
    return {"words": words, "line": first}
