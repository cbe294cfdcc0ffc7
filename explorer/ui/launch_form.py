"""The fields that choose a kernel and its launch."""

from typing import Any

import streamlit as st

from explorer import limits
from explorer.ui.launch_fields import Field
from explorer.ui.launching import BY_VALUE, Offer, Setup
from explorer.ui.settings import Settings, Upload
from explorer.ui.text import show_notes
from explorer.ui.widgets import choice, key_for, row, switch, text_field

_FILLS = {
    "random": "seeded random",
    "ramp": "a ramp: 0, 1, 2, ...",
    "zeros": "zeros",
    "value": "one number",
    "file": "a .npy file",
}
_ABOUT_OPEN = (
    "a pointer takes a number, where 0 is null; or data, as random 128x64xf16, ramp 8xi32 or zeros "
    "4x4xf32; or file. Add box=64x64 swizzle=128 for a tensor map"
)


def choose_kernel(settings: Settings, offer: Offer, **look: Any) -> None:
    if len(offer.names) > 1:
        names = {name: name for name in offer.names}
        choice(settings.launch, offer.names, "Kernel", names, offer.usual, **look)


def choose_tensor_maps(settings: Settings, setup: Setup) -> None:
    if setup.has_tensor_maps:
        switch(settings.launch, BY_VALUE, "Tensor maps by value")


def show_fields(settings: Settings, setup: Setup) -> None:
    for fields in filter(None, setup.form.rows):
        with row():
            for field in fields:
                _show_field(settings, field)
    has_pointer = any(p.kind == "pointer" for kernel in setup.kernels for p in kernel.parameters)
    is_sized = setup.form.launch.sizes and not setup.form.problems
    stuck = setup.form.launch.set_by_hand() if is_sized else ()
    show_notes(
        [
            _ABOUT_OPEN * bool(has_pointer and setup.kernel),
            *(f"{part} is set by hand, and follows no size" for part in stuck),
        ]
    )


def reset(settings: Settings, setup: Setup) -> None:
    """An upload stays, to be chosen again."""
    for key in setup.form.keys:
        if not isinstance(settings.launch.get(key), Upload):
            settings.launch.pop(key, None)


def _show_field(settings: Settings, field: Field) -> None:
    if field.kind == "fill":
        choice(settings.launch, field.key, field.label, _FILLS, field.default)
    elif field.kind == "file":
        _show_upload(settings, field)
    else:
        is_fixed = field.kind == "fixed"
        text_field(settings.launch, field.key, field.label, field.default, disabled=is_fixed)


def _show_upload(settings: Settings, field: Field) -> None:
    """The widget is emptied once we hold its file, so there is one place that says what is used."""
    uploads = settings.views.get("uploads", 0)
    key = key_for("upload", field.key, uploads)

    def take() -> None:
        if file := st.session_state.get(key):
            most = limits.UPLOADS_KEPT * st.get_option("server.maxUploadSize") * 2**20
            settings.keep_upload(field.key, Upload(file.name, file.getvalue()), most)
            settings.views["uploads"] = uploads + 1

    with st.container(gap=None):
        st.file_uploader(field.label, "npy", key=key, on_change=take)
        if upload := settings.launch.get(field.key):
            show_notes([f"using {upload.name}, of {len(upload.data):,} bytes"])
