"""PTX's declarations of variables and parameters, with their initialisers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from explorer import limits
from explorer.ir import floats
from explorer.ir.ptx import TYPE_BITS, Immediate, Symbol, Variable
from explorer.ir.read.ptx_tokens import Tokens, is_name, shown

SPACES = ".global", ".const", ".shared", ".local", ".param"
_HANDLES = "texref", "samplerref", "surfref"
_LENGTHS = {".v2": 2, ".v4": 4, ".v8": 8}
_LARGEST_ALIGNMENT = 2**23
_INITIAL_BYTES = 8 * limits.SOURCE_BYTES
"""Of all initialisers together."""


@dataclass
class Declaration:
    """What comes before the names."""

    space: str
    type: str = ""
    length: int = 1
    """Of a vector."""
    alignment: int = 0
    is_pointer: bool = False

    @property
    def element_bytes(self) -> int:
        return max(TYPE_BITS[self.type] // 8, 1)


class Variables:
    def __init__(self, tokens: Tokens, symbol: Callable[[], Symbol]) -> None:
        """`symbol` takes a name and its offset from the tokens."""
        self._tokens, self._symbol = tokens, symbol
        self._bytes_left = _INITIAL_BYTES

    def declaration(self) -> Declaration:
        tokens = self._tokens
        found = Declaration(tokens.take()[1:])
        while (word := tokens.peek()).startswith("."):
            tokens.take()
            if word == ".align":
                alignment = self._alignment()
                # After `.ptr`, it is that of what is pointed to.
                found.alignment = found.alignment if found.is_pointer else alignment
            elif word == ".attribute":
                self.skip_attribute()
            elif word in _LENGTHS:
                found.length = _LENGTHS[word]
            elif word == ".ptr":
                found.is_pointer = True
            elif not found.type and (word[1:] in TYPE_BITS or word[1:] in _HANDLES):
                found.type = "b64" if word[1:] in _HANDLES else word[1:]
            elif not (found.is_pointer and word in SPACES):
                tokens.fail(f"{shown(word)} has no place in a declaration")
        return found if found.type else tokens.unexpected("a type, such as .b32")

    def _alignment(self) -> int:
        alignment = self._tokens.count()
        if alignment.bit_count() != 1 or alignment > _LARGEST_ALIGNMENT:
            self._tokens.fail(
                f"an alignment is a power of two up to {_LARGEST_ALIGNMENT:,}, not {alignment:,}"
            )
        return alignment

    def skip_attribute(self) -> None:
        self._tokens.expect("(")
        depth = 1
        while depth:
            depth += {"(": 1, ")": -1}.get(self._tokens.take("')'"), 0)

    def variable(self, declared: Declaration, name: str) -> Variable:
        """Takes what follows its name."""
        tokens, line = self._tokens, self._tokens.line
        shape: list[int] = []
        while tokens.accept("["):
            shape.append(0 if tokens.peek() == "]" and not shape else tokens.integer())
            tokens.expect("]")
            if shape[-1] < (len(shape) > 1) or len(shape) > 32:
                tokens.fail(f"{shown(name)} has a shape that no array can have")
        is_array = bool(shape)
        shape += [declared.length] * (declared.length > 1)
        size = math.prod(shape) * declared.element_bytes
        if size > limits.BUFFER_BYTES:
            tokens.fail(f"{shown(name)} is larger than the limit of {limits.BUFFER_BYTES:,} bytes")
        data, pointers = bytearray(), []
        if tokens.accept("="):
            if declared.space not in ("global", "const"):
                tokens.fail(f"a .{declared.space} variable cannot have an initialiser")
            self._initialiser(declared, shape, data, pointers)
        alignment = declared.alignment or declared.element_bytes * declared.length
        return Variable(
            name, declared.space, declared.type, size or len(data), alignment, line, is_array,
            declared.is_pointer, bytes(data), tuple(pointers),
        )  # fmt: skip

    def _initialiser(
        self,
        declared: Declaration,
        shape: list[int],
        data: bytearray,
        pointers: list[tuple[int, Symbol]],
    ) -> None:
        tokens, size = self._tokens, declared.element_bytes
        end = len(data) + math.prod(shape) * size
        if shape:
            tokens.expect("{")
            for index in tokens.each("}"):
                if 0 < shape[0] <= index:
                    tokens.fail(f"this initialiser has more than {shape[0]:,} elements")
                self._initialiser(declared, shape[1:], data, pointers)
            self._append(data, b"", max(end - len(data), 0))
            return
        mask = 0
        if tokens.peek()[:1].isdigit() and tokens.peek(1) == "(":
            mask = tokens.count()
            tokens.take()
        word = 0
        if not is_name(tokens.peek()) or tokens.peek() == "WARP_SZ":
            word = _word(tokens.constant(), declared.type)
        elif size != 8 and not mask:
            tokens.fail(f"an address does not fit in a .{declared.type}")
        else:
            address = self._address()
            # `0xFF(x), 0xFF00(x), ...` are the bytes of one address.
            pointers += [(len(data), address)] * (mask <= 0xFF)
        if mask:
            tokens.expect(")")
            word = (word & mask) // (mask & -mask)
        self._append(data, (word % 256**size).to_bytes(size, "little"), size)

    def _append(self, data: bytearray, more: bytes, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            self._tokens.fail(f"the initialisers pass the limit of {_INITIAL_BYTES:,} bytes")
        data += more.ljust(size, b"\0")

    def _address(self) -> Symbol:
        tokens = self._tokens
        if (tokens.peek(), tokens.peek(1)) != ("generic", "("):
            return self._symbol()
        tokens.place += 2
        symbol = self._symbol()
        tokens.expect(")")
        offset = tokens.integer() if tokens.peek() in ("+", "-") else 0
        return Symbol(symbol.name, symbol.offset + offset)


def _word(literal: Immediate, type_: str) -> int:
    value, bits = literal.value, TYPE_BITS[type_]
    is_real = type_ in ("f16", "bf16", "f32", "f64")
    if literal.float_bits == bits or (isinstance(value, int) and not is_real):
        return int(value)
    if literal.float_bits:
        value = floats.from_bits(int(value), f"f{literal.float_bits}")
    return floats.to_bits(float(value), type_ if is_real else "f64" if bits == 64 else "f32")
