"""What `run` prints, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle
from explorer.run import report
from explorer.run.result import CONFIDENCE, Comparison, Output, Point, Result, Timing

_MOST_JSON_VALUES = 2**20
_BAR_CHARACTERS = 24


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


def _timing_fields(timing: Timing | None) -> object:
    return timing and {
        "median_us": timing.median_us,
        "quartiles_us": timing.quartiles_us,
        "samples_us": timing.samples_us,
        "method": timing.method,
    }


def result_fields(result: Result) -> dict[str, object]:
    return {
        "device": result.device.name,
        "is_gpu": result.device.is_gpu,
        "stdout": result.stdout,
        "outputs": {output.name: _output_fields(output) for output in result.outputs},
        "timing": _timing_fields(result.timing),
        "launches": [
            asdict(launch) | {"timing": _timing_fields(launch.timing)} for launch in result.launches
        ],
        "ran": result.ran,
        "warnings": [
            asdict(each) | {"severity": report.severity(each)} for each in result.warnings
        ],
        "counters": [asdict(each) for each in result.counters],
        "notes": result.notes,
        "reference": result.reference and asdict(result.reference),
        "host": result.device.host or None,
        "resources": result.resources and asdict(result.resources),
        "tflops": result.tflops,
        "gbytes_per_s": result.gbytes_per_s,
        "work": asdict(result.work) if result.work.method else None,
    }


def _launch_text(bundle: Bundle, result: Result) -> str:
    if bundle.program:
        return f"@main, with {len(result.launches)} launch{'es' * (len(result.launches) != 1)}"
    launch = result.launch or bundle.launch
    grid, block = (format_sizes(sizes or ()) for sizes in (launch.grid, launch.block))
    cluster = f", cluster {format_sizes(launch.cluster)}" if launch.cluster else ""
    return f"{bundle.kernel.name}, grid {grid}, block {block}{cluster}"


def _device_lines(bundle: Bundle, result: Result) -> list[str]:
    lines = [f"ran     {report.what_ran(bundle, result)}", f"device  {result.device}"]
    lines += [f"        {note}" for note in result.notes]
    return lines + ([f"check   {result.reference.summary}"] if result.reference else [])


def _program_text(bundle: Bundle, result: Result) -> str:
    lines = _device_lines(bundle, result)
    for launch in result.launches:
        timing = launch.timing
        time = f": median {timing.median_us:.2f} us, from {timing.method}" if timing else ""
        sizes = f"grid {format_sizes(launch.grid)}, block {format_sizes(launch.block)}"
        lines.append(f"launch  {launch.kernel} on line {launch.line}, {sizes}{time}")
    if result.launches and not result.launches[0].timing:
        lines.append(f"time    none: {result.device.why_untimed}")
    return "\n".join(lines) + "\n" + result.stdout


def result_text(bundle: Bundle, result: Result) -> str:
    if bundle.program:
        return _program_text(bundle, result)
    lines = [f"kernel  {_launch_text(bundle, result)}", *_device_lines(bundle, result)]
    if timing := result.timing:
        times = _time_figures(result)
        lines.append(f"time    median {times['Median']}, middle half {times['Middle half']}")
        lines.append(f"        from {timing.method}")
    else:
        lines.append(f"time    none: {result.device.why_untimed}")
    if figures := report.figures(bundle, result):
        lines.append("figures " + ", ".join(f"{name} {text}" for name, text in figures.items()))
        lines += [f"        {source}" for source in report.sources(result)]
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


def comparison_fields(comparison: Comparison, counters: object) -> dict[str, object]:
    """The fields of the run after, so that what reads one run reads this too."""
    ratio = comparison.ratio and asdict(comparison.ratio) | {"confidence": CONFIDENCE}
    outputs = {
        output.name: {
            "verdict": output.verdict,
            "largest_difference": _plain(np.array(output.largest_difference)),
        }
        for output in comparison.outputs
    }
    return result_fields(comparison.after) | {
        "comparison": {
            "verdict": comparison.verdict,
            "summary": comparison.summary,
            "ratio": ratio,
            "same_code": comparison.same_code or None,
            "outputs_agree": comparison.outputs_agree,
            "outputs": outputs,
            "counters": counters,
            "before": result_fields(comparison.before),
        }
    }


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _time_figures(result: Result) -> dict[str, str]:
    if (timing := result.timing) is None:
        return {}
    spans = timing.quartiles_us, (min(timing.samples_us), max(timing.samples_us))
    middle, whole = (f"{low:.2f} to {high:.2f} us" for low, high in spans)
    return {"Median": f"{timing.median_us:.2f} us", "Middle half": middle, "All": whole}


def comparison_text(bundles: dict[str, Bundle], comparison: Comparison) -> str:
    """`bundles` has before and after, by their labels."""
    results = comparison.before, comparison.after
    lines = [
        f"{label}: {_launch_text(bundle, result)}"
        for (label, bundle), result in zip(bundles.items(), results, strict=True)
    ]
    old, new = bundles.values()
    if comparison.before.ran != comparison.after.ran:
        lines.append(f"before ran {report.what_ran(old, comparison.before)}")
    lines += _device_lines(new, comparison.after)
    lines += [f"output  {output}" for output in comparison.outputs or ["none in either kernel"]]
    for side, result in zip(("before", "after"), results, strict=True):
        checked = (output for output in result.outputs if output.check)
        lines += [f"        {side}, {output.name}: {output.check}" for output in checked]
    old, new = (
        _time_figures(result) | report.figures(bundle, result)
        for bundle, result in zip(bundles.values(), results, strict=True)
    )
    if rows := [(name, old.get(name, "?"), new.get(name, "?")) for name in old | new]:
        lines += ["", *table([("", "before", "after"), *rows])]
    timing = comparison.after.timing
    lines += [f"times from {timing.method}"] if timing else []
    lines += [*report.sources(*results), ""]
    lines += [f"ratio   after / before = {comparison.ratio}"] if comparison.ratio else []
    verdict = "; ".join(filter(None, [comparison.summary, report.caveat(comparison)]))
    return "\n".join([*lines, f"verdict {verdict}\n"])


def point_fields(name: str, point: Point) -> dict[str, object]:
    if point.result is None:
        return {"size": {name: point.size}, "error": point.error}
    dropped = {"shape": None, "values": None}
    outputs = {output.name: _output_fields(output) | dropped for output in point.result.outputs}
    return {"size": {name: point.size}} | result_fields(point.result) | {"outputs": outputs}


def sweep_text(bundle: Bundle, name: str, points: Sequence[Point]) -> str:
    """The bars show the first of FLOP/s, bytes/s and time that is known."""
    results = [point.result for point in points if point.result]
    runs = [point.result for point in points]
    columns = {
        "TFLOP/s": [run and run.tflops for run in runs],
        "GB/s": [run and run.gbytes_per_s for run in runs],
        "median us": [run and run.timing and run.timing.median_us for run in runs],
    }
    columns = {title: values for title, values in columns.items() if any(values)}
    plotted, bars = next(iter(columns.items()), ("", [None] * len(points)))
    most = max(bar or 0 for bar in bars)
    rows = [(name, *columns, plotted, "outputs")]
    for index, point in enumerate(points):
        cells = (report.rate(n) if (n := values[index]) else "" for values in columns.values())
        bar = "#" * max(round(_BAR_CHARACTERS * n / most), 1) if (n := bars[index]) else ""
        rows.append((str(point.size), *cells, bar, report.checked(point)))
    lines = [f"kernel  {bundle.kernel.name}", f"device  {results[0].device}", *table(rows)]
    methods = dict.fromkeys(result.work.method for result in results if result.work.method)
    return "\n".join([*lines, *methods]) + "\n"
