"""All that the page remembers for one visitor."""

import os
from dataclasses import dataclass

import streamlit as st

from explorer import limits
from explorer.errors import ExplorerError
from explorer.passes import DEFAULT_PIPELINE, Pipeline, format_pipeline, parse_pipeline
from explorer.shipped import SOURCE_VARIABLE, Sample, samples
from explorer.ui.job import TraceJob


@dataclass
class State:
    source: str = ""
    pipeline: Pipeline = ()
    sample: str | None = None
    revision: int = 0
    """Counts the times that the page, not the user, set the editor's text."""
    set_aside: tuple[str, Pipeline] | None = None
    """The user's own work, which a sample or an upload replaced."""
    input_problem: ExplorerError | None = None
    pipeline_problem: ExplorerError | None = None
    marked: ExplorerError | None = None
    """The error that the editor was last given."""
    _job: TraceJob | None = None

    def load(self, source: str, pipeline: Pipeline, sample: str | None = None) -> None:
        if self.sample is None and self.source.strip() and self.source != source:
            self.set_aside = self.source, self.pipeline
        self.source, self.pipeline, self.sample = source, pipeline, sample
        self.input_problem = self.pipeline_problem = None
        self.revision += 1

    def load_sample(self, sample: Sample) -> None:
        self.load(sample.source, parse_pipeline(sample.pipeline), sample.name)

    def job(self) -> TraceJob:
        wanted = self.source, format_pipeline(self.pipeline)
        if self._job is None or (self._job.source, self._job.pipeline) != wanted:
            if self._job:
                self._job.cancel()
            self._job = TraceJob(*wanted)
        return self._job


def current_state() -> State:
    if "explorer" not in st.session_state:
        st.session_state["explorer"] = state = State()
        if descriptor := os.environ.get(SOURCE_VARIABLE):
            source = os.pread(int(descriptor), limits.SOURCE_BYTES, 0).decode()
            state.load(source, parse_pipeline(DEFAULT_PIPELINE))
        else:
            state.load_sample(samples()[0])
    return st.session_state["explorer"]
