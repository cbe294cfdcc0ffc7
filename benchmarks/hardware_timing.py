"""The time that a run reports, against CUPTI's for the same launches."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.hardware_kernels import read_bundle, torch_on_a_gpu, write_bundles
from explorer.run.data import make_inputs
from explorer.run.devices import cuda

KERNELS = (
    ("mma_sync", None),
    ("tma_copy", None),
    ("fast_math", None),
    ("wgmma_gemm", 256),
    ("wgmma_gemm", 1024),
    ("wgmma_gemm", 2048),
    ("wgmma_gemm_tuned", 2048),
    ("wgmma_gemm_tuned", 4096),
)
"""Each sample and its size: from one microsecond to hundreds."""
SHARE, MICROSECONDS = 0.03, 0.3


def make(folder: Path) -> None:
    write_bundles(folder, dict(KERNELS))


def check(folder: Path) -> Iterator[tuple[bool, str]]:
    profiler = torch_on_a_gpu().profiler
    bundles = [read_bundle(folder, name, n) for name, n in KERNELS]
    gpus = [cuda.choose([bundle]) for bundle in bundles]
    kernels = [
        gpu.load(bundle, make_inputs(bundle)) for gpu, bundle in zip(gpus, bundles, strict=True)
    ]
    # Tracing can slow launches, so these show what a run reports when no profiler has been there.
    untraced = [kernel.timing().median_us for kernel in kernels]
    for index, (name, n) in enumerate(KERNELS):
        with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
            ours = kernels[index].timing().median_us
        traced = [
            event.duration_ns() / 1e3
            for event in profile.profiler.kineto_results.events()
            if event.name() == bundles[index].kernel.name
        ]
        subject = f"{name} at {n}" if n else name
        if not traced:
            yield False, f"{subject}: CUPTI recorded no launch"
            continue
        theirs = statistics.median(traced)
        yield (
            abs(ours - theirs) <= max(SHARE * theirs, MICROSECONDS),
            f"{subject:24} {ours:7.2f} us, CUPTI {theirs:7.2f} ({ours - theirs:+.2f}, "
            f"{ours / theirs - 1:+.1%}), untraced {untraced[index]:.2f}, "
            f"on {gpus[index].device.name}",
        )
