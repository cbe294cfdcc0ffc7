"""Widgets that several views use, and those whose value outlives a rerun or is the page's."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import streamlit as st

KEPT: dict[str, Any] = {"persist_state": "session"}
"""For a widget that keeps its value while its tab is closed."""


def key_for(name: str, *value: object) -> str:
    """A key that changes with the value that the page gives its widget. Under a fixed key, a rerun
    that the browser had already asked for would bring the old value back, as if newly chosen.
    For the same reason, a callback must do nothing once its key is out of date."""
    return f"{name}_{hashlib.sha256(repr(value).encode()).hexdigest()[:12]}"


def bound(name: str, shown: Callable[[], object], take: Callable[[Any], None]) -> dict[str, Any]:
    """For a widget with no label that shows what `shown` gives. `take` gets the user's changes."""
    key = key_for(name, shown())

    def changed() -> None:
        if key == key_for(name, shown()):
            take(st.session_state[key])

    return {"key": key, "on_change": changed, "label_visibility": "collapsed"}


def segments(label: str, options: Collection[str], default: str, **settings: Any) -> str:
    settings |= {"default": default, "label_visibility": "collapsed"}
    return st.segmented_control(label, list(options), required=True, **settings)


def download(label: str, data: Any, name: str, mime: str | None = None, **settings: Any) -> None:
    """A click does not run the page's script again."""
    st.download_button(label, data, name, mime, on_click="ignore", **settings)


def chart_of(height: int, mark: Mapping[str, str], encoding: object) -> dict[str, object]:
    """In Vega-Lite, with a tooltip on each mark."""
    return {"height": height, "mark": {**mark, "tooltip": True}, "encoding": encoding}
