"""Plain data between two machines: a line of JSON, then the bytes that it points into.

Reading executes nothing. It makes only numbers, text, tuples, dicts, arrays of numbers, our errors,
and the dataclasses of `_PLAIN`. Both ends run the same code, so there is no version.
"""

import dataclasses
import json
from typing import Any

import numpy as np

from explorer import errors
from explorer.evaluate import findings
from explorer.ir import trace
from explorer.kernels import bundle, kernel, launch, sizes
from explorer.kernels.plain import rebuilt
from explorer.run import result

_PLAIN = (bundle, findings, kernel, launch, sizes, trace, result)
_CLASSES = {
    f"{kind.__module__}.{kind.__name__}": kind
    for module in _PLAIN
    for kind in vars(module).values()
    if isinstance(kind, type) and dataclasses.is_dataclass(kind)
}
_ERRORS = {kind.__name__: kind for kind in errors.ExplorerError.__subclasses__()}


def encode(message: object) -> bytes:
    tail = bytearray()

    def plain(value: Any) -> object:
        match value:
            case np.generic():
                return value.item()
            case None | int() | float() | str():
                return value
            case tuple() | list():
                return list(map(plain, value))
            case dict():
                return {"dict": plain(list(value.items()))}
            case bytes():
                tail.extend(value)
                return {"bytes": [len(tail) - len(value), len(tail)]}
            case np.ndarray():
                return {"array": [value.dtype.str, value.shape, plain(value.tobytes())]}
            case errors.ExplorerError():
                kind = next(name for name, kind in _ERRORS.items() if isinstance(value, kind))
                return {"error": [kind, value.message, value.line, value.column, value.printed]}
        fields = {own.name: plain(getattr(value, own.name)) for own in dataclasses.fields(value)}
        return {"class": f"{type(value).__module__}.{type(value).__name__}", "fields": fields}

    return json.dumps(plain(message)).encode() + b"\n" + tail


def decode(data: bytes, host: str = "") -> Any:
    """Each device is marked as `host`'s. Raises `ValueError` for what `encode` did not write."""
    head, _, tail = data.partition(b"\n")

    def value(plain: Any) -> Any:
        match plain:
            case list():
                return tuple(map(value, plain))
            case {"dict": items}:
                return dict(value(items))
            case {"bytes": [start, end]}:
                return tail[start:end]
            case {"array": [str(dtype), shape, content]} if np.dtype(dtype).kind in "biuf":
                return np.frombuffer(value(content), dtype).reshape(shape).copy()
            case {"error": [kind, str(message), line, column, str(printed)]}:
                error = _ERRORS[kind](message, line, column)
                error.printed = printed
                return error
            case {"class": kind, "fields": dict(fields)}:
                fields |= {"host": host} if _CLASSES[kind] is result.Device else {}
                return rebuilt(_CLASSES[kind], {name: value(part) for name, part in fields.items()})
            case dict():
                raise ValueError("it is not plain data")
        return plain

    try:
        return value(json.loads(head))
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"it is not plain data ({error})") from None
