"""Do ahead of time what a class will ask for."""

import contextlib

from explorer.compile.client import step_kernels
from explorer.engine.client import POOL
from explorer.errors import ExplorerError
from explorer.ir.pipeline import format_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.server.visitors import hosting
from explorer.shipped import Sample, samples
from explorer.web import feed

_FIRST_STEPS = 9
_FOR_WORKERS = (
    "explorer.analysis.check.tasks",
    "explorer.linter.tasks",
    "explorer.compile.tasks",
    "explorer.engine.bridge.mirror",
    "pygraphviz",
    "explorer.render",
    "explorer.rules.coopmatrix",
    "explorer.rules.nvgpu",
)
"""Loaded once, for all workers."""

_held: list[OpenTrace] = []
"""So that no number of pastes pushes a sample's trace out of the cache."""


def warm_up() -> None:
    POOL.keep_warm(2, _FOR_WORKERS)
    tools.engines()
    if hosting().is_shared and not tools.given_engines():
        for sample in samples():
            with contextlib.suppress(ExplorerError):  # whoever opens it will be told
                _open(sample)
        for opened in _held:
            if opened.refusal is None:
                opened.check().job.outcome(None)  # one at a time


def _open(sample: Sample) -> None:
    passes = tools.with_rules(sample.pipeline)
    toolchain = tools.toolchain_for(passes, BUILT_IN)
    opened = OpenTrace(sample.source, format_pipeline(passes), toolchain, is_background=True)
    _held.append(opened)
    opened.wait()
    if opened.refusal is None:
        opened.context(is_background=True).run(_draw, opened)


def _draw(opened: OpenTrace) -> None:
    trace = opened.trace()
    for step in range(min(_FIRST_STEPS, len(trace.steps)) + 1):
        feed.graph_fields(trace, feed.first_graph_key(step))
    step_kernels(trace, min(1, len(trace.steps)))
