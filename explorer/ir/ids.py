"""What a line, an op or a value is known by. An id lasts as long as its op, through all steps."""

import functools


class Id(str):
    """It is its own text, so that the browser and a location can carry it. Empty for none."""

    @staticmethod
    @functools.lru_cache(1 << 16)
    def parse(text: str) -> "Id":
        kind = ResultId if "#" in text else LaterLineId if "." in text else _KINDS.get(text[:1], Id)
        return kind(text)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self),)

    @property
    def owner(self) -> "Id":
        """The op of a result or of a later line. Any other id is its own."""
        return self


class OpId(Id):
    """`o12`: an op, its first line, and its result if it has just one."""


class ResultId(Id):
    """`o12#1`: one of several results."""

    @property
    def owner(self) -> Id:
        return Id.parse(self.partition("#")[0])


class LaterLineId(Id):
    """`o12.1`: a later line of an op, such as the `}` of its region."""

    @property
    def owner(self) -> Id:
        return Id.parse(self.partition(".")[0])


class ArgumentId(Id):
    """`a7`: a block's argument."""


class BlockId(Id):
    """`b3`: a block's label."""


class AliasId(Id):
    """`t0`: the line that defines a `!type` or an `#attribute`."""


class ResourceId(Id):
    """`r0`: a line of the blobs at the end."""


NO_ID = Id()
_KINDS = {"o": OpId, "a": ArgumentId, "b": BlockId, "t": AliasId, "r": ResourceId}
_LETTERS = {kind: letter for letter, kind in _KINDS.items()}


def numbered(kind: type[Id], number: int) -> Id:
    return Id.parse(f"{_LETTERS[kind]}{number}")


def result_id(op: Id, index: int, count: int = 2) -> Id:
    """Of an op with `count` results."""
    return Id.parse(f"{op}#{index}") if count > 1 else op


def line_id(op: Id, index: int) -> Id:
    return Id.parse(f"{op}.{index}") if index else op


def result_index(value: Id) -> int:
    return int(value.partition("#")[2] or 0)


def age(id_: Id) -> int:
    """Ops and arguments are numbered together, in the order in which they are made."""
    return int(id_[1:])
