"""Counters on the lines of the source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from explorer.evaluate.findings import Counters
from explorer.pictures.banks import banks_of
from explorer.run import counts
from explorer.ui.text import heading, show_figures, show_notes
from explorer.ui.widgets import packed, show_packed

_MOST_PICTURES = 200
_MOST_CHARACTERS = 300


def counters_view(runs: Mapping[str, Sequence[Counters]], source: str) -> Callable[[], None]:
    """Of one run with an empty label, or of several by their labels."""
    if not runs:
        return lambda: None
    lines = counts.source_lines(source)
    numbers = sorted({each.line for counters in runs.values() for each in counters} - {0})
    measures = counts.used(*runs.values())
    totals = {label: counts.total(counters) for label, counters in runs.items()}
    excesses = [sum(map(measure.excess, totals.values())) for measure in measures]
    data = {
        "lines": [(number, counts.text_at(lines, number)[:_MOST_CHARACTERS]) for number in numbers],
        "runs": [{"label": label, "lines": _by_line(counters)} for label, counters in runs.items()],
        "measures": [asdict(m) | {"hasBanks": m.count == "shared_wavefronts"} for m in measures],
        "first": excesses.index(max(excesses)),
    }
    figures = {
        m.title: {label or "Total": m.text(t) for label, t in totals.items()} for m in measures
    }
    sent = packed(data)

    def show() -> None:
        heading("Counters")
        show_packed("counters", sent)
        show_figures(figures, "Whole run")
        show_notes([counts.NO_TIME])

    return show


def _by_line(counters: Sequence[Counters]) -> dict[str, object]:
    lines = {}
    for rank, each in enumerate(counts.worst_first(counters)):
        conflict = each.conflict if rank < _MOST_PICTURES else None
        banks = conflict and conflict.wavefronts > conflict.ideal and asdict(banks_of(conflict))
        fields = {name: getattr(each, name) for name in ("line", *counts.COUNTS)}
        lines[str(each.line)] = fields | {"banks": banks}
    return lines
