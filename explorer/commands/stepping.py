"""The commands `opt`, `trace` and `graph`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from explorer.analysis.check.client import step_verdicts, verdict_of
from explorer.analysis.check.verdict import StepVerdict
from explorer.analysis.results import optimized, step_text
from explorer.commands import files, terminal
from explorer.commands.inputs.log import dump_fields, heading
from explorer.commands.inputs.reading import read_source, read_sources, reproducing
from explorer.engine.client import TraceBuilder, trace_with
from explorer.engine.planning import planned
from explorer.errors import ExplorerError, UsageError
from explorer.export import reproduce
from explorer.intake.text import split_cases
from explorer.ir.lines import Line, is_text, text_of
from explorer.ir.toolchain import Toolchain, toolchain_of
from explorer.ir.trace import AsText, Step, Trace, apply_edits
from explorer.render import step_dot, step_svg, unified
from explorer.workers.pool import Progress

SEPARATOR = "// -----\n"


def each_case(
    arguments: Namespace,
    work: Callable[[int, str, Progress], int],
    choose: Callable[[Sequence[str]], Sequence[str]] = lambda cases: cases,
) -> int:
    """`work` gets each case with its index, and gives a status. An error ends only its case."""
    status = 0
    with terminal.progress() as progress:
        if hasattr(arguments, "pipeline"):
            planned(arguments.pipeline, toolchain(arguments))
        texts = read_sources(arguments)
        split = (split_cases(text) if arguments.split_input_file else [text] for text in texts)
        for index, case in enumerate(case for cases in split for case in choose(cases)):
            try:
                status = max(status, work(index, case, progress))
            except ExplorerError as error:
                status = max(status, terminal.report(error, arguments))
    return status


def traced(source: str, arguments: Namespace, progress: Progress) -> Trace:
    """The trace that `-p`, `--mlir-opt` and `--rules` ask for."""
    return trace_with(source, arguments.pipeline, toolchain(arguments), progress)


def toolchain(arguments: Namespace) -> Toolchain:
    if len(arguments.mlir_opt) > 1:
        raise UsageError("this command takes one --mlir-opt; `compare` and `serve` take several")
    return toolchain_of(next(iter(arguments.mlir_opt), None), rule_files(arguments))


def rule_files(arguments: Namespace) -> list[str]:
    for file in arguments.rules:
        files.read_bytes(os.path.abspath(file), lambda _: 0)
    return list(map(os.path.abspath, arguments.rules))


def do_opt(arguments: Namespace) -> int:
    results = []

    def optimize(index: int, case: str, progress: Progress) -> int:
        results.append("")  # so that a case that fails keeps its place
        settings = arguments.upstream, arguments.allow_wrong, progress
        if arguments.step is None:
            text, warnings = optimized(case, arguments.pipeline, toolchain(arguments), *settings)
        else:
            text, warnings = step_text(*traced_to_step(case, arguments, progress), *settings)
        terminal.say_findings(warnings, arguments)
        results[index] = text
        return 0

    status = each_case(arguments, optimize)
    if status and arguments.output not in (None, "-"):
        terminal.say(f"ir-explorer: {arguments.output} is not written, as it would lack a result")
    elif any(results):
        terminal.write(arguments.output, SEPARATOR.join(results))
    return status


def do_trace(arguments: Namespace) -> int:
    def show(index: int, case: str, progress: Progress) -> int:
        shown = getattr(arguments, "shown", None)
        if arguments.json:
            trace = traced(case, arguments, progress)
        else:
            terminal.write(None, SEPARATOR * bool(index))
            terminal.write(None, heading(*shown) if shown else "")
            builder = TraceBuilder(case, arguments.pipeline, progress, toolchain(arguments))
            for number, paragraph in enumerate(_paragraphs(builder)):
                terminal.write(None, "\n" * bool(number) + paragraph)
            trace = builder.trace()
            is_first = shown and not arguments.replay and shown[0].changes(shown[1].number)
            if not trace.steps and (is_first or is_text(trace.input)):
                terminal.write(None, trace.ir(0))
        wrong = _wrong_steps(trace, arguments, progress)
        first, file = reproducing(arguments)
        line = first + reproduce.command(trace, -1, file, arguments.split_input_file, bool(wrong))
        if arguments.json:
            terminal.write_json(
                _trace_fields(trace, wrong) | {"command": line} | of_dump(arguments)
            )
        else:
            for verdict in wrong or ():
                terminal.write(None, f"\nwrong: {verdict_of(trace, [verdict]).summary}\n")
            if (trace.pipeline or not shown) and not is_text(trace.listing()):
                terminal.write(None, f"To reproduce: {line}\n")
        said = AsText if trace.error and not trace.steps else ()  # the error has its words
        terminal.say_findings([w for w in trace.warnings if not isinstance(w, said)], arguments)
        return terminal.say_error(trace.error, arguments)

    return each_case(arguments, show)


def of_dump(arguments: Namespace) -> dict[str, object]:
    """The keys of JSON that say which dump of a log a case is."""
    shown = getattr(arguments, "shown", None)
    return {"dump": dump_fields(*shown)} if shown else {}


def step_fields(step: Step) -> dict[str, object]:
    return {
        "pass": step.pass_name,
        "kind": step.kind,
        "rule": step.rule,
        "summary": step.summary,
        "dead": step.dead,
        "cut": step.is_cut,
        "verifies": None if step.is_text else step.invalid is None,
    }


def _wrong_steps(
    trace: Trace, arguments: Namespace, progress: Progress
) -> list[StepVerdict] | None:
    """None if the check is left out."""
    if arguments.no_check:
        return None
    progress("checking the steps")
    return [verdict for verdict in step_verdicts(trace) if verdict.is_wrong]


def _trace_fields(trace: Trace, wrong: list[StepVerdict] | None) -> dict[str, object]:
    examples = {verdict.step: verdict.counterexample for verdict in wrong or ()}

    def verdict_fields(number: int) -> dict[str, object]:
        example = examples.get(number)
        found = {"counterexample": example.fields()} if example else {}
        return {} if wrong is None else {"wrong": number in examples, **found}

    texts = map(text_of, trace.listings())
    return {
        "engine": trace.engine,
        "pipeline": trace.pipeline,
        "input": next(texts),
        "steps": [
            step_fields(step) | verdict_fields(number) | {"ir": text}
            for number, (step, text) in enumerate(zip(trace.steps, texts, strict=True), 1)
        ],
        "passes": [{"pass": p.name, "steps": p.steps, "ms": p.seconds * 1e3} for p in trace.passes],
        "warnings": list(map(asdict, trace.warnings)),
    } | terminal.error_fields(trace.error)


def _paragraphs(builder: TraceBuilder) -> Iterator[str]:
    colour = sys.stdout.isatty() and "NO_COLOR" not in os.environ
    lines: list[Line] = []
    steps = passes = 0
    for _ in builder.grow():
        lines = lines or list(builder.trace().input)
        for step in builder.steps[steps:]:
            steps += 1
            yield _heading(steps, step) + unified(lines, step.edits, 1, colour)
            apply_edits(lines, step.edits)
        for finished in builder.passes[passes:]:
            passes += 1
            count = f"{finished.steps} step{'s' * (finished.steps > 1)}"
            outcome = count if finished.steps else "changed nothing"
            yield f"== {finished.name}: {outcome} ({finished.seconds * 1e3:.2f} ms)\n"


def _heading(number: int, step: Step) -> str:
    warning = f"warning: this IR does not verify: {step.invalid}\n" if step.invalid else ""
    return f"step {number}  {step.pass_name}  {step.kind}  {step.rule}\n{step.summary}\n{warning}"


def traced_to_step(source: str, arguments: Namespace, progress: Progress) -> tuple[Trace, int]:
    """A trace that broke off still serves for the steps that it has."""
    pipeline = "" if arguments.step == 0 else arguments.pipeline
    planned(arguments.pipeline, toolchain(arguments))
    step = -1 if arguments.step is None else arguments.step
    trace = trace_with(source, pipeline, toolchain(arguments), progress, step or -1)
    if trace.error and not 0 <= step <= len(trace.steps):
        raise trace.error
    return trace, trace.number(step)


def do_graph(arguments: Namespace) -> int:
    draw = {".svg": step_svg, ".dot": step_dot}.get(Path(arguments.output).suffix.lower())
    if draw is None:
        raise UsageError(f"the output must end in .svg or .dot, unlike '{arguments.output}'")
    with terminal.progress() as progress:
        trace, step = traced_to_step(read_source(arguments), arguments, progress)
        progress("laying out the graph")
        terminal.write(arguments.output, draw(trace, step, view=arguments.view))
    return 0
