"""What a worker does for `local`: list devices, make one run, or compare two kernels."""

import contextlib
import operator
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.kernels.bundle import Bundle
from explorer.run import expect, pairing
from explorer.run.data import make_inputs, on_device
from explorer.run.devices import cpu, cuda, vulkan
from explorer.run.devices.driver import Chosen, Loaded
from explorer.run.devices.stdout import captured_stdout
from explorer.run.pairing import Arrays
from explorer.run.program import AnyDevice, Launches, run_program
from explorer.run.reference import with_second_opinion
from explorer.run.result import (
    REFERENCE,
    Comparison,
    Device,
    Output,
    Ran,
    Ratio,
    Result,
    Timing,
    Work,
)
from explorer.run.status import InKernel
from explorer.run.timing import ratio
from explorer.run.timing.work import work_of
from explorer.run.turns import turn
from explorer.workers.child import announce

SWEEP_CHECK_FLOPS = 3e11
"""A point of a sweep is not checked if its expectation takes more."""
COMPARING_SECONDS, MOST_COMPARING_SECONDS = 5, 60

_APIS = {"cuda": cuda, "vulkan": vulkan}


class _Launched:
    """A kernel after its first launch."""

    def __init__(self, chosen: AnyDevice, bundle: Bundle, inputs: Arrays) -> None:
        self._bundle, self._device, self.inputs = bundle, chosen.device, inputs
        arrays, read_back = on_device(bundle, inputs)
        announce("opening the device")
        with captured_stdout() as printed:
            self.kernel = chosen.load(bundle, arrays)
            self._stdout = printed() + self.kernel.stdout
        self.finals, pairs = read_back(), zip(bundle.kernel.parameters, arrays, strict=True)
        self._sizes = {each.name: array.nbytes for each, array in pairs if each.is_array}

    def result(self, timing: Timing | None, is_point: bool = False) -> Result:
        """A point of a sweep keeps no values, and skips a check that costs too much."""
        announce("checking the outputs")
        bundle, inputs, outputs = self._bundle, self.inputs, []
        for name, values in self.finals.items():
            expression, output = dict(bundle.launch.expectations).get(name), Output(name, values)
            flops = expect.product_flops(expression, inputs) if expression and is_point else 0
            if expression and flops <= SWEEP_CHECK_FLOPS:
                wanted, tolerance = expect.evaluate(expression, inputs), bundle.launch.tolerance
                element = bundle.elements[name]
                output = expect.checked_output(name, expression, wanted, values, element, tolerance)
            if output.check or values.tobytes() != inputs[name].tobytes():
                bare = Output(name, np.empty(0, values.dtype), output.check)
                outputs.append(bare if is_point else output)
        is_wrong = any(output.check and not output.check.matches for output in outputs)
        work = Work() if is_wrong else work_of(bundle, inputs, self._sizes)
        result = Result(self._device, tuple(outputs), timing, self._stdout, self.kernel.resources)
        kernel, code = self.kernel, Ran.PTX if bundle.kernel.target == "cuda" else Ran.SPIRV
        found = {"warnings": kernel.warnings, "counters": kernel.counters, "notes": kernel.notes}
        return replace(result, work=work, ran=kernel.ran or code, **found)


def devices(api: str) -> tuple[Device, ...]:
    announce(f"looking for {api} devices")
    return (REFERENCE,) if api == "cpu" else tuple(_APIS[api].devices())


def run(bundle: Bundle, device: str) -> Result:
    if program := bundle.program:
        with _device_for(device, bundle.kernels, has_inputs=False) as chosen:
            result = _noted(run_program(program, chosen), chosen)
        return result if isinstance(chosen, cpu.Reference) else with_second_opinion(result, bundle)
    with _device_for(device, [bundle]) as chosen:
        launched = _Launched(chosen, sized := _sized(bundle, chosen), _inputs(sized))
        announce(InKernel.TIMING)
        result = _noted(launched.result(launched.kernel.timing()), chosen, bundle)
    if isinstance(chosen, cpu.Reference) or not (bundle.ir or bundle.kernel.target == "cuda"):
        return result
    return with_second_opinion(result, bundle, (launched.inputs, launched.finals))


def run_point(bundle: Bundle) -> Result:
    with _device_for(bundle.kernel.target, [bundle]) as chosen:
        launched = _Launched(chosen, bundle, _inputs(bundle))
        announce(InKernel.TIMING)
        return launched.result(launched.kernel.timing(), is_point=True)


def _sized(bundle: Bundle, chosen: AnyDevice) -> Bundle:
    is_reference = isinstance(chosen, cpu.Reference)
    return replace(bundle, launch=bundle.launch.for_cpu()) if is_reference else bundle


def _noted(result: Result, chosen: AnyDevice, asked: Bundle | None = None) -> Result:
    """With what the CPU reference did otherwise than a user might think."""
    if not isinstance(chosen, cpu.Reference):
        return result
    notes = [f"no other device can run it: {chosen.reason}"] if chosen.reason else []
    if asked and (launch := asked.launch.for_cpu()) != asked.launch:
        sizes = ", ".join(f"{size.name} = {size.value}" for size in launch.sizes)
        notes.append(f"it ran at {sizes}, which the comments give for the CPU")
        result = replace(result, launch=launch)
    return replace(result, notes=(*notes, *result.notes))


def _compare_programs(before: Bundle, after: Bundle, device: str) -> Comparison:
    """Each makes its own inputs, and its output is what it prints."""
    assert before.program and after.program
    kept = Launches(), Launches()
    with _device_for(device, before.kernels + after.kernels, has_inputs=False) as chosen:
        old = _noted(run_program(before.program, chosen, kept[0]), chosen)
        new = _noted(run_program(after.program, chosen, kept[1]), chosen)
        old_time, new_time, quotient = _timed_in_turns(*kept)
    codes = set(map(pairing.same_code, before.kernels, after.kernels))
    is_same = len(before.kernels) == len(after.kernels) and "" not in codes
    same_code = " or ".join(sorted(codes)) * is_same
    shapes = ([(at.kernel, at.grid, at.block) for at in run.launches] for run in (old, new))
    results = replace(old, timing=old_time), replace(new, timing=new_time)
    outputs = (pairing.printed(old, new),)
    return Comparison(*results, outputs, quotient, same_code, operator.eq(*shapes))


def compare(before: Bundle, after: Bundle, device: str) -> Comparison:
    if before.program:
        return _compare_programs(before, after, device)
    with _device_for(device, [before, after]) as chosen:
        asked, before, after = (before, after), _sized(before, chosen), _sized(after, chosen)
        inputs = _inputs(after)
        old = _Launched(chosen, before, pairing.same_inputs(before, after, _inputs(before), inputs))
        new = _Launched(chosen, after, inputs)
        old_time, new_time, quotient = _timed_in_turns(old.kernel, new.kernel)
        results = (
            _noted(old.result(old_time), chosen, asked[0]),
            _noted(new.result(new_time), chosen, asked[1]),
        )
    outputs = pairing.agreements((before, after), results, (old.finals, new.finals))
    same_code, same_launch = pairing.same_code(before, after), pairing.same_launch(before, after)
    return Comparison(*results, outputs, quotient, same_code, same_launch)


@contextlib.contextmanager
def _device_for(
    device: str, bundles: Sequence[Bundle], has_inputs: bool = True
) -> Iterator[AnyDevice]:
    """Inputs are made after the wait, so that a long queue takes little memory."""
    announce("opening the device")
    try:
        chosen = (
            cpu.Reference(shows_all=True)
            if device == "cpu" or not bundles
            else _real_device(bundles)
        )
    except DeviceError as error:
        if device != "auto":
            # A fault of the input would be one on any machine, so it comes first.
            for bundle in bundles if has_inputs else ():
                _inputs(bundle)
            raise
        chosen = cpu.Reference(error.message, shows_all=True)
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
    inputs = dict(zip(bundle.elements, make_inputs(bundle), strict=True))
    for name, _ in bundle.launch.expectations:
        if not any(parameter.name == name and parameter.is_array for parameter in parameters):
            raise InputError(f"an expectation names '{name}', which is no buffer of the kernel")
    return inputs


def _timed_in_turns(
    before: Loaded, after: Loaded
) -> tuple[Timing | None, Timing | None, Ratio | None]:
    announce(InKernel.TIMING_BOTH)
    rough = before.rough_us(), after.rough_us()
    if rough[0] is None or rough[1] is None:
        return None, None, None
    # One method for both, so that what a sample costs besides its launches is the same too.
    longest = max(rough[0], rough[1])
    (old, method), (new, _) = before.sampler(longest), after.sampler(longest)

    def watched(sample: Callable[[], float]) -> Callable[[], float]:
        return lambda: announce(InKernel.TIMING_BOTH) or sample()

    start = time.monotonic()
    ratio.interleaved(watched(old), watched(new), 1, coin := random.Random())  # to warm up
    seconds = time.monotonic() - start
    rounds = np.clip(COMPARING_SECONDS // seconds, ratio.FEWEST_ROUNDS, ratio.MOST_ROUNDS)
    rounds = int(np.clip(MOST_COMPARING_SECONDS // seconds, 1, rounds))
    samples = ratio.interleaved(watched(old), watched(new), rounds, coin)
    method = f"{2 * rounds} {method}, in turns with the other kernel"
    return Timing(samples[0], method), Timing(samples[1], method), ratio.ratio_of(*samples)
