"""Show text that may be the user's. Streamlit's own messages would read it as Markdown."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import streamlit as st

from explorer.errors import ExplorerError
from explorer.ir.trace import Finding
from explorer.server.tools import public

Kind = Literal["error", "warning", "success", "info"]
"""A class in views.css."""
_MOST_LINES = 400
_DIFF_LOOKS = {"+": "added", "-": "removed", "@": "place"}


@dataclass(frozen=True)
class Tile:
    """The answer that a view opens on."""

    kind: Kind | Literal["plain"]
    title: str
    lines: Sequence[str]
    subject: str = ""


def notice(kind: Kind, text: str) -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="notice {kind}" role="{role}">{html.escape(public(text))}</div>')


def show_error(error: ExplorerError | Finding, kind: Kind = "error") -> None:
    notice(kind, (f"Line {error.line}: " if error.line else "") + error.message)


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def _tag(name: str, text: str, look: str = "") -> str:
    return f'<{name} class="{look}">{html.escape(text)}</{name}>'


def _scrolling(label: str, content: str, look: str = "") -> None:
    attributes = f'tabindex="0" role="group" aria-label="{html.escape(label)}"'
    st.html(f'<div class="scrolling {look}" {attributes}>{content}</div>')


def heading(text: str) -> None:
    st.html(_tag("h2", text, "heading"))


def show_notes(notes: Iterable[str]) -> None:
    if text := " ".join(map(sentence, filter(None, notes))):
        st.html(_tag("div", text, "notes"))


def show_working(words: str) -> None:
    st.html(f'<div class="working" role="status">{html.escape(public(words))}</div>')


def show_blank(title: str, lines: Iterable[str]) -> None:
    """For a view that has nothing to show."""
    body = "".join(_tag("p", public(line)) for line in lines)
    st.html(f'<div class="blank">{_tag("b", title)}{body}</div>')


def show_tiles(*tiles: Tile) -> None:
    def drawn(tile: Tile) -> str:
        lines = "".join(_tag("p", public(line)) for line in tile.lines)
        subject = _tag("small", tile.subject) * bool(tile.subject)
        return f'<div class="tile {tile.kind}">{subject}{_tag("b", tile.title)}{lines}</div>'

    st.html(f'<div class="tiles" role="status">{"".join(map(drawn, tiles))}</div>')


def show_text(label: str, text: str, is_diff: bool = False, most_lines: int = _MOST_LINES) -> None:
    lines = text.splitlines()
    if len(lines) > most_lines:
        lines[most_lines:] = [f"... and {len(lines) - most_lines} more lines"]
    if is_diff:
        body = "".join(_tag("span", line, _DIFF_LOOKS.get(line[:1], "")) for line in lines)
    else:
        body = _tag("span", "\n".join(lines))
    _scrolling(label, f"<pre>{body}</pre>", "text")


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(_tag(tag if text else "td", text) for text in texts)


def _show_table(look: str, head: Sequence[str], rows: Iterable[str]) -> None:
    content = f'<table class="{look}"><tr>{_cells("th", head)}</tr>{"".join(rows)}</table>'
    _scrolling(", ".join(filter(None, head)), content)


def table(head: Sequence[str], rows: Iterable[Sequence[str]], current: int = -1) -> None:
    marks = {current: ' aria-current="true"'}
    body = (f"<tr{marks.get(at, '')}>{_cells('td', row)}</tr>" for at, row in enumerate(rows))
    _show_table("plain-table", head, body)


def bar_table(head: Sequence[str], rows: Sequence[tuple[Sequence[str], float]]) -> None:
    """Each row has an amount, which is drawn as a bar behind its first cell."""
    most = max((amount for _, amount in rows), default=0) or 1
    body = (f'<tr style="--share: {n / most:.1%}">{_cells("td", row)}</tr>' for row, n in rows)
    _show_table("figures bars", head, body)


def show_figures(rows: Mapping[str, Mapping[str, str]], corner: str = "") -> None:
    """A row for each label, and a column for each figure that some row has."""
    if names := list({name: None for row in rows.values() for name in row}):
        body = (
            f"<tr>{_tag('th', label)}{_cells('td', (row.get(name, '') for name in names))}</tr>"
            for label, row in rows.items()
        )
        _show_table("figures", [corner, *names], body)


def show_facts(facts: Mapping[str, str]) -> None:
    if body := "".join(
        f"<div>{_tag('dt', n)}{_tag('dd', fact)}</div>" for n, fact in facts.items()
    ):
        st.html(f'<dl class="facts">{body}</dl>')


def show_histogram(heights: Sequence[int], low: str, high: str) -> None:
    bars = "".join(f'<i style="height: {height / max(heights):.0%}"></i>' for height in heights)
    label = html.escape(f"The samples, from {low} to {high}")
    ends = _tag("span", low) + _tag("span", high)
    st.html(f'<div class="histogram" role="img" aria-label="{label}"><div>{bars}</div>{ends}</div>')


def show_values(
    label: str, columns: Sequence[str], rows: Mapping[str, Sequence[tuple[str, bool]]]
) -> None:
    """Each value comes with whether it is wrong."""
    body = ""
    for name, row in rows.items():
        cells = (_tag("td", text, "wrong" * is_wrong) for text, is_wrong in row)
        body += f"<tr>{_tag('th', name)}{''.join(cells)}</tr>"
    head = _cells("th", ["", *columns])
    _scrolling(label, f'<table class="values"><tr>{head}</tr>{body}</table>', "text")


def as_code(text: str) -> str:
    """For a widget's label."""
    return "`" + re.sub(r"[`\n]", " ", text) + "`"


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)
