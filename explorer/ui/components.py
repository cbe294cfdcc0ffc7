"""The editor and the stepper run in the browser, so a key press never waits for the server."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

STATIC = Path(__file__).parent / "static"

_MORE_STYLES = {"stepper": ("inspector",)}
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    if name not in found:
        text = (STATIC / name).read_text(encoding="utf-8")
        for imported in _IMPORT.findall(text):
            _modules(imported, found)
        found[name] = _IMPORT.sub("", text)
    return found


@functools.cache
def _assets(name: str) -> dict[str, str]:
    """A component takes one script, so its modules are joined, each after those it imports."""
    sheets = "code", name, *_MORE_STYLES.get(name, ())
    styles = ((STATIC / f"{sheet}.css").read_text(encoding="utf-8") for sheet in sheets)
    return {
        "html": (STATIC / f"{name}.html").read_text(encoding="utf-8"),
        "css": "\n".join(styles),
        "js": "\n".join(_modules(f"{name}.js", {}).values()),
    }


def component(name: str) -> Callable[..., Any]:
    assets = _assets(name)
    return st.components.v2.component(  # pyright: ignore[reportAttributeAccessIssue]
        f"ir_explorer_{name}", html=assets["html"], css=assets["css"], js=assets["js"]
    )
