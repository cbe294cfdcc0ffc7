"""A trace as one HTML file: the page's workbench, with all that it would ask a server for."""

import base64
import contextlib
import hashlib
import html
import json
import re
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from string import Template

from explorer.analysis.check.client import step_verdicts, verdict_of
from explorer.analysis.check.verdict import Judgement, StepVerdict, Verdict
from explorer.export import reproduce
from explorer.ir.trace import Trace
from explorer.kernels.launch_comments import launch_comments
from explorer.pictures.catalogue import pictures_of
from explorer.web import feed
from explorer.web.assets import assets_of, script, static_text
from explorer.web.graphs import KINDS
from explorer.workers.pool import Progress

CHECK_SECONDS = 20
GRAPH_SECONDS = 60


def export_html(trace: Trace, step: int | None = None, *, progress: Progress | None = None) -> str:
    """It opens on `step`; by default the first wrong step, or else the first."""
    return offline_page(trace, step, {}, None, progress=progress)


def offline_page(
    trace: Trace,
    step: int | None,
    view: Mapping[str, str],
    lesson: Mapping[str, object] | None,
    public: Callable[[str], str] = str,
    progress: Progress | None = None,
) -> str:
    """`public` takes the server's paths out of a message."""
    tell = progress or (lambda _: None)
    number = None if step is None else trace.number(step)
    verdict = _checked(trace, tell)
    if number is None:
        is_wrong = verdict.verdict is Judgement.WRONG and verdict.step
        number = verdict.step or 0 if is_wrong else min(1, len(trace.steps))
    held = {
        "id": "file",
        "start": feed.start_fields(trace) | {"lesson": lesson},
        "first": 0,
        "steps": list(feed.steps_from(trace, 0)),
        "passes": [pass_.steps for pass_ in trace.passes],
        "finished": True,
        "error": trace.error and public(trace.error.message),
        "illegal": feed.illegal_lines(trace),
        "check": feed.check_fields(trace, verdict, list(verdict.steps), 0),
    }
    data = {
        "trace": held,
        "view": {**view, "step": str(number)},
        "source": trace.source,
        "title": (title := str(lesson["title"]) if lesson else _title(trace.source)),
        "launch": launch_comments(trace.source),
        "packedPictures": {line: _packed(drawn) for line, drawn in pictures_of(trace).items()},
        "packedHovers": _packed(feed.all_hovers(trace)),
        "packedGraphs": dict(_graphs(trace, number, tell)),
    }
    workbench, code = assets_of("workbench"), script("offline/offline")
    return Template(static_text("offline/offline.html")).substitute(
        script_hash=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
        title=html.escape(title),
        command=html.escape(public(reproduce.command(trace))),
        styles=workbench.css + static_text("offline/offline.css"),
        workbench=workbench.html,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=code,
    )


def _title(source: str) -> str:
    """A first line that is a comment, as in the samples; or else the first symbol."""
    comment = re.match(r"\s*//(?! *(?:RUN|pipeline) *:) *(\w.{0,99})", source)
    is_words = comment and not launch_comments(comment[0])
    found = comment if is_words else re.search(r"(@\w{1,99})", source)
    return found[1].strip() if found else "A trace"


def _checked(trace: Trace, tell: Progress) -> Verdict:
    found: list[StepVerdict] = []
    deadline = time.monotonic() + CHECK_SECONDS
    with contextlib.closing(step_verdicts(trace)) as verdicts:
        for verdict in verdicts:
            found.append(verdict)
            tell(f"checking step {verdict.step} of {len(trace.steps)}")
            if time.monotonic() > deadline:
                break
    reason = f"the export checks for only {CHECK_SECONDS} s"
    rest = range(len(found) + 1, len(trace.steps) + 1)
    found += [StepVerdict(step, Judgement.UNCHECKED, reason=reason) for step in rest]
    return verdict_of(trace, found)


def _graphs(trace: Trace, first: int, tell: Progress) -> Iterator[tuple[str, str]]:
    """From the step that the file opens on, outwards."""
    numbers = sorted(range(len(trace.steps) + 1), key=lambda number: abs(number - first))
    deadline = time.monotonic() + GRAPH_SECONDS
    for view in KINDS:
        for count, number in enumerate(numbers):
            if count and time.monotonic() > deadline:
                break
            tell(f"drawing {view.replace('.', ', ')} graph {count + 1} of {len(numbers)}")
            yield f"{number}:{view}", _packed(feed.graph_fields(trace, f"{number}:{view}:"))


def _packed(fields: object) -> str:
    """SVG deflates to about a tenth."""
    return base64.b64encode(zlib.compress(json.dumps(fields).encode())).decode()
