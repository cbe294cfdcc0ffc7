"""A program that prints a wheel's passes as `mlir-opt --help` does, after a line with the default
options of each pass that is asked for. It needs only the standard library.

Its arguments are the wheel's library, the groups of passes to register, and those passes.
"""

import ctypes
import os
import sys
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any

DEFAULTS = "defaults: "


class _StringRef(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))


_Callback = ctypes.CFUNCTYPE(None, _StringRef, c_void_p)


def _call(function: Any, *arguments: Any) -> c_void_p:
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def _print_defaults(library: ctypes.CDLL, names: tuple[str, ...]) -> None:
    parts: list[bytes] = []
    keep = _Callback(lambda text, _: parts.append(ctypes.string_at(text.data, text.size)))
    context = _call(library.mlirContextCreateWithThreading, False)
    for name in names:
        manager = _call(library.mlirPassManagerCreate, context)
        passes, text = _call(library.mlirPassManagerGetAsOpPassManager, manager), name.encode()
        asked = _StringRef(ctypes.cast(c_char_p(text), c_void_p), len(text))
        parts.append(DEFAULTS.encode())
        library.mlirOpPassManagerAddPipeline(passes, asked, keep, None)
        library.mlirPrintPassPipeline(passes, keep, None)
        parts.append(b"\n")
    sys.stdout.buffer.write(b"".join(parts))
    sys.stdout.flush()


def main(path: str, groups: str, *names: str) -> None:
    library = ctypes.CDLL(path)
    if is_iree := hasattr(library, "ireeOptRunMain"):
        library.ireeCompilerGlobalInitialize()
    else:  # this module of its bindings registers the passes
        sys.path.insert(0, os.path.dirname(path))
        __import__("_site_initialize_0")
    for group in groups.split(","):
        getattr(library, f"mlirRegister{group}Passes")()
    _print_defaults(library, names)
    if is_iree:
        library.ireeOptRunMain(2, (c_char_p * 2)(b"iree-opt", b"--help"))
    else:
        library._ZN4mlir21printRegisteredPassesEv()


if __name__ == "__main__":
    main(*sys.argv[1:])
