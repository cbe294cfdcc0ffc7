"""Two traces of one input, by two pipelines or two engines: where do they part?"""

import difflib
import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from explorer.engine.builds import open_build
from explorer.errors import ExplorerError
from explorer.ir.equivalence import shape_of, skeleton
from explorer.ir.lines import Line
from explorer.ir.toolchain import BUILT_IN, Toolchain
from explorer.ir.trace import Trace


@dataclass(frozen=True)
class Comparison:
    """The first trace is called A, and the second B."""

    shared_steps: int
    """How many steps lead to the same IR in both."""
    parts_at: int | None
    """The first step that differs, or that only one has; 0 if only one reads the input."""
    same_result: bool
    diff: str
    """From A's result to B's; empty unless both have one."""
    summary: str


def refused(source: str, pipeline: str, toolchain: Toolchain, error: ExplorerError) -> Trace:
    """Stands for the trace of an input that the engine cannot read."""
    engine = str(open_build(toolchain.mlir_opt)) if toolchain.mlir_opt else f"the {BUILT_IN} engine"
    return Trace(engine, source, pipeline, (), error=error, toolchain=toolchain)


def compare_traces(a: Trace, b: Trace, *, names: tuple[str, str] = ("A", "B")) -> Comparison:
    """Names and the order of constants do not count, nor how each engine prints the input's ops."""
    if not (a.input and b.input):
        unread = " and ".join(itertools.compress(names, (not a.input, not b.input)))
        return Comparison(0, 0, False, "", f"{unread} cannot read the input.")
    spellings = _spellings(a, b)
    pairs = zip(_shapes(a, {}), _shapes(b, spellings), strict=False)
    shared = sum(1 for _ in itertools.takewhile(bool, (x == y for x, y in pairs)))
    is_alike = shared == len(a.steps) == len(b.steps) and bool(a.error) == bool(b.error)
    has_results = not (a.error or b.error)
    last = _respelled(b.listing(), spellings)
    is_same = has_results and shape_of(a.listing()) == shape_of(last)
    diff = ""
    if has_results and not is_same:
        old, new = (trace.ir().splitlines(keepends=True) for trace in (a, b))
        diff = "".join(difflib.unified_diff(old, new, *names, n=2))
    if is_alike:
        way = f"They take the same {_steps(shared)}" if shared else "Neither takes a step"
    else:
        way = f"They part at step {shared + 1}"
    if has_results:
        end = "end on the same IR" if is_same else "end on different IR"
        summary = f"{way}, {'but' if is_same and not is_alike else 'and'} they {end}."
    else:
        stops = "both stop" if a.error and b.error else f"{names[not a.error]} stops"
        summary = f"{way}, and {stops} with an error."
    return Comparison(shared, None if is_alike else shared + 1, is_same, diff, summary)


def next_move(trace: Trace, shared_steps: int) -> str:
    """What a trace does after the steps that it shares."""
    if shared_steps < len(trace.steps):
        step = trace.steps[shared_steps]
        rule = "" if step.summary.startswith(step.rule) else f" by {step.rule}"
        return f"{step.summary} ({step.kind}{rule}, in {step.pass_name})"
    return trace.error.message if trace.error else "it has no more steps"


def outcome(trace: Trace) -> str:
    steps = _steps(len(trace.steps))
    if trace.error:
        words = (f"line {trace.error.line}: " if trace.error.line else "") + trace.error.message
        return f"stops after {steps}: {words}" if trace.input else words
    ops = sum(bool(line.op) for line in trace.listing())
    return f"{steps}, and {ops} {'op is' if ops == 1 else 'ops are'} left"


def _steps(count: int) -> str:
    return f"{count} step{'s' * (count != 1)}"


def _shapes(trace: Trace, spellings: dict[str, str]) -> Iterator[Hashable]:
    listings = itertools.islice(trace.listings(), 1, None)
    return (shape_of(_respelled(lines, spellings)) for lines in listings)


def _spellings(a: Trace, b: Trace) -> dict[str, str]:
    """For each line of the input that B prints otherwise, A's way."""
    if [line.op for line in a.input] != [line.op for line in b.input]:
        return {}
    pairs = ((skeleton(y.text), x.text.strip()) for x, y in zip(a.input, b.input, strict=True))
    return {theirs: ours for theirs, ours in pairs if theirs != skeleton(ours)}


def _respelled(lines: list[Line], spellings: dict[str, str]) -> list[Line]:
    return [
        line._replace(text=" " * line.indent + text)
        if spellings and (text := spellings.get(skeleton(line.text)))
        else line
        for line in lines
    ]
