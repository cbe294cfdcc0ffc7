"""Every sample gives what its `expect` comment says, on a GPU."""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import explorer

RUNS_AT_ONCE = 8


def make(folder: Path) -> None:
    for sample in explorer.samples():
        if "lavapipe" in sample.title:  # no NVIDIA card lists its matrix shape
            continue
        if "expect:" not in sample.source:  # a whole program, which has a section of its own
            continue
        trace = explorer.trace_passes(sample.source, sample.pipeline)
        steps = range(len(trace.steps) + 1)  # SPIR-V has no vector.contract
        first = next(
            n for n in steps if "spirv" not in sample.source or ".contract" not in trace.ir(n)
        )
        forms = {"first": explorer.compile_step(trace, first)}
        if "miscompile" not in sample.title:  # its pipeline goes wrong, and is there to show that
            forms["last"] = explorer.compile_step(trace)
        if any(parameter.tensor_map for parameter in forms["first"].bundle.kernel.parameters):
            forms["by-value"] = explorer.compile_step(trace, tensor_maps="value")
        for form, compiled in forms.items():
            (folder / f"{sample.name}.{form}.bundle").write_bytes(compiled.bundle.to_bytes())


def check(folder: Path) -> Iterator[tuple[bool, str]]:
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        yield from pool.map(_run, sorted(folder.glob("*.bundle")))


def _run(path: Path) -> tuple[bool, str]:
    command = [sys.executable, "-m", "explorer", "run", path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        return False, f"{path.stem}: {done.stderr.strip() or done.stdout.strip()}"
    result = json.loads(done.stdout)
    if not result["is_gpu"]:
        return False, f"{path.stem}: it ran on {result['device']}, which is no GPU"
    matching = [name for name, output in result["outputs"].items() if output["matches"]]
    found = f"{', '.join(matching)} as expected" if matching else "no output has an expectation"
    return bool(matching), f"{path.stem}: {found}, on {result['device']}"
