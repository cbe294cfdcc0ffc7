"""The parts of the page that run in the browser, so that a key press never waits for the server."""

import functools
import json
from collections.abc import Callable
from typing import Any

import streamlit as st

from explorer.web.assets import assets_of, script

_PORT = "workbench"


def _register(name: str, **assets: str) -> Callable[..., Any]:
    return st.components.v2.component(f"ir_explorer_{name}", **assets)  # pyright: ignore[reportAttributeAccessIssue]


def component(name: str) -> Callable[..., Any]:
    return _register(name, **vars(assets_of(name)))


def send_workbench() -> None:
    """Apart from its data, so that the browser keeps it: it is many times the size of a step."""
    _register("workbench_code", js=script("workbench/code"))(key="workbench_code", data=_looks())


@functools.cache
def _looks() -> bytes:
    assets = assets_of("workbench")
    return json.dumps({"html": assets.html, "css": assets.css}).encode()


def last_request() -> dict[str, Any]:
    """Streamlit repeats it at each rerun."""
    return (st.session_state.get(_PORT) or {}).get("ask") or {}


def send_answer(data: dict[str, object]) -> None:
    """As bytes, or Streamlit would search it for tables and write its JSON twice."""
    port = _register(_PORT, html='<div class="port"></div>', js=script("workbench/port"))
    packed = json.dumps(data, separators=(",", ":")).encode()
    port(key=_PORT, data=packed, on_ask_change=lambda: None)
