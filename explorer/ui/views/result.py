"""A run's verdict, time and outputs. What takes work is done once, in the run's own thread."""

import io
from collections.abc import Callable, Mapping

import numpy as np
import streamlit as st

from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle
from explorer.run import counts, report
from explorer.run.result import Opinion, Output, Result, Timing
from explorer.ui.settings import Store
from explorer.ui.text import (
    Kind,
    Tile,
    file_stem,
    heading,
    notice,
    sentence,
    show_facts,
    show_figures,
    show_histogram,
    show_notes,
    show_text,
    show_tiles,
    show_values,
)
from explorer.ui.views.counters import counters_view
from explorer.ui.widgets import (
    choice,
    disclosure,
    download,
    number_field,
    packed,
    row,
    show_packed,
)
from explorer.web.heat_map import heat_map, row_length, texts

View = Callable[[Store], None]
"""Draws something that is ready, given how the views are set."""

_MOST_LAUNCHES, _MOST_PRINTED, _MOST_HAZARDS, _BINS = 20, 200_000, 50, 24
_TABLE_ROWS, _TABLE_COLUMNS = 32, 16


def verdict_of(result: Result) -> tuple[Kind, str]:
    """Only what a check has shown."""
    checks = [output.check for output in result.outputs if output.check]
    opinion = result.reference and result.reference.verdict
    if wrong := sum(check.wrong for check in checks):
        return "error", f"{wrong:,} wrong value{'s' * (wrong > 1)}"
    if kinds := dict.fromkeys(hazard.kind for hazard in result.warnings if hazard.fails):
        return "error", f"Hazard: {', '.join(kinds)}"
    if opinion == Opinion.DIFFERS:
        return "warning", "Differs from the CPU"
    if checks:
        return "success", "Matches NumPy"
    return (
        ("success", "Agrees with the CPU") if opinion == Opinion.AGREES else ("info", "Not checked")
    )


def time_tile(result: Result) -> Tile:
    if result.timing is None:
        why = sentence(result.device.why_untimed)
        return Tile("plain", "No time", [f"Ran on {result.device}. {why}"])
    what = "Median" if len(result.timing.samples_us) > 1 else "Sum of the launches"
    return Tile("plain", f"{result.timing.median_us:,.2f} µs", [f"{what} on {result.device}."])


def _verdict_tile(bundle: Bundle, result: Result, label: str) -> Tile:
    lines = [f"{output.name}: {output.check}" for output in result.outputs if output.check]
    if unchecked := [output.name for output in result.outputs if not output.check]:
        lines.append(f"No // expect: line says what {', '.join(unchecked)} should hold.")
    elif not result.outputs:
        nothing = "program printed nothing" if bundle.program else "kernel changed no buffer"
        lines.append("What it printed is below." if result.stdout else f"The {nothing}.")
    return Tile(*verdict_of(result), lines, label)


def result_view(bundle: Bundle, result: Result, label: str, source: str) -> View:
    launch = result.launch or bundle.launch
    sizes = [f"{size.name} = {size.value}" for size in launch.sizes if not launch.set_by_hand()]
    verdict = _verdict_tile(bundle, result, ", ".join([sentence(label)[:-1], *sizes]))
    picture, values = outputs_views(bundle, result)
    remarks = remarks_view({label: result}, source)
    counters = counters_view({"": result.counters} if result.counters else {}, source)

    def show(views: Store) -> None:
        show_tiles(verdict, time_tile(result))
        with st.container(horizontal=True, key="halves"):
            first, second = st.container(), st.container()
        with first:
            picture(views)
            show_printed(result.stdout)
            remarks(views)
            show_notes([f"what ran is {report.what_ran(bundle, result)}"])
        with second:
            if result.launches:
                _show_launches(result)
            elif result.timing:
                _show_timing(bundle, result, result.timing)
            if result.timing:
                offer_csv(lambda: report.runs_csv({label: (bundle, result)}), bundle)
            counters()
            values(views)

    return show


def remarks_view(runs: Mapping[str, Result], source: str) -> View:
    """What the CPU has to say of runs, by their labels. A hazard that all have needs none."""
    results, lines = list(runs.values()), counts.source_lines(source)
    hazards = list(dict.fromkeys(hazard for result in results for hazard in result.warnings))
    hazards.sort(key=lambda hazard: not hazard.fails)
    listed = []
    for hazard in hazards[:_MOST_HAZARDS]:
        labels = [label for label, result in runs.items() if hazard in result.warnings]
        message = hazard.message.removeprefix(f"a {hazard.kind}: ")
        numbers = sorted(filter(None, {hazard.line, hazard.other_line}))
        listed.append(
            {
                "kind": hazard.kind,
                "fails": hazard.fails,
                "message": f"{labels[0]}: " * (len(labels) < len(runs)) + message,
                "lines": [(line, counts.text_at(lines, line)[:200]) for line in numbers],
            }
        )
    data = packed({"hazards": listed, "count": len(hazards)})

    def show(_: Store) -> None:
        if hazards:
            show_packed("hazards", data)
        notes = list(dict.fromkeys(note for result in results for note in result.notes))
        if (opinion := results[-1].reference) and opinion.verdict == Opinion.UNCHECKED:
            notes.append(opinion.summary)
        elif opinion:
            kind = "success" if opinion.verdict == Opinion.AGREES else "warning"
            notice(kind, f"The result {opinion.summary}.")
        show_notes(notes)

    return show


def offer_csv(text: Callable[[], str], bundle: Bundle) -> None:
    name = f"{file_stem(bundle.kernel.name)}.times.csv"
    download("Download times as CSV", text, name, "text/csv", key="times")


def _show_launches(result: Result) -> None:
    rows = {
        f"{number}. {launch.kernel}": {
            "Line": str(launch.line),
            "Grid": format_sizes(launch.grid),
            "Block": format_sizes(launch.block),
            **({"Median µs": f"{launch.timing.median_us:,.2f}"} if launch.timing else {}),
        }
        for number, launch in enumerate(result.launches[:_MOST_LAUNCHES], 1)
    }
    show_figures(rows, "Launch")
    methods = [f"times from {launch.timing.method}" for launch in result.launches if launch.timing]
    hidden = len(result.launches) - len(rows)
    show_notes([*methods[:1], f"{hidden} more launches follow" * bool(hidden)])


def show_printed(text: str) -> None:
    if text:
        show_text("What it printed", text[:_MOST_PRINTED], most_lines=_MOST_PRINTED)
    if len(text) > _MOST_PRINTED:
        download("Download all that it printed", lambda: text, "stdout.txt", key="printed")


def _show_timing(bundle: Bundle, result: Result, timing: Timing) -> None:
    heading("Time")
    (low, high), samples = timing.quartiles_us, timing.samples_us
    usual = [us for us in samples if us <= high + 10 * (high - low)]
    if min(usual) < max(usual):
        heights = np.histogram(usual, _BINS)[0].tolist()
        show_histogram(heights, f"{min(usual):,.2f} µs", f"{max(usual):,.2f} µs")
    show_facts(report.figures(bundle, result))
    outliers = len(samples) - len(usual)
    show_notes(
        [
            f"the middle half took {low:,.2f} to {high:,.2f} µs, and all {min(samples):,.2f} "
            f"to {max(samples):,.2f} µs",
            f"not drawn, but counted: {outliers} far slower" * bool(outliers),
            f"from {timing.method}",
            *report.sources(result),
        ]
    )


def outputs_views(bundle: Bundle, result: Result) -> tuple[View, View]:
    """The picture of one output, with the choice of it; and its values."""
    outputs = {output.name: output for output in result.outputs}
    if not outputs:
        return (lambda _: None), (lambda _: None)
    maps = {
        name: packed(vars(heat_map(output)) | {"element": bundle.elements[name]})
        for name, output in outputs.items()
    }
    starts = {n: 0 if o.wrong is None else int(o.wrong.argmax()) for n, o in outputs.items()}
    usual = max(outputs, key=lambda name: outputs[name].wrong is not None)
    key = "output", *outputs

    def picture(views: Store) -> None:
        if len(outputs) > 1:
            names = {name: f"Output {name}" for name in outputs}
            choice(views, key, "Output", names, usual, label_visibility="collapsed")
        show_packed("heat", maps[views.get(key, usual)])

    def values(views: Store) -> None:
        name = views.get(key, usual)
        if (place := disclosure(views, "values", "Values")) is not None:
            with place:
                _show_values(views, outputs[name], starts[name])

    return picture, values


def _show_values(views: Store, output: Output, start: int) -> None:
    """A window on them, which opens at the first that is wrong."""
    values, width = output.values, row_length(output.values.shape)
    height, name = -(-values.size // width), (output.name, values.shape)

    def npy() -> bytes:
        np.save(data := io.BytesIO(), values)
        return data.getvalue()

    top = left = 0
    with row():
        if height > _TABLE_ROWS:
            top = number_field(views, ("row", name), "From row", start // width, height - 1)
        if width > _TABLE_COLUMNS:
            left = number_field(views, ("column", name), "From column", start % width, width - 1)
        download("Download .npy", npy, f"{file_stem(output.name)}.npy", key="npy")
    right, rows = min(left + _TABLE_COLUMNS, width), {}
    for number in range(top, min(top + _TABLE_ROWS, height)):
        span = slice(number * width + left, number * width + right)
        cells = texts(values.flat[span])
        wrong = [False] * len(cells) if output.wrong is None else output.wrong.flat[span].tolist()
        place = np.unravel_index(number, values.shape[:-1]) if values.ndim > 1 else [number * width]
        rows[", ".join(map(str, place))] = list(zip(cells, wrong, strict=True))
    columns = [f"{'+' * (values.ndim < 2)}{number}" for number in range(left, right)]
    show_values(f"The values of {output.name}", columns, rows)
