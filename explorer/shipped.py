"""The app's script, tabs, samples and lessons. A clone has the files beside the package, and a
wheel inside it."""

import functools
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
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
TOPICS = {
    "Start here": "tma_matmul pass_tour wrong_carry",
    "TMA and shared memory": "tma_* transpose*",
    "Tensor cores": "mma_* subgroup_* nv_* contract_*",
    "Fast matrix products": "wgmma_* coopmatrix_gemm_8 coopmatrix_*",
    "Upstream's folds, op by op": "spirv_* fold_*",
    "More programs": "*",
}
"""In teaching order, each with the names of its samples. The first name that fits counts."""

TABS = {
    "Check": "check",
    "Export a test": "export",
    "Compare": "compare",
    "Compile": "compile",
    "Run": "run",
    "Counts and times": "counts",
}
"""The views that the server draws: each title, which links and lessons use too, and its module
in `ui/tabs/`."""


@dataclass(frozen=True)
class Sample:
    name: str
    title: str
    source: str
    pipeline: str
    topic: str
    watch: str
    """What to watch, in one line."""


def written_pipeline(source: str) -> str | None:
    match = re.search(r"^[ \t]*// pipeline:(.*)", source, re.MULTILINE)
    return match[1].strip() if match else None


def _sample(path: Path) -> tuple[tuple[int, int, str], Sample]:
    """With its place among the samples."""
    source = path.read_text(encoding="utf-8")
    title, watch = (line.removeprefix("//").strip() for line in f"{source}\n".split("\n")[:2])
    place, topic = next(
        ((number, rank, path.stem), topic)
        for number, (topic, patterns) in enumerate(TOPICS.items())
        for rank, pattern in enumerate(patterns.split())
        if fnmatchcase(path.stem, pattern)
    )
    pipeline = written_pipeline(source) or DEFAULT_PIPELINE
    return place, Sample(path.stem, title, source, pipeline, topic, watch)


@functools.cache
def samples() -> tuple[Sample, ...]:
    """By topic. A sample's first line is its title, and its second says what to watch."""
    placed = dict(map(_sample, (_ROOT / "samples").glob("*.mlir")))
    return tuple(placed[place] for place in sorted(placed))
