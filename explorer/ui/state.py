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
from explorer.errors import ExplorerError, InputError, UsageError
from explorer.intake.logs.log import Log, holds_log
from explorer.intake.logs.steps import is_log, log_in
from explorer.intake.text import Cases, split_cases
from explorer.intake.unwrap import reproducer_pipeline
from explorer.ir.lexer import code_only
from explorer.ir.pipeline import Pipeline, format_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.ir.trace import Trace
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import with_launch
from explorer.passes import DEFAULT_PIPELINE, Catalogue
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.shipped import SOURCE_VARIABLE, Sample, samples
from explorer.ui.settings import Settings
from explorer.web import link
from explorer.workers.job import Job

_ANEW = dict.fromkeys(("step", "op", "value", "panel", "answers", "filter", "target"), "")
"""The part of a view that is about one trace."""
_TOO_LARGE = InputError(f"the input is larger than the limit of {limits.SOURCE_BYTES / 1e6:g} MB")


@functools.lru_cache(8)
def _cases(source: str) -> Cases:
    parts = ()
    with contextlib.suppress(ExplorerError):  # the trace will say what is wrong
        if "-----" in source and len(cases := split_cases(source)) > 1:
            parts = tuple(part for part in cases.parts if code_only(part[1]).strip())
    return Cases(parts or ((0, source),))


@dataclass(frozen=True)
class FilledForm:
    """A launch that the Run view's form has, and the comments of `source` do not."""

    source: str
    launch: Launch


@dataclass(frozen=True)
class OpenLog:
    log: Log
    name: str = ""
    number: int = 0
    """The dump that the source came from; 0 if the source is the whole log."""
    notes: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        """Tells the dumps of all logs apart."""
        return f"{self.number} of {hash(self.log.data):x}"


@dataclass
class State:
    source: str = ""
    pipeline: Pipeline = ()
    sample: str | None = None
    lesson: str | None = None
    emptied: str | None = None
    """The sample that was deleted, while nothing has taken its place."""
    is_too_large: bool = False
    """Whether the editor has a text that was not sent. `source` is then empty."""
    revision: int = 0
    """Counts the times that the page, not the user, set the editor's text."""
    log: OpenLog | None = None
    last_log: OpenLog | None = None
    """The one that other work took the place of, for an undo."""
    problem: str | None = None
    """With the last link, file or recorded pipeline."""
    case: int = 0
    settings: Settings = field(default_factory=Settings)
    engine: str = BUILT_IN
    """A key of `tools.engines`."""
    rival_engine: str | None = None
    rival_pipeline: str | None = None
    """What the user chose to compare with."""
    form: FilledForm | None = None
    wish: tuple[str, bytes | None] = ("", None)
    """What a button wants of a tab, and of which trace, if that may change before it is drawn."""
    view: link.View = field(default_factory=link.View)
    """What the workbench last said that it shows, or is to show."""
    starts: int = 0
    opening: dict[str, str] = field(default_factory=dict)
    """How often the page has told the workbench what to show, and the last such change of view."""
    visit: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Another one tells the browser that the server has forgotten it."""
    last_order: int = 0
    outcomes: dict[int, dict[str, object]] = field(default_factory=dict)
    """Of the orders that the browser still sends."""
    uploads: int = 0
    awaited: str = ""
    """The last trace whose first steps were waited for."""
    export: tuple[int, Job[str]] | None = None
    _stamp: tuple[int, object] = (0, None)
    _traces: dict[str, tuple[object, OpenTrace]] = field(default_factory=dict)
    _last_good: OpenTrace | None = None

    @property
    def program(self) -> str | None:
        """The `mlir-opt` that is the engine, if one is."""
        return None if self.engine == BUILT_IN else self.engine

    def stamp(self) -> int:
        """Changes when the work does, or what the browser is told with it."""
        work = self.revision, self.source, self.pipeline, self.sample, self.lesson, self.case
        rest = self.engine, self.log, self.problem, self.uploads
        now = work, rest, self.form_launch(), self.tab_parameters()
        if now != self._stamp[1]:
            self._stamp = self._stamp[0] + 1, now
        return self._stamp[0]

    def load(self, source: str, pipeline: Pipeline, sample: str | None = None) -> None:
        """Other work, which is looked at from its start."""
        self.rewrite(source)
        self.pipeline, self.sample, self.case, self.lesson = pipeline, sample, 0, None
        self.log, self.last_log = None, self.log or self.last_log
        self.start_again()
        self.notice_log()

    def rewrite(self, source: str) -> None:
        """An edit that the page makes."""
        self.take_text(source)
        self.revision += 1

    def take_text(self, source: str, is_too_large: bool = False) -> None:
        self.emptied = None if source.strip() else self.sample or self.emptied
        self.source, self.sample, self.problem = source, None, None
        self.is_too_large = is_too_large

    def own_passes(self) -> Pipeline:
        """For a text that takes the place of this one. No one chose the first sample's passes."""
        first = samples()[0]
        is_first = first.name in (self.sample, self.emptied)
        is_unchosen = is_first and self.pipeline == tools.with_rules(first.pipeline)
        return tools.with_rules(DEFAULT_PIPELINE) if is_unchosen else self.pipeline

    def take_wish(self, *names: str) -> str:
        """One of these, once. A wish that its own text could not grant is not left for another."""
        what, key = self.wish
        if what not in names:
            return ""
        self.wish = "", None
        return what if key in (None, self.opened().shared.key) else ""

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
        self.pipeline, notes = recorded(written, self.program)
        self.problem = "; ".join(notes) or None

    def notice_log(self, opens_a_dump: bool = True) -> None:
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
                if opens_a_dump and not (log.is_short or self.source.startswith("// |")):
                    self.show_dump(self.log, 1)

    def show_dump(self, held: OpenLog, number: int) -> None:
        text = held.log.change(number) if number else held.log.whole_text
        self.load_from_log(OpenLog(held.log, held.name, number), text, ())

    def load_from_log(self, held: OpenLog, source: str, pipeline: Pipeline) -> None:
        self.load(source, pipeline)
        self.log = held

    def load_sample(self, sample: Sample) -> None:
        self.load(sample.source, tools.with_rules(sample.pipeline), sample.name)
        self.start_again(code="")

    def start_again(self, **changes: str) -> None:
        self.opening = _ANEW | changes
        self.view = replace(self.view, **self.opening)
        self.starts += 1

    def saw(self, view: Mapping[str, str]) -> None:
        with contextlib.suppress(ExplorerError):  # what no link can hold is not kept
            self.view = link.view_of(view)

    def tab_parameters(self) -> dict[str, str]:
        """The part of the view that the tabs set."""
        rival, engine = self.rival_pipeline, self.rival_engine
        label = "" if engine in (None, BUILT_IN) else tools.engines()[engine]
        return {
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
        return catalogue_of(self.program)

    def opened(self) -> OpenTrace:
        return self._open("own", self.pipeline, self.engine)

    def refusal(self) -> ExplorerError | None:
        """Why the text in the editor has no steps."""
        return _TOO_LARGE if self.is_too_large else self.opened().refusal

    def shown(self) -> OpenTrace | None:
        """The trace of the text; or, while that does not parse, of the last text that did."""
        opened = self.opened()
        if opened.shared.parsed.is_set() and not self.refusal():
            if self._last_good and self._last_good is not opened:
                self._last_good.close()
            self._last_good = opened if self.source.strip() and not opened.is_ptx else None
        return self._last_good if self._last_good and not self._last_good.refusal else None

    def shown_trace(self) -> Trace:
        if not (shown := self.shown()):
            raise UsageError("there are no steps, as the text does not parse")
        return shown.trace()

    def current(self, trace_id: str) -> OpenTrace:
        """For an order about the trace on screen, which must be that of the text."""
        if (opened := self.opened()).id != trace_id:
            raise UsageError("these steps are of an earlier text or pipeline")
        return opened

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
        if opened and opened is not self._last_good:
            opened.close()
        self._traces[role] = wanted, (fresh := OpenTrace(*inputs))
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
