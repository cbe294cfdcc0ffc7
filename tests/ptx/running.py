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


def kernel(body, parameters=("out",), outside="", directives=""):
    """%t has the thread's x, %i its rank in the grid, and a register for each parameter its value.
    %out4 points to the thread's own word of the first, and %s to 4 KiB of shared memory."""
    listed = ", ".join(f".param .u64 {name}" for name in parameters)
    loads = " ".join(f".reg .b64 %{name}; ld.param.u64 %{name}, [{name}];" for name in parameters)
    return f""".version 8.3
.target sm_90a
.address_size 64
{outside}
.visible .entry k({listed}) {directives} {{
.reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<99>, %t, %i, %s, %s4; .reg .b64 %rd<19>, %out4;
.shared .align 1024 .b8 stage[4096]; .shared .align 8 .b64 bars[8];
{loads}
mov.u32 %t, %tid.x; mov.u32 %i, %ctaid.x; mov.u32 %r0, %ntid.x; mad.lo.u32 %i, %i, %r0, %t;
mov.u32 %s, stage; mad.lo.u32 %s4, %t, 4, %s; mad.wide.u32 %out4, %i, 4, %{parameters[0]};
setp.eq.u32 %p0, %t, 0;
{body}
ret;
}}
"""


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1
