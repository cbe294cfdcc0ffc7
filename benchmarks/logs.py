"""How long real logs take to open: `python -m benchmarks.logs`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.processes import cpu_seconds, resident_bytes
from explorer import limits

MATMUL = """!t = tensor<256x256xf16>
func.func @matmul(%a: !t, %b: !t) -> !t {
  %zero = arith.constant dense<0.0> : !t
  %c = linalg.matmul ins(%a, %b : !t, !t) outs(%zero : !t) -> !t
  return %c : !t
}"""
TARGETS = {"vulkan": "--iree-vulkan-target=ampere", "cuda": "--iree-cuda-target=sm_80"}
COMMANDS = {
    "the first dump": ["trace", "--dump", "1"],
    "the last dump": ["trace", "--dump", "-1"],
    "a list of all changes": ["log"],
}
LOOK_SECONDS = 0.05


def iree_log(device: str) -> bytes:
    program = Path(sys.executable).with_name("iree-compile")
    flags = f"--iree-hal-target-device={device}", TARGETS[device], "--mlir-print-ir-after-all"
    line = [program, "-", *flags, "-o", "/dev/null"]
    return subprocess.run(line, input=MATMUL.encode(), capture_output=True, check=True).stderr


def measured(*words: object) -> str:
    """A whole command, with its workers."""
    line = [sys.executable, "-m", "explorer", *map(str, words)]
    start, memory, cpu = time.perf_counter(), 0, 0.0
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            memory = max(memory, resident_bytes(process.pid))
            cpu = max(cpu, cpu_seconds(process.pid))
            time.sleep(LOOK_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{' '.join(line)} ended with {process.returncode}")
    return f"{time.perf_counter() - start:.1f} s ({cpu:.1f} s of CPU), {memory / 1e6:.0f} MB"


def main() -> None:
    logs = {device: iree_log(device) for device in TARGETS}
    for copies in (4, limits.LOG_BYTES // len(logs["cuda"])):
        logs[f"cuda, {copies} times"] = logs["cuda"] * copies
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "input")).write_text(MATMUL)
        print(
            f"baseline, a trace of the matmul with no passes: {measured('trace', file, '-p', '')}"
        )
        for name, data in logs.items():
            file.write_bytes(data)
            print(f"{name}: {len(data) / 1e6:.1f} MB, {data.count(b'IR Dump')} dumps")
            for what, (command, *flags) in COMMANDS.items():
                print(f"  {what}: {measured(command, file, *flags)}")


if __name__ == "__main__":
    main()
