"""Pick a lesson, and hand it to the stepper."""

import functools
import re
from pathlib import Path

import streamlit as st

from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.lessons.catalogue import Catalogue, find_lessons
from explorer.lessons.fields import fields_of
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.shipped import LESSONS
from explorer.ui.state import State
from explorer.ui.text import notice
from explorer.ui.widgets import key_for

_OTHER_SOURCE_SECONDS = 5.0
"""What a student pastes may take long. The text then goes only as far as the steps have come."""


def _catalogue() -> Catalogue:
    """Read again when a file changes, and not for each student of a class."""
    folders = tools.lesson_folders()
    paths = (path for folder in (*folders, LESSONS) for path in Path(folder).glob("*.[mM]*"))
    return _read(folders, frozenset(map(tools.file_version, paths)))


@functools.lru_cache(1)
def _read(folders: tuple[str, ...], _versions: object) -> Catalogue:
    return find_lessons(folders)


def show_lesson_picker(state: State) -> None:
    # Under a new key the popover is a new one, and so closes when a lesson has been picked.
    key = key_for("lessons", state.starts)
    picker = st.popover("Lessons", icon=":material/school:", key=key, on_change="rerun")
    if not picker.open:
        return
    catalogue = _catalogue()
    with picker, st.container(key="lesson_list"):
        for mistake in catalogue.mistakes:
            place = Path(mistake.file).name + (f", line {mistake.line}" if mistake.line else "")
            notice("warning", f"{place}: {mistake.message}")
        for lesson in catalogue.lessons:
            label = f"**{_literal(lesson.title)}**  \n{_literal(lesson.summary)}"
            key, pick = key_for("lesson", lesson.name), functools.partial(_pick, state, lesson.name)
            st.button(label, key, type="tertiary", width="stretch", on_click=pick)


def _pick(state: State, name: str) -> None:
    open_lesson(state, name)
    state.start_again()


def _literal(text: str) -> str:
    """A label is Markdown. The joiner keeps Streamlit's own `:icon:` and arrows from forming."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"\\{mark[0]}\u2060", text)


def open_lesson(state: State, name: str) -> bool:
    """Returns whether there is such a lesson. Its text is about the built-in engine alone."""
    if lesson := _catalogue().find(name):
        state.load(lesson.source, parse_pipeline(lesson.pipeline))
        state.lesson, state.shipped_source, state.engine = name, lesson.source, BUILT_IN
    return lesson is not None


def lesson_fields(state: State, opened: OpenTrace) -> dict[str, object] | None:
    if state.lesson is None:
        return None
    catalogue = _catalogue()
    if not (lesson := catalogue.find(state.lesson)):
        return None
    opened.wait(None if opened.source == lesson.source else _OTHER_SOURCE_SECONDS)
    return fields_of(lesson, opened.trace(), catalogue.after(lesson))
