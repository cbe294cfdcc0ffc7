"""The app's script, tabs, samples and lessons. A clone has the files beside the package, and a
wheel inside it."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from explorer.passes import DEFAULT_PIPELINE

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

APP = _ROOT / "app.py"
LESSONS = _ROOT / "lessons"
SOURCE_VARIABLE = "IR_EXPLORER_SOURCE_FD"
"""Names an open file with the text that the app starts on, in place of a sample."""
TOOLS_VARIABLE = "IR_EXPLORER_TOOLS"
"""Holds, as JSON, the paths that `--mlir-opt`, `--rules` and `--lessons` gave."""
FIRST_SAMPLE = "tma_copy"

TABS = {
    "Check": "check",
    "Export a test": "export",
    "Compare": "compare",
    "Compile": "compile",
    "Run": "run",
    "Counts and times": "counts",
}
"""The page's tabs: each title, which links and lessons use too, and its module in `ui/tabs/`."""
USUAL_TAB = "Compile"


@dataclass(frozen=True)
class Sample:
    name: str
    title: str
    source: str
    pipeline: str


def written_pipeline(source: str) -> str | None:
    match = re.search(r"^[ \t]*// pipeline:(.*)", source, re.MULTILINE)
    return match[1].strip() if match else None


@functools.cache
def samples() -> tuple[Sample, ...]:
    """A sample's first line is its title."""
    found = []
    for path in (_ROOT / "samples").glob("*.mlir"):
        source = path.read_text(encoding="utf-8")
        title = source.partition("\n")[0].removeprefix("//").strip()
        found.append(Sample(path.stem, title, source, written_pipeline(source) or DEFAULT_PIPELINE))
    return tuple(
        sorted(
            found,
            key=lambda sample: (
                sample.name != FIRST_SAMPLE,
                sample.name.startswith("fold_"),
                "SPIR" in sample.title,
                sample.title,
            ),
        )
    )
