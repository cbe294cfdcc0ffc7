"""Times side by side: before against after, and a sweep."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from explorer.kernels.bundle import Bundle
from explorer.run import report
from explorer.run.result import Comparison, Point, Result, Timing
from explorer.ui.text import notice, sentence, show_figures, show_notes
from explorer.ui.views.counters import show_counters
from explorer.ui.views.result import offer_csv, show_remarks

_COLOURS = ["#8a93a3", "#2f86d6"]


def _figures(bundle: Bundle, result: Result) -> dict[str, str]:
    times = {}
    if timing := result.timing:
        low, high = timing.quartiles_us
        times["Median µs"] = f"{timing.median_us:,.2f}"
        times["Middle half"] = f"{low:,.2f} to {high:,.2f}"
    return times | report.figures(bundle, result)


def show_comparison(bundles: dict[str, Bundle], comparison: Comparison, source: str) -> None:
    """`bundles` has before and after, by their labels."""
    results = comparison.before, comparison.after
    runs = dict(zip(bundles, zip(bundles.values(), results, strict=True), strict=True))
    verdict = [comparison.summary, report.caveat(comparison)]
    verdict += [f"time after / before: {comparison.ratio}"] if comparison.ratio else []
    notice("info", " ".join(map(sentence, filter(None, verdict))))
    if comparison.outputs:
        kind, verb = ("success", "agree") if comparison.outputs_agree else ("error", "disagree")
        notice(kind, f"The outputs {verb}: {'; '.join(map(str, comparison.outputs))}.")
    else:
        notice("warning", "Neither kernel changed a buffer, so there are no outputs to compare.")
    for label, (_, result) in runs.items():
        for output in result.outputs:
            if output.check and not output.check.matches:
                notice("error", f"{label}, {output.name}: {output.check}")
    show_remarks(dict(zip(bundles, results, strict=True)), source)
    if counted := {label: run.counters for label, (_, run) in runs.items() if run.counters}:
        show_counters(counted, source)
    ran = {label: report.what_ran(*run) for label, run in runs.items()}
    notes = [f"ran on {comparison.after.device}"]
    if len(set(ran.values())) > 1:
        notes += [f"{label} ran {what}" for label, what in ran.items()]
    else:
        notes.append(f"what ran is {next(iter(ran.values()))}")
    if timings := {label: result.timing for label, (_, result) in runs.items() if result.timing}:
        notes += _show_distributions(timings)
    if any((figures := {label: _figures(*run) for label, run in runs.items()}).values()):
        show_figures(figures)
    show_notes([*notes, *report.sources(*results)])
    if timings:
        offer_csv(report.runs_csv(runs), next(iter(bundles.values())))


def _show_distributions(timings: dict[str, Timing]) -> list[str]:
    """Every sample on one axis, over its middle half and its median. Gives notes on the chart."""
    rows = [
        (label, us, timing.median_us, *timing.quartiles_us)
        for label, timing in timings.items()
        for us in timing.samples_us
    ]
    samples = pd.DataFrame(rows, columns=["run", "us", "median", "low", "high"])
    usual = samples[samples["us"] <= samples["high"] + 10 * (samples["high"] - samples["low"])]
    x = {"type": "quantitative", "scale": {"zero": False}, "title": "µs for one launch"}
    x["axis"] = {"tickCount": 8}
    colour = {"field": "run", "legend": None, "scale": {"domain": list(timings), "range": _COLOURS}}
    half = {"x": {"field": "low", "aggregate": "min", **x}}
    half["x2"] = {"field": "high", "aggregate": "max"}
    each = {"x": {"field": "us", **x}}
    median = {"x": {"field": "median", "aggregate": "min", **x}}
    layers = [
        {"mark": {"type": "bar", "opacity": 0.25, "size": 40}, "encoding": half},
        {"mark": {"type": "tick", "size": 22, "opacity": 0.7, "tooltip": True}, "encoding": each},
        {"mark": {"type": "tick", "size": 48, "thickness": 3, "opacity": 1}, "encoding": median},
    ]
    encoding = {"y": {"field": "run", "sort": None, "title": None}, "color": colour}
    st.vega_lite_chart(usual, {"height": 170, "encoding": encoding, "layer": layers})
    outliers = len(samples) - len(usual)
    return [
        "each tick is a sample, the long one is the median, and the band is the middle half",
        f"not drawn, but counted: {outliers} far slower" if outliers else "",
        f"times from {next(iter(timings.values())).method}",
    ]


def show_sweep(bundle: Bundle, label: str, name: str, points: Sequence[Point]) -> None:
    ran = [(point.size, point.result) for point in points if point.result]
    for point in points:
        if point.error or point.matches is False:
            problem = point.error or "an output differs from its expectation"
            notice("error", f"At {name} = {point.size}: {problem}")
    rows = [
        (size, timing.median_us, *timing.quartiles_us, result.tflops, result.gbytes_per_s)
        for size, result in ran
        if (timing := result.timing)
    ]
    fields = ["size", "us", "low", "high", "tflops", "gbs"]
    table = pd.DataFrame(np.array(rows, float).reshape(-1, len(fields)), columns=fields)
    rates = {"tflops": "TFLOP/s", "gbs": "GB/s"}
    known = [(rate, rates[rate]) for rate in rates if np.isfinite(table[rate].to_numpy()).any()]
    plots = [("us", "median µs"), *known[:1]] if rows else []
    for column, (field, title) in zip(st.columns(len(plots) or 1), plots, strict=False):
        column.vega_lite_chart(table, _line_chart(name, [size for size, _ in ran], field, title))
    figures = {str(point.size): _point_figures(bundle, point) for point in points}
    show_figures(figures, name)
    methods = dict.fromkeys(result.work.method for _, result in ran)
    show_notes([f"ran on {ran[0][1].device}", *methods])
    if rows:
        offer_csv(report.sweep_csv(bundle, label, name, points), bundle)


def _point_figures(bundle: Bundle, point: Point) -> dict[str, str]:
    if point.result is None:
        return {"Outputs": "failed"}
    # Registers and static memory do not change with a size.
    constant = report.resource_figures(point.result.resources, None)
    figures = {k: v for k, v in _figures(bundle, point.result).items() if k not in constant}
    return {"Outputs": report.checked(point)} | figures


def _line_chart(name: str, sizes: list[int], field: str, title: str) -> dict[str, object]:
    x = {"field": "size", "type": "quantitative", "title": name, "axis": {"values": sizes}}
    x["scale"] = {"type": "log", "base": 2, "nice": False, "padding": 12}
    scale = {"type": "log"} if field == "us" else {"zero": True}
    colour = {"color": _COLOURS[1]}
    line = {
        "mark": {"type": "line", "point": colour, **colour, "tooltip": True},
        "encoding": {"y": {"field": field, "type": "quantitative", "title": title, "scale": scale}},
    }
    spread = {
        "mark": {"type": "rule", **colour},
        "encoding": {"y": {"field": "low", "type": "quantitative"}, "y2": {"field": "high"}},
    }
    layers = [line, spread] if field == "us" else [line]
    return {"height": 240, "encoding": {"x": x}, "layer": layers}
