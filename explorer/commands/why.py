"""The command `why`."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict, replace

from explorer.analysis.why.answer import Answer, Fate, Probe
from explorer.analysis.why.client import why
from explorer.commands import terminal
from explorer.commands.inputs.reading import reproducing
from explorer.commands.questions import ask_each_case, selection_fields
from explorer.commands.stepping import toolchain
from explorer.engine.client import run_whole, trace_with
from explorer.engine.planning import planned
from explorer.errors import ExplorerError
from explorer.export import reproduce
from explorer.ir.pipeline import Pipeline, format_pipeline
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import PassRun
from explorer.passes import CATALOGUE
from explorer.workers.pool import Progress


def do_why(arguments: Namespace) -> int:
    tools = toolchain(arguments)

    def ask(_: int, case: str, progress: Progress) -> int:
        answers = why(case, arguments.where, arguments.pipeline, progress=progress, **asdict(tools))
        line = _command(case, arguments, tools)
        if arguments.json:
            terminal.write_json({"command": line, "answers": list(map(_fields, answers))})
        else:
            terminal.write(None, f"{''.join(map(_told, answers))}To reproduce: {line}\n")
        return 0

    return ask_each_case(arguments, ask)


def _command(case: str, arguments: Namespace, tools: Toolchain) -> str:
    """`why` may have made no trace, so two whole runs tell if any rule in Python has work."""
    passes, plain = planned(arguments.pipeline, tools), Toolchain(tools.mlir_opt)
    (first, file), split = reproducing(arguments), arguments.split_input_file
    upstream = tuple(pass_ for pass_ in passes if pass_.is_in_mlir)
    ours = (CATALOGUE[pass_.name] for pass_ in passes if not pass_.is_in_mlir)
    may_work = any(word in case for info in ours for word in info.triggers)
    if may_work and _result(case, passes, tools) != _result(case, upstream, plain):
        return first + reproduce.own_command(passes, tools, file, split)
    runs = tuple(PassRun(pass_.name, 0.0, 0) for pass_ in upstream)
    start = trace_with(case, "", plain)
    whole = replace(start, pipeline=format_pipeline(upstream), passes=runs)
    return first + reproduce.command(whole, -1, file, split)


def _result(case: str, passes: Pipeline, tools: Toolchain) -> str:
    try:
        return run_whole(case, format_pipeline(passes), tools)[0]
    except ExplorerError as error:
        return error.message


def _fields(answer: Answer) -> dict[str, object]:
    fields = asdict(answer)
    del fields["selection"]
    kept = "summary", "condition", "becomes", "source", "pipeline"
    fields["probes"] = [
        {key: getattr(probe, key) for key in kept} | {"line": probe.site.line}
        for probe in answer.probes
    ]
    fields["facts"] = [asdict(fact) | {"inputs": dict(fact.inputs)} for fact in answer.facts]
    fields["rules"] = [
        {"pass": rule.pass_name}
        | {key: getattr(rule, key) for key in ("rule", "equation", "reason")}
        for rule in answer.rules
    ]
    return selection_fields(answer.selection) | fields


def _section(title: str, rows: Iterable[str]) -> str:
    body = "".join(f"  {row}\n" for row in rows)
    return f"\n{title}:\n{body}" if body else ""


def _probe_rows(probe: Probe) -> list[str]:
    return [probe.summary, *(f"    {row}" for row in probe.changes(most=4))]


def _told(answer: Answer) -> str:
    parts = [f"{answer.selection}\n  {answer.text}\n{answer.summary}\n"]
    parts += [f"{fact.summary}\n" for fact in answer.facts]
    parts += [f"{note}\n" for note in answer.notes]
    if answer.fate is Fate.STAYS:
        title = "What would work" + ", in the IR after the last step" * answer.probes_edit_result
        rules = (f"{rule.rule} ({rule.equation}): {rule.reason}" for rule in answer.rules)
        parts += [
            _section(title, (row for probe in answer.probes for row in _probe_rows(probe))),
            _section("It stays too", answer.in_vain),
            _section("Patterns that MLIR tried on it", answer.pattern_words()),
            _section("Rules that declined", rules),
        ]
    return "".join([*parts, _section("Used by", answer.users), "\n"])
