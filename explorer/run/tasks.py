"""What a worker does for `local`: list devices, make one run, or compare two kernels."""

import contextlib
import operator
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.ir.trace import Finding
from explorer.kernels.bundle import Bundle
from explorer.run import expect, pairing
from explorer.run.data import make_inputs, on_device
from explorer.run.devices import cpu, cuda, vulkan
from explorer.run.devices.driver import Chosen, Loaded
from explorer.run.devices.stdout import captured_stdout
from explorer.run.pairing import Arrays
from explorer.run.program import Launches, run_program
from explorer.run.reference import with_second_opinion
from explorer.run.result import Comparison, Device, Output, Result, Timing, Work
from explorer.run.status import InKernel
from explorer.run.timing import ratio
from explorer.run.timing.work import work_of
from explorer.run.turns import turn
from explorer.workers.child import announce

SWEEP_CHECK_FLOPS = 3e11
"""A point of a sweep is not checked if its expectation takes more."""
COMPARING_SECONDS, MOST_COMPARING_SECONDS = 5, 60

_APIS = {"cuda": cuda, "vulkan": vulkan}
_Device = Chosen | cpu.Reference


@dataclass(frozen=True)
class _Launched:
    """A kernel after its first launch."""

    bundle: Bundle
    device: Device
    kernel: Loaded
    inputs: Arrays
    finals: Arrays
    sizes: dict[str, int]
    stdout: str
    warnings: tuple[Finding, ...]


def devices(api: str) -> list[Device]:
    announce(f"looking for {api} devices")
    return {**_APIS, "cpu": cpu}[api].devices()


def run(bundle: Bundle, device: str) -> Result:
    if program := bundle.program:
        with _device_for(device, bundle.kernels, has_inputs=False) as chosen:
            result = _noted(run_program(program, chosen), chosen)
        return result if isinstance(chosen, cpu.Reference) else with_second_opinion(result, bundle)
    with _device_for(device, [bundle]) as chosen:
        launched = _launch(chosen, sized := _sized(bundle, chosen), _inputs(sized))
        announce(InKernel.TIMING)
        result = _noted(_result(launched, launched.kernel.timing()), chosen, bundle)
    if isinstance(chosen, cpu.Reference) or not bundle.ir:
        return result
    return with_second_opinion(result, bundle, launched.inputs, launched.finals)


def run_point(bundle: Bundle) -> Result:
    """A point of a sweep keeps no values, and skips a check that costs too much."""
    with _device_for(bundle.kernel.target, [bundle]) as chosen:
        launched = _launch(chosen, bundle, _inputs(bundle))
        announce(InKernel.TIMING)
        result = _result(launched, launched.kernel.timing(), is_point=True)
    outputs = (
        replace(output, values=np.empty(0, output.values.dtype)) for output in result.outputs
    )
    return replace(result, outputs=tuple(outputs))


def _sized(bundle: Bundle, chosen: _Device) -> Bundle:
    is_reference = isinstance(chosen, cpu.Reference)
    return replace(bundle, launch=bundle.launch.for_cpu()) if is_reference else bundle


def _noted(result: Result, chosen: _Device, asked: Bundle | None = None) -> Result:
    """With what the CPU reference did otherwise than a user might think."""
    if not isinstance(chosen, cpu.Reference):
        return result
    notes = [f"no other device can run it: {chosen.reason}"] if chosen.reason else []
    if asked and (launch := asked.launch.for_cpu()) != asked.launch:
        sizes = ", ".join(f"{size.name} = {size.value}" for size in launch.sizes)
        notes.append(f"it ran at {sizes}, which the comments give for the CPU")
        result = replace(result, launch=launch)
    return replace(result, notes=tuple(notes))


def _compare_programs(before: Bundle, after: Bundle, device: str) -> Comparison:
    """Each makes its own inputs, and its output is what it prints."""
    assert before.program and after.program
    kept = Launches(), Launches()
    with _device_for(device, before.kernels + after.kernels, has_inputs=False) as chosen:
        old = _noted(run_program(before.program, chosen, kept[0]), chosen)
        new = _noted(run_program(after.program, chosen, kept[1]), chosen)
        old_time, new_time = _timed_in_turns(*kept) or (None, None)
    codes = set(map(pairing.same_code, before.kernels, after.kernels))
    is_same = len(before.kernels) == len(after.kernels) and "" not in codes
    shapes = (
        [(launch.kernel, launch.grid, launch.block) for launch in run.launches]
        for run in (old, new)
    )
    return Comparison(
        replace(old, timing=old_time),
        replace(new, timing=new_time),
        (pairing.printed(old, new),),
        old_time and new_time and ratio.ratio_of(old_time.samples_us, new_time.samples_us),
        " or ".join(sorted(codes)) * is_same,
        operator.eq(*shapes),
    )


def compare(before: Bundle, after: Bundle, device: str) -> Comparison:
    if before.program:
        return _compare_programs(before, after, device)
    with _device_for(device, [before, after]) as chosen:
        asked, before, after = (before, after), _sized(before, chosen), _sized(after, chosen)
        inputs = _inputs(after)
        old = _launch(chosen, before, pairing.same_inputs(before, after, _inputs(before), inputs))
        new = _launch(chosen, after, inputs)
        old_time, new_time = _timed_in_turns(old.kernel, new.kernel) or (None, None)
        results = (
            _noted(_result(old, old_time), chosen, asked[0]),
            _noted(_result(new, new_time), chosen, asked[1]),
        )
    return Comparison(
        *results,
        pairing.agreements((before, after), results, (old.finals, new.finals)),
        old_time and new_time and ratio.ratio_of(old_time.samples_us, new_time.samples_us),
        pairing.same_code(before, after),
        pairing.same_launch(before, after),
    )


@contextlib.contextmanager
def _device_for(
    device: str, bundles: Sequence[Bundle], has_inputs: bool = True
) -> Iterator[_Device]:
    """Inputs are made after the wait, so that a long queue takes little memory."""
    announce("opening the device")
    try:
        chosen = cpu.Reference() if device == "cpu" or not bundles else _real_device(bundles)
    except DeviceError as error:
        if device != "auto":
            # A fault of the input would be one on any machine, so it comes first.
            for bundle in bundles if has_inputs else ():
                _inputs(bundle)
            raise
        chosen = cpu.Reference(error.message)
    with turn(chosen.identity, chosen.device.name):
        yield chosen


def _real_device(bundles: Sequence[Bundle]) -> Chosen:
    if len(targets := {bundle.kernel.target for bundle in bundles}) > 1:
        raise DeviceError("some kernels are for CUDA and some for Vulkan")
    chosen = _APIS[targets.pop()].choose(bundles)
    for bundle in bundles:
        bundle.refuse_devices()
    return chosen


def _inputs(bundle: Bundle) -> Arrays:
    announce("making the inputs")
    parameters = bundle.kernel.parameters
    inputs = dict(
        zip((parameter.name for parameter in parameters), make_inputs(bundle), strict=True)
    )
    for name, _ in bundle.launch.expectations:
        if not any(parameter.name == name and parameter.is_array for parameter in parameters):
            raise InputError(f"an expectation names '{name}', which is no buffer of the kernel")
    return inputs


def _launch(chosen: _Device, bundle: Bundle, inputs: Arrays) -> _Launched:
    arrays, read_back = on_device(bundle, inputs)
    announce("opening the device")
    with captured_stdout() as printed:
        kernel = chosen.load(bundle, arrays)
        stdout = printed()
    stdout, warnings = (
        (kernel.stdout, kernel.warnings) if isinstance(kernel, cpu.Evaluated) else (stdout, ())
    )
    finals, pairs = read_back(), zip(bundle.kernel.parameters, arrays, strict=True)
    sizes = {parameter.name: array.nbytes for parameter, array in pairs if parameter.is_array}
    return _Launched(bundle, chosen.device, kernel, inputs, finals, sizes, stdout, warnings)


def _timed_in_turns(before: Loaded, after: Loaded) -> tuple[Timing, Timing] | None:
    announce(InKernel.TIMING_BOTH)
    rough = before.rough_us(), after.rough_us()
    if rough[0] is None or rough[1] is None:
        return None
    # One method for both, so that what a sample costs besides its launches is the same too.
    (old, method), (new, _) = (
        kernel.sampler(max(rough[0], rough[1])) for kernel in (before, after)
    )

    def watched(sample: Callable[[], float]) -> Callable[[], float]:
        return lambda: announce(InKernel.TIMING_BOTH) or sample()

    start = time.monotonic()
    ratio.interleaved(watched(old), watched(new), 1, coin := random.Random())  # to warm up
    seconds = time.monotonic() - start
    rounds = np.clip(COMPARING_SECONDS // seconds, ratio.FEWEST_ROUNDS, ratio.MOST_ROUNDS)
    rounds = int(np.clip(MOST_COMPARING_SECONDS // seconds, 1, rounds))
    samples = ratio.interleaved(watched(old), watched(new), rounds, coin)
    method = f"{2 * rounds} {method}, in turns with the other kernel"
    return Timing(samples[0], method), Timing(samples[1], method)


def _result(launched: _Launched, timing: Timing | None, is_point: bool = False) -> Result:
    announce("checking the outputs")
    bundle, inputs, outputs = launched.bundle, launched.inputs, []
    for parameter in bundle.kernel.parameters:
        values, check = launched.finals[parameter.name], None
        expression = dict(bundle.launch.expectations).get(parameter.name)
        if expression and not (
            is_point and expect.product_flops(expression, inputs) > SWEEP_CHECK_FLOPS
        ):
            wanted, tolerance = expect.evaluate(expression, inputs), bundle.launch.tolerance
            element = bundle.elements[parameter.name]
            check = expect.compare(expression, wanted, values, element, tolerance)
        if check or values.tobytes() != inputs[parameter.name].tobytes():
            outputs.append(Output(parameter.name, values, check))
    is_wrong = any(output.check and not output.check.matches for output in outputs)
    work = Work() if is_wrong else work_of(bundle, inputs, launched.sizes)
    resources = launched.kernel.resources
    return Result(
        launched.device,
        tuple(outputs),
        timing,
        launched.stdout,
        resources,
        work,
        warnings=launched.warnings,
    )
