"""Work that goes on in the background, as a run may wait long for its turn."""

import threading
from collections.abc import Callable

import streamlit as st

from explorer.errors import EngineError, ExplorerError
from explorer.ui.figures import sentence
from explorer.ui.text import notice
from explorer.workers.pool import Progress

_REFRESH_SECONDS = 0.4


class _StoppedError(Exception):
    """Raised from a report of progress, which ends the worker or the connection."""


class Errand:
    def __init__(self, work: Callable[[Progress], object]) -> None:
        self.doing = "starting"
        self.outcome: object = None
        """What the work gave, or its error. None if it was stopped."""
        self.is_finished = self._is_stopped = False
        threading.Thread(target=self._work, args=[work], daemon=True).start()

    def _work(self, work: Callable[[Progress], object]) -> None:
        try:
            self.outcome = work(self._report)
        except ExplorerError as error:
            self.outcome = error
        except _StoppedError:
            pass
        except Exception as error:
            self.outcome = EngineError(f"internal error: {type(error).__name__}: {error}")
        self.is_finished = True

    def _report(self, words: str) -> None:
        if self._is_stopped:
            raise _StoppedError
        self.doing = words

    def stop(self) -> None:
        self._is_stopped, self.doing = True, "stopping"


@st.fragment(run_every=_REFRESH_SECONDS)
def show_progress(errand: Errand) -> None:
    if errand.is_finished:
        st.rerun()
    notice("info", sentence(errand.doing))
    st.button("Stop", key="stop_run", on_click=errand.stop)
