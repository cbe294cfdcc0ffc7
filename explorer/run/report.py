"""A result's figures in words and as CSV, for the terminal and the page alike."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

from explorer.evaluate.findings import Hazard, Kind
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Resources
from explorer.run.result import Comparison, Point, Ran, Result, Speed

_CSV_COLUMNS = ("kernel", "device", "run", "size", "sample", "time_us", "method")


def what_ran(bundle: Bundle, result: Result) -> str:
    if result.ran != Ran.IR:
        return "the PTX" if result.ran == Ran.PTX else "the SPIR-V binary"
    uncompiled = (part.kernel for part in bundle.kernels if not part.code)
    reason = next((kernel.refusal for kernel in uncompiled if kernel.target == "cuda"), "")
    is_said = any(reason in note for note in result.notes)
    return "the IR" + (f", as there is no PTX: {reason}" if reason and not is_said else "")


def hazard_problem(hazards: Iterable[Hazard]) -> str:
    """One sentence on those that fail a run, if there are any."""
    kinds = Counter(hazard.kind for hazard in hazards if hazard.fails)
    number = f"{kinds.total()} hazards" if kinds.total() > 1 else "a hazard"
    return f"the run found {number} ({', '.join(kinds)})" if kinds else ""


def severity(hazard: Hazard) -> Literal["error", "warning"]:
    return "error" if hazard.kind == Kind.LOWERING else hazard.severity


def rate(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def resource_figures(resources: Resources | None, dynamic_shared: int | None) -> dict[str, str]:
    """Only what is known."""
    if resources is None:
        return {}
    dynamic = f" + {dynamic_shared:,} dynamic" if dynamic_shared else ""
    amounts = {
        "Registers": (resources.registers, ""),
        "Shared memory": (resources.shared_bytes, f"{dynamic} bytes"),
        "Local memory": (resources.local_bytes, " bytes"),
        "Spills": (resources.spill_bytes, " bytes"),
    }
    return {name: f"{n:,}{unit}" for name, (n, unit) in amounts.items() if n is not None}


def figures(bundle: Bundle, result: Result) -> dict[str, str]:
    """Only what is known."""
    rates = {"TFLOP/s": result.tflops, "GB/s": result.gbytes_per_s}
    known = {name: rate(value) for name, value in rates.items() if value}
    return known | resource_figures(result.resources, bundle.launch.shared)


def sources(*results: Result) -> list[str]:
    """Where the figures come from."""
    rates = [result.work.method for result in results if result.tflops or result.gbytes_per_s]
    counters = [result.resources.source for result in results if result.resources]
    return list(dict.fromkeys(rates + [f"registers and memory from {name}" for name in counters]))


def caveat(comparison: Comparison) -> str:
    """What the verdict alone would hide."""
    if comparison.same_code and not comparison.same_launch:
        return f"both have the same {comparison.same_code}, but their launches differ"
    if comparison.verdict == Speed.SAME_CODE:
        return "any difference in time is noise" if comparison.after.timing else ""
    interval = comparison.ratio and comparison.ratio.interval
    is_significant = interval and not interval[0] <= 1 <= interval[1]
    if comparison.verdict == Speed.NO_DIFFERENCE and is_significant:
        return "the difference may be so small that where the code lies in memory explains it"
    return ""


def checked(point: Point) -> str:
    return point.error or {True: "matches", False: "wrong", None: "not checked"}[point.matches]


def runs_csv(runs: Mapping[str, tuple[Bundle, Result]]) -> str:
    """Runs by their labels."""
    return _csv((bundle, label, {}, result) for label, (bundle, result) in runs.items())


def sweep_csv(bundle: Bundle, label: str, name: str, points: Iterable[Point]) -> str:
    return _csv((bundle, label, {name: at.size}, at.result) for at in points if at.result)


def _sizes(bundle: Bundle, swept: Mapping[str, int]) -> int | str:
    """A lone size is a number, so that a spreadsheet can plot it."""
    sizes = {size.name: size.value for size in bundle.launch.sizes} | dict(swept)
    if not swept and bundle.launch.set_by_hand():
        return ""
    if len(sizes) == 1:
        return next(iter(sizes.values()))
    return " ".join(f"{name}={value}" for name, value in sizes.items())


def _csv(runs: Iterable[tuple[Bundle, str, Mapping[str, int], Result]]) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(_CSV_COLUMNS)
    for bundle, label, swept, result in runs:
        size = _sizes(bundle, swept)
        launches = [
            (launch.kernel, f"{label}, launch {number}", launch.timing)
            for number, launch in enumerate(result.launches, 1)
            if launch.timing
        ]
        for kernel, run, timing in launches or [(bundle.kernel.name, label, result.timing)]:
            for number, time_us in enumerate(timing.samples_us if timing else (), 1):
                method = timing and timing.method
                row = kernel, str(result.device), run, size, number, time_us, method
                writer.writerow(map(_inert, row))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would take such text for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
