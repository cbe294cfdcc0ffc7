"""The types of the `llvm` dialect, as a 64-bit host lays them out. An aggregate's value is a flat
list of its scalars."""

import functools
from dataclasses import dataclass

from explorer.ir.lexer import items
from explorer.ir.types import NoSemanticsError, Type, TypeKind, type_of

WORD = type_of("i64")
_MOST_LEAVES = 4096


@dataclass(frozen=True)
class Layout:
    size: int
    alignment: int
    count: int = 1
    """Of its scalars."""
    scalar: Type | None = None
    members: tuple[tuple["Layout", int], ...] = ()
    """A struct's, with their offsets."""
    element: "Layout | None" = None
    """An array's, or a vector's."""

    def part(self, index: int) -> tuple["Layout", int, int]:
        """With its offset, and the number of its first scalar."""
        if self.element:
            return self.element, index * self.element.size, index * self.element.count
        return *self.members[index], sum(own.count for own, _ in self.members[:index])

    @functools.cached_property
    def leaves(self) -> tuple[tuple[Type, int], ...]:
        """Each scalar, with its offset."""
        if self.scalar:
            return ((self.scalar, 0),)
        if self.count > _MOST_LEAVES:
            raise NoSemanticsError(f"a value of {self.count} scalars")
        length = self.count // max(self.element.count, 1) if self.element else len(self.members)
        parts = map(self.part, range(length))
        return tuple((leaf, start + at) for own, start, _ in parts for leaf, at in own.leaves)


def is_pointer(type_: Type) -> bool:
    return type_.name.removeprefix("!llvm.") == "ptr"


@functools.lru_cache(1024)
def layout_of(text: str) -> Layout:
    name = text.removeprefix("!llvm.").partition("<")[0]
    if name == "ptr":
        return Layout(8, 8, scalar=WORD)
    if name == "array":
        length, _, held = items(text)[0].partition(" x ")
        element = layout_of(held)
        size, count = (int(length) * own for own in (element.size, element.count))
        return Layout(size, element.alignment, count, element=element)
    if name == "struct" and items(text)[-1].startswith("("):
        return _struct([layout_of(member) for member in items(items(text)[-1])])
    type_ = type_of(text)
    if type_.kind is TypeKind.SCALAR and type_.bits <= 64:
        return Layout(type_.size, type_.size, scalar=type_)
    if name == "vector" and len(type_.shape) == 1 and type_.element.is_native and "[" not in text:
        size = 1 << (type_.size - 1).bit_length()
        return Layout(size, size, type_.shape[0], element=layout_of(type_.scalar))
    raise NoSemanticsError(f"the type {text}")


def _struct(members: list[Layout]) -> Layout:
    placed, end, alignment = [], 0, max((own.alignment for own in members), default=1)
    for member in members:
        placed.append((member, start := end + -end % member.alignment))
        end = start + member.size
    count = sum(own.count for own in members)
    return Layout(end + -end % alignment, alignment, count, members=tuple(placed))
