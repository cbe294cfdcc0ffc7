"""The CPU reference device. It evaluates a kernel's IR, and keeps no time."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from explorer import limits
from explorer.errors import DeviceError, ExplorerError
from explorer.evaluate.gpu import threads
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.runner import Budget, Tensor, World
from explorer.evaluate.values import Value, uniform
from explorer.ir.attributes import integer
from explorer.ir.lines import FUNCTIONS
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, TypeKind, written_type
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Dim3, Parameter
from explorer.run.devices.blocks import PUSH_CONSTANTS, Blocks, blocks_of
from explorer.run.devices.driver import Loaded
from explorer.run.result import REFERENCE
from explorer.run.status import InKernel
from explorer.workers.child import announce

_ADVICE = "The CPU reference is for small sizes, and a loop may be endless"


@contextlib.contextmanager
def explained(what: str, world: World) -> Iterator[None]:
    try:
        yield
    except NoSemanticsError as error:
        raise DeviceError(f"{what} has no semantics for {error}", error.line) from None
    except ExplorerError as error:
        error.printed = "".join(world.printed)
        raise


class Reference:
    device, identity = REFERENCE, "cpu"

    def __init__(self, reason: str = "", seconds: float = limits.REFERENCE_SECONDS) -> None:
        self.reason, self.seconds = reason, seconds
        """Why no other device was used, if this one was not asked for."""

    def budget(self) -> Budget:
        return Budget(self.seconds, _ADVICE)

    def load(self, bundle: Bundle, arrays: list[np.ndarray]) -> Loaded:
        if not bundle.ir:
            bundle.refuse_devices()
            lacking = "this bundle has no IR for the CPU reference; compile it again"
            raise DeviceError(f"{self.reason}. Also, {lacking}" if self.reason else lacking)
        announce(InKernel.EVALUATING)
        world, launch = World(announce), bundle.launch
        assert launch.grid and launch.block
        with explained("the CPU reference", world):
            module = read_program(bundle.ir)
            functions = (op for op in module.walk() if op.name in FUNCTIONS)
            function = next(op for op in functions if op.symbol == bundle.kernel.name)
            pairs = list(zip(bundle.kernel.parameters, arrays, strict=True))
            is_cuda = bundle.kernel.target == "cuda"
            arguments = [_argument(world, *pair) for pair in pairs] if is_cuda else []
            blocks = {} if is_cuda else blocks_of(bundle.kernel.parameters, arrays)
            subgroup = bundle.kernel.subgroup or vulkan_subgroup(module, launch.block)
            shape = threads.Shape(
                launch.grid,
                launch.block,
                launch.shared or 0,
                subgroup=32 if is_cuda else subgroup,
                bound={} if is_cuda else _bindings(world, module, blocks, pairs),
            )
            threads.launch(world, self.budget(), function, shape, arguments)
        for block in blocks.values():
            block.copy_out()
        return Loaded("".join(world.printed), tuple(world.warnings.values()))


def vulkan_subgroup(module: Op, block: Dim3) -> int:
    """NVIDIA's 32; but lavapipe's 8 for its 8x8 matrices, and whole subgroups in any case."""
    types = (type_ for op in module.walk() for type_ in op.types)
    shapes = {type_.shape for type_ in types if type_.kind == TypeKind.MATRIX}
    return math.gcd(8 if shapes == {(8, 8)} else 32, math.prod(block)) if shapes else 32


def _word(value: np.ndarray) -> int:
    return int.from_bytes(value.tobytes(), "little")


def _argument(world: World, parameter: Parameter, array: np.ndarray) -> Value:
    if not parameter.is_array:
        return uniform(_word(array))
    address = world.memory.add(parameter.name, "device", array)
    memref, tensor_map = Memref.dense(address, array.shape), parameter.tensor_map
    if tensor_map is None:
        return memref.value()
    strides = tuple(array.itemsize * stride for stride in memref.strides)
    world.tensors.append(Tensor(address, parameter.element, array.shape, strides, tensor_map))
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
