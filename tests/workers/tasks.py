"""Tasks that misbehave, for the tests of the pool."""

import os
import time

from explorer.workers.child import announce


def pid():
    return os.getpid()


def hog():
    announce("eating")
    hoard = []
    for _ in range(100):
        hoard.append(b"x" * 2**23)
        time.sleep(0.02)


def stall():
    yield os.getpid()
    announce("stalling", 0.3)
    time.sleep(60)


def fail():
    raise KeyError("oops")


def spin(seconds):
    """Says who it is, and then keeps a core busy."""
    yield os.getpid()
    announce("spinning", seconds)
    while True:
        pass


def nap():
    yield os.getpid()
    announce("napping", 60)
    time.sleep(60)


def compute(cpu_seconds, limit):
    yield os.getpid()
    announce("computing", limit)
    end = time.process_time() + cpu_seconds
    while time.process_time() < end:
        pass
    yield "done"


def large(size):
    return b"x" * size


def crash():
    os.abort()
