"""Work that goes on in the background, as a run may wait long for its turn."""

import threading
from collections.abc import Callable

import streamlit as st

from explorer.errors import EngineError, ExplorerError
from explorer.ui.figures import sentence
from explorer.ui.text import notice
from explorer.workers.claims import CancelledError, Claim
from explorer.workers.pool import Progress

_REFRESH_SECONDS = 0.4


class Errand:
    def __init__(self, work: Callable[[Progress], object], claim: Claim) -> None:
        self.status = "starting"
        self.outcome: object = None
        """What the work gave, or its error. None if it was stopped."""
        self.is_finished = False
        self._claim = claim
        threading.Thread(target=self._work, args=[work], daemon=True).start()

    def _work(self, work: Callable[[Progress], object]) -> None:
        try:
            self.outcome = self._claim.run(work, self._report)
        except CancelledError:
            pass
        except ExplorerError as error:
            self.outcome = error
        except Exception as error:
            self.outcome = EngineError(f"internal error: {type(error).__name__}: {error}")
        self.is_finished = True

    def _report(self, words: str) -> None:
        self._claim.check()  # this ends a run over ssh, which no pool watches
        self.status = words

    def stop(self) -> None:
        self._claim.cancel()
        self.status = "stopping"


@st.fragment(run_every=_REFRESH_SECONDS)
def show_progress(errand: Errand) -> None:
    if errand.is_finished:
        st.rerun()
    notice("info", sentence(errand.status))
    st.button("Stop", key="stop_run", on_click=errand.stop)
