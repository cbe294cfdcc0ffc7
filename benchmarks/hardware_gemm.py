"""The GEMM samples against cuBLAS: f16 in, f32 out, on the same random data, in turns."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.hardware_kernels import read_bundle, torch_on_a_gpu, write_bundles
from explorer.run.data import make_inputs
from explorer.run.devices import cuda, vulkan

GOALS = {
    "wgmma_gemm": None,
    "wgmma_gemm_tuned": 0.90,
    "coopmatrix_gemm_blocked": None,
    "coopmatrix_gemm_tuned": 0.30,
}
"""The least share of cuBLAS's speed at `GOAL_SIZE`."""
SIZES, GOAL_SIZE = (2048, 4096, 8192), 4096
ROUNDS, TURN_SECONDS = 4, 0.25
TOLERANCE = 1e-4
"""Of the largest value in the product."""
LAUNCHES_IN_A_GRAPH, REPLAY_US = 100, 20_000

Sample = Callable[[], float]


def make(folder: Path) -> None:
    write_bundles(folder, GOALS)


def check(folder: Path) -> Iterator[tuple[bool, str]]:
    torch = torch_on_a_gpu()
    card = torch.cuda.get_device_name()
    devices = {
        "cuda": cuda.choose([read_bundle(folder, "wgmma_gemm")]),
        "vulkan": vulkan.choose([read_bundle(folder, "coopmatrix_gemm_blocked")]),
    }
    if others := {device.device.name for device in devices.values()} - {card}:
        yield False, f"cuBLAS runs on {card}, but the samples would run on {', '.join(others)}"
        return
    for n in SIZES:
        a, b, zeros, _ = make_inputs(read_bundle(folder, "wgmma_gemm", n))
        left, right = (torch.from_numpy(matrix).cuda() for matrix in (a, b))
        wanted = left.double() @ right.double()
        samples, errors = {"cuBLAS": _cublas(torch, left, right)}, {}
        for name in GOALS:
            bundle, c = read_bundle(folder, name, n), zeros.copy()
            size = np.array(n, "i8" if bundle.kernel.target == "cuda" else "i4")
            kernel = devices[bundle.kernel.target].load(bundle, [a, b, c, size])
            samples[name], _ = kernel.sampler(kernel.rough_us())
            errors[name] = float((torch.from_numpy(c).cuda() - wanted).abs().max())
        allowed = TOLERANCE * float(wanted.abs().max())
        times = _in_turns(samples)
        yield True, f"{_speed('cuBLAS', n, times)} on {card}, with PyTorch {torch.__version__}"
        for name, goal in GOALS.items():
            if not errors[name] <= allowed:
                yield False, f"{n} {name} is wrong by {errors[name]:.3g}"
                continue
            ratios = [c / ours for c, ours in zip(times["cuBLAS"], times[name], strict=True)]
            ratio, goal = statistics.median(ratios), goal if n == GOAL_SIZE else None
            found = f"{ratio:.3f} of cuBLAS ({min(ratios):.3f} to {max(ratios):.3f})"
            aim = f", goal {goal:.2f}" if goal else ""
            yield ratio >= (goal or 0), f"{_speed(name, n, times)}, {found}{aim}"


def _cublas(torch: Any, left: Any, right: Any) -> Sample:
    """Timed as a run times a CUDA kernel: replays of a graph of many launches, between events."""
    product = torch.mm(left, right, out_dtype=torch.float32)

    def multiply() -> None:
        torch.mm(left, right, out_dtype=torch.float32, out=product)

    def elapsed_us(work: Callable[[], None]) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        work()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) * 1e3

    count = int(np.clip(REPLAY_US // elapsed_us(multiply), 1, LAUNCHES_IN_A_GRAPH))
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(count):
            multiply()
    # The graph holds only addresses, so the default keeps its tensors alive.
    return lambda _=multiply: elapsed_us(graph.replay) / count


def _in_turns(samples: dict[str, Sample]) -> dict[str, list[float]]:
    """A time for each kernel in each round. Every other round goes backward, to cancel drift."""
    times: dict[str, list[float]] = {name: [] for name in samples}
    for number in range(ROUNDS):
        for name in reversed(samples) if number % 2 else samples:
            taken, end = [], time.monotonic() + TURN_SECONDS
            while time.monotonic() < end:
                taken.append(samples[name]())
            # The card's clock follows its power, so the first half still shows the kernel before.
            times[name].append(statistics.median(taken[len(taken) // 2 :]))
    return times


def _speed(name: str, n: int, times: dict[str, list[float]]) -> str:
    return f"{n} {name:23} {2 * n**3 / statistics.median(times[name]) / 1e6:4.0f} TFLOP/s"
