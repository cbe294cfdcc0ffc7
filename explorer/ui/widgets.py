"""Widgets that several views use, and those whose value outlives a rerun or is the page's."""

import hashlib
import json
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Literal

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explorer.server.tools import public
from explorer.ui.components import component
from explorer.ui.settings import Store


def key_for(name: str, *value: object) -> str:
    """A key that changes with the value that the page gives its widget. Under a fixed key, a rerun
    that the browser had already asked for would bring the old value back, as if newly chosen.
    For the same reason, a callback must do nothing once its key is out of date."""
    return f"{name}_{hashlib.sha256(repr(value).encode()).hexdigest()[:12]}"


def held(name: Hashable, value: object, take: Callable[[Any], object]) -> dict[str, Any]:
    """For a widget that shows a value of ours. Its key changes only when the page changes that
    value, and not when the user does, who would lose the focus."""
    shown = st.session_state.setdefault("held", {})
    last, turn = shown.get(name, (value, 0))
    shown[name] = value, (turn := turn + (last != value))
    key = key_for("held", name, turn)

    def changed() -> None:
        if shown[name][1] == turn:
            shown[name] = st.session_state[key], turn
            take(st.session_state[key])

    return {"key": key, "on_change": changed}


def _stored(
    store: Store, name: Hashable, value: object, default: object, place: str = ""
) -> dict[str, Any]:
    def take(new: object) -> None:
        store[name] = new
        if new == default:
            del store[name]

    return held((name, place), value, take)


def text_field(store: Store, name: Hashable, label: str, default: str, **look: Any) -> None:
    text = store.get(name, default)
    st.text_input(label, text, **_stored(store, name, text, default), **look)


def number_field(store: Store, name: Hashable, label: str, default: int, most: int) -> int:
    number = min(store.get(name, default), most)
    st.number_input(label, 0, most, number, **_stored(store, name, number, default, str(most)))
    return number


def choice(
    store: Store, name: Hashable, label: str, titles: Mapping[str, str], default: str, **look: Any
) -> str:
    """A choice that is not on offer now is kept for when it is."""
    chosen = store[name] if store.get(name) in titles else default
    binding = _stored(store, name, chosen, default, repr(list(titles)))
    st.selectbox(label, titles, list(titles).index(chosen), titles.__getitem__, **binding, **look)
    return chosen


def switch(store: Store, name: Hashable, label: str, place: str = "") -> None:
    is_on = store.get(name, False)
    st.checkbox(label, is_on, **_stored(store, name, is_on, False, place))


def disclosure(store: Store, name: Hashable, label: str) -> DeltaGenerator | None:
    """None while it is closed, so that what it holds costs nothing then."""
    is_open = store.get(name, False)
    binding = _stored(store, name, is_open, False)
    # Not by `expanded`: another one, or another label, would rebuild it and drop the focus.
    st.session_state.setdefault(binding["key"], is_open)
    place = st.expander(label, type="compact", **binding)
    return place if is_open else None


def row(alignment: Literal["bottom", "center"] = "bottom") -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment=alignment, gap="xsmall")


def show_command(line: str) -> None:
    st.code(public(line), None, wrap_lines=True)


def packed(fields: Mapping[str, object]) -> bytes:
    """For `common/packed.js`, which reads no further than the digest if it has that already."""
    data = json.dumps(fields, separators=(",", ":")).encode()
    return hashlib.sha256(data).hexdigest().encode() + data


def show_packed(name: str, data: bytes) -> None:
    component(name)(key=name, data=data)


def download(label: str, data: Any, name: str, mime: str | None = None, **settings: Any) -> None:
    """A click does not run the page's script again."""
    st.download_button(label, data, name, mime, on_click="ignore", **settings)


def chart_of(height: int, mark: Mapping[str, str], encoding: object) -> dict[str, object]:
    """In Vega-Lite, with a tooltip on each mark."""
    return {"height": height, "mark": {**mark, "tooltip": True}, "encoding": encoding}
