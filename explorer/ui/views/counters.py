"""Counters on the lines of the source."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from explorer.evaluate.findings import Counters
from explorer.pictures.banks import banks_of
from explorer.run import counts
from explorer.ui.components import component
from explorer.ui.text import show_figures, show_notes
from explorer.ui.widgets import key_for

_MOST_PICTURES = 200
_MOST_CHARACTERS = 300


def show_counters(runs: Mapping[str, Sequence[Counters]], source: str) -> None:
    """Of one run with an empty label, or of several by their labels."""
    measures = counts.used(*runs.values())
    totals = {label: counts.total(counters) for label, counters in runs.items()}
    excesses = [sum(map(measure.excess, totals.values())) for measure in measures]
    data = {
        "lines": [line[:_MOST_CHARACTERS] for line in counts.source_lines(source.rstrip())[1:]],
        "runs": [{"label": label, "lines": _by_line(counters)} for label, counters in runs.items()],
        "measures": [asdict(m) | {"hasBanks": m.count == "shared_wavefronts"} for m in measures],
        "first": excesses.index(max(excesses)),
    }
    component("counters")(key="counters", data=data | {"id": key_for("counters", source, runs)})
    show_figures({label: {m.title: m.text(t) for m in measures} for label, t in totals.items()})
    show_notes([f"totals of the whole run; {counts.NO_TIME}"])


def _by_line(counters: Sequence[Counters]) -> dict[str, object]:
    lines = {}
    for rank, each in enumerate(counts.worst_first(counters)):
        conflict = each.conflict if rank < _MOST_PICTURES else None
        banks = conflict and conflict.wavefronts > conflict.ideal and asdict(banks_of(conflict))
        fields = {name: getattr(each, name) for name in ("line", *counts.COUNTS)}
        lines[str(each.line)] = fields | {"banks": banks}
    return lines
