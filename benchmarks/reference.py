"""Whole commands on the CPU reference: `python -m benchmarks.reference [FILE...]`.

The baseline is the same command on the smallest sample, which is nearly all start-up.
"""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.processes import resident_bytes

SAMPLES = Path(__file__).parents[1] / "samples"
DEFAULT = ("host_program", "tma_copy", "wgmma_gemm_tuned", "coopmatrix_gemm_tuned")


def measured(file: Path, *flags: str) -> tuple[float, int]:
    """Seconds, and the peak bytes of the command and its workers together."""
    command = [sys.executable, "-m", "explorer", "run", file, "--device", "cpu", *flags]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, resident_bytes(run.pid))
            time.sleep(0.05)
    if run.returncode > 1:  # 1 is a hazard, after a whole run
        sys.exit(f"{file} failed with status {run.returncode}")
    return time.perf_counter() - start, peak


def main() -> None:
    baseline, _ = measured(SAMPLES / "fold_iadd.mlir")
    for file in list(map(Path, sys.argv[1:])) or [SAMPLES / f"{name}.mlir" for name in DEFAULT]:
        took, peak = measured(file)
        print(f"{file.name}: {took:.1f} s, {took / baseline:.1f} baselines, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
