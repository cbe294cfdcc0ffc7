import shutil

import pytest

from explorer.lessons.catalogue import read_lesson
from tests.support import DATA


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DATA / "lessons-format1", tmp_path / "mine")


@pytest.fixture
def edited(folder):
    """The frozen lesson, with one change to its text or its IR."""

    def edit(old="", new="", file="first.md"):
        text = (folder / file).read_text()
        assert old in text
        (folder / file).write_text(text.replace(old, new, 1))
        return read_lesson(folder / "first.md")

    return edit
