"""The picture of a TMA descriptor: its box over the tensor, and in shared memory."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

from explorer.errors import InputError
from explorer.hardware.tensor_map import SETTINGS, SWIZZLES, TensorMap, objections, swizzled
from explorer.ir.ids import Id
from explorer.ir.lines import Line
from explorer.ir.types import Type, format_sizes, type_of
from explorer.kernels.launch_comments import read_launch
from explorer.pictures.flow import (
    CREATE,
    DESCRIPTOR,
    LOAD,
    STORE,
    USES,
    Flow,
    declared,
    descriptor_place,
    symbol_path,
)
from explorer.pictures.model import Descriptor, Landing, Sizes
from explorer.pictures.reader import Reader, operands, result_name

_PIECE = 16


def chosen(reader: Reader, line: Line, name: str = "") -> tuple[str, str, str] | None:
    """The id, the name and the type of the descriptor that a line stands for. Of several that it
    declares, `name` picks one. An alias has no id."""
    if arguments := declared(reader, line):
        value = next((one for one in arguments if arguments[one][0] == name), None)
        if name and value is None and (line.id[0] == "b" or line.op.endswith(".func")):
            return None
        value = value or next(iter(arguments))
        return value, *arguments[value]
    if not (match := DESCRIPTOR.search(reader.code(line))):
        return None
    if line.id[0] == "t":
        return "", line.text.partition(" = ")[0], match[0]
    if line.op == CREATE:
        return line.id, result_name(line), match[0]
    return (*operands(line)[descriptor_place(line)], match[0]) if line.op in USES else None


class Descriptors:
    """Those of one listing. `source` has the launch comments."""

    def __init__(self, reader: Reader, source: str) -> None:
        self._reader, self._source = reader, source

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._reader)

    @cached_property
    def _relatives(self) -> dict[Hashable, list[Line]]:
        """The ops that make or use each descriptor."""
        found = defaultdict(list)
        for line in self._reader.lines:
            if (line.op == CREATE or line.op in USES) and (one := chosen(self._reader, line)):
                found[self._flow.leader(Id.parse(one[0]).owner), one[2]].append(line)
        return found

    @cached_property
    def _arguments(self) -> dict[Hashable, tuple[Sizes, str]]:
        """The shapes that the launch comments give a kernel's descriptors."""
        try:
            launch = read_launch(self._source)
        except InputError:  # the editor marks a bad comment
            return {}
        shapes = {f"%{one.name}": one.shape for one in launch.arguments if one.shape}
        return {
            value: (shapes[name], f"// arg {name}")
            for op in self._flow.functions
            if op.name == "gpu.func" and launch.kernel in (None, *symbol_path(op))
            for value, (name, _) in declared(self._reader, op.lines[0]).items()
            if name in shapes
        }

    def _launched(self, value: str) -> tuple[Sizes, str]:
        """Its own shape, or the one shape of all the arguments that it may be."""
        leader, arguments = self._flow.leader(Id.parse(value).owner), self._arguments
        found = {arguments[one] for one in arguments if self._flow.leader(one) == leader}
        return arguments.get(value) or (found.pop() if len(found) == 1 else ((), ""))

    def picture(self, line: Line, name: str = "") -> Descriptor | None:
        reader = self._reader
        if not (found := chosen(reader, line, name)):
            return None
        value, name, type_ = found
        parts = DESCRIPTOR.fullmatch(type_)
        assert parts is not None
        tile, settings = (
            type_of(parts["tile"]),
            dict(re.findall(r"(\w+) = (\w+)", parts["settings"])),
        )
        if tile.kind != "memref" or any(settings.get(key) not in SETTINGS[key] for key in SETTINGS):
            return None
        rank = len(tile.shape)
        value = value or _first_of_alias(reader, name)
        relatives = self._relatives.get((self._flow.leader(Id.parse(value).owner), type_), [])
        makers = [one for one in relatives if one.op == CREATE]
        makers = [one for one in makers if one.id == value] or makers
        box, warnings = _box(reader, makers, _sizes(tile))
        tensor, tensor_from, is_dense = _tensor(reader, makers) if makers else ((), "", False)
        if not makers:
            tensor, tensor_from, is_dense = *self._launched(value), True
        if tensor and len(tensor) != rank:
            warnings.append(f"The tensor has rank {len(tensor)}, but the box has rank {rank}.")
        if len(tensor) != rank:
            tensor, tensor_from = (None,) * rank, ""
        copies = [one for one in [line, *relatives] if one.op in (LOAD, STORE)]
        copies.sort(key=lambda one: value not in one.values)
        copy = copies[0] if copies else None
        at = operands(copy)[descriptor_place(copy) + 1 :][:rank][::-1] if copy else []
        corner = tuple(reader.constant(one) for one, _ in at) if len(at) == rank else (None,) * rank
        return Descriptor(
            name,
            tile.element.text,
            _bytes(tile.element),
            box,
            tensor,
            tensor_from,
            corner,
            tuple(name for _, name in at),
            "" if copy is None else "load" if copy.op == LOAD else "store",
            copy.origin if copy else 0,
            settings,
            dict(SETTINGS),
            {
                one: _landing(box, settings | {"swizzle": one}, tile.element, tensor * is_dense)
                for one in SWIZZLES
            },
            tuple(warnings),
        )


def _sizes(memref: Type) -> Sizes:
    return tuple(None if size < 0 else size for size in memref.shape)


def _bytes(element: Type) -> int:
    return element.size if element.kind == "scalar" and element.bits in (8, 16, 32, 64) else 0


def _first_of_alias(reader: Reader, alias: str) -> str:
    """The first descriptor that is declared or made with an alias."""
    written = rf"{re.escape(alias)}(?![\w$.-])"
    for line in reader.lines:
        if line.op == CREATE and re.search(written, line.text):
            return line.id
        for value, (name, _) in declared(reader, line).items():
            if re.search(rf"{re.escape(name)}: {written}", line.text):
                return value
    return ""


def _box(reader: Reader, makers: list[Line], typed: Sizes) -> tuple[Sizes, list[str]]:
    """The driver is given the sizes in `box[...]`, and never sees the type's."""
    written = re.search(r" box\[([^\]]*)\]", makers[0].text) if len(makers) == 1 else None
    if written is None:
        return typed, []
    values = {name: reader.constant(value) for value, name in operands(makers[0])}
    words = re.findall(r"[^, ]+", written[1])
    given = tuple(int(word) if word.isdigit() else values.get(word) for word in words)
    box = typed
    if len(given) == len(typed):
        box = tuple(own if size is None else size for size, own in zip(given, typed, strict=True))
        if box == typed:
            return box, []
    return box, [
        f"The box is made as {format_sizes(given)}, but the descriptor's type says "
        f"{format_sizes(typed)}; make them agree. The picture shows {format_sizes(box)}."
    ]


def _tensor(reader: Reader, makers: list[Line]) -> tuple[Sizes, str, bool]:
    """Its sizes, its name and whether it is dense, if all that make the descriptor agree."""
    found = [_behind_casts(reader, maker) for maker in makers]
    return found[0] if len({sizes for sizes, _, _ in found}) == 1 else ((), "", False)


def _behind_casts(reader: Reader, maker: Line) -> tuple[Sizes, str, bool]:
    best: tuple[Sizes, str, bool] = (), "", False
    line, seen = reader.definition(operands(maker)[0][0]), set()
    while line and line.op == "memref.cast" and line.id not in seen:
        seen.add(line.id)
        (value, name), written = operands(line)[0], reader.types(line, "memref<")[0]
        sizes = () if written.startswith("memref<*") else _sizes(type_of(written))
        if sizes and (not best[0] or sizes.count(None) < best[0].count(None)):
            best = sizes, name, not type_of(written).layout
        line = reader.definition(value)
    return best


def _landing(box: Sizes, settings: dict[str, str], element: Type, tensor: Sizes) -> Landing:
    sizes = tuple(size for size in box if size is not None)
    if sizes != box or not box:
        return Landing("unknown", ("The type does not give the box's sizes.",), (), None)
    if not _bytes(element):
        return Landing("unknown", (f"TMA has no element of type {element.text}.",), (), None)
    wanted, width = TensorMap(sizes, **settings), SWIZZLES[settings["swizzle"]]
    row, is_plain = sizes[-1] * element.size, wanted.interleave == "none"
    pieces = tuple(swizzled(at, width) // _PIECE for at in range(0, 8 * width or _PIECE, _PIECE))
    fitted = replace(wanted, box=(*sizes[:-1], width // element.size))
    fitting = fitted.box[-1] if is_plain and not objections(fitted, element.text, tensor) else None
    if refusals := objections(wanted, element.text, tensor):
        reasons = tuple(f"The driver would refuse this descriptor: {one}." for one in refusals)
        return Landing("refused", reasons, pieces, fitting)
    if not is_plain:
        reason = "Where an interleaved box lands has not been measured, so it is not drawn."
        return Landing("unknown", (reason,), (), None)
    if row < width and math.prod(sizes[:-1]) > 1:
        reason = (
            f"The box row is {row} bytes, narrower than {wanted.swizzle}. The driver accepts that, "
            "but where such rows land has not been measured, so it is not drawn."
        )
        return Landing("unknown", (reason,), pieces, fitting)
    return Landing("known", (), pieces, None)
