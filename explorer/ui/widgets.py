"""Widgets whose value outlives a rerun, or is the page's to set."""

import hashlib
from collections.abc import Callable, Collection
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
