"""A SPIR-V binary as instructions, and the changes that let MLIR read more of them."""

from array import array

from explorer.errors import InputError

Words = list[int]

_MAGIC = 0x07230203
_HEADER_WORDS = 5
_EXTENSION, _IMPORT, _EXTENDED, _TYPE_INT = 10, 11, 12, 21
_DEBUGGING = {2, 3, 4, 7, 8, 317, 330}
"""OpSourceContinued, OpSource, OpSourceExtension, OpString, OpLine, OpNoLine, OpModuleProcessed."""


def holds_spirv(data: bytes) -> bool:
    return data[:4] in (_MAGIC.to_bytes(4, "little"), _MAGIC.to_bytes(4, "big"))


def read(data: bytes) -> list[Words]:
    """The header, and then each instruction."""
    words = array("I", data[: len(data) // 4 * 4])
    if words[0] != _MAGIC:
        words.byteswap()
    found, at = [words[:_HEADER_WORDS].tolist()], _HEADER_WORDS
    while at < len(words) and (count := words[at] >> 16):
        found.append(words[at : at + count].tolist())
        at += count
    if at * 4 != len(data) or len(found) == 1:
        place = min(at * 4, len(data))
        raise InputError(f"this SPIR-V binary is cut short or damaged, at byte {place:,}")
    return found


def written(instructions: list[Words]) -> bytes:
    return b"".join(array("I", words).tobytes() for words in instructions)


def _opcode(words: Words) -> int:
    return words[0] & 0xFFFF


def without_debugging(instructions: list[Words]) -> list[Words]:
    """Lines would become locations, whose files MLIR's tools quote."""
    header, *rest = instructions
    remarks = [
        words[1:2]
        for words in rest
        if _opcode(words) == _IMPORT
        and written([words[2:]]).startswith(b"NonSemantic.Shader.Debug")
    ][:8]

    def is_kept(words: Words) -> bool:
        named = {_IMPORT: words[1:2], _EXTENDED: words[3:4]}.get(opcode := _opcode(words))
        return opcode not in _DEBUGGING and named not in remarks

    return [header, *filter(is_kept, rest)]


def signless(instructions: list[Words]) -> list[Words]:
    """It means the same: an instruction says how it reads an integer, and the type does not."""
    header, *rest = instructions
    return [header, *([*w[:3], 0] if _opcode(w) == _TYPE_INT and len(w) == 4 else w for w in rest)]
