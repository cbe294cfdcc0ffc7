"""The command `compile`, and the flags that it shares with `run`."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace

from explorer import limits
from explorer.commands import files, terminal
from explorer.compile import sass as assembler
from explorer.compile.stages import NO_KERNEL, Compiled
from explorer.errors import EngineError, InputError, UsageError
from explorer.intake.ptx import holds_ptx
from explorer.intake.scripts import script_in
from explorer.intake.text import decode
from explorer.kernels.bundle import MAGIC, Bundle
from explorer.kernels.launch import (
    Argument,
    Launch,
    doubts,
    parse_argument,
    parse_count,
    parse_dim3,
)
from explorer.kernels.launch_comments import read_launch
from explorer.kernels.ptx_files import ptx_bundle
from explorer.kernels.sizes import parse_value
from explorer.passes import DEFAULT_PIPELINE, INTERPRETER
from explorer.run.remote.hosts import is_remote
from explorer.workers.pool import Progress


def read_input(file: str) -> bytes:
    if file != "-" and os.path.isdir(file):
        from explorer.commands.inputs.reading import read_file

        return read_file(file)
    return files.read_bytes(
        file, lambda head: limits.BUFFER_BYTES if head == MAGIC else limits.LOG_BYTES
    )


def source_in(data: bytes, arguments: Namespace) -> str:
    """MLIR, or PTX."""
    if len(data) <= limits.SOURCE_BYTES and holds_ptx(data.decode(errors="replace")):
        return decode(data)  # a machine that only runs PTX has no engine
    from explorer.commands.inputs.reading import sources_in

    return next(sources_in(data, arguments))


@contextlib.contextmanager
def usage(flag: str) -> Iterator[None]:
    """What is bad input in a comment is bad usage in a flag."""
    try:
        yield
    except InputError as error:
        raise UsageError(f"{flag}: {error}") from None


def with_flags(launch: Launch, arguments: Namespace) -> Launch:
    if settings := [setting.partition("=") for setting in arguments.size]:
        with usage("--size"):
            launch = launch.resized({name: parse_value(text) for name, _, text in settings})
    readers = {
        "kernel": str,
        "grid": parse_dim3,
        "block": parse_dim3,
        "cluster": parse_dim3,
        "shared": parse_count,
        "seed": parse_count,
    }
    for flag, reader in readers.items():
        if (text := getattr(arguments, flag)) is not None:
            with usage(f"--{flag}"):
                launch = replace(launch, **{flag: reader(text)})
    for setting in arguments.arg:
        name, _, data = setting.lstrip("%@").partition("=")
        if files.is_npy(data):
            npy = files.read_bytes(data, lambda _: limits.BUFFER_BYTES)
            launch = launch.with_argument(Argument(name, "file", npy=npy))
            continue
        with usage("--arg"):
            launch = launch.with_argument(parse_argument(name, data))
    return launch


def check_flag_names(bundle: Bundle, arguments: Namespace) -> None:
    """A comment may name a parameter that only other steps have. A flag that does is a mistake."""
    flagged = tuple(
        Argument(setting.lstrip("%@").partition("=")[0], "zeros") for setting in arguments.arg
    )
    if problems := doubts(Launch(arguments=flagged), bundle.kernel):
        raise UsageError(f"--arg: {problems[0]}")


def ptx_file_bundle(source: str, arguments: Namespace) -> Bundle:
    has_passes = arguments.pipeline != DEFAULT_PIPELINE or arguments.step is not None
    if has_passes or arguments.arch or arguments.tensor_maps:
        raise UsageError("PTX has no passes or steps, and fixes its own arch and tensor maps")
    bundle = ptx_bundle(source, with_flags(read_launch(source), arguments))
    check_flag_names(bundle, arguments)
    return bundle


def compile_source(
    source: str, arguments: Namespace, progress: Progress, sass: bool, against: int | None = None
) -> list[Compiled]:
    """The step that the flags ask for, after the step `against`."""
    # Imported here, as a machine that only runs bundles has no Graphviz.
    from explorer.analysis.check.refusal import verdicts_until
    from explorer.analysis.results import compile_step
    from explorer.commands.stepping import traced_to_step
    from explorer.compile.client import getting_ready

    launch = with_flags(read_launch(source), arguments)
    wanted = -1 if arguments.step is None else arguments.step
    steps = [wanted] if against is None else [against, wanted]
    furthest = min(steps) if min(steps) < 0 else max(steps)
    asked = Namespace(**vars(arguments) | {"step": furthest})
    if asked.pipeline == DEFAULT_PIPELINE and wanted < 0 and script_in(source):
        asked.pipeline = f"{INTERPRETER},{DEFAULT_PIPELINE}"
    with getting_ready(source):
        trace, _ = traced_to_step(source, asked, progress)
        verdicts = verdicts_until(trace, max(map(trace.number, steps)), progress)
    device = getattr(arguments, "device", None)
    found = [
        compile_step(
            trace,
            step,
            launch=launch,
            arch=arguments.arch,
            tensor_maps=arguments.tensor_maps or "pointer",
            sass=sass and device != "cpu",
            lines=getattr(arguments, "emit", "bundle") == "bundle",
            device="auto" if device and is_remote(device) else device,
            allow_wrong=arguments.allow_wrong,
            verdicts=verdicts,
            progress=progress,
        )
        for step in steps
    ]
    check_flag_names(found[-1].bundle, arguments)
    _say_warnings([warning for compiled in found for warning in compiled.warnings], arguments)
    return found


def _say_warnings(warnings: Iterable[str], arguments: Namespace) -> None:
    for warning in dict.fromkeys(warnings):
        terminal.say(f"{terminal.file_name(arguments)}: warning: {warning}")


def do_compile(arguments: Namespace) -> int:
    sass = arguments.emit in ("sass", "bundle")
    source = source_in(read_input(arguments.file), arguments)
    with terminal.progress() as progress:
        if holds_ptx(source):
            from explorer.compile.client import compile_ptx

            compiled = compile_ptx(ptx_file_bundle(source, arguments), sass, progress)
            _say_warnings(compiled.warnings, arguments)
        else:
            (compiled,) = compile_source(source, arguments, progress, sass)
    stages = {stage.name: stage.content for stage in compiled.stages}
    if not stages and arguments.emit != "bundle":
        raise InputError(NO_KERNEL)
    stages["bundle"] = compiled.bundle.to_bytes()
    if arguments.emit == "spvasm" and "spv" in stages and "spvasm" not in stages:
        raise UsageError(
            "SPIR-V assembly needs a recent spirv-dis on PATH (conda-forge: spirv-tools)"
        )
    if arguments.emit == "sass" and "ptx" in stages and "sass" not in stages:
        if assembler.is_installed():
            raise EngineError("the PTX could not be made into SASS")
        raise UsageError(assembler.HOW_TO_GET)
    if arguments.emit not in stages:
        kernel = compiled.bundle.kernel
        raise InputError(
            f"{kernel.name} is a {kernel.target} kernel: it has no {arguments.emit}, "
            f"but {', '.join(stages)}"
        )
    terminal.write(arguments.output, stages[arguments.emit])
    return 0
