"""Whole programs print what their CHECK lines say, and kernels agree with the CPU reference."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import explorer

RUNS_AT_ONCE = 4
_CHECK = re.compile(r"// CHECK(-NEXT|-DAG|-SAME)?: *(.*\S)")


def make(folder: Path, files: Sequence[Path] = ()) -> None:
    sources = {
        sample.name: sample.source for sample in explorer.samples() if _CHECK.search(sample.source)
    }
    for name, source in (sources | {file.stem: file.read_text() for file in files}).items():
        compiled = explorer.compile_step(explorer.trace_passes(source))
        (folder / f"{name}.bundle").write_bytes(compiled.bundle.to_bytes())
        (folder / f"{name}.json").write_text(json.dumps(_CHECK.findall(source)))


def check(folder: Path) -> Iterator[tuple[bool, str]]:
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        yield from pool.map(_run, sorted(folder.glob("*.bundle")))


def unmet(checks: Sequence[Sequence[str]], printed: str) -> list[str]:
    """As FileCheck finds plain text: in order, but for `-DAG`, and whatever the spacing."""
    text, position, missing = " ".join(printed.split()), 0, []
    for kind, wanted in checks:
        found = text.find(words := " ".join(wanted.split()), position)
        if found < 0:
            missing.append(wanted)
        elif kind != "-DAG":
            position = found + len(words)
    return missing


def _run(path: Path) -> tuple[bool, str]:
    command = [sys.executable, "-m", "explorer", "run", path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        return False, f"{path.stem}: {done.stderr.strip()}"
    result, checks = json.loads(done.stdout), json.loads(path.with_suffix(".json").read_text())
    if not result["is_gpu"]:
        return False, f"{path.stem}: it ran on {result['device']}, which is no GPU"
    missing, reference = unmet(checks, result["stdout"]), result["reference"]
    times = ", ".join(f"{launch['timing']['median_us']:.2f} us" for launch in result["launches"])
    met = f"{len(checks) - len(missing)} of {len(checks)} CHECK lines"
    line = "; ".join(filter(None, [met, reference["summary"], times, f"on {result['device']}"]))
    return not missing and reference["verdict"] != "differs", f"{path.stem}: {line}"
