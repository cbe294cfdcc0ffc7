"""What a kernel prints."""

import contextlib
import ctypes
import os
import tempfile
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def captured_stdout() -> Iterator[Callable[[], str]]:
    """The driver writes a kernel's printf to C's stdout. Reading it ends the capture."""
    with tempfile.TemporaryFile() as file, open(os.devnull, "wb") as nowhere:
        ctypes.CDLL(None).fflush(None)  # what timing an earlier launch printed
        os.dup2(file.fileno(), 1)

        def read() -> str:
            ctypes.CDLL(None).fflush(None)
            os.dup2(nowhere.fileno(), 1)
            file.seek(0)
            return file.read(1_000_000).decode(errors="replace")

        yield read
