"""The CPU reference device. It runs a kernel's PTX and evaluates its IR, and keeps no time."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from explorer import limits
from explorer.errors import DeviceError, ExplorerError, InputError
from explorer.evaluate.findings import Hazard
from explorer.evaluate.gpu.grid import Shape
from explorer.evaluate.gpu.threads import Threads
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.runner import Budget, OutOfTimeError, Tensor, World
from explorer.evaluate.values import Value, uniform
from explorer.ir.attributes import integer
from explorer.ir.lines import FUNCTIONS
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, TypeKind, written_type
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Dim3, Parameter
from explorer.run.devices import marshalling, twice
from explorer.run.devices.blocks import PUSH_CONSTANTS, Blocks, blocks_of
from explorer.run.devices.driver import Loaded
from explorer.run.result import REFERENCE, Ran
from explorer.run.status import InKernel
from explorer.workers.child import announce

_ADVICE = "The CPU reference is for small sizes, and a loop may be endless"


@contextlib.contextmanager
def explained(what: str, world: World, keeps_hazards: bool = False) -> Iterator[None]:
    """With `keeps_hazards`, a fault that comes after a hazard, and may come of it, is one more."""
    try:
        yield
    except NoSemanticsError as error:
        raise DeviceError(f"{what} has no semantics for {error}", error.line) from None
    except ExplorerError as error:
        is_fault = isinstance(error, InputError | OutOfTimeError)
        if keeps_hazards and is_fault and any(hazard.fails for hazard in world.warnings.values()):
            stop = Hazard("error", f"the run stops: {error.message}", error.line)
            world.warnings[stop.key] = stop
            return
        error.printed = "".join(world.printed)
        raise


class Reference:
    device, identity = REFERENCE, "cpu"

    def __init__(
        self, reason: str = "", seconds: float = limits.REFERENCE_SECONDS, shows_all: bool = False
    ) -> None:
        self.reason, self.seconds = reason, seconds
        """Why no other device was used, if this one was not asked for."""
        self.shows_all = shows_all
        """A run for a user shows how far it came. One that judges another must be whole."""

    def budget(self) -> Budget:
        return Budget(self.seconds, _ADVICE)

    def load(
        self, bundle: Bundle, arrays: list[np.ndarray], machine: type[Threads] = Threads
    ) -> Loaded:
        """`machine` is for a run of the IR alone."""
        is_cuda = bundle.kernel.target == "cuda"
        if not (bundle.ir or (is_cuda and bundle.code)):
            bundle.refuse_devices()
            lacking = "this bundle has no IR for the CPU reference; compile it again"
            raise DeviceError(f"{self.reason}. Also, {lacking}" if self.reason else lacking)
        announce(InKernel.EVALUATING)
        world, launch = World(announce), bundle.launch
        assert launch.grid and launch.block
        shape = Shape(launch.grid, launch.block, launch.shared or 0, launch.cluster or (1, 1, 1))
        pairs, given, blocks = list(zip(bundle.kernel.parameters, arrays, strict=True)), [], {}
        both = outcome = None
        with explained("the CPU reference", world, self.shows_all):
            module = read_program(bundle.ir) if bundle.ir else None
            functions = (op for op in (module.walk() if module else ()) if op.name in FUNCTIONS)
            function = next((op for op in functions if op.symbol == bundle.kernel.name), None)
            if is_cuda:
                given = [_given(world, bundle, *pair) for pair in pairs]
            elif module:
                blocks = blocks_of(bundle.kernel.parameters, arrays)
                subgroup = bundle.kernel.subgroup or vulkan_subgroup(module, launch.block)
                bound = _bindings(world, module, blocks, pairs)
                shape = Shape(launch.grid, launch.block, 0, (1, 1, 1), subgroup, True, True, bound)
            arguments = [
                _argument(world, own, each) for (own, _), each in zip(pairs, given, strict=False)
            ]
            both = twice.Launch(world, self.budget, shape, bundle, given, function, arguments)
            outcome = both.run(twice.program_of(bundle, function), machine)
        outcome = outcome or twice.Outcome(both.running if both else Ran.IR)
        for block in blocks.values():
            block.copy_out()
        found = "".join(world.printed), tuple(world.warnings.values())
        return Loaded(*found, None, outcome.ran, tuple(outcome.counters), tuple(outcome.notes))


def vulkan_subgroup(module: Op, block: Dim3) -> int:
    """NVIDIA's 32; but lavapipe's 8 for its 8x8 matrices, and whole subgroups in any case."""
    types = (type_ for op in module.walk() for type_ in op.types)
    shapes = {type_.shape for type_ in types if type_.kind == TypeKind.MATRIX}
    return math.gcd(8 if shapes == {(8, 8)} else 32, math.prod(block)) if shapes else 32


def _word(value: np.ndarray) -> int:
    return int.from_bytes(value.tobytes(), "little")


def _given(world: World, bundle: Bundle, parameter: Parameter, array: np.ndarray) -> twice.Given:
    passed = marshalling.whole(parameter, array)
    if not parameter.is_array:
        return twice.Given(passed)
    address = world.memory.add(parameter.name, "device", array)
    return twice.Given(passed, address, array.shape, bundle.elements[parameter.name])


def _argument(world: World, parameter: Parameter, given: twice.Given) -> Value:
    """As the IR takes it."""
    passed, address = given.passed, given.address
    is_memref = None not in parameter.shape  # even one that the code takes as a bare pointer
    if not parameter.is_array or (parameter.kind == "pointer" and not is_memref):
        return uniform(address or _word(passed.data))
    if passed.tensor_map is None:
        return Memref.dense(address, passed.sizes).value()
    tensor = Tensor(address, passed.element, passed.sizes, passed.strides, passed.tensor_map)
    world.tensors.append(tensor)
    return uniform(len(world.tensors) - 1)


def _bindings(
    world: World, module: Op, blocks: Blocks, pairs: Sequence[tuple[Parameter, np.ndarray]]
) -> dict[Op, int]:
    addresses = {
        slot: world.memory.add(block.name, "device", block.data) for slot, block in blocks.items()
    }
    words = {
        parameter.slot[0]: _word(array) for parameter, array in pairs if parameter.kind == "spec"
    }
    bound = {}
    for op in module.body.ops:
        is_pushed = written_type(op.attributes.get("type", "")).space == "PushConstant"
        slot = integer(op, "descriptor_set", -1), integer(op, "binding", -1)
        if (slot := PUSH_CONSTANTS if is_pushed else slot) in addresses:
            bound[op] = addresses[slot]
        elif (number := integer(op, "spec_id", -1)) in words:
            bound[op] = words[number]
    return bound
