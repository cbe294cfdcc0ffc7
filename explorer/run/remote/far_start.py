"""The first code on another machine. It is sent as text, and must start on any Python 3.

It says what the machine has, stores the package, and leaves the rest to `far`. Each message to the
near side is a line with a marker and a length, then that many bytes, so a login script may print.
"""

import importlib.util
import json
import os
import platform
import signal
import sys
import tempfile
import threading

BEAT_SECONDS, SILENCE_SECONDS = 2, 30
PACKAGES = {"numpy": "numpy", "cuda-bindings": "cuda.bindings", "vulkan": "vulkan"}


def _has(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False


def _stop(*_: object) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)  # a second one must not cut the cleaning up short
    sys.exit()


def _read(size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        signal.alarm(SILENCE_SECONDS)
        data += sys.stdin.buffer.read1(size - len(data)) or sys.exit()  # pyright: ignore
    return bytes(data)


def _watch() -> None:
    """The near side keeps writing. When it closes the line or falls silent, the work ends."""
    while os.read(0, 4096):
        signal.alarm(SILENCE_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)


def main(marker: str, code_size: int, request_size: int) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, _stop)
    sys.path[:] = filter(None, sys.path)  # `python -c` would import from the home folder

    def send(data: bytes) -> None:
        sys.stdout.buffer.write(b"\n%s %d\n" % (marker.encode(), len(data)) + data)
        sys.stdout.buffer.flush()

    packages = {name: _has(module) for name, module in PACKAGES.items()}
    facts = {"python": platform.python_version(), "path": sys.executable, "packages": packages}
    send(json.dumps(facts).encode())
    # Workers are processes of their own, so the code must be a file.
    with tempfile.NamedTemporaryFile(prefix="ir-explorer-", suffix=".zip") as code:
        code.write(_read(code_size))
        code.flush()
        request = _read(request_size)
        threading.Thread(target=_watch, daemon=True).start()
        sys.path.insert(0, code.name)
        importlib.import_module("explorer.run.remote.far").serve(request, send)
        _stop()
