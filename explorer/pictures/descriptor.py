"""The picture of a TMA descriptor: its box over the tensor, and in shared memory."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from explorer.errors import InputError
from explorer.hardware.descriptors import given_box, real_box
from explorer.hardware.ops import CREATE_DESCRIPTOR, operands_of, row_of
from explorer.hardware.tensor_map import (
    BOX,
    DYNAMIC,
    SETTINGS,
    SWIZZLES,
    TensorMap,
    objections,
    swizzled,
    tile_of,
)
from explorer.ir.attributes import integers
from explorer.ir.ids import NO_ID, AliasId, Id
from explorer.ir.lexer import items, tokens
from explorer.ir.lines import Line
from explorer.ir.read.listed import ListedOp, Tree
from explorer.ir.types import Sizes, Type, TypeKind, format_sizes
from explorer.kernels.launch_comments import read_launch
from explorer.pictures.flow import Flow, declared, descriptor_types
from explorer.pictures.model import Descriptor, Direction, Landing, Verdict

_PIECE, _CAST = 16, "memref.cast"


class Chosen(NamedTuple):
    value: Id
    """An alias has none."""
    name: str
    type: Type


def chosen(tree: Tree, line: Line, name: str = "") -> Chosen | None:
    """The descriptor that a line stands for. Of several that it declares, `name` picks one."""
    if arguments := declared(tree, line):
        found = [
            Chosen(value, own, arguments[value]) for value, own in line.uses if value in arguments
        ]
        default = None if name and (line.is_label or line.is_function) else found[0]
        return next((argument for argument in found if argument.name == name), default)
    is_alias = isinstance(line.id, AliasId)
    if not (is_alias or _makes_or_uses(line)) or not (types := descriptor_types(tree, line.text)):
        return None
    if is_alias:
        return Chosen(NO_ID, line.alias, types[0])
    value = operands_of(op := tree.op(line)).descriptor or op.id
    return Chosen(value, op.name_of(value), types[0])


def _makes_or_uses(line: Line) -> bool:
    return line.op == CREATE_DESCRIPTOR or row_of(line.op).has("descriptor")


def _direction(op: ListedOp) -> Direction:
    if not (row := row_of(op.name)).has("descriptor") or not row.has("indices"):
        return Direction.NONE
    return Direction.LOAD if row.has("target") else Direction.STORE


class Descriptors:
    """Those of one listing. `source` has the launch comments."""

    def __init__(self, tree: Tree, source: str) -> None:
        self._tree, self._source = tree, source

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._tree)

    def _family(self, value: Id, type_: Type) -> Hashable:
        return self._flow.leader(value.owner), *type_.parameters

    @cached_property
    def _relatives(self) -> dict[Hashable, list[ListedOp]]:
        """The ops that make or use each descriptor."""
        found = defaultdict(list)
        for line in filter(_makes_or_uses, self._tree.lines):
            if own := chosen(self._tree, line):
                found[self._family(own.value, own.type)].append(self._tree.ops[line.id])
        return found

    @cached_property
    def _arguments(self) -> dict[Hashable, tuple[Sizes, str]]:
        """The shapes that the launch comments give a kernel's descriptors."""
        try:
            launch = read_launch(self._source)
        except InputError:  # the editor marks a bad comment
            return {}
        shapes = {f"%{argument.name}": argument.shape for argument in launch.arguments}
        return {
            value: (shapes[name], f"// arg {name}")
            for op in self._flow.functions
            if op.name == "gpu.func" and launch.kernel in (None, op.symbol)
            for value in declared(self._tree, op.lines[0])
            if shapes.get(name := op.name_of(value))
        }

    def _launched(self, value: Id) -> tuple[Sizes, str]:
        """Its own shape, or the one shape of all the arguments that it may be."""
        leader, arguments = self._flow.leader(value.owner), self._arguments
        found = {arguments[other] for other in arguments if self._flow.leader(other) == leader}
        return arguments.get(value) or (found.pop() if len(found) == 1 else ((), ""))

    def picture(self, line: Line, name: str = "") -> Descriptor | None:
        if not (found := chosen(tree := self._tree, line, name)):
            return None
        (value, name, type_), tile = found, tile_of(found.type)
        settings = {key: type_.fields[key] for key in SETTINGS}
        if tile.kind is not TypeKind.MEMREF or any(
            settings[k] not in SETTINGS[k] for k in SETTINGS
        ):
            return None
        rank, value = len(tile.shape), value or _first_of_alias(tree, name)
        relatives = self._relatives.get(self._family(value, type_), [])
        makers = [op for op in relatives if op.name == CREATE_DESCRIPTOR]
        makers = [op for op in makers if op.id == value] or makers
        box, warnings = _box(makers[0], tile.sizes) if len(makers) == 1 else (tile.sizes, [])
        tensor, tensor_from, is_dense = (
            _tensor(makers) if makers else (*self._launched(value), True)
        )
        if tensor and len(tensor) != rank:
            warnings.append(f"The tensor has rank {len(tensor)}, but the box has rank {rank}.")
        if len(tensor) != rank:
            tensor, tensor_from = (None,) * rank, ""
        copies = filter(_direction, [tree.op(line), *relatives])
        copy = min(copies, key=lambda op: value not in op.operands, default=None)
        at = operands_of(copy).indices[:rank][::-1] if copy else ()
        return Descriptor(
            name,
            tile.element.text,
            _bytes(tile.element),
            box,
            tensor,
            tensor_from,
            tuple(map(tree.integer, at)) if len(at) == rank else (None,) * rank,
            tuple(map(copy.name_of, at)) if copy else (),
            _direction(copy) if copy else Direction.NONE,
            copy.line if copy else 0,
            settings,
            dict(SETTINGS),
            {
                key: _landing(box, settings | {"swizzle": key}, tile.element, tensor * is_dense)
                for key in SWIZZLES
            },
            tuple(warnings),
        )


def _bytes(element: Type) -> int:
    is_whole = element.kind is TypeKind.SCALAR and element.bits in (8, 16, 32, 64)
    return element.size if is_whole else 0


def _first_of_alias(tree: Tree, alias: str) -> Id:
    """The first descriptor that is declared or made with an alias."""
    for line in (line for line in tree.lines if alias in line.text):
        written = [token.text for token in tokens(line.text)]
        if line.op == CREATE_DESCRIPTOR and alias in written:
            return line.id
        typed, arguments = dict(zip(written, written[2:], strict=False)), declared(tree, line)
        for value, name in line.uses:
            if value in arguments and typed.get(name) == alias:
                return value
    return NO_ID


def _box(maker: ListedOp, typed: Sizes) -> tuple[Sizes, list[str]]:
    static = [
        int(size) if size.isdigit() else DYNAMIC for size in items(maker.attributes.get("box", ""))
    ]
    given = given_box(maker, integers(maker, BOX) or static, maker.tree.integer)
    if (box := real_box(given, typed)) == typed and len(given) == len(typed):
        return box, []
    return box, [
        f"The box is made as {format_sizes(given)}, but the descriptor's type says "
        f"{format_sizes(typed)}; make them agree. The picture shows {format_sizes(box)}."
    ]


def _tensor(makers: list[ListedOp]) -> tuple[Sizes, str, bool]:
    """Its sizes, its name and whether it is dense, if all that make the descriptor agree."""
    found = list(map(_behind_casts, makers))
    return found[0] if len({sizes for sizes, _, _ in found}) == 1 else ((), "", False)


def _behind_casts(op: ListedOp) -> tuple[Sizes, str, bool]:
    best: tuple[Sizes, str, bool] = (), "", False
    seen = set()
    while (cast := op.tree.ops.get(op.operands[0])) not in seen and cast and cast.name == _CAST:
        seen.add(op := cast)
        sizes = tensor.sizes if (tensor := cast.written_types[0]).is_ranked else ()
        if sizes and (not best[0] or sizes.count(None) < best[0].count(None)):
            best = sizes, cast.name_of(cast.operands[0]), not tensor.layout
    return best


def _landing(box: Sizes, settings: dict[str, str], element: Type, tensor: Sizes) -> Landing:
    sizes = tuple(size for size in box if size is not None)
    if sizes != box or not box:
        return Landing(Verdict.UNKNOWN, ("The type does not give the box's sizes.",), (), None)
    if not _bytes(element):
        return Landing(Verdict.UNKNOWN, (f"TMA has no element of type {element.text}.",), (), None)
    wanted, width = TensorMap(sizes, **settings), SWIZZLES[settings["swizzle"]]
    row, is_plain = sizes[-1] * element.size, wanted.interleave == "none"
    pieces = tuple(swizzled(at, width) // _PIECE for at in range(0, 8 * width or _PIECE, _PIECE))
    fitted = replace(wanted, box=(*sizes[:-1], width // element.size))
    fitting = fitted.box[-1] if is_plain and not objections(fitted, element.text, tensor) else None
    if refusals := objections(wanted, element.text, tensor):
        reasons = tuple(f"The driver would refuse this descriptor: {why}." for why in refusals)
        return Landing(Verdict.REFUSED, reasons, pieces, fitting)
    if not is_plain:
        reason = "Where an interleaved box lands has not been measured, so it is not drawn."
        return Landing(Verdict.UNKNOWN, (reason,), (), None)
    if row < width and math.prod(sizes[:-1]) > 1:
        reason = (
            f"The box row is {row} bytes, narrower than {wanted.swizzle}. The driver accepts that, "
            "but where such rows land has not been measured, so it is not drawn."
        )
        return Landing(Verdict.UNKNOWN, (reason,), pieces, fitting)
    return Landing(Verdict.KNOWN, (), pieces, None)
