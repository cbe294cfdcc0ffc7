"""For a worker: the engine's ops. MLIR cannot list them, but says of a name whether it is one."""

import contextlib
import mmap
import re
from pathlib import Path

from explorer.engine import libraries
from explorer.engine.builtin import mlir
from explorer.passes import Wheel

_DIALECTS = (
    *("arith", "func", "gpu", "nvgpu", "memref", "scf", "vector", "spirv", "math", "index", "cf"),
    *("affine", "linalg", "tensor", "nvvm", "llvm", "ub", "builtin", "bufferization", "complex"),
    *("transform", "amdgpu", "rocdl"),
)
"""In the order in which they are offered."""
_CLASS = re.compile(r'\n  OPERATION_NAME = "([\w.]+)"')


def registered() -> list[str]:
    library = Path(libraries.path_of(Wheel.IREE) or "")
    files = library.parents[1].glob("dialects/_*_ops_gen.py")
    with_classes = {name for file in files for name in _CLASS.findall(file.read_text("utf-8"))}
    context, names = mlir.new_context(), []
    for dialect in _DIALECTS:
        with contextlib.suppress(ValueError):  # this build lacks it
            context.get_dialect_descriptor(dialect)
            own = {name for name in with_classes if name.startswith(f"{dialect}.")}
            names += filter(context.is_registered_operation, sorted(own or _in(library, dialect)))
    return names


def _in(library: Path, dialect: str) -> set[str]:
    """For a dialect with no Python classes, the library's strings that could name an op."""
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = re.findall(rb"%b\.[\w.]+(?=\0)" % dialect.encode(), data)
    return {name.decode() for name in found}
