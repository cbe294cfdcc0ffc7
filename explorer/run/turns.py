"""One run at a time on a device, in order of arrival, among all processes of a machine.

A run holds a lock on a numbered file, its ticket, and starts once no lower ticket is held. The
system drops the lock of a process that dies, so a crash holds no one up.
"""

import contextlib
import fcntl
import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from explorer.errors import DeviceError
from explorer.run.status import Queued
from explorer.workers.child import announce

FOLDER_VARIABLE = "IR_EXPLORER_QUEUE_DIR"

_PREFIX = "ir-explorer-ticket"
_POLL_SECONDS = 0.1

is_queueing = True
"""Cleared in the workers of a server whose devices are off, as no run there is timed."""


def _folder() -> Path:
    # Not TMPDIR, which differs between users, and between a login and a command sent by ssh.
    common = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()
    return Path(os.environ.get(FOLDER_VARIABLE, common))


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """So that no one finds a ticket before it is held, or takes the same number."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _is_held(ticket: Path) -> bool:
    """A ticket that no one holds is removed."""
    try:
        descriptor = os.open(ticket, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    with contextlib.suppress(OSError):  # another user's cannot be
        ticket.unlink()
    return False


def _tickets(folder: Path, stem: str) -> dict[int, Path]:
    paths = {path.name.rpartition("-")[2]: path for path in folder.glob(f"{stem}-*")}
    return {int(number): path for number, path in paths.items() if number.isdecimal()}


@contextlib.contextmanager
def turn(identity: str, name: str) -> Iterator[None]:
    """Wait until the device is ours, and report the place in the queue meanwhile."""
    if not is_queueing:
        yield
        return
    folder, stem = _folder(), f"{_PREFIX}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    try:
        with _alone_in(folder):
            earlier = _tickets(folder, stem)
            ticket = folder / f"{stem}-{max(earlier, default=0) + 1}"
            descriptor = os.open(ticket, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o444)  # for other users to test, whatever the umask
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        raise DeviceError(
            f"cannot queue for {name} in {folder}: {error.strerror}; set {FOLDER_VARIABLE} "
            "to a folder that all its users can write"
        ) from None
    try:
        ahead = list(earlier.values())
        while ahead:
            with _alone_in(folder):
                ahead = list(filter(_is_held, ahead))
            if ahead:
                runs = f"{len(ahead)} run{'s' * (len(ahead) > 1)}"
                announce(Queued(f"in the queue for {name}: {runs} ahead"))
                time.sleep(_POLL_SECONDS)
        yield
    finally:
        ticket.unlink(missing_ok=True)
        os.close(descriptor)


def tidy() -> None:
    """Remove the tickets of workers that were killed."""
    folder = _folder()
    with contextlib.suppress(OSError), _alone_in(folder):
        for ticket in folder.glob(f"{_PREFIX}-*"):
            _is_held(ticket)
