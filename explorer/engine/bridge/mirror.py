"""A copy of MLIR's IR in xDSL, and the way back. Only what a rule changed is written back."""

import re
from collections.abc import Callable
from typing import Any

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from explorer.dialects.coopmatrix import NV, verify_khr_op
from explorer.dialects.nvgpu import CreateDescriptorOp
from explorer.dialects.opaque import OpaqueOp, Text, name_of, text
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.errors import InputError
from explorer.hardware.tensor_map import BOX, DYNAMIC
from explorer.intake.disguise import DISGUISED_NV_OP, NV_OP, disguised, real_op_name, restored
from explorer.ir.read.source import Place

_CLASSES = {kind.name: kind for kind in NV.operations}

_State = tuple[tuple[SSAValue, ...], dict[str, Any]]


class Mirror:
    def __init__(self, top: Op, is_wanted: Callable[[Op], bool] = lambda _: True) -> None:
        """A function that is not wanted is copied without its body."""
        self.handles: dict[Operation, Op] = {}
        self._values: dict[SSAValue, Any] = {}
        self._written: dict[Operation, _State] = {}
        self._copies: dict[Any, SSAValue] = {}
        self._blocks: dict[Any, Block] = {}
        self._children: dict[Any, list[Op]] = {}
        for op in mlir.walk(top)[1:]:
            self._children.setdefault(op.block, []).append(op)
        self.root = self._copy(top, is_wanted)
        for copy, op in self.handles.items():  # a use may come before its definition
            copy.operands = [self._copies[operand] for operand in op.operands]
            copy.successors = [self._blocks[block] for block in op.successors]
            self._written[copy] = tuple(copy.operands), dict(copy.attributes)

    def _copy(self, op: Op, is_wanted: Callable[[Op], bool]) -> Operation:
        name = real_op_name(op.name)
        skips = name.endswith(".func") and not is_wanted(op)
        regions = [] if skips else [self._copy_region(region, is_wanted) for region in op.regions]
        attributes: dict[str, Any] = {key: self._read(op.attributes[key]) for key in op.attributes}
        types = [self._read(type_) for type_ in op.results.types]
        if name == CreateDescriptorOp.name:
            sizes = (
                list(op.attributes[BOX])
                if attributes.pop(BOX, None)
                else [DYNAMIC] * (len(op.operands) - 1)
            )
            copy = CreateDescriptorOp.create(result_types=types, attributes=attributes)
            copy.set_static_sizes(sizes)
        else:
            copy = self._build(name, types, attributes, regions)
        self.handles[copy] = op
        self._link(copy.results, op.results)
        return copy

    def _read(self, printable: object) -> Attribute:
        return Text(restored(str(printable)))

    def _build(
        self, name: str, types: list[Attribute], attributes: dict[str, Any], regions: list[Region]
    ) -> Operation:
        properties = {} if name in _CLASSES else {"mlir_name": Text(name)}
        return _CLASSES.get(name, OpaqueOp).create(
            result_types=types, properties=properties, attributes=attributes, regions=regions
        )

    def _copy_region(self, region: Any, is_wanted: Callable[[Op], bool]) -> Region:
        blocks = []
        for block in region.blocks:
            copy = self._blocks[block] = Block(
                arg_types=[self._read(argument.type) for argument in block.arguments]
            )
            self._link(copy.args, block.arguments)
            copy.add_ops([self._copy(op, is_wanted) for op in self._children.get(block, ())])
            blocks.append(copy)
        return Region(blocks)

    def _link(self, copies: Any, values: Any) -> None:
        for copy, value in zip(copies, values, strict=True):
            self._copies[value], self._values[copy] = copy, value

    def verify(self, place: Callable[[Any], Place]) -> None:
        """MLIR cannot verify the ops that it does not know."""
        for copy, op in self.handles.items():
            try:
                if not isinstance(copy, OpaqueOp):
                    type(copy).get_irdl_definition().verify(copy)  # pyright: ignore[reportAttributeAccessIssue]
                    copy.verify_()
                elif name_of(copy).startswith("spirv.KHR.CooperativeMatrix"):
                    verify_khr_op(copy)
            except VerifyException as error:
                reason = re.sub(r"\s+", " ", str(error))
                raise InputError(f"'{name_of(copy)}' op {reason}", *place(op.location)) from None

    def write_back(self, origins: dict[Operation, Operation], retyped: dict[SSAValue, str]) -> None:
        """Make MLIR's IR match the copy. A new op goes before the op that it was made for."""
        alive = list(self.root.walk())
        for value, type_ in retyped.items():
            self._values[value].set_type(ir.Type.parse(disguised(type_)))
        for copy in alive:
            if copy not in self.handles:
                self._create(copy, self.handles[origins[copy]])
        for copy in alive:
            self._update(copy)
        gone = [copy for copy in self.handles if copy.parent is None and copy is not self.root]
        while gone:  # users before the values that they use
            copy = next(one for one in gone if not _is_used(self.handles[one]))
            gone.remove(copy)
            del self._written[copy]
            self.handles.pop(copy).erase()

    def _create(self, copy: Operation, origin: Op) -> None:
        attributes = {key: _attribute(value) for key, value in copy.attributes.items()}
        if isinstance(copy, CreateDescriptorOp) and set(copy.static_sizes) != {DYNAMIC}:
            attributes[BOX] = ir.DenseI64ArrayAttr.get(copy.static_sizes)
        op = ir.Operation.create(
            name_of(copy).replace(NV_OP, DISGUISED_NV_OP),
            results=[ir.Type.parse(disguised(text(result.type))) for result in copy.results],
            operands=[self._values[operand] for operand in copy.operands],
            attributes=attributes,
            loc=origin.location,
            ip=ir.InsertionPoint(origin),
        ).operation
        self.handles[copy] = op
        self._link(copy.results, op.results)
        self._written[copy] = tuple(copy.operands), dict(copy.attributes)

    def _update(self, copy: Operation) -> None:
        op, (operands, attributes) = self.handles[copy], self._written[copy]
        for index, (old, new) in enumerate(zip(operands, copy.operands, strict=True)):
            if old is not new:
                op.operands[index] = self._values[new]
        for key, value in copy.attributes.items():
            if attributes.get(key) != value:
                op.attributes[key] = _attribute(value)
        self._written[copy] = tuple(copy.operands), dict(copy.attributes)


def _is_used(op: Op) -> bool:
    return any(True for result in op.results for _ in result.uses)


def _attribute(value: Any) -> Any:
    return ir.Attribute.parse(disguised(text(value)))
