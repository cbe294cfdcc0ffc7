"""The checks that need a Hopper GPU.

    python -m benchmarks.hardware make DIR [FILE...]    # where the compiler is
    python -m benchmarks.hardware check DIR    # there, with NumPy, the bindings and PyTorch

A section is a module with `make(folder)`, which writes bundles, and `check(folder)`, which yields
whether each of its claims holds, and a line that says what was found.
"""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from explorer import ExplorerError

SECTIONS = ("samples", "programs", "ptx", "timing", "gemm")


def section(name: str) -> ModuleType:
    return importlib.import_module(f"benchmarks.hardware_{name}")


def make(folder: Path, names: list[str], files: list[Path]) -> int:
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        more = {"programs": [[file for file in files if file.suffix == ".mlir"]], "ptx": [files]}
        section(name).make(folder / name, *more.get(name, []))
    return 0


def check(folder: Path, names: list[str]) -> int:
    if len(names) > 1:  # a process each, since a kernel that faults spoils CUDA for its process
        command = [sys.executable, "-m", "benchmarks.hardware", "check", folder, "--only"]
        failed = [name for name in names if subprocess.call([*command, name])]
        print(f"\nFailed: {', '.join(failed)}" if failed else "\nAll passed")
        return bool(failed)
    (name,) = names
    if not any((folder / name).glob("*.bundle")):
        sys.exit(f"{folder / name} has no bundles; `make` writes them")
    print(f"\n{section(name).__doc__}", flush=True)
    failures = 0
    for holds, line in section(name).check(folder / name):
        print("ok  " if holds else "FAIL", line, flush=True)
        failures += not holds
    return bool(failures)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hardware")
    parser.add_argument("action", choices=("make", "check"))
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "files",
        type=Path,
        nargs="*",
        help="more programs with CHECK lines, PTX files, or folders of those",
    )
    parser.add_argument("--only", choices=SECTIONS, action="append", help="a section; may repeat")
    options = parser.parse_args()
    names: list[str] = options.only or list(SECTIONS)
    try:
        if options.action == "make":
            return make(options.folder, names, options.files)
        return check(options.folder, names)
    except ExplorerError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
