"""A run's device time and outputs."""

import html
import io
from collections.abc import Mapping

import numpy as np
import pandas as pd
import streamlit as st

from explorer.evaluate.findings import Hazard
from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle
from explorer.run import counts, report
from explorer.run.result import Opinion, Output, Result, Timing
from explorer.ui.text import (
    as_code,
    file_stem,
    notice,
    sentence,
    show_figures,
    show_notes,
)
from explorer.ui.views.counters import show_counters
from explorer.ui.widgets import chart_of, download

_MOST_CELLS, _MOST_LAUNCHES, _MOST_PRINTED = 64, 20, 200_000
_FIRST_HAZARDS, _MOST_HAZARDS = 3, 50
_TABLE_ROWS, _TABLE_COLUMNS = 512, 128


def _show_hazard(hazard: Hazard, label: str, lines: list[str]) -> None:
    message = hazard.message.removeprefix(f"a {hazard.kind}: ")
    content = f"<b>{hazard.kind}</b> " + html.escape(f"{label}: " * bool(label) + message)
    for line in sorted(filter(None, {hazard.line, hazard.other_line})):
        text = html.escape(counts.text_at(lines, line)[:200])
        content += f"<div><span>Line {line}</span> <code>{text}</code></div>"
    look, role = ("error", "alert") if hazard.fails else ("warning", "status")
    st.html(f'<div class="notice hazard {look}" role="{role}">{content}</div>')


def show_remarks(runs: Mapping[str, Result], source: str) -> None:
    """What the CPU has to say of runs, by their labels. A hazard that all have needs none."""
    results, lines = list(runs.values()), counts.source_lines(source)
    hazards = list(dict.fromkeys(hazard for result in results for hazard in result.warnings))
    hazards.sort(key=lambda hazard: not hazard.fails)

    def show(some: list[Hazard]) -> None:
        for hazard in some:
            labels = [label for label, result in runs.items() if hazard in result.warnings]
            _show_hazard(hazard, "" if len(labels) == len(runs) else labels[0], lines)

    show(hazards[:_FIRST_HAZARDS])
    if more := hazards[_FIRST_HAZARDS:]:
        with st.expander(f"{len(more)} more"):
            show(more[:_MOST_HAZARDS])
            show_notes([f"these are the first {_MOST_HAZARDS}" * (len(more) > _MOST_HAZARDS)])
    show_notes(dict.fromkeys(note for result in results for note in result.notes))
    if (opinion := results[-1].reference) and opinion.verdict == Opinion.UNCHECKED:
        show_notes([opinion.summary])
    elif opinion:
        kind = "success" if opinion.verdict == Opinion.AGREES else "warning"
        notice(kind, f"The result {opinion.summary}.")


def offer_csv(text: str, bundle: Bundle) -> None:
    name = f"{file_stem(bundle.kernel.name)}.times.csv"
    download("Download times as CSV", text, name, "text/csv")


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
        st.code(text[:_MOST_PRINTED], None, height="content" if text.count("\n") < 16 else 420)
    if len(text) > _MOST_PRINTED:
        download("Download all that it printed", text, "stdout.txt")


def show_result(bundle: Bundle, result: Result, label: str, source: str) -> None:
    untimed = "" if result.timing else f". {sentence(result.device.why_untimed)}"
    ran = sentence(f"what ran is {report.what_ran(bundle, result)}")
    notice("info", f"Ran on {result.device}{untimed or '.'} {ran}")
    for output in result.outputs:
        if output.check:
            notice("success" if output.check.matches else "error", f"{output.name}: {output.check}")
    show_remarks({label: result}, source)
    if result.counters:
        show_counters({"": result.counters}, source)
    if result.launches:
        _show_launches(result)
    elif result.timing:
        _show_timing(result.timing, result.device.is_gpu)
        if figures := report.figures(bundle, result):
            show_figures({"": figures})
            show_notes(report.sources(result))
    if result.timing:
        offer_csv(report.runs_csv({label: (bundle, result)}), bundle)
    if result.stdout:
        show_printed(result.stdout)
    elif not result.outputs:
        nothing = "program printed nothing" if bundle.program else "kernel changed no buffer"
        notice("warning", f"The {nothing}.")
    for index, output in enumerate(result.outputs):
        _show_output(output, index)


def _show_timing(timing: Timing, is_gpu: bool) -> None:
    figures, chart = st.columns([2, 3])
    low, high = timing.quartiles_us
    device = "GPU" if is_gpu else "CPU"
    figures.metric(f"Median time on the {device}", f"{timing.median_us:,.2f} µs")
    figures.caption(
        f"The middle half took {low:,.2f} to {high:,.2f} µs, and all {min(timing.samples_us):,.2f} "
        f"to {max(timing.samples_us):,.2f} µs. From {timing.method}."
    )
    histogram = {
        "x": {"field": "us", "bin": {"maxbins": 20}, "title": "µs for one launch"},
        "y": {"aggregate": "count", "title": "samples", "axis": {"tickMinStep": 1}},
    }
    usual = [us for us in timing.samples_us if us <= high + 10 * (high - low)]
    chart.vega_lite_chart(pd.DataFrame({"us": usual}), chart_of(170, {"type": "bar"}, histogram))
    if outliers := len(timing.samples_us) - len(usual):
        chart.caption(f"Not drawn: {outliers} far slower. The median and the spread count them.")


def _as_matrix(values: np.ndarray) -> np.ndarray:
    """A long vector is wrapped into rows, and leading dimensions are merged."""
    if values.ndim > 1:
        return values.reshape(-1, values.shape[-1])
    width = next((n for n in (256, 64, 16) if values.size % n == 0 and values.size >= n * n), None)
    return values.reshape(-1, width or values.size)


def _show_output(output: Output, index: int) -> None:
    values, matrix = output.values, _as_matrix(output.values)
    st.markdown(f"**Output** {as_code(output.name)}, {format_sizes(values.shape)} {values.dtype}")
    table, picture = st.columns(2)
    corner = matrix[:_TABLE_ROWS, :_TABLE_COLUMNS]
    corner = corner.astype("f4") if corner.dtype == "f2" else corner
    table.dataframe(pd.DataFrame(corner), height=300)
    if corner.shape != matrix.shape:
        table.caption(f"The first {format_sizes(corner.shape)}. The download has all.")

    def npy() -> bytes:
        np.save(data := io.BytesIO(), values)
        return data.getvalue()

    name = f"{file_stem(output.name)}.npy"
    table.download_button("Download .npy", npy, name, key=f"output_{index}", on_click="ignore")
    strides = [-(-size // _MOST_CELLS) for size in matrix.shape]
    rows, columns = np.mgrid[: matrix.shape[0] : strides[0], : matrix.shape[1] : strides[1]]
    shown = matrix[rows, columns].astype("f8").ravel()
    finite = np.where(np.isfinite(shown), shown, np.nan)
    cells = pd.DataFrame({"row": rows.ravel(), "column": columns.ravel(), "value": finite})
    axis = {"labelOverlap": True, "labelAngle": 0, "labelSeparation": 8}
    heat_map = {
        "x": {"field": "column", "type": "ordinal", "axis": axis},
        "y": {"field": "row", "type": "ordinal", "axis": axis},
        "color": {"field": "value", "type": "quantitative", "scale": {"scheme": "viridis"}},
    }
    picture.vega_lite_chart(cells, chart_of(340, {"type": "rect"}, heat_map))
    if max(strides) > 1:
        picture.caption(f"One row in {strides[0]} and one column in {strides[1]}.")
    if np.isnan(finite).any():
        picture.caption("Blank cells are NaN or infinite.")
