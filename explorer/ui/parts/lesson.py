"""List the lessons, open one, and match its pages to the trace."""

import functools
from pathlib import Path

from explorer.errors import InputError
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.lessons.catalogue import Catalogue, find_lessons
from explorer.lessons.fields import fields_of
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.shipped import LESSONS
from explorer.ui.state import State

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


def lesson_list(state: State) -> dict[str, object]:
    catalogue = _catalogue()
    mistakes = (
        Path(each.file).name + f", line {each.line}" * bool(each.line) + f": {each.message}"
        for each in catalogue.mistakes
    )
    return {
        "mistakes": list(map(tools.public, mistakes)),
        "lessons": [(each.name, each.title, each.summary) for each in catalogue.lessons],
    }


def choose(state: State, name: str | None) -> None:
    """With no name, the lesson is left, and its IR stays."""
    if name is None:
        state.lesson = None
        state.start_again(step=state.view.step)
    elif not open_lesson(state, name):
        raise InputError(f"this server has no lesson named '{name[:80]}'")


def has_lesson(name: str) -> bool:
    return _catalogue().find(name) is not None


def open_lesson(state: State, name: str) -> bool:
    """Returns whether there is such a lesson. Its text is about the built-in engine alone."""
    if lesson := _catalogue().find(name):
        state.load(lesson.source, parse_pipeline(lesson.pipeline))
        state.lesson, state.engine = name, BUILT_IN
        state.start_again(code="", tab="", pane="")
    return lesson is not None


def lesson_fields(state: State, opened: OpenTrace) -> dict[str, object] | None:
    if state.lesson is None:
        return None
    catalogue = _catalogue()
    if not (lesson := catalogue.find(state.lesson)):
        return None
    opened.wait(None if opened.source == lesson.source else _OTHER_SOURCE_SECONDS)
    return fields_of(lesson, opened.trace(), catalogue.after(lesson))
