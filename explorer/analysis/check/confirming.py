"""An execution that assumes nothing, and keeps only what a caller can see.

What it does not evaluate is unknown here, not arbitrary: the results of such an op, memory that the
op is given, and all that other threads may have put in shared memory. An unknown value never
differs from another.
"""

from collections.abc import Sequence

import numpy as np

from explorer.analysis.check.execution import EXPOSING, MODELLED, Buffers, Execution
from explorer.analysis.check.inputs import Inputs
from explorer.evaluate.control import CALLS
from explorer.evaluate.memory import BUFFER_BITS
from explorer.evaluate.ops.memrefs import locate
from explorer.evaluate.values import UNKNOWN, Array, Value, also_tainted, flat, tainted
from explorer.ir.lines import FUNCTIONS
from explorer.ir.tree import Op
from explorer.ir.types import Type, TypeKind

_SEEN_OUTSIDE = (*CALLS, "vector.print", "gpu.printf", "nvgpu.tma.async.store")
_INDEXED = ("nvgpu.ldmatrix", "nvgpu.device_async_copy")


class ConfirmingExecution(Execution):
    def __init__(self, inputs: Inputs, buffers: Buffers) -> None:
        super().__init__(inputs, buffers)
        self._unknown_buffers: set[int] = set()

    def _forget(self, addresses: Array) -> None:
        self._unknown_buffers.update((addresses >> BUFFER_BITS).ravel().tolist())

    def allocate(self, size: Array, type_: Type) -> Array:
        address = super().allocate(size, type_)
        if type_.is_shared:
            self._forget(address)
        return address

    def variable(self, definition: Op, type_: Type) -> Array:
        address = super().variable(definition, type_)
        is_known = int(address[0]) >> BUFFER_BITS in self.memory.constants
        is_built_in = bool({"built_in", "builtin"} & definition.attributes.keys())
        if (type_.is_shared or type_.space == "Private" or is_built_in) and not is_known:
            self._forget(address)
        return address

    def own(self, key: str, type_: Type) -> Value:
        value = super().own(key, type_)
        self._forget(flat(value).signed[:, 0])
        return value

    def load(self, addresses: Array, type_: Type, where: Array | None = None) -> Value:
        value = super().load(addresses, type_, where)
        is_unknown = np.broadcast_to(self._is_unknown(addresses), value.bits.shape)
        return Value(value.bits, tainted(value.taint, is_unknown, UNKNOWN), value.slack)

    def is_unseen(self, addresses: Array) -> Array:
        return super().is_unseen(addresses) | self._is_unknown(addresses)

    def _is_unknown(self, addresses: Array) -> Array:
        return np.isin(addresses >> BUFFER_BITS, list(self._unknown_buffers))

    def exposes(self, op: Op) -> bool:
        """Whoever rewrote the IR may know that an unregistered op leaves memory alone."""
        return op.name in EXPOSING

    def event(self, op: Op, *values: Value) -> list[Value]:
        if op.name in (*CALLS, *self.unregistered):
            return super().event(op, *values)
        self._check_indices(op, values)
        if op.name in _SEEN_OUTSIDE or _acts_on_arguments(op):
            is_store = op.name == "nvgpu.tma.async.store" and not _acts_on_arguments(op)
            hidden = [Value(values[0].bits * 0), *values[1:]] if is_store else values
            results = super().event(op, *hidden)
        else:
            noise = self.inputs.seeds
            results = [self._arbitrary(op, index, noise) for index in range(len(op.types))]
        for value, type_ in zip([*values, *results], op.operand_types + op.types, strict=False):
            if type_.is_reference and op.name not in _SEEN_OUTSIDE:
                self._forget(flat(value).signed[:, 0])
        unknown = np.full(self.lanes, UNKNOWN, "u1")
        return [also_tainted(result, unknown) for result in results]

    def _check_indices(self, op: Op, values: Sequence[Value]) -> None:
        for at, type_ in enumerate(op.operand_types if op.name in _INDEXED else ()):
            if type_.kind is TypeKind.MEMREF:
                locate(self, type_, values[at], values[at + 1 : at + 1 + len(type_.shape)])


def _acts_on_arguments(op: Op) -> bool:
    """A copy or a barrier op, on buffers and barriers that are the caller's."""
    function = next((ancestor for ancestor in op.ancestors() if ancestor.name in FUNCTIONS), None)
    held = [
        name
        for name, type_ in zip(op.operands, op.operand_types, strict=True)
        if type_.kind is TypeKind.MEMREF or "mbarrier" in type_.text
    ]
    is_effect = op.name in MODELLED and not op.results
    return bool(is_effect and function and held and set(held) <= set(function.parameters))
