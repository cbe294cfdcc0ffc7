"""Show text that may be the user's. Streamlit's own messages would read it as Markdown."""

import html
import re
from typing import Literal

import streamlit as st

from explorer.errors import ExplorerError


def notice(kind: Literal["error", "warning", "success", "info"], text: str) -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="notice {kind}" role="{role}">{html.escape(text)}</div>')


def show_error(error: ExplorerError) -> None:
    notice("error", (f"Line {error.line}: " if error.line else "") + error.message)


def as_code(text: str) -> str:
    """For a widget's label."""
    return "`" + re.sub(r"[`\n]", " ", text) + "`"


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)
