"""Tasks that misbehave, for the tests of the pool."""

import os
import time

from explorer.workers.child import doing


def pid():
    return os.getpid()


def hog():
    doing("eating")
    hoard = []
    for _ in range(100):
        hoard.append(b"x" * 2**23)
        time.sleep(0.02)


def stall():
    yield os.getpid()
    doing("stalling", 0.3)
    time.sleep(60)


def fail():
    raise KeyError("oops")
