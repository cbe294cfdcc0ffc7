"""Run a whole program: its host code is evaluated here, and its launches go to a device."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from explorer import limits
from explorer.errors import DeviceError, InputError
from explorer.evaluate.findings import Counters
from explorer.evaluate.gpu.grid import Shape, check_shape
from explorer.evaluate.host.machine import Host
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.ptx.counters import summed
from explorer.evaluate.ptx.launch import Held
from explorer.evaluate.ptx.program import Program as PtxProgram
from explorer.evaluate.runner import Budget, World
from explorer.evaluate.values import Value
from explorer.ir.attributes import workgroup_size
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Op
from explorer.ir.types import Type, TypeKind
from explorer.kernels.bundle import Bundle, Program
from explorer.kernels.kernel import Dim3
from explorer.run.devices import cpu, twice
from explorer.run.devices.driver import Chosen, Globals, Loaded, Passed
from explorer.run.devices.stdout import captured_stdout
from explorer.run.result import Launched, Ran, Result, Timing
from explorer.run.status import InKernel
from explorer.workers.child import announce

AnyDevice = Chosen | cpu.Reference

_HOST_ADVICE = "A loop may be endless; one whose iterations depend on one another runs slowly here"
_TIMING_SECONDS = 20
"""Launches after this much has gone on timing are run, but not timed."""


class Launches(Loaded):
    """All launches of a program, timed as one: a sample is the sum of one sample of each."""

    def __init__(self) -> None:
        self.kernels: list[Loaded] = []

    def rough_us(self) -> float | None:
        each = [kernel.rough_us() for kernel in self.kernels]
        return sum(filter(None, each)) if each and all(each) else None

    def sampler(self, rough_us: float) -> tuple[Callable[[], float], str]:
        samplers, methods = zip(*(kernel.sampler(rough_us) for kernel in self.kernels), strict=True)
        summed = f", summed over {len(samplers)} launches" * (len(samplers) > 1)
        return lambda: sum(sample() for sample in samplers), methods[0] + summed


def run_program(program: Program, chosen: AnyDevice, kept: Launches | None = None) -> Result:
    """With `kept`, the launches go there, to be timed later."""
    announce("evaluating the host code")
    run = _Run(program, chosen, kept)
    with cpu.explained(
        "the evaluator", run.world, isinstance(chosen, cpu.Reference) and chosen.shows_all
    ):
        top = read_program(program.ir)
        main = next(op for op in top.walk() if op.name == "func.func" and op.symbol == "main")
        seconds = min(limits.HOST_SECONDS, getattr(chosen, "seconds", math.inf))
        Host(run.world, Budget(seconds, _HOST_ADVICE), run.launch).call(main, [])
    return Result(
        chosen.device,
        (),
        _total(run.launches),
        "".join(run.world.printed),
        launches=tuple(run.launches),
        warnings=tuple(run.world.warnings.values()),
        notes=tuple(dict.fromkeys(run.notes)),
        ran=run.ran.pop() if len(run.ran) == 1 else Ran.IR,
        counters=summed(run.counters),
    )


def _total(launches: Sequence[Launched]) -> Timing | None:
    timings = [launch.timing for launch in launches if launch.timing]
    if not timings or len(timings) < len(launches):
        return None
    if len(timings) == 1:
        return timings[0]
    total = sum(timing.median_us for timing in timings)
    return Timing((total,), f"the sum of the medians of {len(timings)} launches")


class _Run:
    def __init__(self, program: Program, chosen: AnyDevice, kept: Launches | None) -> None:
        self.world, self._chosen, self._kept = World(announce), chosen, kept
        self.launches: list[Launched] = []
        self._kernels = dict(program.kernels)
        self._spent = 0.0
        self._globals: dict[Op | None, Globals] = {}
        self._held: dict[Op | None, Held] = {}
        """These two are for each gpu.module."""
        self._programs: dict[Op, PtxProgram | str] = {}
        self.ran: set[Ran] = set()
        self.notes: list[str] = []
        self.counters: list[Counters] = []

    def launch(self, op: Op, kernel: Op, shape: Shape, arguments: Sequence[Value]) -> None:
        if len(self.launches) == limits.LAUNCHES:
            raise InputError(f"a program may launch {limits.LAUNCHES:,} kernels")
        assert kernel.parent is not None
        bundle, start = self._kernels[f"{kernel.parent.symbol}::{kernel.symbol}"], time.monotonic()
        if bundle.kernel.target == "vulkan":  # the shader fixes its block
            block = _stated_block(kernel) or shape.block
            subgroup = bundle.kernel.subgroup or cpu.vulkan_subgroup(kernel, block)
            shape = replace(shape, block=block, subgroup=subgroup, is_vulkan=True)
        else:
            shape = replace(shape, reaches_host=False)
        check_shape(shape)
        timing = None
        if isinstance(self._chosen, cpu.Reference):
            self._on_cpu(self._chosen, bundle, kernel, shape, arguments)
        else:
            self.ran.add(Ran.PTX if bundle.kernel.target == "cuda" else Ran.SPIRV)
            timing = self._on_device(bundle, kernel, shape, arguments)
        self._spent += time.monotonic() - start
        self.launches.append(Launched(kernel.symbol, op.line, shape.grid, shape.block, timing))

    def _on_cpu(
        self,
        chosen: cpu.Reference,
        bundle: Bundle,
        kernel: Op,
        shape: Shape,
        arguments: Sequence[Value],
    ) -> None:
        def budget() -> Budget:
            left = chosen.budget()
            left.end -= self._spent / 2  # the IR and the PTX each have it
            return left

        if kernel not in self._programs:
            self._programs[kernel] = twice.program_of(bundle, kernel)
        program, given = self._programs[kernel], []
        if not isinstance(program, str):
            try:
                pairs = zip(kernel.body.arguments, arguments, strict=False)
                given = [self._given(argument.type, value) for argument, value in pairs]
            except InputError as error:
                program = error.message
        held = self._held.setdefault(kernel.parent, {})
        launch = twice.Launch(self.world, budget, shape, bundle, given, kernel, arguments, held)
        outcome = launch.run(program)
        self.ran.add(outcome.ran)
        self.notes += outcome.notes
        self.counters += outcome.counters

    def _given(self, type_: Type, value: Value) -> twice.Given:
        passed = self._passed(type_, value)
        if passed.start is None:
            return twice.Given(passed)
        is_map = passed.tensor_map is not None
        address = (
            self.world.tensors[int(value.bits[0])].address if is_map else Memref.of(value).base[0]
        )
        return twice.Given(passed, int(address) - passed.start, passed.sizes, passed.element)

    def _on_device(
        self, bundle: Bundle, kernel: Op, shape: Shape, arguments: Sequence[Value]
    ) -> Timing | None:
        assert not isinstance(self._chosen, cpu.Reference)
        if math.prod(shape.block) > math.prod(bundle.launch.block or ()):
            raise DeviceError(f"{kernel.symbol} was compiled for smaller blocks than {shape.block}")
        launch = replace(bundle.launch, grid=shape.grid, block=shape.block, shared=shape.shared)
        bundle = replace(bundle, launch=launch)
        pairs = zip(kernel.body.arguments, arguments, strict=False)
        passed = [self._passed(argument.type, value) for argument, value in pairs]
        with captured_stdout() as printed:
            held = self._globals.setdefault(kernel.parent, {})
            loaded = self._chosen.launch(bundle, passed, shape.cluster, held)
            self.world.print(printed())
        if self._kept:
            self._kept.kernels.append(loaded)
            return None
        announce(InKernel.TIMING)
        return loaded.timing() if self._spent < _TIMING_SECONDS else None

    def _passed(self, type_: Type, value: Value) -> Passed:
        if type_.scalar and type_.kind != TypeKind.MATRIX:
            return Passed(value.bits.astype(f"u{type_.element.size}").ravel())
        if type_.name == "!nvgpu.tensormap.descriptor":
            tensor = self.world.tensors[int(value.bits[0])]
            buffer, start = self.world.memory.find(tensor.address)
            return Passed(
                buffer.data, start, 0, tensor.sizes, tensor.strides, tensor.element, tensor.map
            )
        if type_.kind != TypeKind.MEMREF or not type_.is_ranked:
            raise InputError(f"a launch on a device cannot pass a {type_.text}")
        memref = Memref.of(value)
        buffer, start = self.world.memory.find(int(memref.base[0]))
        sizes, strides = (tuple(np.ravel(part).tolist()) for part in (memref.sizes, memref.strides))
        return Passed(buffer.data, start, int(memref.offset[0]), sizes, strides, type_.element.text)


def _stated_block(kernel: Op) -> Dim3 | None:
    x, y, z, *_ = *(sizes := workgroup_size(kernel)), 1, 1, 1
    return (x, y, z) if sizes else None
