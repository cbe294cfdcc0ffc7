"""The editor and the stepper run in the browser, so a key press never waits for the server."""

import functools
import json
from collections.abc import Callable
from typing import Any

import streamlit as st

from explorer.web.assets import assets_of, script


def _register(name: str, **assets: str) -> Callable[..., Any]:
    return st.components.v2.component(f"ir_explorer_{name}", **assets)  # pyright: ignore[reportAttributeAccessIssue]


def component(name: str) -> Callable[..., Any]:
    return _register(name, **vars(assets_of(name)))


def send_stepper_code() -> None:
    """Apart from its data, so that the browser keeps it: it is ten times the size of a step."""
    _register("stepper_code", js=script("stepper/code"))(key="stepper_code", data=_stepper_looks())


@functools.cache
def _stepper_looks() -> bytes:
    assets = assets_of("stepper")
    return json.dumps({"html": assets.html, "css": assets.css}).encode()


def send_to_stepper(key: str, data: dict[str, Any]) -> None:
    """As bytes, or Streamlit would search it for tables and write its JSON twice."""
    port = _register("stepper", html='<div class="port"></div>', js=script("stepper/port"))
    packed = json.dumps(data, separators=(",", ":")).encode()
    port(key=key, data=packed, on_ask_change=lambda: None)
