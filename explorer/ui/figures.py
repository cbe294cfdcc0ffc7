"""Small tables of figures, the notes under them, and the download of times."""

import html
from collections.abc import Iterable, Mapping

import streamlit as st

from explorer.kernels.bundle import Bundle
from explorer.ui.text import file_stem


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def show_figures(rows: Mapping[str, Mapping[str, str]], corner: str = "") -> None:
    """A row for each label, and a column for each figure that some row has."""
    names = list({name: None for row in rows.values() for name in row})
    has_labels = any(rows)

    def cells(tag: str, label: str, texts: Iterable[str]) -> str:
        head = f"<th>{html.escape(label)}</th>" * has_labels
        return f"<tr>{head}{''.join(f'<{tag}>{html.escape(one)}</{tag}>' for one in texts)}</tr>"

    body = (cells("td", label, (row.get(n, "") for n in names)) for label, row in rows.items())
    st.html(f'<table class="figures">{cells("th", corner, names)}{"".join(body)}</table>')


def show_notes(notes: Iterable[str]) -> None:
    if text := " ".join(map(sentence, filter(None, notes))):
        st.html(f'<div style="font-size: 0.85rem; opacity: 0.7">{html.escape(text)}</div>')


def offer_csv(text: str, bundle: Bundle) -> None:
    name = f"{file_stem(bundle.kernel.name)}.times.csv"
    st.download_button("Download times as CSV", text, name, "text/csv", on_click="ignore")
