"""Have a request of `local` done on another machine, through the user's own OpenSSH.

The code goes along with the request. Only plain data comes back.
"""

import contextlib
import dataclasses
import functools
import io
import json
import queue
import re
import secrets
import shlex
import subprocess
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from explorer import limits
from explorer.errors import DeviceError, ExplorerError
from explorer.installing import install_line
from explorer.run.local import Request
from explorer.run.remote import far_start, wire
from explorer.run.remote.hosts import Host
from explorer.run.status import Queued
from explorer.workers.child import Message
from explorer.workers.pool import Progress

OLDEST_PYTHON = (3, 11)
NAME_A_PYTHON = "Name a Python of 3.11 or later, as in ssh://HOST/path/to/python"
LOGIN_SECONDS = 60
ANSWER_SECONDS = 600
"""Between two messages. The far side keeps the usual limits itself, and ssh watches the line."""

_OPTIONS = (
    "BatchMode=yes",  # a prompt would wait for ever
    "ConnectTimeout=15",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=4",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
)
_HINTS = {
    "Permission denied": "Set up a key or an agent, as no password can be typed here",
    "Host key verification failed": "Log in once with ssh, to check and accept the host's key",
}
_FAR_LAYERS = "run", "evaluate", "intake", "kernels", "workers", "hardware", "ir"
_SENT = "*.py", *(f"{layer}/**/*.py" for layer in _FAR_LAYERS)
_NOT_FOUND = (126, 127)
_CHUNK_BYTES = 2**16
_CLOSING_SECONDS = 3


@dataclasses.dataclass(frozen=True)
class Facts:
    """What another machine has."""

    python: str
    path: str
    packages: dict[str, bool]

    @property
    def is_recent(self) -> bool:
        return tuple(map(int, re.findall(r"\d+", self.python)[:2])) >= OLDEST_PYTHON


@functools.cache
def _code() -> bytes:
    package = Path(__file__).parents[2]
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (path for pattern in _SENT for path in package.glob(pattern)):
            archive.writestr(str(path.relative_to(package.parent)), path.read_bytes())
    return data.getvalue()


class _Connection:
    def __init__(self, host: Host, request: bytes, diagnostics: IO[bytes]) -> None:
        self._host, self._diagnostics = host, diagnostics
        self._marker, self._has_answered = secrets.token_hex(16), False
        call = f"\nmain({self._marker!r}, {len(_code())}, {len(request)})\n"
        start = Path(far_start.__file__).read_bytes() + call.encode()
        script = f"import sys; exec(sys.stdin.buffer.read({len(start)}))"
        command = ["ssh", "-T", "-x", *(word for option in _OPTIONS for word in ("-o", option))]
        command += ["-l", host.user] if host.user else []
        command += ["-p", str(host.port)] if host.port else []
        command += ["--", host.name, shlex.join([host.python, "-c", script])]
        try:
            # In a session of its own, Ctrl-C leaves it to carry our farewell.
            self._ssh: Any = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=diagnostics,
                start_new_session=True,
            )
        except OSError as error:
            raise DeviceError(f"cannot start ssh: {error.strerror}; install OpenSSH") from None
        self._messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._closing = threading.Event()
        threading.Thread(target=self._write, args=[start + _code() + request], daemon=True).start()
        threading.Thread(target=self._read, daemon=True).start()

    def _write(self, data: bytes) -> None:
        with contextlib.suppress(OSError), self._ssh.stdin as line:
            for start in range(0, len(data), _CHUNK_BYTES):
                if self._closing.is_set():
                    return
                line.write(data[start : start + _CHUNK_BYTES])
            line.flush()
            while not self._closing.wait(far_start.BEAT_SECONDS):
                line.write(b".")
                line.flush()

    def _read(self) -> None:
        with self._ssh.stdout as line:
            while text := line.readline(_CHUNK_BYTES):
                if head := re.fullmatch(rb"%s (\d{1,12})\n" % self._marker.encode(), text):
                    data = line.read(min(int(head[1]), limits.RUN_BYTES))
                    if len(data) < int(head[1]):
                        break
                    self._messages.put(data)
        self._messages.put(None)

    def receive(self) -> bytes:
        seconds = ANSWER_SECONDS if self._has_answered else LOGIN_SECONDS
        try:
            message = self._messages.get(timeout=seconds)
        except queue.Empty:
            raise DeviceError(f"{self._host.name} gave no answer in {seconds} s") from None
        if message is None:
            raise DeviceError(self._failure())
        self._has_answered = True
        return message

    def _failure(self) -> str:
        self.close()
        self._diagnostics.seek(0)
        lines = self._diagnostics.read()[-2000:].decode(errors="replace").strip().splitlines()
        said = _printable(lines[-1]).rstrip(".") if lines else f"ssh ended ({self._ssh.returncode})"
        name = self._host.name
        if self._has_answered:
            return f"lost the connection to {name}: {said}"
        if self._ssh.returncode in _NOT_FOUND:
            return f"{name} cannot start {self._host.python} ({said}). {NAME_A_PYTHON}"
        hints = [hint for words, hint in _HINTS.items() if words in said]
        return ". ".join([f"cannot run on {name}: {said}", *hints])

    def close(self) -> None:
        """The end of its input makes the far side kill its workers and remove its file."""
        self._closing.set()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._ssh.wait(_CLOSING_SECONDS)
        finally:
            self._ssh.kill()
            self._ssh.wait()


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


@contextlib.contextmanager
def _connected(host: Host, request: bytes) -> Iterator[tuple[_Connection, Facts]]:
    with (
        tempfile.TemporaryFile() as diagnostics,
        contextlib.closing(_Connection(host, request, diagnostics)) as connection,
    ):
        yield connection, Facts(**_parsed(host, json.loads, connection.receive()))


def _parsed(host: Host, parse: Any, message: bytes) -> Any:
    try:
        return parse(message)
    except ValueError as error:
        raise DeviceError(f"the answer from {host.name} is damaged: {error}") from None


def facts_of(host: Host) -> Facts:
    with _connected(host, b"") as (_, facts):
        return facts


def ask(host: Host, progress: Progress, request: Request, *arguments: object) -> Any:
    """What the request gives there, with each device marked as the host's."""
    progress(f"connecting to {host.name}")
    with _connected(host, wire.encode((request, *arguments))) as (connection, facts):
        if not facts.is_recent:
            raise DeviceError(f"{host.name} has Python {facts.python}. {NAME_A_PYTHON}")
        if not facts.packages["numpy"]:
            advice = install_line("numpy", python=facts.path)
            raise DeviceError(f"{host.name} lacks NumPy: {advice}")
        while True:
            match _parsed(host, lambda data: wire.decode(data, host.name), connection.receive()):
                case Message.STATUS, (str(status), is_queued):
                    status = f"{_printable(status)}, on {host.name}"
                    progress(Queued(status) if is_queued else status)
                case Message.ERROR, DeviceError() as error:
                    raise DeviceError(f"on {host.name}: {error.message}")
                case Message.ERROR, ExplorerError() as error:
                    raise error
                case Message.DONE, answer:
                    return answer
