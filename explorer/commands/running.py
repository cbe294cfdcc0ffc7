"""The command `run`: one run, two against one another, or a sweep."""

import io
import re
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from explorer.commands import files, terminal
from explorer.commands.kernels import (
    check_flag_names,
    compile_source,
    ptx_file_bundle,
    read_input,
    source_in,
    usage,
    with_flags,
)
from explorer.commands.outputs import counter_output, run_output
from explorer.errors import DeviceError, ExplorerError, InputError, UsageError
from explorer.intake.ptx import holds_ptx
from explorer.ir.trace import Finding
from explorer.kernels.bundle import MAGIC, Bundle
from explorer.kernels.launch import Launch, completed
from explorer.kernels.ptx_files import ptx_bundle
from explorer.kernels.sizes import parse_points
from explorer.run import counts, report
from explorer.run.client import check_device_name, compare_bundles, run_bundle, sweep_bundle
from explorer.run.result import Opinion, Result
from explorer.run.status import Queued
from explorer.workers.pool import Progress


def _tensor_maps(launch: Launch) -> dict[str, object]:
    return {each.name: each.tensor_map for each in launch.arguments if each.tensor_map}


def _relaunched(bundle: Bundle, arguments: Namespace) -> Bundle:
    launch = with_flags(bundle.launch, arguments)
    if bundle.program and (launch != bundle.launch or arguments.step is not None):
        raise UsageError("this bundle is a whole program, which sets up its own launches")
    if bundle.program:
        return bundle
    asked = launch.kernel, launch.block, arguments.arch or bundle.arch, arguments.step
    fixed = bundle.launch.kernel, bundle.launch.block, bundle.arch, None
    if asked != fixed or arguments.tensor_maps:
        raise UsageError("a bundle's kernel, block, arch, step and tensor maps are fixed")
    check_flag_names(bundle, arguments)
    if bundle.is_ptx_file:  # its arguments say what its pointers are
        fresh = ptx_bundle(bundle.code.decode(errors="replace"), launch)
        return replace(bundle, kernel=fresh.kernel, launch=fresh.launch)
    if _tensor_maps(launch) != _tensor_maps(bundle.launch):
        raise UsageError("--arg: a bundle's tensor maps are fixed")
    return replace(bundle, launch=completed(launch, bundle.kernel))


@dataclass(frozen=True)
class _Input:
    bundle: Bundle
    file: str
    source: str
    """Empty for a bundle of IR, which has only the numbers of its lines."""


def _inputs(arguments: Namespace, progress: Progress, against: int | None = None) -> list[_Input]:
    """What the flags ask for, after the step `against`."""
    data, file = read_input(arguments.file), terminal.file_name(arguments)
    if not data.startswith(MAGIC):
        if not holds_ptx(source := source_in(data, arguments)):
            file = terminal.file_name(arguments)
            builds = compile_source(source, arguments, progress, sass=True, against=against)
            return [_Input(compiled.bundle, file, source) for compiled in builds]
        if against is not None:
            raise UsageError("--against: PTX has no steps; name another file")
        return [_Input(ptx_file_bundle(source, arguments), file, source)]
    if against is not None:
        raise UsageError("--against: a bundle has no steps; name another bundle")
    bundle = Bundle.from_bytes(data)
    for fault in bundle.faults:
        terminal.say(f"{file}: warning: this was compiled with --allow-wrong: {fault}")
    source = bundle.code.decode(errors="replace") if bundle.is_ptx_file else ""
    return [_Input(_relaunched(bundle, arguments), file, source)]


def _before_and_after(arguments: Namespace, progress: Progress) -> dict[str, _Input]:
    step = "the last step" if arguments.step is None else f"step {arguments.step}"
    if re.fullmatch(r"-?\d{1,9}", other := arguments.against):
        before, after = _inputs(arguments, progress, int(other))
        return {f"before (step {other})": before, f"after ({step})": after}
    others = vars(arguments) | {"file": other, "step": None, "dump": None, "replay": False}
    (after,) = _inputs(arguments, progress)
    try:
        (before,) = _inputs(Namespace(**others), progress)
    except InputError as error:
        place = f"{other}:{error.line}" if error.line else other
        raise InputError(f"--against {place}: {error.message}") from None
    return {f"before ({other})": before, f"after ({after.file})": after}


@dataclass(frozen=True)
class _Outcome:
    objects: list[dict[str, object]]
    """For JSON, if that was asked for."""
    text: str
    csv: str
    problems: list[str]
    saved: Result | None = None
    status: int = 1
    """If there are problems."""


def _problems(result: Result, where: str = "") -> list[str]:
    wrong = [output.name for output in result.outputs if output.check and not output.check.matches]
    found = [f"NumPy disagrees on {', '.join(wrong)}" * bool(wrong)]
    found.append(report.hazard_problem(result.warnings))
    return [problem + where for problem in found if problem]


def _say_hazards(runs: Iterable[tuple[_Input, Result]]) -> None:
    hazards = ((given.file, hazard) for given, result in runs for hazard in result.warnings)
    for file, hazard in dict.fromkeys(hazards):
        place = f"{file}:{hazard.line}:{hazard.column or 1}" if hazard.line else file
        kind = f" [{hazard.kind}]" * hazard.fails
        terminal.say(f"{place}: {report.severity(hazard)}: {hazard.message}{kind}")
        if hazard.other_line and hazard.other_line != hazard.line:
            terminal.say(f"{file}:{hazard.other_line}:1: note: this is the other line")


def _counted(bundle: Bundle, result: Result, progress: Progress) -> tuple[Result, str]:
    """With counters, for which the CPU repeats a GPU's run; or with why there are none."""
    has_ptx = bundle.kernel.target == "cuda" and result.device.api != "cpu"
    if result.counters or not has_ptx:
        return result, "" if result.counters else counts.why_none(bundle, result)
    try:
        again = run_bundle(bundle, "cpu", progress=progress)
    except ExplorerError as error:
        return result, f"the CPU counts them, and {error}"
    notes = (*result.notes, *(f"for the counters, {note}" for note in again.notes))
    warnings = tuple(dict.fromkeys(result.warnings + again.warnings))
    result = replace(result, counters=again.counters, notes=notes, warnings=warnings)
    return result, "" if again.counters else counts.why_none(bundle, again)


def _run_once(arguments: Namespace, progress: Progress) -> _Outcome:
    (given,) = _inputs(arguments, progress)
    bundle, counters = given.bundle, ""
    result = run_bundle(bundle, arguments.device, progress=progress)
    if arguments.counters:
        result, why_none = _counted(bundle, result, progress)
        counters = counter_output.text(result.counters, given.source, why_none)
    _say_hazards([(given, result)])
    if result.reference and result.reference.verdict is Opinion.DIFFERS:
        warning = Finding("warning", f"the result {result.reference.summary}")
        terminal.say_findings([warning], arguments)
    return _Outcome(
        [run_output.result_fields(result)] if arguments.json else [],
        run_output.result_text(bundle, result) + counters,
        report.runs_csv({given.file: (bundle, result)}),
        _problems(result),
        result,
    )


def _run_against(arguments: Namespace, progress: Progress) -> _Outcome:
    inputs = _before_and_after(arguments, progress)
    before, after = inputs.values()
    found = compare_bundles(before.bundle, after.bundle, arguments.device, progress=progress)
    why_none = ""
    if arguments.counters:
        old, old_lack = _counted(before.bundle, found.before, progress)
        new, new_lack = _counted(after.bundle, found.after, progress)
        found, why_none = replace(found, before=old, after=new), old_lack or new_lack
    _say_hazards([(before, found.before), (after, found.after)])
    runs = (before.bundle, found.before), (after.bundle, found.after)
    problems = _problems(found.before, " before") + _problems(found.after, " after")
    counters = counter_output.Compared(
        (found.before.counters, found.after.counters), (before.source, after.source)
    )
    bundles = {label: given.bundle for label, given in inputs.items()}
    return _Outcome(
        [run_output.comparison_fields(found, counters.fields())] if arguments.json else [],
        run_output.comparison_text(bundles, found) + counters.text(why_none),
        report.runs_csv(dict(zip(inputs, runs, strict=True))),
        problems + ([] if found.outputs_agree else ["the outputs before and after disagree"]),
        found.after,
    )


def _run_sweep(arguments: Namespace, progress: Progress) -> _Outcome:
    name, has_sizes, listed = arguments.sweep.partition("=")
    with usage("--sweep"):
        sizes = parse_points(listed) if has_sizes else None
    bundle = _inputs(arguments, progress)[0].bundle
    name = name or next((size.name for size in bundle.launch.sizes), "n")
    points = sweep_bundle(bundle, name, sizes, arguments.device, progress=progress)
    wrong = []
    for point in points:
        wrong += _problems(point.result, f" at {name} = {point.size}") if point.result else []
    return _Outcome(
        [run_output.point_fields(name, point) for point in points] if arguments.json else [],
        run_output.sweep_text(bundle, name, points),
        report.sweep_csv(bundle, terminal.file_name(arguments), name, points),
        wrong + [f"at {name} = {point.size}: {point.error}" for point in points if point.error],
        status=1 if wrong else DeviceError.exit_status,
    )


def _saying_places(progress: Progress) -> Progress:
    """A place in the queue is said at once, and again when it changes."""
    last = ""

    def report_progress(words: str) -> None:
        nonlocal last
        if isinstance(words, Queued) and words != last:
            terminal.say(f"ir-explorer: {words}")
        last = words
        progress(words)

    return report_progress


def do_run(arguments: Namespace) -> int:
    check_device_name(arguments.device)
    is_sweep = arguments.sweep is not None
    if is_sweep and (arguments.against is not None or arguments.save or arguments.counters):
        raise UsageError("--sweep goes with neither --against nor --save nor --counters")
    if arguments.csv == "-" and arguments.json:
        raise UsageError("--csv - and --json cannot both go to standard output")
    work = _run_sweep if is_sweep else _run_once if arguments.against is None else _run_against
    try:
        with terminal.progress() as progress:
            outcome = work(arguments, _saying_places(progress))
    except ExplorerError as error:
        if not arguments.json:
            terminal.write(None, error.printed)
        raise
    except KeyboardInterrupt:
        terminal.say("ir-explorer: interrupted; the run was stopped")
        raise
    for fields in outcome.objects:
        terminal.write_json(fields)
    if not arguments.json and arguments.csv != "-":
        terminal.write(None, outcome.text)
    if arguments.csv:
        terminal.write(arguments.csv, outcome.csv)
    if arguments.save and outcome.saved:
        _save(outcome.saved, arguments)
    for problem in outcome.problems:
        terminal.say(f"{terminal.file_name(arguments)}: error: {problem}")
    return outcome.status if outcome.problems else 0


def _save(result: Result, arguments: Namespace) -> None:
    """Only the run tells which buffers are outputs, so only now can the inputs be protected."""
    folder = Path(arguments.save)
    names = (re.sub(r"[^\w.-]", "_", output.name) for output in result.outputs)
    paths = [str(folder / f"{name}.npy") for name in names]
    files.protect_inputs(arguments, paths)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}") from None
    for path, output in zip(paths, result.outputs, strict=True):
        np.save(data := io.BytesIO(), output.values)
        files.write_whole(path, data.getvalue())
