"""A program: prints a wheel's passes as `mlir-opt --help` does. It needs only the standard library.

Its arguments are the wheel's library, and the groups of passes to register.
"""

import ctypes
import os
import sys


def main(path: str, groups: str) -> None:
    library = ctypes.CDLL(path)
    for group in groups.split(","):
        getattr(library, f"mlirRegister{group}Passes")()
    if hasattr(library, "ireeOptRunMain"):
        library.ireeOptRunMain(2, (ctypes.c_char_p * 2)(b"iree-opt", b"--help"))
    else:
        # Its other passes are registered by this module of its bindings.
        sys.path.insert(0, os.path.dirname(path))
        __import__("_site_initialize_0")
        library._ZN4mlir21printRegisteredPassesEv()


if __name__ == "__main__":
    main(*sys.argv[1:])
