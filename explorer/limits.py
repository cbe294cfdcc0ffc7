"""Every limit on input and work. `docs/limits.md` states them for users."""

SOURCE_BYTES = 5_000_000
NESTING_DEPTH = 200
PIPELINE_PASSES = 64

PASS_SECONDS = 4.0
TASK_SECONDS = 30.0
"""For parsing, a stage of compiling, a layout or a run."""
STEPPING_SECONDS = 60.0
STEPS_IN_A_PASS = 5_000
"""Past this, or `STEPPING_SECONDS`, the rest of the pass is one step."""

HOST_SECONDS = 20.0
"""For a program's host code, without its launches."""
REFERENCE_SECONDS = 30.0
"""For all kernels of one run on the CPU reference."""
SECOND_OPINION_SECONDS = 3.0
"""For the same, when it only checks what a device gave."""
LAUNCHES = 1_000

WORKER_BYTES = 2 * 2**30
RUN_BYTES = 8 * 2**30
BUFFER_BYTES = 2**30
"""All buffers of one run together."""


def pass_seconds(characters: int) -> float:
    """For a pass, or one visit of the driver. A hang in a small input is reported soon."""
    return min(PASS_SECONDS + characters / 100_000, TASK_SECONDS)
