"""The two wheels' MLIR as C libraries. Any process may find them, but only a worker loads one."""

import ctypes
import functools
import importlib.util
import os
from pathlib import Path

from explorer.errors import EngineError
from explorer.installing import install_line
from explorer.passes import Wheel

APART = os.RTLD_NOW | os.RTLD_LOCAL | getattr(os, "RTLD_DEEPBIND", 0)
"""Each wheel has its own LLVM, whose symbols must not stand in for the other's."""
NO_NVIDIA_WHEEL = (
    f"this needs the numba-cuda-mlir package, which is for Linux: {install_line('numba-cuda-mlir')}"
)
_LIBRARIES = {
    Wheel.IREE: "compiler/_mlir_libs/libIREECompiler.*",
    Wheel.NVIDIA: "_mlir/_mlir_libs/libMLIRPythonCAPI-*",
}
UNREGISTERED = {
    Wheel.IREE: ("Transforms", "LLVM", "AMDGPU"),
    Wheel.NVIDIA: ("Transforms", "Func", "NVGPU"),
}
"""Groups of passes that a library holds, and that its bindings leave out."""


def path_of(wheel: Wheel) -> str | None:
    spec = importlib.util.find_spec(wheel.value)
    folders = spec.submodule_search_locations or () if spec else ()
    found = (path for folder in folders for path in Path(folder).glob(_LIBRARIES[wheel]))
    return next(map(str, found), None)


@functools.cache
def load(wheel: Wheel) -> ctypes.CDLL:
    if (path := path_of(wheel)) is None:
        raise EngineError(NO_NVIDIA_WHEEL)
    library = ctypes.CDLL(path, APART)
    for group in UNREGISTERED[wheel]:
        getattr(library, f"mlirRegister{group}Passes")()
    return library
