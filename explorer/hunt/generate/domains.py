"""Which types an op takes. A type is its text here."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from explorer.ir.types import TypeKind, written_type


class Form(Enum):
    SCALAR = auto()
    ROW = auto()
    """A vector that SPIR-V has too: one dimension, of 2 to 4."""
    VECTOR = auto()
    TENSOR = auto()
    BUFFER = auto()
    MATRIX = auto()
    COMPOSITE = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Domain:
    """What is listed twice is drawn twice as often."""

    elements: tuple[str, ...]
    forms: tuple[Form, ...] = (Form.SCALAR,)

    def holds(self, type_: str) -> bool:
        form = form_of(type_)
        return form in self.forms and (form is Form.COMPOSITE or element(type_) in self.elements)


@functools.lru_cache(4096)
def form_of(text: str) -> Form:
    type_ = written_type(text)
    if type_.kind is TypeKind.VECTOR and "?" not in text and "[" not in text:
        if type_.name == "tensor":
            return Form.TENSOR
        return Form.ROW if type_.shape in ((2,), (3,), (4,)) else Form.VECTOR
    if type_.kind is TypeKind.MEMREF and type_.shape and min(type_.shape) > 0:
        return Form.BUFFER
    if type_.kind in (TypeKind.ARRAY, TypeKind.STRUCT):
        return Form.COMPOSITE
    if type_.name == "!spirv.coopmatrix":
        return Form.MATRIX
    return Form.SCALAR if type_.kind is TypeKind.SCALAR else Form.OTHER


def element(text: str) -> str:
    type_ = written_type(text)
    return type_.element.text if type_.kind is TypeKind.MEMREF else type_.scalar


def shape(type_: str) -> tuple[int, ...]:
    return written_type(type_).shape


def bits(type_: str) -> int:
    return written_type(type_).bits


def is_float(type_: str) -> bool:
    return written_type(type_).is_float


def shaped(sizes: Iterable[int], scalar: str, name: str = "vector") -> str:
    return f"{name}<{''.join(f'{size}x' for size in sizes)}{scalar}>"


def matrix(scalar: str) -> str:
    return f"!spirv.coopmatrix<2x2x{scalar}, Subgroup, MatrixAcc>"


def like(type_: str, scalar: str) -> str:
    """The same shape, of another element."""
    head, _, tail = type_.rpartition(element(type_))
    return head + scalar + tail


def members(text: str) -> list[str]:
    """What one index picks from a SPIR-V composite."""
    type_ = written_type(text)
    if type_.kind is TypeKind.STRUCT:
        return [member.text for member in type_.members]
    return [type_.element.text] * type_.shape[0] if type_.shape else []
