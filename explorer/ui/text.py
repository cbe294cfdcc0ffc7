"""Show text that may be the user's. Streamlit's own messages would read it as Markdown."""

import hashlib
import html
import re
from collections.abc import Iterable, Sequence
from typing import Literal

import streamlit as st

from explorer.errors import ExplorerError
from explorer.server.tools import public


def notice(kind: Literal["error", "warning", "success", "info"], text: str) -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="notice {kind}" role="{role}">{html.escape(public(text))}</div>')


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    st.html(f'<div class="plain-table"><table>{row("th", head)}{body}</table></div>')


def show_error(error: ExplorerError) -> None:
    notice("error", (f"Line {error.line}: " if error.line else "") + error.message)


def as_code(text: str) -> str:
    """For a widget's label."""
    return "`" + re.sub(r"[`\n]", " ", text) + "`"


def key_for(name: str, *value: object) -> str:
    """A key that changes with the value that the page gives its widget. Under a fixed key, a rerun
    that the browser had already asked for would bring the old value back, as if newly chosen.
    For the same reason, a callback must do nothing once its key is out of date."""
    return f"{name}_{hashlib.sha256(repr(value).encode()).hexdigest()[:12]}"


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)
