"""Run a loaded kernel, given what a driver is given: the bytes of each parameter."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from explorer.errors import InputError
from explorer.evaluate.findings import Counters
from explorer.evaluate.gpu.grid import MOST_LANES, Launched, Shape
from explorer.evaluate.memory import Memory
from explorer.evaluate.ptx.counters import Tally
from explorer.evaluate.ptx.instructions.accesses import is_strong_read
from explorer.evaluate.ptx.layout import MOST_SHARED
from explorer.evaluate.ptx.machine import PtxThreads
from explorer.evaluate.ptx.program import Program
from explorer.hardware.model import WARPGROUP
from explorer.ir.ptx import Variable
from explorer.ir.types import format_sizes

Held = dict[Hashable, int]
"""The addresses of a module's variables, which last from one launch to the next."""
_BATCH_BYTES = 2**24


def _check(program: Program, shape: Shape, line: int | None) -> None:
    """What a driver refuses to launch."""
    directives, threads = program.kernel.directives, math.prod(shape.block)
    wanted = {"reqntid": ("block", shape.block), "reqnctapercluster": ("cluster", shape.cluster)}
    for key, (what, given) in wanted.items():
        if key in directives and (sizes := (*directives[key], 1, 1)[:3]) != given:
            message = f"the kernel needs a {what} of {format_sizes(sizes)} (.{key})"
            raise InputError(f"{message}, not {format_sizes(given)}", line)
    if threads > (most := math.prod(directives.get("maxntid", (1024,)))):
        raise InputError(f"a block of this kernel may have {most} threads, not {threads}", line)
    if (shared := program.layout.static_bytes + shape.shared) > MOST_SHARED:
        message = f"a block can have {MOST_SHARED:,} bytes of shared memory, not {shared:,}"
        raise InputError(message, line)
    if threads % WARPGROUP and program.has("wgmma.mma_async") and threads < WARPGROUP:
        raise InputError(f"wgmma needs a warpgroup of {WARPGROUP} threads, not {threads}", line)


def _parameters(program: Program, memory: Memory, given: Sequence[bytes]) -> dict[Variable, int]:
    wanted, layout = program.kernel.parameters, program.layout
    if len(given) != len(wanted):
        raise InputError(f"the kernel takes {len(wanted)} parameters, and gets {len(given)}")
    data = np.zeros(layout.parameter_bytes, "u1")
    for variable, own in zip(wanted, given, strict=True):
        if len(own) < variable.size:
            raise InputError(f"{variable.name} takes {variable.size} bytes, and gets {len(own)}")
        data[layout.offsets[variable] :][: variable.size] = memoryview(own)[: variable.size]
    start = memory.add("the parameters", "constant", data)
    return {variable: start + layout.offsets[variable] for variable in wanted}


def _variables(program: Program, memory: Memory, held: Held) -> dict[Variable, int]:
    inner = (own for function in program.module.functions.values() for own in function.variables)
    found, fresh = {}, []
    for variable in (*program.module.variables, *inner):
        if variable.space in ("global", "const"):
            if (key := (variable.name, variable.size, variable.initial)) not in held:
                space = "constant" if variable.space == "const" else "device"
                held[key] = memory.add(variable.name, space, variable.size)
                fresh.append(variable)
            found[variable] = held[key]
    by_name = program.pointees | {variable.name: address for variable, address in found.items()}
    for variable in fresh:
        data = memory.find(found[variable])[0].data
        data[: len(variable.initial)] = memoryview(variable.initial)
        for offset, symbol in variable.pointers:
            address = (by_name.get(symbol.name, 0) + symbol.offset) % 2**64
            data[offset : offset + 8] = memoryview(address.to_bytes(8, "little"))
    return found


def acquires(program: Program) -> bool:
    """Whether it uses what an atomic or a strong load gives."""
    steps = (step for step in program.steps if is_strong_read(step.name))
    return any(not program.used.isdisjoint(step.results) for step in steps)


def launch(
    launched: Launched, program: Program, parameters: Sequence[bytes], held: Held, line: int = 0
) -> list[Counters]:
    """`line` is the kernel's, in the source."""
    shape, memory, layout = launched.shape, launched.world.memory, program.layout
    _check(program, shape, line or None)
    addresses = _parameters(program, memory, parameters) | _variables(program, memory, held)
    shared = (layout.dynamic_start + shape.shared) / shape.block_lanes
    lanes = min(MOST_LANES, int(_BATCH_BYTES / (4 * shared + layout.frame_bytes)))
    is_ragged = shape.block_lanes % WARPGROUP and program.has("wgmma")
    counters, observes = Tally(program.lines), acquires(program)
    for first, count in launched.batches(1 if is_ragged or program.has("call") else lanes, line):
        threads = PtxThreads(launched, first, count, program, addresses, counters)
        threads.acquires, threads.op = observes, next(iter(program.steps), threads.op)
        threads.keep_time()
        threads.perform_kernel()
    return counters.result()
