"""Every limit on input and work. `docs/limits.md` states them for users."""

import os

SOURCE_BYTES = 5_000_000
LOG_BYTES = 200 * 2**20
BYTES_FOR_A_DUMP = 800
"""A log may have as many dumps as its limit has room for, at this size."""
LOG_STATES = 100_000_000
"""Characters, for a log that is traced whole. A function's dump makes a state of the module."""
SHORT_LOG = 1_000_000
"""The same, past which commands and the page take a log dump by dump."""
NESTING_DEPTH = 200
PIPELINE_PASSES = 64

PASS_SECONDS = 4.0
TASK_SECONDS = 30.0
"""For parsing, a stage of compiling, a layout or a run."""
STEPPING_SECONDS = 60.0
STEPS_IN_A_PASS = 5_000
"""Past this, or `STEPPING_SECONDS`, the rest of the pass is one step."""
RECORDED_LINES = 50_000
"""A pass's patterns times the lines of its IR. Past it, their steps are cut from the whole run."""
VERIFIED_LINES = 20_000
"""For all steps of one cut. Past it, only the first step of each kind is verified."""

PROOF_STEPS = 1_000_000
"""Of the solver, for one slice. They are the same on every machine, and take about a second."""
PROOF_SECONDS = 20.0
"""By the wall clock, for work that the solver does not count."""

HOST_SECONDS = 20.0
"""For a program's host code, without its launches."""
REFERENCE_SECONDS = 30.0
"""For all kernels of one run on the CPU reference."""
SECOND_OPINION_SECONDS = 3.0
"""For the same, when it only checks what a device gave."""
WHOLE_RUNS_SECONDS = 10.0
"""After this long on one step, `check` begins no other launch."""
LAUNCHES = 1_000

WORKER_BYTES = 2 * 2**30
RUN_BYTES = 8 * 2**30
BUFFER_BYTES = 2**30
"""All buffers of one run together."""

PATIENCE = 20
"""A limit counts only the time in which a worker had a core. On the wall clock it is this many
times as long, and then the machine is blamed, not the task."""

# For the visitors of the page.
SLOW_SECONDS = 0.5
"""A task that has taken this long gets a low priority."""
VISITOR_WORKERS = 3
VISITOR_QUEUE = 6
QUEUE_LENGTH = 200
QUEUE_SECONDS = 120.0
ANSWER_BYTES = 40_000_000
"""As a worker sends it: a trace with all its steps, a graph, or all stages of a compilation."""
KEPT_BYTES = 40_000_000
"""What was compiled, compared or exported for the trace on screen."""
SHARED_OUTPUT_BYTES = 80_000_000
"""What one run gives back, on a shared server."""
UPLOADS_KEPT = 4
"""A visitor's uploads together may be this many times the limit for one."""
AWAY_SECONDS = 10.0
"""After this long without a connection, a visitor has left."""
CACHED_TRACE_BYTES = 12_000_000
CACHED_ANSWER_BYTES = 12_000_000
MEMORY_VARIABLE = "IR_EXPLORER_WORKERS_GIB"


def upload_megabytes(is_shared: bool) -> int:
    return 16 if is_shared else BUFFER_BYTES // 2**22


def log_bytes(is_shared: bool) -> int:
    """Of one that a visitor uploads."""
    return min(upload_megabytes(is_shared) * 2**20, LOG_BYTES)


def all_workers() -> float:
    """Bytes for all of a server's workers that are at work. By default, half of the machine's."""
    if gib := os.environ.get(MEMORY_VARIABLE):
        return float(gib) * 2**30
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2


def pass_seconds(characters: int) -> float:
    """For a pass, or one visit of the driver. A hang in a small input is reported soon."""
    return min(PASS_SECONDS + characters / 100_000, TASK_SECONDS)
