"""Run PTX on NumPy arrays, with nothing between the test and the machine."""

from dataclasses import dataclass

import numpy as np

from explorer.evaluate.gpu.grid import Launched, Shape
from explorer.evaluate.ptx.launch import launch
from explorer.evaluate.ptx.loader import load
from explorer.evaluate.runner import Budget, World
from explorer.ir.read.ptx import read_ptx


@dataclass
class Ran:
    warnings: tuple
    counters: list
    stdout: str


def _three(sizes):
    return (*np.atleast_1d(sizes).tolist(), 1, 1)[:3]


def run_ptx(text, *arrays, grid=1, block=32, shared=0, cluster=1, seconds=30):
    """The first kernel, in place. An array is passed as a pointer, and a NumPy scalar by value.
    A function gets the addresses of the arrays before it, and gives the parameter's bytes."""
    module, world, addresses, parameters = read_ptx(text), World(), [], []
    program = load(module, module.kernels[0].name, range(1, text.count("\n") + 2))
    for number, array in enumerate(arrays):
        if isinstance(array, np.ndarray):
            addresses.append(world.memory.add(f"argument {number}", "device", array))
            array = np.uint64(addresses[-1])
        parameters.append(array(addresses) if callable(array) else array.tobytes())
    shape = Shape(_three(grid), _three(block), shared, _three(cluster))
    counters = launch(Launched(world, Budget(seconds, ""), shape), program, parameters, {})
    return Ran(tuple(world.warnings.values()), counters, "".join(world.printed))
