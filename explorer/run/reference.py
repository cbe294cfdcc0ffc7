"""Check what a device gave against the CPU reference, where that is quick."""

from dataclasses import replace

from explorer import limits
from explorer.errors import ExplorerError
from explorer.evaluate.findings import Hazard
from explorer.evaluate.runner import OutOfTimeError
from explorer.kernels.bundle import Bundle
from explorer.run import expect
from explorer.run.data import on_device
from explorer.run.devices import cpu
from explorer.run.devices.driver import Loaded
from explorer.run.pairing import Arrays, text_differs
from explorer.run.program import run_program
from explorer.run.result import Opinion, Result, SecondOpinion

MOST_ELEMENTS = 2**22


def with_second_opinion(
    result: Result, bundle: Bundle, data: tuple[Arrays, Arrays] | None = None
) -> Result:
    """`data` is a kernel's buffers before and after. Without it, the bundle's program was run."""
    reference, warnings, counters = cpu.Reference(seconds=limits.SECOND_OPINION_SECONDS), (), ()
    try:
        if data:
            own, differing = _of_kernel(reference, bundle, *data)
        else:
            assert bundle.program is not None
            own, differing = run_program(bundle.program, reference), []
        verdict, words, warnings = Opinion.AGREES, "agrees with the CPU reference", own.warnings
        counters = own.counters
        differing += ["the printed text"] * text_differs(own.stdout, result.stdout)
        if places := ", ".join(differing):
            verdict, words = Opinion.DIFFERS, f"differs from the CPU reference in {places}"
    except OutOfTimeError:
        verdict, words = Opinion.UNCHECKED, "too large to check against the CPU reference"
    except ExplorerError as error:
        verdict, words = Opinion.UNCHECKED, f"not checked against the CPU reference: {error}"
        if error.exit_status == 1:  # a fault, which the device hid
            warnings = (Hazard("warning", f"the CPU reference finds {error}", error.line),)
    warnings = tuple(dict.fromkeys(result.warnings + warnings))
    return replace(
        result, reference=SecondOpinion(verdict, words), warnings=warnings, counters=counters
    )


def _of_kernel(
    reference: cpu.Reference, bundle: Bundle, inputs: Arrays, finals: Arrays
) -> tuple[Loaded, list[str]]:
    """With the buffers that differ."""
    if sum(array.size for array in inputs.values()) > MOST_ELEMENTS:
        raise OutOfTimeError("")
    (arrays, read_back), differing = on_device(bundle, inputs), []
    own, tolerance = reference.load(bundle, arrays), bundle.launch.tolerance
    for name, wanted in read_back().items():
        check = expect.compare(name, wanted, finals[name], bundle.elements[name], tolerance)
        if not check.matches:
            differing.append(f"{check.wrong} values of {name} (by up to {check.largest_error:.3g})")
    return own, differing
