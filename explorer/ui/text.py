"""Show text that may be the user's. Streamlit's own messages would read it as Markdown."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import streamlit as st

from explorer.errors import ExplorerError
from explorer.ir.trace import Finding
from explorer.server.tools import public

Kind = Literal["error", "warning", "success", "info"]
"""A class in page.css."""


def notice(kind: Kind, text: str) -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="notice {kind}" role="{role}">{html.escape(public(text))}</div>')


def show_error(error: ExplorerError | Finding, kind: Kind = "error") -> None:
    notice(kind, (f"Line {error.line}: " if error.line else "") + error.message)


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def show_notes(notes: Iterable[str]) -> None:
    if text := " ".join(map(sentence, filter(None, notes))):
        st.html(f'<div style="font-size: 0.85rem; opacity: 0.7">{html.escape(text)}</div>')


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    body = "".join(f"<tr>{_cells('td', row)}</tr>" for row in rows)
    st.html(f'<div class="plain-table"><table><tr>{_cells("th", head)}</tr>{body}</table></div>')


def show_figures(rows: Mapping[str, Mapping[str, str]], corner: str = "") -> None:
    """A row for each label, and a column for each figure that some row has."""
    names = list({name: None for row in rows.values() for name in row})

    def line(tag: str, label: str, texts: Iterable[str]) -> str:
        return f"<tr>{_cells('th', [label] * any(rows))}{_cells(tag, texts)}</tr>"

    body = (line("td", label, (row.get(n, "") for n in names)) for label, row in rows.items())
    st.html(f'<table class="figures">{line("th", corner, names)}{"".join(body)}</table>')


def as_code(text: str) -> str:
    """For a widget's label."""
    return "`" + re.sub(r"[`\n]", " ", text) + "`"


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)
