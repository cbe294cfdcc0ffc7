"""The way back from `dataclasses.asdict` and JSON, for bundles, links and runs over ssh."""

import dataclasses
import functools
from enum import Enum
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

_SCALARS = {str: (str,), bool: (bool,), int: (int,), float: (bool, int, float)}
_fields_of = functools.cache(get_type_hints)


def rebuilt(kind: Any, plain: Any) -> Any:
    """A value of the type `kind`. Raises `TypeError` or `ValueError` if `plain` cannot be one."""
    parts = get_args(kind)
    if get_origin(kind) is UnionType and parts[1:] == (NoneType,):
        return None if plain is None else rebuilt(parts[0], plain)
    if get_origin(kind) is tuple:
        kinds = parts[:1] * len(plain) if parts[-1] is ... else parts
        return tuple(rebuilt(*pair) for pair in zip(kinds, plain, strict=True))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and not isinstance(plain, kind):
        fields = _fields_of(kind)
        return kind(**{name: rebuilt(fields.get(name), part) for name, part in {**plain}.items()})
    if kind in _SCALARS and type(plain) not in _SCALARS[kind]:
        raise TypeError(f"{type(plain).__name__} in place of {kind.__name__}")
    return kind(plain) if isinstance(kind, type) and issubclass(kind, Enum) else plain
