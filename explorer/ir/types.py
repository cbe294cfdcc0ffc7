"""Types, read from their text, and where their parts lie in memory."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from explorer.ir.lexer import STRING, closing_bracket, fields, items

_SCALAR = re.compile(r"index|[su]?i(\d+)|(?:b|t)?f(\d+)(?:E\w+)?")
_SHAPED = re.compile(r"(vector|tensor|memref)<((?:(?:\d+|\?|\*|\[\d+\])x)*)(.*)>")
_MATRIX = re.compile(
    r"!(?:spirv\.(?:NV\.)?coopmatrix|gpu\.mma_matrix|nvgpu\.warpgroup\.accumulator<fragmented"
    r" = vector)<(\d+)x(\d+)x(\w+)"
)
_START = re.compile(rf"{STRING}|(?<![\w.#!])(memref|vector|tensor|![\w.]+|(?=<\w+ = ))(?=<)")
_INTEGERS = tuple(f"{sign}i{bits}" for sign in ("", "s", "u") for bits in (8, 16, 32, 64))
NATIVE = ("f16", "bf16", "f32", "f64", *_INTEGERS)
_ROOM = (16, 8, 4)
"""Stands for a `?` of a tensor that has one, two, or more."""
_VSCALE = 2

Sizes = tuple[int | None, ...]
"""Outermost first. None is not known before the program runs."""


class NoSemanticsError(Exception):
    """The evaluator does not know this op, type or attribute. The message names it."""

    def __init__(self, what: str, line: int | None = None) -> None:
        super().__init__(what)
        self.line = line or None


class TypeKind(StrEnum):
    SCALAR = auto()
    VECTOR = auto()
    MATRIX = auto()
    STRUCT = auto()
    ARRAY = auto()
    MEMREF = auto()
    POINTER = auto()
    OPAQUE = auto()


@dataclass(frozen=True, eq=False)
class Type:
    text: str
    kind: TypeKind
    scalar: str = ""
    """Of a scalar, vector or matrix. Tensors are vectors here."""
    bits: int = 64
    is_float: bool = False
    shape: tuple[int, ...] = ()
    """-1 is a size that the type leaves open."""
    members: tuple["Type", ...] = ()
    """Those of a struct; or the one thing that an array, memref or pointer holds."""
    offsets: tuple[int, ...] = ()
    """Of a struct's members, or an array's stride, in bytes."""
    layout: str = ""
    space: str = ""
    is_laid_out: bool = False
    """Whether a struct or an array states its `offsets`, as one in a buffer must."""
    open_axes: tuple[int, ...] = ()
    """Of a tensor: those for which `shape` has only the room."""

    @property
    def name(self) -> str:
        """`memref`, `!spirv.ptr`. Where an op takes only one type, MLIR prints none."""
        return self.text.partition("<")[0]

    @functools.cached_property
    def parameters(self) -> list[str]:
        return items(self.text)

    @functools.cached_property
    def fields(self) -> dict[str, str]:
        """The parameters that are written as `key = value`."""
        return fields(self.text)

    @property
    def sizes(self) -> Sizes:
        return tuple(None if size < 0 else size for size in self.shape)

    @property
    def is_ranked(self) -> bool:
        return "<*x" not in self.text

    @property
    def is_reference(self) -> bool:
        return self.kind in (TypeKind.MEMREF, TypeKind.POINTER)

    @property
    def is_unsigned(self) -> bool:
        return self.scalar.startswith("u")

    @property
    def is_native(self) -> bool:
        """A scalar that a launch can hold in a buffer."""
        return self.text in NATIVE

    @property
    def scalar_size(self) -> int:
        """In bytes, rounded up to a power of two, as LLVM lays it out: 4 for `i24`."""
        return 1 << max(self.bits - 1, 7).bit_length() - 3

    @functools.cached_property
    def strides(self) -> tuple[int | None, ...] | None:
        """Of a `strided` layout, and then its offset; each None if it is left open."""
        if not self.layout.startswith("strided"):
            return None
        strides, *offset = items(self.layout)
        written = [*items(strides), offset[0].removeprefix("offset: ") if offset else "0"]
        return tuple(None if size == "?" else int(size) for size in written)

    @property
    def element(self) -> "Type":
        return type_of(self.scalar) if self.scalar else self.members[0]

    @property
    def is_shared(self) -> bool:
        return self.space == "3" or "orkgroup" in self.space

    @functools.cached_property
    def size(self) -> int:
        """In bytes."""
        if self.kind == TypeKind.STRUCT:
            ends = (at + part.size for at, part in zip(self.offsets, self.members, strict=True))
            return -(-max(ends, default=0) // 8) * 8
        if self.kind == TypeKind.ARRAY:
            return max(self.shape[0], 0) * self.offsets[0]
        if self.bits > 64 or self.kind == TypeKind.MEMREF:
            raise NoSemanticsError(f"{self.text} in memory")
        return math.prod(self.shape) * self.scalar_size

    @functools.cached_property
    def leaves(self) -> tuple[tuple["Type", int], ...]:
        """The scalars in it, each with its offset in bytes. A struct's or an array's value is a
        flat list of these."""
        if self.kind == TypeKind.STRUCT:
            parts = zip(self.members, self.offsets, strict=True)
        elif self.kind == TypeKind.ARRAY:
            parts = ((self.element, index * self.offsets[0]) for index in range(self.shape[0]))
        elif self.shape and self.kind != TypeKind.MEMREF:
            size = self.element.size if self.bits <= 64 else 0
            parts = ((self.element, index * size) for index in range(math.prod(self.shape)))
        else:
            return ((self, 0),)
        return tuple((leaf, start + at) for part, start in parts for leaf, at in part.leaves)


def format_sizes(sizes: Sizes) -> str:
    return "x".join("?" if size is None else str(size) for size in sizes) or "a scalar"


def function_types(
    text: str, read: Callable[[str], Type] | None = None
) -> tuple[tuple[Type, ...], tuple[Type, ...]]:
    read = read or type_of
    results = text[closing_bracket(text, 0) :].removeprefix(" -> ")
    listed = items(results) if results.startswith("(") else [results]
    return tuple(map(read, items(text))), tuple(map(read, listed))


def written_type(text: str) -> Type:
    """For IR that is only shown, where a type that memory cannot hold is no error."""
    try:
        return type_of(text)
    except (NoSemanticsError, IndexError, ValueError):  # an unknown dialect's may hold any text
        return Type(text, TypeKind.OPAQUE)


def types_in(text: str) -> list[Type]:
    """Those with parameters, at any depth. A type comes before the types that it holds."""
    starts = (match for match in _START.finditer(text) if match[1] is not None)
    return [written_type(text[at.start() : closing_bracket(text, at.end())]) for at in starts]


@functools.lru_cache(4096)
def type_of(text: str) -> Type:
    if match := _SCALAR.fullmatch(text):
        return Type(text, TypeKind.SCALAR, text, int(match[1] or match[2] or 64), bool(match[2]))
    if match := _SHAPED.fullmatch(text):
        return _shaped(text, match[1], match[2].split("x")[:-1], items(f"<{match[3]}>"))
    if match := _MATRIX.match(text):
        shape = int(match[1]), int(match[2])
        return replace(type_of(match[3]), text=text, kind=TypeKind.MATRIX, shape=shape)
    if match := re.fullmatch(r"!spirv\.ptr<(.*), (\w+)>", text):
        return Type(text, TypeKind.POINTER, members=(type_of(match[1]),), space=match[2])
    if match := re.fullmatch(
        r"!spirv\.(?:rtarray<|(?:array|matrix)<(\d+) x )(.*?)(?:, stride=(\d+))?>", text
    ):
        element = type_of(match[2])
        stride = int(match[3] or element.size)
        array = Type(text, TypeKind.ARRAY, shape=(int(match[1] or -1),), members=(element,))
        return replace(array, offsets=(stride,), is_laid_out=bool(match[3]))
    if match := re.fullmatch(r"!spirv\.struct<(?:[\w.]+, )?\((.*)\)(?:, \w+)*>", text):
        return _struct(text, items(f"({match[1]})"))
    if match := re.fullmatch(r"complex<(b?f(?:16|32|64))>", text):
        part = type_of(match[1])
        return Type(text, TypeKind.STRUCT, members=(part, part), offsets=(0, part.size))
    return Type(text, TypeKind.OPAQUE)


def _shaped(text: str, kind: str, sizes: list[str], rest: list[str]) -> Type:
    element = type_of(rest[0])
    if kind == "memref":
        shape = tuple(int(size) if size.isdigit() else -1 for size in sizes)
        layout = next((part for part in rest[1:] if part.startswith(("strided", "affine_map"))), "")
        space = next((part for part in rest[1:] if part != layout), "").removesuffix(" : i32")
        return Type(
            text, TypeKind.MEMREF, shape=shape, members=(element,), layout=layout, space=space
        )
    if element.kind != TypeKind.SCALAR or "*" in sizes:
        return Type(text, TypeKind.OPAQUE)
    room = _ROOM[min(sizes.count("?"), len(_ROOM)) - 1]
    shape = tuple(
        room if size == "?" else int(size.strip("[]")) * (_VSCALE if "[" in size else 1)
        for size in sizes
    )
    open_axes = tuple(axis for axis, size in enumerate(sizes) if size == "?")
    return replace(element, text=text, kind=TypeKind.VECTOR, shape=shape, open_axes=open_axes)


def _struct(text: str, written: list[str]) -> Type:
    members, offsets, end, is_laid_out = [], [], 0, True
    for member in written:
        match = re.fullmatch(r"(.*?)(?: \[(\d*)[^\]]*\])?", member)
        assert match is not None
        members.append(type_of(match[1]))
        offsets.append(int(match[2]) if match[2] else -(-end // 8) * 8)
        end = offsets[-1] + members[-1].size
        is_laid_out &= bool(match[2])
    struct = Type(text, TypeKind.STRUCT, members=tuple(members))
    return replace(struct, offsets=tuple(offsets), is_laid_out=is_laid_out)
