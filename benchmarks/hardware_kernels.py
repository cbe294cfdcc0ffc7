"""Samples as bundles, opened in this process so that PyTorch and its profiler can work beside."""

import importlib
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import explorer
from explorer import Bundle


def write_bundles(folder: Path, names: Iterable[str]) -> None:
    samples = {sample.name: sample for sample in explorer.samples()}
    for name in names:
        trace = explorer.trace_passes(samples[name].source, samples[name].pipeline)
        (folder / f"{name}.bundle").write_bytes(explorer.compile_step(trace).bundle.to_bytes())


def read_bundle(folder: Path, name: str, n: int | None = None) -> Bundle:
    bundle = Bundle.from_bytes((folder / f"{name}.bundle").read_bytes())
    return replace(bundle, launch=bundle.launch.resized({"n": n})) if n else bundle


def torch_on_a_gpu() -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        sys.exit("error: this needs PyTorch, which brings cuBLAS and CUPTI")
    if not torch.cuda.is_available():
        sys.exit("error: PyTorch finds no NVIDIA GPU")
    return torch
