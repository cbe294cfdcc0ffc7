"""Do ahead of time what a class will ask for."""

import contextlib
import time

from explorer.compile.client import step_kernels
from explorer.engine.client import POOL
from explorer.errors import ExplorerError
from explorer.ir.pipeline import format_pipeline
from explorer.ir.toolchain import BUILT_IN, toolchain_of
from explorer.passes import USER_PASS
from explorer.server.job import TraceJob
from explorer.server.visitors import hosting
from explorer.shipped import Sample, samples
from explorer.ui import tools
from explorer.ui.state import with_rules
from explorer.web import feed

_FIRST_STEPS = 4
_FOR_WORKERS = (
    "explorer.analysis.check.tasks",
    "explorer.linter.tasks",
    "explorer.compile.tasks",
    "explorer.engine.bridge.mirror",
    "explorer.graph.layout",
    "explorer.render",
    "explorer.rules.coopmatrix",
    "explorer.rules.tma",
)
"""Loaded once, for all workers."""

_held: list[TraceJob] = []
"""So that no number of pastes pushes a sample's trace out of the cache."""


def warm_up() -> None:
    POOL.keep_warm(2, _FOR_WORKERS)
    tools.engines()
    if hosting().is_shared and not tools.given_engines():
        for sample in samples():
            with contextlib.suppress(ExplorerError):  # whoever opens it will be told
                _open(sample)
        for job in _held:
            while job.refusal is None and job.check().verdict is None:  # one at a time
                time.sleep(0.1)


def _open(sample: Sample) -> None:
    passes = with_rules(sample.pipeline)
    rules = tools.rule_files() if any(one.name == USER_PASS for one in passes) else ()
    toolchain = toolchain_of(BUILT_IN, rules)
    job = TraceJob(sample.source, format_pipeline(passes), toolchain, is_background=True)
    _held.append(job)
    job.wait()
    if job.refusal is None:
        job.claim(is_background=True).run(_draw, job)


def _draw(job: TraceJob) -> None:
    trace = job.trace()
    for step in range(min(_FIRST_STEPS, len(trace.steps)) + 1):
        feed.graph_fields(trace, f"{step}:dataflow:")
    step_kernels(trace, min(1, len(trace.steps)))
