"""All that the page remembers for one visitor."""

import contextlib
import functools
import os
from dataclasses import dataclass

import streamlit as st

from explorer import limits
from explorer.errors import ExplorerError
from explorer.intake.text import split_cases
from explorer.passes import DEFAULT_PIPELINE, Pipeline, format_pipeline, parse_pipeline
from explorer.shipped import SOURCE_VARIABLE, Sample, samples
from explorer.syntax import code_only
from explorer.trace import Finding
from explorer.ui.job import TraceJob


@functools.lru_cache(8)
def _cases(source: str) -> list[str]:
    with contextlib.suppress(ExplorerError):  # the trace will say what is wrong
        if "-----" in source and len(cases := split_cases(source)) > 1:
            return [case for case in cases if code_only(case).strip()] or [source]
    return [source]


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
    case: int = 0
    marked: tuple[Finding, ...] = ()
    """What the editor was last given."""
    _job: TraceJob | None = None

    def load(self, source: str, pipeline: Pipeline, sample: str | None = None) -> None:
        if self.sample is None and self.source.strip() and self.source != source:
            self.set_aside = self.source, self.pipeline
        self.source, self.pipeline, self.sample = source, pipeline, sample
        self.input_problem = self.pipeline_problem = None
        self.revision, self.case = self.revision + 1, 0

    def load_sample(self, sample: Sample) -> None:
        self.load(sample.source, parse_pipeline(sample.pipeline), sample.name)

    def cases(self) -> list[str]:
        """The parts of a file that `// -----` lines split."""
        return _cases(self.source)

    def job(self) -> TraceJob:
        cases = self.cases()
        self.case = min(self.case, len(cases) - 1)
        wanted = cases[self.case], format_pipeline(self.pipeline)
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
