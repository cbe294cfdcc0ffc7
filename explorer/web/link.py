"""What the page shows, as a link's query or as a file. `address.js` writes the same query.

A query is `v=3`, the view as plain parameters, and last `s`: the work, as JSON, deflated, in
URL-safe base 64. So a link that was cut short fails its checksum, and never opens as less.
"""

import base64
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from urllib.parse import parse_qsl, urlencode

from explorer import limits
from explorer.errors import InputError
from explorer.kernels.plain import rebuilt

VERSION = 3
MOST_CHARACTERS = 60_000
"""Of a query. Streamlit's server takes 64 KiB for all of a request's headers."""

_FILE_MARK = "// ir-explorer state: "
_MOST_WORK_BYTES = 2 * limits.SOURCE_BYTES  # JSON writes a quote or a line's end as two


@dataclass(frozen=True)
class Work:
    """What is traced."""

    source: str
    pipeline: str
    case: int = 0
    engine: str = ""
    """Its label, as a link must not choose a program by its path. Empty for the built-in one."""
    lesson: str = ""


@dataclass(frozen=True)
class View:
    """How it is looked at. Each field is a parameter of the link; empty is the default."""

    step: str = ""
    code: str = ""
    left: str = ""
    right: str = ""
    """Widths of the side panes, in percent of the window's."""
    graph: str = ""
    reach: str = ""
    layout: str = ""
    lines: str = ""
    pane: str = ""
    filter: str = ""
    op: str = ""
    value: str = ""
    panel: str = ""
    answers: str = ""
    present: str = ""
    tab: str = ""
    target: str = ""
    versus: str = ""
    versus_engine: str = ""
    """What the Compare tab compares with. Each comes after a `=`, as it may be empty."""

    def parameters(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


@dataclass(frozen=True)
class Format1View(View):
    """Its step is counted as `engine/whole_passes.py` says."""


_ID = r"[\w.#]{1,40}"
_VALUES = {
    "step": r"\d{1,9}",
    "code": "source|step",
    "left": r"\d\d?",
    "right": r"\d\d?",
    "target": "result|step",
    "graph": "dataflow|control",
    "layout": "unified|split",
    "lines": "all",
    "pane": "both|diff|graph",
    "op": _ID,
    "value": _ID,
    "present": "1",
}
_ANY_VALUE = "[^\0\ud800-\udfff]{1,4000}"


def _damaged(why: str) -> InputError:
    return InputError(f"this link is damaged: {why}. Ask for it again, and copy all of it")


def view_of(parameters: Mapping[str, str]) -> View:
    """Other parameters are left alone, as mail and chat programs add their own."""
    given = {field.name: parameters.get(field.name, "") for field in fields(View)}
    for name, value in given.items():
        if value and not re.fullmatch(_VALUES.get(name, _ANY_VALUE), value, re.ASCII):
            raise _damaged(f"its `{name}` cannot be '{value[:30]}'")
    return View(**given)


def packed(work: Work) -> str:
    data = json.dumps(asdict(work), ensure_ascii=False, separators=(",", ":"))
    deflated = zlib.compress(data.encode(errors="replace"))
    return base64.urlsafe_b64encode(deflated).decode().rstrip("=")


def _unpacked(text: str) -> Work:
    too_large = InputError(
        f"this link expands to more than the limit of {limits.SOURCE_BYTES / 1e6:g} MB"
    )
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.urlsafe_b64decode(text + "=="), _MOST_WORK_BYTES)
        if len(data) == _MOST_WORK_BYTES:
            raise too_large
        if not inflater.eof:
            raise _damaged("it was cut short")
        work = rebuilt(Work, json.loads(data))
        if len(work.source.encode()) > limits.SOURCE_BYTES:
            raise too_large
        f"{work.pipeline}{work.engine}{work.lesson}".encode()  # JSON can hold half a character
    except (ValueError, TypeError, RecursionError, zlib.error):
        raise _damaged("it was cut short or changed") from None
    return replace(work, case=max(work.case, 0))


def to_query(work: Work, view: View) -> str:
    return urlencode({"v": VERSION, **view.parameters(), "s": packed(work)})


def from_query(parameters: Mapping[str, str]) -> tuple[Work, View]:
    version = parameters.get("v", "")
    if not re.fullmatch(r"[1-9]\d{0,3}", version, re.ASCII):
        raise _damaged("it has no version")
    if int(version) > VERSION:
        raise InputError(
            f"this link has format {version}, from a later IR Explorer; this one reads {VERSION}"
        )
    if not parameters.get("s"):
        raise _damaged("it was cut short")
    work, view = _unpacked(parameters["s"]), view_of(parameters)
    view = _on_the_workbench(view) if int(version) < 3 else view
    return work, Format1View(**asdict(view)) if version == "1" else view


def _on_the_workbench(view: View) -> View:
    """Up to format 2, a tab and a selection's panel were in sight whatever `pane` said, presenter
    mode hid the tabs, and Run took the step on screen."""
    tab = "" if view.present else view.tab
    is_wide = bool(view.op) and '"wide":true' in view.panel
    pane = "graph" if is_wide else "" if tab or view.op else view.pane
    return replace(view, tab=tab, pane=pane, target="step" * (view.tab == "Run"))


def to_file(work: Work, view: View) -> str:
    """The source with one more comment at its end, so that any tool still reads it."""
    return f"{work.source}\n{_FILE_MARK}{to_query(replace(work, source=''), view)}\n"


def from_file(text: str) -> tuple[Work, View] | None:
    """None for text that is only a source."""
    source, _, query = text.rpartition(_FILE_MARK)
    if not source.endswith(("\n", "\r")) or re.search("[\r\n]", query.strip()):
        return None
    is_windows = source.endswith("\r\n") and query.endswith("\r\n")
    source = source[: -2 if is_windows else -1]
    work, view = from_query(dict(parse_qsl(query.strip())))
    return replace(work, source=source), view
