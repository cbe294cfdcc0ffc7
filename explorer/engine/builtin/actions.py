"""Watch the patterns that MLIR tries, from inside the process, in either wheel.

A context calls its action handler round every attempt of a pattern, in the greedy driver and in
conversions alike. No binding sets one, so it is written into the context. That relies on how the
two pinned wheels lay out a few C++ objects, which `tests/engine/test_actions.py` holds against the
log of `iree-opt`.
"""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

CAN_WATCH = sys.platform == "linux"
"""Other systems' wheels have another C++ library, with another `std::function`."""

# Each is counted in words.
_HANDLER_IN_CONTEXT = 1
_MANAGER_IN_FUNCTION, _INVOKER_IN_FUNCTION = 2, 3
_TAG_IN_VTABLE = 2
_UNITS_IN_ACTION, _PATTERN_IN_ACTION = 2, 4
_NAME_IN_PATTERN = 7
_MATCHED_IN_CLOSURE = 8
_CONFIG_IN_CLOSURE, _MODE_IN_CLOSURE = 3, 4
_LEGALIZABLE_IN_CONFIG = 3

_FULL, _ANALYSIS = 1, 2


class _StringRef(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t))


class _DenseSet(ctypes.Structure):
    _fields_ = (
        ("buckets", ctypes.POINTER(ctypes.c_size_t)),
        *((name, ctypes.c_uint) for name in ("entries", "tombstones", "size")),
    )


_Invoker = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_Manager = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int)
_NO_STATE = _Manager(lambda *_: False)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_of(handle: Any) -> int:
    """Of the C++ object behind a context or an op."""
    capsule = handle._CAPIPtr
    return _capsule_pointer(capsule, _capsule_name(capsule))


_MEMORY = (ctypes.c_size_t * (sys.maxsize // 8)).from_address(0)


def _word(address: int, index: int = 0) -> int:
    return _MEMORY[address // 8 + index]


@functools.cache
def _procedure(address: int) -> Callable[[int], None]:
    return ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(address)


_tags: dict[int, bytes] = {}


def _tag_of(action: int) -> bytes:
    if (vtable := _word(action)) not in _tags:
        tag = ctypes.PYFUNCTYPE(_StringRef, ctypes.c_void_p)(_word(vtable, _TAG_IN_VTABLE))(action)
        _tags[vtable] = ctypes.string_at(tag.data, tag.size)
    return _tags[vtable]


def op_at(ir: Any, address: int) -> Any:
    """`ir` is the bindings of the wheel whose op it is."""
    return ir.Operation._CAPICreate(_capsule(address, _op_capsule_name(ir), None))


@functools.cache
def _op_capsule_name(ir: Any) -> bytes:
    return _capsule_name(ir.Module.create().operation._CAPIPtr)


class Attempt:
    """One pattern on one op. It is of no use once the watcher has returned."""

    __slots__ = "_action", "_work"

    def __init__(self, work: int, action: int) -> None:
        self._work, self._action = work, action

    @property
    def pattern(self) -> str:
        """Its C++ name. Empty for a pattern that is a function."""
        pattern = _word(self._action, _PATTERN_IN_ACTION)
        name = _StringRef.from_address(pattern + 8 * _NAME_IN_PATTERN)
        return ctypes.string_at(name.data, name.size).decode().strip() if name.size else ""

    @property
    def root(self) -> int:
        """The op, as `address_of` gives it."""
        return _word(_word(self._action, _UNITS_IN_ACTION))

    def run(self) -> bool:
        """Returns whether the pattern matched. To MLIR, an attempt that is not run has failed."""
        closure = _word(self._work, 1)
        _procedure(_word(self._work))(closure)
        return ctypes.c_bool.from_address(_word(closure, _MATCHED_IN_CLOSURE)).value


class Conversion:
    """One run of the dialect conversion driver. Its attempts come while it runs."""

    def __init__(self, work: int, action: int) -> None:
        self._work, self._action, self._closure = work, action, _word(work, 1)
        self._mode = ctypes.c_int.from_address(_word(self._closure, _MODE_IN_CLOSURE))
        self.is_full = self._mode.value == _FULL
        """Then every op that is not legal is illegal."""

    @property
    def roots(self) -> list[int]:
        units, count = (_word(self._action, _UNITS_IN_ACTION + each) for each in (0, 1))
        return [_word(units, index) for index in range(count)]

    def run(self) -> None:
        _procedure(_word(self._work))(self._closure)

    def run_leniently(self) -> set[int]:
        """As MLIR's analysis does: an op that cannot be legalized is left as it is, and nothing is
        rolled back. Returns the ops that were legal, or were made so."""
        found, config = _DenseSet(), _word(self._closure, _CONFIG_IN_CLOSURE)
        slot = ctypes.c_void_p.from_address(config + 8 * _LEGALIZABLE_IN_CONFIG)
        self._mode.value, slot.value = _ANALYSIS, ctypes.addressof(found)
        self.run()
        return {found.buckets[index] for index in range(found.size)}


@contextlib.contextmanager
def watching(
    context: Any,
    watcher: Callable[[Attempt], object],
    conversions: Callable[[Conversion], object] = Conversion.run,
    before_sweep: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """An exception cannot pass through MLIR, so it fails all later attempts and is raised here."""
    raised: list[BaseException] = []

    def handle(_: int, work: int, action: int) -> None:
        try:
            if (tag := _tag_of(action)) == b"apply-pattern":
                if not raised:
                    watcher(Attempt(work, action))
            elif tag == b"apply-conversion":
                conversions(Conversion(work, action))
            else:
                if tag == b"GreedyPatternRewriteIteration":
                    before_sweep()
                _procedure(_word(work))(_word(work, 1))
        except BaseException as error:
            raised.append(error)

    invoker = _Invoker(handle)
    slot = _word(address_of(context)) + 8 * _HANDLER_IN_CONTEXT
    function = (ctypes.c_void_p * 4).from_address(slot)
    outer = function[:]
    function[_MANAGER_IN_FUNCTION] = ctypes.cast(_NO_STATE, ctypes.c_void_p)
    function[_INVOKER_IN_FUNCTION] = ctypes.cast(invoker, ctypes.c_void_p)
    try:
        yield
    finally:
        function[:] = outer
        if raised:
            raise raised[0]


@dataclass
class Match:
    pattern: str | None = None
    root: int = 0


@contextlib.contextmanager
def last_match(context: Any) -> Iterator[Match]:
    """Of the pattern that ends last, which may have run others. Empty if none can be watched."""
    match = Match()

    def note(attempt: Attempt) -> None:
        if attempt.run():
            match.pattern, match.root = attempt.pattern, attempt.root

    with watching(context, note) if CAN_WATCH else contextlib.nullcontext():
        yield match
