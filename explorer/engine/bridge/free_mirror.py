"""A mirror for a user's rules. These may change anything, so the way back compares all of it."""

import functools
import io
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import Builtin, UnregisteredOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from explorer.dialects.nvgpu import CreateDescriptorOp
from explorer.dialects.opaque import Text, name_of
from explorer.engine.bridge.mirror import Mirror
from explorer.engine.builtin.mlir import Op, ir
from explorer.hardware.tensor_map import BOX, DYNAMIC
from explorer.intake.disguise import DISGUISED_NV_OP, NV_OP, disguised, restored

_XDSL_DIALECTS = "affine arith cf complex func linalg math memref scf tensor vector".split()  # noqa: SIM905


class UnwritableError(Exception):
    """MLIR cannot hold what the rule made. The words complete "the rule ..."."""


def _spelled(attribute: Attribute) -> str:
    if isinstance(attribute, Text):
        return attribute.data
    Printer(stream=(stream := io.StringIO())).print_attribute(attribute)
    return stream.getvalue()


def _parsed(kind: Any, attribute: Attribute) -> Any:
    try:
        return kind.parse(disguised(_spelled(attribute)))
    except ir.MLIRError as error:
        reason = error.error_diagnostics[0].message if error.error_diagnostics else error.message
        raise UnwritableError(
            f"made `{_spelled(attribute)}`, which MLIR cannot read: {reason}"
        ) from None


def _attributes(copy: Operation) -> dict[str, Attribute]:
    merged = copy.attributes | copy.properties
    return {key: merged[key] for key in merged if key not in ("mlir_name", "op_name__")}


def _name(copy: Operation) -> str:
    return copy.op_name.data if isinstance(copy, UnregisteredOp) else name_of(copy)


def _shape(copy: Operation) -> object:
    """What MLIR cannot change in an op that exists."""
    sizes = copy.static_sizes if isinstance(copy, CreateDescriptorOp) else None
    counts = len(copy.operands), len(copy.regions), len(copy.successors)
    return _name(copy), counts, tuple(copy.results), copy.result_types, sizes


def _arguments(block: Block) -> object:
    return tuple(block.args), block.arg_types


class FreeMirror(Mirror):
    def __init__(self, top: Op) -> None:
        super().__init__(top)
        self._homes = {copy: block for block, copy in self._blocks.items()}
        self._shapes: dict[Any, object] = {copy: _shape(copy) for copy in self.handles}
        self._shapes |= {block: _arguments(block) for block in self._homes}
        self._members: dict[Any, list[Any]] = {block: list(block.ops) for block in self._homes}
        self._members |= {
            region: list(region.blocks) for copy in self.handles for region in copy.regions
        }
        self._states = {copy: self._state(copy) for copy in self.handles}
        self._seed = ir.Operation.create("explorer.seed", [ir.NoneType.get()], ip=False)

    def _state(self, copy: Operation) -> tuple[list[Any], list[Any], dict[str, Attribute]]:
        try:
            operands = [self._values[operand] for operand in copy.operands]
            successors = [self._homes[block] for block in copy.successors]
        except KeyError:
            words = f"left a {_name(copy)} that uses something that was erased, or never inserted"
            raise UnwritableError(words) from None
        return operands, successors, _attributes(copy)

    def sync(self, location: Any) -> list[Operation]:
        """Make MLIR's IR match the copy. Returns the new ops, which get this location."""
        grave = ir.Operation.create("explorer.grave", regions=1, ip=False).operation
        pit = grave.regions[0].blocks.append()
        old_ops, old_blocks = self.handles, self._homes
        self.handles, self._homes = {}, {}
        values, self._values = self._values, {}
        fresh = [copy for copy in self.root.walk() if copy not in old_ops]

        def place_op(copy: Operation) -> bool:
            op = old_ops.get(copy)
            is_new = op is None or self._shapes[copy] != _shape(copy)
            if op is None or is_new:
                op = self._made(copy, location if op is None else op.location)
                self._values |= zip(copy.results, op.results, strict=True)
            else:
                del old_ops[copy]
                self._values |= {result: values[result] for result in copy.results}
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
                    self._homes[block] = self._made_block(block, home, location, values)
                else:
                    self._homes[block] = old_blocks.pop(block)
                    self._values |= {argument: values[argument] for argument in block.args}
                    if not is_same:
                        self._homes[block].append_to(home)
            self._members[region] = blocks
            for block in blocks:
                ops = list(block.ops)
                if any([*map(place_op, ops)]) or block in changed or self._members[block] != ops:
                    for copy in ops:
                        self._homes[block].append(self.handles[copy])
                self._members[block] = ops

        place_op(self.root)
        for copy in self.handles:
            self._refresh(copy)
        for op in old_ops.values():
            pit.append(op)
        for block in old_blocks.values():
            block.append_to(grave.regions[0])
        grave.erase()
        return fresh

    def _made(self, copy: Operation, location: Any) -> Op:
        """Its operands and attributes come later, as a use may precede its definition."""
        name = _name(copy).replace(NV_OP, DISGUISED_NV_OP)
        types = [_parsed(ir.Type, type_) for type_ in copy.result_types]
        operands = [self._seed.result] * len(copy.operands)
        if not all(block in self._homes for block in copy.successors):
            raise UnwritableError(f"made a {name} that branches out of its region")
        successors = [self._homes[block] for block in copy.successors]
        _load_dialect(name)
        attributes = {key: _parsed(ir.Attribute, one) for key, one in _attributes(copy).items()}
        if isinstance(copy, CreateDescriptorOp) and set(copy.static_sizes) != {DYNAMIC}:
            attributes[BOX] = ir.DenseI64ArrayAttr.get(copy.static_sizes)
        parts = types, operands, attributes, successors, len(copy.regions)
        op = ir.Operation.create(name, *parts, loc=location, ip=False).operation
        self._shapes[copy] = _shape(copy)
        self._states[copy] = operands, successors, _attributes(copy)
        return op

    def _made_block(self, copy: Block, region: Any, location: Any, old: dict[SSAValue, Any]) -> Any:
        types = [_parsed(ir.Type, type_) for type_ in copy.arg_types]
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
            if then[2].get(key) is not value:
                op.attributes[key] = _parsed(ir.Attribute, value)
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


@functools.cache
def _xdsl() -> Context:
    context = Context()
    context.load_dialect(Builtin)
    for name in _XDSL_DIALECTS:
        context.register_dialect(name, get_all_dialects()[name])
    return context


@functools.lru_cache(4096)
def _typed(written: str) -> Attribute:
    """xDSL's own reading, unless that loses or changes something."""
    try:
        attribute = Parser(_xdsl(), written).parse_attribute()
        if restored(str(_parsed(ir.Attribute, attribute))) == written:
            return attribute
    except Exception:  # its parser raises many kinds
        return Text(written)
    return Text(written)


class TypedMirror(FreeMirror):
    """For xDSL's `RewritePattern`, which expects xDSL's own classes: `arith.AddiOp`."""

    def _read(self, printable: object) -> Attribute:
        return _typed(restored(str(printable)))

    def _build(
        self, name: str, types: list[Attribute], attributes: dict[str, Any], regions: list[Region]
    ) -> Operation:
        is_known = name.partition(".")[0] in (*_XDSL_DIALECTS, "builtin")
        kind: Any = _xdsl().get_optional_op(name) if is_known else None
        inherent = kind.get_irdl_definition().properties if kind else ()
        properties = {key: attributes.pop(key) for key in inherent if key in attributes}
        return (kind or UnregisteredOp.with_name(name)).create(
            result_types=types, properties=properties, attributes=attributes, regions=regions
        )
