"""The step on screen as a command and as a test."""

from explorer.ui.job import TraceJob
from explorer.ui.state import State


def show_command(state: State, job: TraceJob, step: int) -> None:
    """Not built yet."""


def show_export(state: State, job: TraceJob, step: int) -> None:
    """Not built yet."""
