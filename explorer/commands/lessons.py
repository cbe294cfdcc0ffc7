"""A teacher's folders, as the command line names them."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from explorer.commands import terminal
from explorer.errors import UsageError

if TYPE_CHECKING:
    from explorer.lessons.catalogue import Catalogue


def catalogue_in(folders: Sequence[str]) -> "Catalogue":
    """With no folder, the shipped lessons."""
    # Slow to load, and `serve` seldom needs it.
    from explorer.lessons.catalogue import Catalogue, find_lessons

    for folder in folders:
        if os.path.isfile(folder):
            raise UsageError(f"{folder} is a file; give the folder that holds the lessons")
        if not os.path.isdir(folder):
            raise UsageError(f"there is no folder {folder}")
        if find_lessons([folder], with_shipped=False) == Catalogue((), ()):
            raise UsageError(f"{folder} has no lesson; a lesson is NAME.md beside NAME.mlir")
    return find_lessons(folders, with_shipped=not folders)


def check_folders(folders: Sequence[str]) -> None:
    """Reads the lessons, and traces none."""
    if folders and (mistakes := catalogue_in(folders).mistakes):
        for mistake in mistakes[:-1]:
            terminal.say(mistake.located(mistake.file))
        raise mistakes[-1]
