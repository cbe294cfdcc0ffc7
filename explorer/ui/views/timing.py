"""Times side by side: before against after, and a sweep."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from explorer.kernels.bundle import Bundle
from explorer.run import report
from explorer.run.result import Comparison, Point, Result, Timing
from explorer.ui.settings import Store
from explorer.ui.text import Tile, heading, sentence, show_figures, show_notes, show_tiles
from explorer.ui.views.counters import counters_view
from explorer.ui.views.result import View, offer_csv, outputs_views, remarks_view, verdict_of

_COLOURS = ["#8a93a3", "#2f86d6"]


def _figures(bundle: Bundle, result: Result) -> dict[str, str]:
    times = {}
    if timing := result.timing:
        low, high = timing.quartiles_us
        times["Median µs"] = f"{timing.median_us:,.2f}"
        times["Middle half"] = f"{low:,.2f} to {high:,.2f}"
    return times | report.figures(bundle, result)


def _comparison_tiles(runs: dict[str, Result], comparison: Comparison) -> tuple[Tile, Tile]:
    kind, title = ("success", "agree") if comparison.outputs_agree else ("error", "disagree")
    title, lines = f"The outputs {title}", list(map(str, comparison.outputs))
    if not comparison.outputs:
        kind, title, lines = "warning", "No outputs", ["Neither kernel changed a buffer."]
    for label, result in runs.items():
        if (verdict := verdict_of(result))[0] == "error":
            kind = "error"
            lines.append(f"{label}: {verdict[1]}.")
    words = [comparison.summary, report.caveat(comparison)]
    words += [f"time after / before: {comparison.ratio}"] if comparison.ratio else []
    words.append(f"ran on {comparison.after.device}")
    speed = "No time" if comparison.ratio is None else sentence(comparison.verdict)[:-1]
    time = Tile("plain", speed, [" ".join(map(sentence, filter(None, words)))])
    return Tile(kind, title, lines, " against ".join(runs)), time


def comparison_view(bundles: dict[str, Bundle], comparison: Comparison, source: str) -> View:
    """`bundles` has before and after, by their labels."""
    results = dict(zip(bundles, (comparison.before, comparison.after), strict=True))
    runs = {label: (bundles[label], result) for label, result in results.items()}
    tiles, remarks = _comparison_tiles(results, comparison), remarks_view(results, source)
    counted = {label: result.counters for label, result in results.items() if result.counters}
    counters, after = counters_view(counted, source), list(runs)[-1]
    picture, values = outputs_views(*runs[after])
    ran = {label: report.what_ran(*run) for label, run in runs.items()}
    notes = [f"{label} ran {what}" for label, what in ran.items()]
    notes = notes if len(set(ran.values())) > 1 else [f"what ran is {ran[after]}"]
    timings = {label: result.timing for label, result in results.items() if result.timing}
    figures: dict[str, dict[str, str]] = {}
    for label, run in runs.items():
        for name, figure in _figures(*run).items():
            figures.setdefault(name, {})[label] = figure

    def show(views: Store) -> None:
        show_tiles(*tiles)
        on_chart = _show_distributions(timings) if timings else []
        show_figures(figures)
        show_notes([*notes, *on_chart, *report.sources(*results.values())])
        if timings:
            offer_csv(lambda: report.runs_csv(runs), bundles[after])
        remarks(views)
        counters()
        if comparison.after.outputs:
            heading(after)
        picture(views)
        values(views)

    return show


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
    x["axis"] = {"tickCount": 4}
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


def sweep_view(bundle: Bundle, label: str, name: str, points: Sequence[Point]) -> View:
    ran = [(point.size, point.result) for point in points if point.result]
    problems = [
        f"At {name} = {point.size}: {point.error or 'an output differs from its expectation'}"
        for point in points
        if point.error or point.matches is False
    ]
    is_wrong = any(point.matches is False for point in points)
    kind = "error" if is_wrong else "warning" if problems else "info"
    title = "An output is wrong" if is_wrong else f"{len(ran)} of {len(points)} sizes ran"
    kind = "success" if all(point.matches for point in points) else kind
    tile = Tile(kind, title, [*problems, f"Ran on {ran[0][1].device}."], sentence(label)[:-1])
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
    figures = {str(point.size): _point_figures(bundle, point) for point in points}

    def show(_: Store) -> None:
        show_tiles(tile)
        for column, (field, title) in zip(st.columns(len(plots) or 1), plots, strict=False):
            column.vega_lite_chart(table, _line_chart(name, [n for n, _ in ran], field, title))
        show_figures(figures, name)
        show_notes(dict.fromkeys(result.work.method for _, result in ran))
        if rows:
            offer_csv(lambda: report.sweep_csv(bundle, label, name, points), bundle)

    return show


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
    return {"height": 200, "encoding": {"x": x}, "layer": layers}
