"""PTX gives the same outputs on a GPU as on the CPU, and NVIDIA's tools agree with the CPU."""

import csv
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import explorer
from explorer import Bundle, ExplorerError
from explorer.evaluate.findings import Kind
from explorer.run import expect, pairing
from explorer.run.data import make_inputs, on_device
from explorer.run.devices import cuda
from explorer.run.program import Launches, run_program
from explorer.run.result import Likeness, Ran, Result

Claim = tuple[bool, str]
TOOL_SECONDS = 300
FOUND_ERRORS = 99
"""The status that compute-sanitizer is told to end with."""
SANITIZERS = "memcheck", "racecheck", "synccheck"
METRICS = {
    "shared_wavefronts": "memory_l1_wavefronts_shared",
    "global_sectors": "memory_l2_theoretical_sectors_global",
    "instructions": "smsp__inst_executed.sum",
}
"""Nsight Compute's name for each of our counters."""


def make(folder: Path, files: Sequence[Path] = ()) -> None:
    """`files` are PTX, MLIR, or folders of PTX."""
    bundles = {}
    for sample in explorer.samples():
        if "nvgpu" in sample.title:
            trace = explorer.trace_passes(sample.source, sample.pipeline)
            bundles[sample.name] = explorer.compile_step(trace, allow_wrong=True).bundle
    for path in (each for given in files for each in sorted(given.glob("*.ptx")) or [given]):
        if path.suffix == ".ptx":
            bundles[path.name] = explorer.ptx_bundle(path.read_text())
        else:
            trace = explorer.trace_passes(path.read_text(), "")
            bundles[path.name] = explorer.compile_step(trace, allow_wrong=True).bundle
    for name, bundle in bundles.items():
        small = bundle if bundle.program else replace(bundle, launch=bundle.launch.for_cpu())
        (folder / f"{name}.bundle").write_bytes(small.to_bytes())


def check(folder: Path) -> Iterator[Claim]:
    tools = {"compute-sanitizer": _verdicts, "ncu": _counts}
    for name in (name for name in tools if not shutil.which(name)):
        print(f"     {name} is not on PATH, so nothing is compared with it", flush=True)
    for path in sorted(folder.glob("*.bundle")):
        try:
            bundle = Bundle.from_bytes(path.read_bytes())
            ours = explorer.run_bundle(bundle, "cpu")
            if ours.ran != Ran.PTX:
                yield False, f"{path.stem}: the CPU did not run its PTX: {'; '.join(ours.notes)}"
                continue
            claims = [compare(path, ours) for name, compare in tools.items() if shutil.which(name)]
            # The outputs of a faulty kernel may be anything, and it may never end.
            if faults := ", ".join(_faults(ours)):
                print(f"     {path.stem}: its outputs are not compared ({faults})", flush=True)
            else:
                claims.insert(0, _outputs(bundle, ours, explorer.run_bundle(bundle, "cuda")))
        except (ExplorerError, subprocess.TimeoutExpired) as error:
            claims = [(False, str(error))]
        yield from ((holds, f"{path.stem}: {line}") for holds, line in claims)


def _faults(ours: Result) -> list[Kind]:
    kinds = {warning.kind for warning in ours.warnings if warning.fails}
    return sorted(kinds - {Kind.LOWERING})


def _outputs(bundle: Bundle, ours: Result, theirs: Result) -> Claim:
    mine, other = ({each.name: each.values for each in run.outputs} for run in (ours, theirs))
    found = dict.fromkeys(mine.keys() ^ other.keys(), Likeness.UNPAIRED)
    for name in mine.keys() & other.keys():
        element, tolerance = bundle.elements[name], bundle.launch.tolerance
        is_close = expect.compare(name, mine[name], other[name], element, tolerance).matches
        found[name] = Likeness.CLOSE if is_close else Likeness.DIFFERENT
        if mine[name].tobytes() == other[name].tobytes():
            found[name] = Likeness.IDENTICAL
    if ours.stdout or theirs.stdout:
        found["the printed text"] = pairing.printed(ours, theirs).verdict
    holds = bool(found) and set(found.values()) <= {Likeness.IDENTICAL, Likeness.CLOSE}
    words = ", ".join(f"{name} is {found[name]}" for name in sorted(found)) or "it has no output"
    return holds, f"{words}, on {theirs.device}"


def _under(tool: Sequence[str], path: Path) -> subprocess.CompletedProcess[str]:
    command = [*tool, sys.executable, "-m", "benchmarks.hardware_ptx", path]
    return subprocess.run(command, capture_output=True, text=True, timeout=TOOL_SECONDS)


def _last_words(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join((done.stdout + done.stderr).split())[-300:]


def _verdicts(path: Path, ours: Result) -> Claim:
    """It sees no race in global memory and no missing fence, so a fault that only the CPU finds is
    shown, but refutes nothing. Its `memcheck` must see a misaligned address."""
    flagged, faults = [], _faults(ours)
    for tool in SANITIZERS:
        options = "--tool", tool, "--error-exitcode", str(FOUND_ERRORS)
        done = _under(["compute-sanitizer", *options], path)
        if done.returncode and "SUMMARY" not in done.stdout:
            return False, f"compute-sanitizer's {tool} did not run: {_last_words(done)}"
        flagged += [tool] * bool(done.returncode)
    holds = bool(faults) if flagged else Kind.ALIGNMENT not in faults
    theirs, own = (", ".join(found) or "nothing" for found in (flagged, faults))
    return holds, f"compute-sanitizer reports {theirs}, and the CPU {own}"


def totals(report: str) -> dict[str, int]:
    """Of `ncu --csv`, which has a row for each metric of each launch."""
    lines = (line for line in report.splitlines() if line.startswith('"'))
    found: dict[str, int] = {}
    for row in csv.DictReader(lines):
        name, value = row.get("Metric Name") or "", (row.get("Metric Value") or "").replace(",", "")
        if value.isdigit():
            found[name] = found.get(name, 0) + int(value)
    return found


def _counts(path: Path, ours: Result) -> Claim:
    """An instruction of PTX is not one of SASS, so those are shown and not judged."""
    options = "--csv", "--print-units", "base", "--metrics", ",".join(METRICS.values())
    theirs = totals((done := _under(["ncu", *options], path)).stdout)
    if done.returncode or not theirs.keys() >= set(METRICS.values()):
        return False, f"ncu gave no counts: {_last_words(done)}"
    pairs = {
        name: (sum(getattr(line, name) for line in ours.counters), theirs[metric])
        for name, metric in METRICS.items()
    }
    words = "; ".join(
        f"{name} {own:,} here, {other:,} by ncu" for name, (own, other) in pairs.items()
    )
    return all(
        own == other for name, (own, other) in pairs.items() if name != "instructions"
    ), words


def launch_once(bundle: Bundle) -> None:
    """In this process and with no timing, for a tool to watch."""
    gpu = cuda.choose(bundle.kernels)
    if bundle.program:
        run_program(bundle.program, gpu, Launches())
    else:
        inputs = dict(zip(bundle.elements, make_inputs(bundle), strict=True))
        gpu.load(bundle, on_device(bundle, inputs)[0])


if __name__ == "__main__":
    launch_once(Bundle.from_bytes(Path(sys.argv[1]).read_bytes()))
