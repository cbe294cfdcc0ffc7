"""A wgmma GEMM on the CPU, as PTX and IR with every check: `python -m benchmarks.cpu [REVISION]`.

The baseline is the release that evaluated only the IR, or another revision, taken from git. The two
take turns, and the best of each counts.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.reference import SAMPLES, measured

IR_ALONE, ROUNDS = "135b2a9", 5
SIZE, LARGE = 256, 768
NAMES = ("wgmma_gemm", "wgmma_gemm_tuned")


def explorer(checkout: Path, *arguments: object) -> float:
    start, command = time.perf_counter(), [sys.executable, "-m", "explorer", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    root, revision = SAMPLES.parent, [*sys.argv[1:], IR_ALONE][0]
    with tempfile.TemporaryDirectory() as folder:
        old = Path(folder)
        archive = subprocess.check_output(["git", "archive", revision], cwd=root)
        subprocess.run(["tar", "x"], cwd=old, input=archive, check=True)
        for name in NAMES:
            source = SAMPLES / f"{name}.mlir"
            bundles = {old: old / "old.bundle", root: old / "new.bundle"}
            for checkout, bundle in bundles.items():
                explorer(checkout, "compile", source, "--emit", "bundle", "-o", bundle)
            for what, files in (
                ("a bundle", bundles),
                ("the source", dict.fromkeys(bundles, source)),
            ):
                rounds = [
                    [explorer(at, "run", file, "--device", "cpu") for at, file in files.items()]
                    for _ in range(ROUNDS)
                ]
                before, now = map(min, zip(*rounds, strict=True))
                print(f"{name}, {what}: {now:.2f} s, {now / before:.2f} times {revision}")
            small, large = (measured(bundles[root], "--size", f"n={n}") for n in (SIZE, LARGE))
            work, growth = (LARGE / SIZE) ** 3, large[0] / small[0]
            print(f"{name}, {work:.1f} times the work: {growth:.1f} times the time")
            print(
                f"{name}: {measured(source)[1] / 1e6:.0f} MB; at {LARGE}, {large[1] / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
