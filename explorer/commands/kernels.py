"""The commands `compile` and `run`."""

import io
import re
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from explorer import limits
from explorer.bundle import MAGIC, Bundle
from explorer.commands import terminal
from explorer.compile.stages import Compiled
from explorer.errors import InputError, UsageError
from explorer.intake.text import decode
from explorer.launch import (
    Argument,
    Launch,
    completed,
    doubts,
    format_sizes,
    parse_argument,
    parse_count,
    parse_dim3,
    read_launch,
)
from explorer.run.client import check_device_name, run_bundle
from explorer.run.result import Output, Result

_MOST_JSON_VALUES = 2**20


def _read(file: str) -> bytes:
    return terminal.read_bytes(
        file, lambda head: limits.BUFFER_BYTES if head == MAGIC else limits.SOURCE_BYTES
    )


def _with_flags(launch: Launch, arguments: Namespace) -> Launch:
    readers = {
        "kernel": str,
        "grid": parse_dim3,
        "block": parse_dim3,
        "shared": parse_count,
        "seed": parse_count,
    }
    for flag, reader in readers.items():
        if (text := getattr(arguments, flag)) is not None:
            try:
                launch = replace(launch, **{flag: reader(text)})
            except InputError as error:
                raise UsageError(f"--{flag}: {error}") from None
    for setting in arguments.arg:
        name, _, data = setting.lstrip("%@").partition("=")
        if data.lower().endswith(".npy"):
            npy = terminal.read_bytes(data, lambda _: limits.BUFFER_BYTES)
            launch = launch.with_argument(Argument(name, "file", npy=npy))
            continue
        try:
            launch = launch.with_argument(parse_argument(name, data))
        except InputError as error:
            raise UsageError(f"--arg: {error}") from None
    return launch


def _check_flag_names(bundle: Bundle, arguments: Namespace) -> None:
    """A comment may name a parameter that only other steps have. A flag that does is a mistake."""
    flagged = tuple(Argument(one.lstrip("%@").partition("=")[0], "zeros") for one in arguments.arg)
    if problems := doubts(Launch(arguments=flagged), bundle.kernel):
        raise UsageError(f"--arg: {problems[0]}")


def _compile(data: bytes, arguments: Namespace, progress: Callable[[str], None]) -> Compiled:
    # Imported here, as a machine that only runs bundles has no Graphviz.
    from explorer.commands.stepping import traced_to_step
    from explorer.compile.client import compile_step

    source = decode(data)
    launch = _with_flags(read_launch(source), arguments)
    trace, step = traced_to_step(source, arguments, progress)
    compiled = compile_step(
        trace,
        step,
        launch=launch,
        arch=arguments.arch,
        tensor_maps=arguments.tensor_maps or "pointer",
        progress=progress,
    )
    _check_flag_names(compiled.bundle, arguments)
    for warning in compiled.warnings:
        terminal.say(f"{terminal.file_name(arguments)}: warning: {warning}")
    return compiled


def do_compile(arguments: Namespace) -> int:
    with terminal.progress() as progress:
        compiled = _compile(_read(arguments.file), arguments, progress)
    stages = {stage.name: stage.content for stage in compiled.stages}
    stages["bundle"] = compiled.bundle.to_bytes()
    if arguments.emit == "spvasm" and "spv" in stages and "spvasm" not in stages:
        raise UsageError(
            "SPIR-V assembly needs a recent spirv-dis on PATH (conda-forge: spirv-tools)"
        )
    if arguments.emit not in stages:
        kernel = compiled.bundle.kernel
        raise InputError(
            f"{kernel.name} is a {kernel.target} kernel: it has no {arguments.emit}, "
            f"but {', '.join(stages)}"
        )
    terminal.write(arguments.output, stages[arguments.emit])
    return 0


def _relaunched(bundle: Bundle, arguments: Namespace) -> Bundle:
    launch = _with_flags(bundle.launch, arguments)
    fixed = (launch.kernel, launch.block, arguments.arch or bundle.arch, arguments.step)
    if (
        fixed != (bundle.launch.kernel, bundle.launch.block, bundle.arch, None)
        or arguments.tensor_maps
    ):
        raise UsageError("a bundle's kernel, block, arch, step and tensor maps are fixed")
    _check_flag_names(bundle, arguments)
    return replace(bundle, launch=completed(launch, bundle.kernel))


def do_run(arguments: Namespace) -> int:
    check_device_name(arguments.device)
    data = _read(arguments.file)
    with terminal.progress() as progress:
        if data.startswith(MAGIC):
            bundle = _relaunched(Bundle.from_bytes(data), arguments)
        else:
            bundle = _compile(data, arguments, progress).bundle
        result = run_bundle(bundle, arguments.device, progress=progress)
    if arguments.json:
        terminal.write_json(_result_fields(result))
    else:
        terminal.write(None, _result_text(bundle, result))
    if arguments.save:
        _save(result, Path(arguments.save))
    wrong = [one.name for one in result.outputs if one.check and not one.check.matches]
    if wrong:
        terminal.say(
            f"{terminal.file_name(arguments)}: error: NumPy disagrees on {', '.join(wrong)}"
        )
    return int(bool(wrong))


def _save(result: Result, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}") from None
    for output in result.outputs:
        np.save(data := io.BytesIO(), output.values)
        name = re.sub(r"[^\w.-]", "_", output.name)
        terminal.write(str(folder / f"{name}.npy"), data.getvalue())


def _plain(values: np.ndarray) -> object:
    """JSON has no NaN and no infinity, so these are strings."""
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        return np.where(np.isfinite(values), values.astype(object), values.astype(str)).tolist()
    return values.tolist()


def _output_fields(output: Output) -> dict[str, object]:
    values, check = output.values, output.check
    return {
        "dtype": values.dtype.name,
        "shape": values.shape,
        "values": _plain(values) if values.size <= _MOST_JSON_VALUES else None,
        "expect": check and check.expression,
        "matches": check and check.matches,
        "largest_error": check and _plain(np.array(check.largest_error)),
    }


def _result_fields(result: Result) -> dict[str, object]:
    timing = result.timing and {
        "median_us": result.timing.median_us,
        "quartiles_us": result.timing.quartiles_us,
        "samples_us": result.timing.samples_us,
        "method": result.timing.method,
    }
    return {
        "device": result.device.name,
        "is_gpu": result.device.is_gpu,
        "stdout": result.stdout,
        "outputs": {output.name: _output_fields(output) for output in result.outputs},
        "timing": timing,
    }


def _result_text(bundle: Bundle, result: Result) -> str:
    grid, block = (format_sizes(sizes or ()) for sizes in (bundle.launch.grid, bundle.launch.block))
    lines = [
        f"kernel  {bundle.kernel.name}, grid {grid}, block {block}",
        f"device  {result.device}",
    ]
    if timing := result.timing:
        low, high = timing.quartiles_us
        lines.append(
            f"time    median {timing.median_us:.2f} us, middle half {low:.2f} to {high:.2f} us"
        )
        lines.append(f"        from {timing.method}")
    else:
        lines.append("time    none: this device has no timestamps")
    if not result.outputs:
        lines.append("output  none: the kernel changed no buffer")
    for output in result.outputs:
        values = output.values
        verdict = f": {output.check}" if output.check else ""
        lines.append(f"output  {output.name}, {format_sizes(values.shape)} {values.dtype}{verdict}")
        lines.append(
            np.array2string(values, threshold=64, edgeitems=3, precision=4, max_line_width=100)
        )
    return "\n".join(lines) + "\n" + result.stdout
