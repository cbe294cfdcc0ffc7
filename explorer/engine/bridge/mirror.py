"""A copy of MLIR's IR in xDSL, and the way back. A rule may change anything in the copy."""

import io
import itertools
import re
from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from explorer.dialects.coopmatrix import NV, verify_khr_op
from explorer.dialects.nvgpu import CreateDescriptorOp
from explorer.dialects.opaque import OpaqueOp, Text, name_of
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.errors import InputError
from explorer.hardware.tensor_map import BOX, DYNAMIC
from explorer.intake.disguise import DISGUISED_NV_OP, NV_OP, disguised, real_op_name, restored
from explorer.ir.read.source import Place
from explorer.rules.rule import Changes

_CLASSES = {kind.name: kind for kind in NV.operations}
_NOT_FOR_MLIR = ("mlir_name", "op_name__", "static_box")


class UnwritableError(Exception):
    """MLIR cannot hold what the rule made. The words complete "the rule ..."."""


def _spelled(attribute: Attribute) -> str:
    if isinstance(attribute, Text):
        return attribute.data
    Printer(stream=(stream := io.StringIO())).print_attribute(attribute)
    return stream.getvalue()


def in_mlir(kind: Any, attribute: Attribute) -> Any:
    try:
        return kind.parse(disguised(_spelled(attribute)))
    except ir.MLIRError as error:
        reason = error.error_diagnostics[0].message if error.error_diagnostics else error.message
        raise UnwritableError(
            f"made `{_spelled(attribute)}`, which MLIR cannot read: {reason}"
        ) from None


def _attributes(copy: Operation) -> dict[str, Attribute]:
    merged = copy.attributes | copy.properties
    return {key: merged[key] for key in merged if key not in _NOT_FOR_MLIR}


def _name(copy: Operation) -> str:
    return copy.op_name.data if isinstance(copy, UnregisteredOp) else name_of(copy)


def _shape(copy: Operation) -> object:
    """What MLIR cannot change in an op that exists."""
    sizes = copy.static_sizes if isinstance(copy, CreateDescriptorOp) else None
    counts = len(copy.operands), len(copy.regions), len(copy.successors)
    return _name(copy), counts, tuple(copy.results), copy.result_types, sizes


def _arguments(block: Block) -> object:
    return tuple(block.args), block.arg_types


class Mirror:
    def __init__(self, top: Op, is_wanted: Callable[[Op], bool] = lambda _: True) -> None:
        """A function that is not wanted is copied without its body."""
        self.handles: dict[Operation, Op] = {}
        self._values: dict[SSAValue, Any] = {}
        self._copies: dict[Any, SSAValue] = {}
        self._blocks: dict[Any, Block] = {}
        self._children: dict[Any, list[Op]] = {}
        for op in mlir.walk(top)[1:]:
            self._children.setdefault(op.block, []).append(op)
        self.root = self._copy(top, is_wanted)
        for copy, op in self.handles.items():  # a use may come before its definition
            copy.operands = [self._copies[operand] for operand in op.operands]
            copy.successors = [self._blocks[block] for block in op.successors]
        self._homes = {copy: block for block, copy in self._blocks.items()}
        self._shapes: dict[Any, object] = {copy: _shape(copy) for copy in self.handles}
        self._shapes |= {block: _arguments(block) for block in self._homes}
        self._members: dict[Any, list[Any]] = {block: list(block.ops) for block in self._homes}
        self._members |= {
            region: list(region.blocks) for copy in self.handles for region in copy.regions
        }
        self._states = {copy: self._state(copy) for copy in self.handles}
        self._seed = ir.Operation.create("explorer.seed", [ir.NoneType.get()], ip=False)

    def _copy(self, op: Op, is_wanted: Callable[[Op], bool]) -> Operation:
        name = real_op_name(op.name)
        skips = name.endswith(".func") and not is_wanted(op)
        regions = [] if skips else [self._copy_region(region, is_wanted) for region in op.regions]
        attributes: dict[str, Any] = {key: self._read(op.attributes[key]) for key in op.attributes}
        types = [self._read(type_) for type_ in op.results.types]
        if name == CreateDescriptorOp.name:
            all_dynamic = [DYNAMIC] * (len(op.operands) - 1)
            sizes = list(op.attributes[BOX]) if attributes.pop(BOX, None) else all_dynamic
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

    def _live_value(self, value: SSAValue) -> Any:
        owner = value.owner
        is_there = owner in self.handles if isinstance(owner, Operation) else owner in self._homes
        if not (is_there and value in (owner.args if isinstance(owner, Block) else owner.results)):
            raise KeyError(value)
        return self._values[value]

    def _state(self, copy: Operation) -> tuple[list[Any], list[Any], dict[str, Attribute]]:
        try:
            operands = list(map(self._live_value, copy.operands))
            successors = [self._homes[block] for block in copy.successors]
        except KeyError:
            words = f"left a {_name(copy)} that uses something that was erased, or never inserted"
            raise UnwritableError(words) from None
        return operands, successors, _attributes(copy)

    def sync(self, location: Any, changes: Changes | None = None) -> list[Operation]:
        """Make MLIR's IR match the copy. Returns the new ops, which get this location.

        With the `changes` of a rule that is trusted to make no others, ops that those did not
        touch are not compared, and a new op gets the location of the one that it was made for."""
        for value, type_ in changes.retyped.items() if changes else ():
            self._values[value].set_type(in_mlir(ir.Type, Text(type_)))
        origins, suspects = (changes.origins, changes.touched) if changes else ({}, None)
        grave = ir.Operation.create("explorer.grave", regions=1, ip=False).operation
        pit = grave.regions[0].blocks.append()
        handles, old_ops, old_blocks = self.handles, dict(self.handles), self._homes
        self.handles, self._homes, fresh = {}, {}, []

        def place_op(copy: Operation) -> bool:
            op = old_ops.get(copy)
            is_suspect = suspects is None or copy in suspects
            is_new = op is None or (is_suspect and self._shapes[copy] != _shape(copy))
            if op is None or is_new:
                fresh.extend([copy] * (op is None))
                model = handles.get(origins.get(copy, copy))
                op = self._made(copy, location if model is None else model.location)
                self._values |= zip(copy.results, op.results, strict=True)
            else:
                del old_ops[copy]
            self.handles[copy] = op
            for index, region in enumerate(copy.regions):
                place_region(region, op.regions[index], is_new)
            return is_new

        def place_region(region: Region, home: Any, is_new: bool) -> None:
            blocks = list(region.blocks)
            changed = {
                block
                for block in blocks
                if self._shapes.get(block) != _arguments(block) or block not in old_blocks
            }
            is_same = not (is_new or changed) and self._members.get(region) == blocks
            for block in blocks:
                if block in changed:
                    self._homes[block] = self._made_block(block, home, location)
                else:
                    self._homes[block] = old_blocks.pop(block)
                    if not is_same:
                        self._homes[block].append_to(home)
            self._members[region] = blocks
            for block in blocks:
                ops = list(block.ops)
                new = {copy for copy in ops if place_op(copy) or block in changed}
                self._arrange(block, ops, new)

        place_op(self.root)
        for copy in self.handles:
            if suspects is None or copy in suspects:
                self._refresh(copy)
        for op in old_ops.values():
            pit.append(op)
        for block in old_blocks.values():
            block.append_to(grave.regions[0])
        grave.erase()
        return fresh

    def _arrange(self, block: Block, ops: list[Operation], new: set[Operation]) -> None:
        """Only the ops from the first that is new or has moved are put in place again."""
        kept = set(ops) - new
        stayed = (copy for copy in self._members.get(block, ()) if copy in kept)
        for copy in itertools.dropwhile(lambda copy: copy is next(stayed, None), ops):
            self._homes[block].append(self.handles[copy])
        self._members[block] = ops

    def _made(self, copy: Operation, location: Any) -> Op:
        """Its operands and attributes come later, as a use may precede its definition."""
        name = _name(copy).replace(NV_OP, DISGUISED_NV_OP)
        types = [in_mlir(ir.Type, type_) for type_ in copy.result_types]
        operands = [self._seed.result] * len(copy.operands)
        if not all(block in self._homes for block in copy.successors):
            raise UnwritableError(f"made a {name} that branches out of its region")
        successors = [self._homes[block] for block in copy.successors]
        _load_dialect(name)
        attributes = {key: in_mlir(ir.Attribute, each) for key, each in _attributes(copy).items()}
        if isinstance(copy, CreateDescriptorOp) and set(copy.static_sizes) != {DYNAMIC}:
            attributes[BOX] = ir.DenseI64ArrayAttr.get(copy.static_sizes)
        parts = types, operands, attributes, successors, len(copy.regions)
        op = ir.Operation.create(name, *parts, loc=location, ip=False).operation
        self._shapes[copy] = _shape(copy)
        self._states[copy] = operands, successors, _attributes(copy)
        return op

    def _made_block(self, copy: Block, region: Any, location: Any) -> Any:
        types = [in_mlir(ir.Type, type_) for type_ in copy.arg_types]
        old = self._values
        locations = [old[arg].location if arg in old else location for arg in copy.args]
        block = region.blocks.append(*types, arg_locs=locations)
        self._values |= zip(copy.args, block.arguments, strict=True)
        self._shapes[copy] = _arguments(copy)
        return block

    def _refresh(self, copy: Operation) -> None:
        op, then, now = self.handles[copy], self._states[copy], self._state(copy)
        for index, value in enumerate(now[0]):
            if value is not then[0][index]:
                op.operands[index] = value
        for index, block in enumerate(now[1]):
            if block is not then[1][index]:
                op.successors[index] = block
        for key in then[2].keys() - now[2].keys():
            del op.attributes[key]
        for key, value in now[2].items():
            old = then[2].get(key)
            if old is not value and (old is None or _spelled(old) != _spelled(value)):
                op.attributes[key] = in_mlir(ir.Attribute, value)
        self._states[copy] = now


def _load_dialect(op_name: str) -> None:
    """Or the op would be made as an unknown one, which nothing verifies."""
    context, dialect = ir.Context.current, op_name.partition(".")[0]
    try:
        context.get_dialect_descriptor(dialect)
    except ValueError:
        return
    if not context.is_registered_operation(op_name):
        raise UnwritableError(f"made a {op_name}, but the dialect {dialect} has no such op")
