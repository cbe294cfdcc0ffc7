"""All that the page remembers for one visitor."""

import contextlib
import functools
import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from explorer import limits
from explorer.engine.builds import catalogue_of
from explorer.engine.recorded import recorded
from explorer.errors import ExplorerError, UsageError
from explorer.intake.logs.log import Log, holds_log
from explorer.intake.logs.steps import is_log, log_in
from explorer.intake.text import Cases, split_cases
from explorer.intake.unwrap import reproducer_pipeline
from explorer.ir.lexer import code_only
from explorer.ir.pipeline import Pipeline, format_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.ir.trace import Finding
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import with_launch
from explorer.passes import Catalogue
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.shipped import SOURCE_VARIABLE, USUAL_TAB, Sample
from explorer.ui.settings import Settings
from explorer.web import link

_MOST_SET_ASIDE = 5


@functools.lru_cache(8)
def _cases(source: str) -> Cases:
    parts = ()
    with contextlib.suppress(ExplorerError):  # the trace will say what is wrong
        if "-----" in source and len(cases := split_cases(source)) > 1:
            parts = tuple(part for part in cases.parts if code_only(part[1]).strip())
    return Cases(parts or ((0, source),))


@dataclass(frozen=True)
class FilledForm:
    """A launch that the Run tab's form has, and the comments of `source` do not."""

    source: str
    launch: Launch


@dataclass(frozen=True)
class OpenLog:
    log: Log
    name: str = ""
    number: int = 0
    """The dump that the source came from; 0 if the source is the whole log."""
    notes: tuple[str, ...] = ()
    problem: ExplorerError | None = None


@dataclass
class State:
    source: str = ""
    pipeline: Pipeline = ()
    sample: str | None = None
    lesson: str | None = None
    shipped_source: str = ""
    """A lesson's IR, a log's dump, or a sample with other settings: not the user's own work."""
    revision: int = 0
    """Counts the times that the page, not the user, set the editor's text."""
    set_aside: tuple[tuple[str, Pipeline], ...] = ()
    """The user's own texts that a sample, a lesson or an upload replaced, the latest first."""
    log: OpenLog | None = None
    input_problem: ExplorerError | None = None
    pipeline_problem: ExplorerError | None = None
    case: int = 0
    settings: Settings = field(default_factory=Settings)
    marked: tuple[Finding, ...] = ()
    """What the editor was last given."""
    engine: str = BUILT_IN
    """A key of `tools.engines`."""
    rival_engine: str | None = None
    rival_pipeline: str | None = None
    """What the user chose to compare with."""
    tab: str = USUAL_TAB
    form: FilledForm | None = None
    wish: str = ""
    view: link.View = field(default_factory=link.View)
    """What the stepper last said that it shows, or is to show."""
    starts: int = 0
    """Counts the times that the stepper had to start on a trace that it may have had."""
    granted: int | None = None
    """The stepper's last request."""
    visit: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Another one tells the browser that the server has forgotten it."""
    received: int | None = None
    """The last link that the browser sent."""
    is_link_pending: bool = False
    link_problem: str | None = None
    _viewed: tuple[str, str | None] = ("", None)
    """The trace and the lesson that `view` is of."""
    _traces: dict[str, tuple[object, OpenTrace]] = field(default_factory=dict)

    @property
    def is_own(self) -> bool:
        return self.sample is None and self.source != self.shipped_source

    def load(self, source: str, pipeline: Pipeline, sample: str | None = None) -> None:
        if self.is_own and self.source.strip() and self.source != source:
            earlier = (text for text in self.set_aside if text[0] != self.source)
            self.set_aside = ((self.source, self.pipeline), *earlier)[:_MOST_SET_ASIDE]
        self.source, self.pipeline, self.sample = source, pipeline, sample
        self.input_problem = self.pipeline_problem = self.link_problem = None
        self.revision, self.case, self.lesson = self.revision + 1, 0, None
        self.log = None
        self.notice_log()

    def load_file(self, found: str | Log, pipeline: Pipeline, name: str = "") -> None:
        """A crash reproducer brings its passes."""
        if isinstance(found, Log):
            if found.is_short:
                self.load(found.whole_text, pipeline)
                self.log = OpenLog(found, name)
            else:
                self.show_dump(OpenLog(found, name), 1)
        else:
            self.load(found, pipeline)
            if (written := reproducer_pipeline(found)) is not None:
                self.use_recorded(written)

    def use_recorded(self, written: str) -> None:
        self.pipeline, notes = recorded(written, None if self.engine == BUILT_IN else self.engine)
        self.pipeline_problem = UsageError("; ".join(notes)) if notes else None

    def notice_log(self) -> None:
        """After an edit. A dump that is being edited keeps the log that it came from."""
        if (
            self.log
            and self.log.number
            and (self.source.startswith("// |") or not is_log(self.source))
        ):
            return
        self.log = None
        with contextlib.suppress(ExplorerError):  # the trace will say what is wrong
            if len(self.source) <= limits.SOURCE_BYTES and (log := log_in(self.source)):
                self.log = OpenLog(log)
                if not (log.is_short or self.source.startswith("// |")):
                    self.show_dump(self.log, 1)

    def show_dump(self, held: OpenLog, number: int) -> None:
        text = held.log.change(number) if number else held.log.whole_text
        self.load_from_log(OpenLog(held.log, held.name, number), text, ())

    def load_from_log(self, held: OpenLog, source: str, pipeline: Pipeline) -> None:
        self.load(source, pipeline)
        self.shipped_source, self.log = source, replace(held, problem=None)

    def go_back(self) -> None:
        """What this replaces goes last, so going back again and again reaches every text."""
        if self.set_aside:
            latest, *earlier = self.set_aside
            self.set_aside = ()
            self.load(*latest)
            self.set_aside = (*earlier, *self.set_aside)

    def load_sample(self, sample: Sample) -> None:
        self.load(sample.source, tools.with_rules(sample.pipeline), sample.name)

    def open_view(self, view: link.View) -> None:
        self.start_again()
        self.view, self._viewed = view, (self.opened().id, self.lesson)

    def start_again(self) -> None:
        self.starts += 1
        self._viewed = "", None

    def saw(self, view: Mapping[str, str]) -> None:
        with contextlib.suppress(ExplorerError):  # what no link can hold is not kept
            self.view = link.view_of(view)

    def view_for(self, opened: OpenTrace) -> dict[str, str]:
        """A new trace is looked at in the same way, from its start."""
        viewed, lesson = self._viewed
        if (viewed, lesson) != (opened.id, self.lesson):
            answers = self.view.answers if lesson == self.lesson else ""
            self.view = replace(self.view, step="", op="", value="", panel="", answers=answers)
            self._viewed = opened.id, self.lesson
        return self.view.parameters()

    def tab_parameters(self) -> dict[str, str]:
        """The part of the view that is outside the stepper."""
        rival, engine = self.rival_pipeline, self.rival_engine
        label = "" if engine in (None, BUILT_IN) else tools.engines()[engine]
        return {
            "tab": "" if self.tab == USUAL_TAB else self.tab,
            "versus": "" if rival is None else f"={rival[:900]}",
            "versus_engine": "" if engine is None else f"={label}",
        }

    def cases(self) -> Cases:
        """The parts of a file that `// -----` lines split."""
        return _cases(self.source)

    def form_launch(self) -> Launch | None:
        """If the form was filled in for the case on screen."""
        case = self.cases()[min(self.case, len(self.cases()) - 1)] if self.form else None
        return self.form.launch if self.form and self.form.source == case else None

    def with_form_launch(self, text: str, lines: range | None = None) -> str:
        return with_launch(text, launch, lines) if (launch := self.form_launch()) else text

    def outgoing_source(self) -> str:
        """For a link or a file: the source, with the launch that is on screen."""
        if not self.form_launch():
            return self.source
        start, text = self.cases().parts[self.case]
        is_last = start + text.count("\n") >= self.source.count("\n")
        return self.with_form_launch(self.source, range(start, start + text.count("\n") + is_last))

    def catalogue(self) -> Catalogue:
        return catalogue_of(None if self.engine == BUILT_IN else self.engine)

    def opened(self) -> OpenTrace:
        return self._open("own", self.pipeline, self.engine)

    def rival(self, pipeline: Pipeline, engine: str) -> OpenTrace:
        return self._open("rival", pipeline, engine)

    def _open(self, role: str, pipeline: Pipeline, engine: str) -> OpenTrace:
        cases = self.cases()
        self.case = min(self.case, len(cases) - 1)
        toolchain = tools.toolchain_for(pipeline, engine)
        kept = tuple(pass_ for pass_ in pipeline if engine == BUILT_IN or not pass_.needs_built_in)
        inputs = cases[self.case], format_pipeline(kept), toolchain
        wanted = inputs, list(map(tools.file_version, toolchain.rules))
        had, opened = self._traces.get(role, (None, None))
        if opened and had == wanted and not opened.is_stale:
            return opened
        if opened:
            opened.close()
        self._traces[role] = wanted, (fresh := OpenTrace(*inputs))
        # The same trace, so the same view.
        if opened and had == wanted and self._viewed[0] == opened.id:
            self._viewed = fresh.id, self._viewed[1]
        return fresh


def starting_file() -> str | Log | None:
    """The file that the command line gave."""
    descriptor = os.environ.get(SOURCE_VARIABLE)
    if not descriptor:
        return None
    return Log(data) if holds_log(data := _contents(int(descriptor))) else data.decode()


@functools.cache
def _contents(descriptor: int) -> bytes:
    """One copy for all visitors."""
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)
