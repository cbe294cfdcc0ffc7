"""What `run` prints of its counters."""

from collections.abc import Sequence
from dataclasses import dataclass

from explorer.commands.outputs.run_output import table
from explorer.evaluate.findings import Counters
from explorer.run import counts
from explorer.run.counts import Change, Measure

_MOST_LINES, _MOST_CHARACTERS = 10, 60
_NO_LINE = "(of no line: addresses, constants, and what LLVM moved)"


def _quoted(lines: list[str], line: int) -> str:
    text = "".join(filter(str.isprintable, counts.text_at(lines, line))) if line else _NO_LINE
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 3]}..."


def _none(reason: str) -> str:
    return f"\ncounters: none, as {reason}\n" if reason else ""


def text(counters: Sequence[Counters], source: str, why_none: str) -> str:
    if not counters:
        return _none(why_none)
    lines, measures = counts.source_lines(source), counts.used(counters)
    worst = counts.worst_first(counters)[:_MOST_LINES]

    def cells(each: Counters) -> list[str]:
        return [measure.text(each) if measure.of(each) else "" for measure in measures]

    rows = [["Line", *(measure.title for measure in measures), "Source" * bool(source)]]
    rows += [[str(each.line or "-"), *cells(each), _quoted(lines, each.line)] for each in worst]
    rows.append(["all", *cells(counts.total(counters)), ""])
    conflicts = [
        f"line {each.line or '-'} has a bank conflict: its worst request takes "
        f"{each.conflict.wavefronts} wavefronts, where {each.conflict.ideal} would do"
        for each in worst
        if each.conflict and each.conflict.wavefronts > each.conflict.ideal
    ]
    which = "the worst first" if len(worst) == len(counters) else f"the worst {len(worst)}"
    head = f"counters of {len(counters)} lines, {which}; {counts.NO_TIME}"
    return "\n".join(["", head, *table(rows), *conflicts, ""])


@dataclass(frozen=True)
class Compared:
    """Before and after."""

    runs: tuple[Sequence[Counters], Sequence[Counters]]
    sources: tuple[str, str]

    @property
    def _lines(self) -> tuple[list[str], list[str]]:
        return counts.source_lines(self.sources[0]), counts.source_lines(self.sources[1])

    def fields(self) -> object:
        def plain(counters: Counters | None, *more: str) -> object:
            return counters and {name: getattr(counters, name) for name in (*more, *counts.COUNTS)}

        if not all(self.runs):
            return None
        before, after = (plain(counts.total(counters)) for counters in self.runs)
        lines = [
            {"before": plain(change.before, "line"), "after": plain(change.after, "line")}
            for change in counts.changes(self.runs, self._lines)
        ]
        return {"before": before, "after": after, "lines": lines}

    def text(self, why_none: str) -> str:
        if not all(self.runs):
            return _none(why_none or "only one of the two ran as PTX" * any(self.runs))
        totals = list(map(counts.total, self.runs))
        rows = [[m.title, *map(m.text, totals)] for m in counts.used(*self.runs)]
        said = ["", f"counters; {counts.NO_TIME}", *table([["", "before", "after"], *rows])]
        changes = counts.changes(self.runs, lines := self._lines)
        if not changes:
            return "\n".join([*said, "no line's counters differ", ""])
        shown = changes[:_MOST_LINES]
        measures = [m for m in counts.MEASURES if any(_arrow(m, change) for change in shown)]
        rows = [["Line", *(measure.title for measure in measures), "Source" * any(self.sources)]]
        for change in shown:
            old, new = change.sides
            place = _quoted(lines[1], new.line) if change.after else _quoted(lines[0], old.line)
            rows.append([self._number(change), *(_arrow(m, change) for m in measures), place])
        more = len(changes) - len(shown)
        return "\n".join([*said, "", *table(rows), *[f"and {more} more"] * bool(more), ""])

    def _number(self, change: Change) -> str:
        old, new = (str(side.line or "-") for side in change.sides)
        if self.sources[0] == self.sources[1] or old == new:
            return new if change.after else old
        return (
            f"{old} -> {new}"
            if change.before and change.after
            else (f"{new} after" if change.after else f"{old} before")
        )


def _arrow(measure: Measure, change: Change) -> str:
    old, new = map(measure.of, change.sides)
    return f"{old:,} -> {new:,}" if old != new else ""
