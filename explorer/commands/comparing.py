"""The command `compare`."""

import itertools
import string
from argparse import Namespace
from dataclasses import asdict

from explorer.analysis.compare import compare_traces, next_move, outcome, refused
from explorer.commands import terminal
from explorer.commands.inputs.reading import read_source, reproducing
from explorer.commands.stepping import rule_files, step_fields
from explorer.engine.builds import find_builds
from explorer.engine.client import trace_with
from explorer.engine.planning import omissions, planned
from explorer.errors import ExplorerError, UsageError
from explorer.export import reproduce
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import BUILT_IN, Toolchain, toolchain_of
from explorer.ir.trace import Trace
from explorer.passes import DEFAULT_PIPELINE


def _sides(arguments: Namespace) -> list[tuple[str, Toolchain]]:
    """One pipeline on one engine is nothing to compare, so then the other engines join in."""
    pipelines, programs = arguments.pipeline or [DEFAULT_PIPELINE], arguments.mlir_opt
    if len(pipelines) == 1 and len(programs) < 2:
        programs = [BUILT_IN, *(programs or (build.program for build in find_builds()))]
    sides = [
        (pipeline, toolchain_of(program, rule_files(arguments)))
        for program, pipeline in itertools.product(programs or [BUILT_IN], pipelines)
    ]
    if not 2 <= len(sides) <= len(string.ascii_uppercase):
        raise UsageError("give 2 to 26 things to compare: -p twice, or an engine with --mlir-opt")
    for side in sides:
        planned(*side)
    return sides


def do_compare(arguments: Namespace) -> int:
    source = read_source(arguments)
    sides, traces = _sides(arguments), []
    with terminal.progress() as progress:
        for pipeline, toolchain in sides:
            try:
                traces.append(trace_with(source, pipeline, toolchain, progress))
            except ExplorerError as error:
                traces.append(refused(source, pipeline, toolchain, error))
    if traces[0].error and not any(trace.input for trace in traces):
        raise traces[0].error
    left_out = [omissions(parse_pipeline(text, None), toolchain) for text, toolchain in sides]
    if arguments.json:
        terminal.write_json(_fields(traces, left_out, *reproducing(arguments)))
    else:
        terminal.write(None, _words(traces, left_out, *reproducing(arguments)))
    return 0


def _fields(
    traces: list[Trace], left_out: list[list[str]], first: str, file: str
) -> dict[str, object]:
    sides = [
        {
            "engine": trace.engine,
            "pipeline": trace.pipeline,
            "left_out": notes,
            "command": first + reproduce.command(trace, file=file),
            "steps": list(map(step_fields, trace.steps)),
            "ir": None if trace.error else trace.ir(),
        }
        | terminal.error_fields(trace.error)
        for trace, notes in zip(traces, left_out, strict=True)
    ]
    comparisons = [asdict(compare_traces(traces[0], other)) for other in traces[1:]]
    return {"sides": sides, "comparisons": comparisons}


def _words(traces: list[Trace], left_out: list[list[str]], first: str, file: str) -> str:
    named, lines = list(zip(string.ascii_uppercase, traces, strict=False)), []
    for (name, trace), notes in zip(named, left_out, strict=True):
        lines.append(f"{name}  {trace.engine}: {trace.pipeline or 'no passes'}")
        lines += [f"   {words}" for words in (*notes, outcome(trace))]
        lines.append(f"   $ {first}{reproduce.command(trace, file=file)}")
    for name, trace in named[1:]:
        found = compare_traces(traces[0], trace, names=("A", name))
        lines += ["", f"A and {name}: {found.summary}"]
        if found.parts_at:
            lines.append(f"  A: {next_move(traces[0], found.shared_steps)}")
            lines.append(f"  {name}: {next_move(trace, found.shared_steps)}")
        lines += found.diff.splitlines()
    return "".join(f"{line}\n" for line in lines)
