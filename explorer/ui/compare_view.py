"""Two pipelines, or two engines, on one input."""

from explorer.ui.job import TraceJob
from explorer.ui.state import State


def show_compare(state: State, job: TraceJob) -> None:
    """Not built yet."""
