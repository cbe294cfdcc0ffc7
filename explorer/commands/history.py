"""The command `history`."""

from argparse import Namespace
from dataclasses import asdict, replace

from explorer.analysis.history import EventKind, History, history
from explorer.analysis.step_filter import matching_steps
from explorer.commands import terminal
from explorer.commands.inputs.reading import reproducing
from explorer.commands.questions import ask_each_case, selection_fields
from explorer.commands.stepping import traced
from explorer.export import reproduce
from explorer.ir.trace import Trace
from explorer.workers.pool import Progress


def do_history(arguments: Namespace) -> int:
    def ask(_: int, case: str, progress: Progress) -> int:
        trace = traced(case, arguments, progress)
        steps = matching_steps(trace, arguments.op, arguments.rule, arguments.function)
        fields: dict[str, object]
        if arguments.where is None:
            fields = {"steps": [_step_fields(trace, number) for number in steps]}
            text = _list(trace, steps)
        else:
            found = [_filtered(told, steps) for told in history(trace, arguments.where)]
            if function := arguments.function.removeprefix("@"):
                found = [told for told in found if told.selection.function == f"@{function}"]
            fields = {"histories": [_history_fields(trace, told) for told in found]}
            text = "\n".join(_told(trace, told) for told in found)
            text = text or f"@{function} has no {arguments.where}\n"
        first, file = reproducing(arguments)
        line = first + reproduce.command(trace, -1, file, arguments.split_input_file)
        if arguments.json:
            fields |= terminal.error_fields(trace.error)
            terminal.write_json({"engine": trace.engine, "command": line, **fields})
        else:
            terminal.write(None, f"{text}\nTo reproduce: {line}\n")
        return terminal.say_error(trace.error, arguments)

    return ask_each_case(arguments, ask)


def _filtered(found: History, steps: list[int]) -> History:
    shown = {0, *steps}
    return replace(found, events=tuple(event for event in found.events if event.step in shown))


def _step_fields(trace: Trace, number: int) -> dict[str, object]:
    if number == 0:
        return {"step": 0}
    step = trace.steps[number - 1]
    named = {"pass": step.pass_name, "kind": step.kind, "rule": step.rule, "summary": step.summary}
    return {"step": number, **named}


def _history_fields(trace: Trace, found: History) -> dict[str, object]:
    events = [
        _step_fields(trace, event.step)
        | {"what": event.what, "value": event.value, "words": event.words, "text": event.text}
        | {"replaced_by": event.replacement or None}
        for event in found.events
    ]
    end = {"result": found.result, "code": found.code and asdict(found.code)}
    return selection_fields(found.selection) | {"events": events, **end}


def _list(trace: Trace, numbers: list[int]) -> str:
    steps = [(number, trace.steps[number - 1]) for number in numbers]
    rows = [f"step {n}  {s.pass_name}  {s.kind}  {s.rule}\n  {s.summary}\n" for n, s in steps]
    return "".join(rows) + f"{len(numbers)} of {len(trace.steps)} steps\n"


def _told(trace: Trace, found: History) -> str:
    rows = [str(found.selection)]
    for event in found.events:
        if event.step == 0:
            rows.append(f"  input: {event.text}")
            continue
        step = trace.steps[event.step - 1]
        rows += [f"  step {event.step} ({step.pass_name}): {event.words}", f"      {step.summary}"]
        rows += [f"      {event.text}"] * (event.what not in (EventKind.REMOVED, EventKind.USED))
    end = f"after step {len(trace.steps)}, where the trace stops" if trace.error else "result"
    rows.append(f"  {end}: {found.result or 'nothing is left of it'}")
    if found.code:
        rows += [
            f"  {found.code.language}:",
            *(f"      {text}" for text in found.code.instructions),
        ]
    return "\n".join([*rows, ""])
