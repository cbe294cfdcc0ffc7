"""One instruction on chosen words, with no machine around it."""

import itertools
import random

import numpy as np

import explorer.evaluate.ptx.instructions  # noqa: F401
from explorer.evaluate.ptx import table
from explorer.ir.ptx import TYPE_BITS
from explorer.ir.read.ptx import read_ptx

WIDTHS = {"p": 1, "c": 8, "h": 16, "r": 32, "d": 64}
LETTERS = {bits: letter for letter, bits in WIDTHS.items()}
DECLARATIONS = ".reg .pred p<9>; .reg .b8 c<9>; .reg .b16 h<9>; .reg .b32 r<9>; .reg .b64 d<9>;"


def kernel(body):
    return f".version 8.6\n.target sm_90a\n.address_size 64\n.entry k() {{ {DECLARATIONS}\n{body}\n}}\n"


def spelled(name, *widths):
    """With a register of each width, or of each type's."""
    registers = (f"{LETTERS[TYPE_BITS.get(bits, bits)]}{at}" for at, bits in enumerate(widths))
    return f"{name} {', '.join(registers)};"


class Registers(table.Scope):
    def __init__(self):
        self.constants = {}

    def register(self, name):
        return name, WIDTHS[name[0]]

    def constant(self, word):
        self.constants[str(word)] = table.constant(word)
        return str(word)

    def negated(self, name):
        return f"!{name}"


def decoded(text, decode=table.decode):
    scope = Registers()
    return decode(read_ptx(kernel(text)).kernels[0].body[0], scope), scope.constants


def evaluate(text, cases, decode=table.decode):
    """A case has a word for each source that is no literal. Gives a word or a tuple for each."""
    action, constants = decoded(text, decode)

    def run(columns):
        given = iter(columns)
        sources = [constants[name] if name in constants else next(given) for name in action.sources]
        sources = [
            a ^ 1 if n[0] == "!" else a for n, a in zip(action.sources, sources, strict=True)
        ]
        for source in sources:
            source.flags.writeable = False
        with np.errstate(all="ignore"):
            found = action.compute(*sources)
        found = [found] if len(action.targets) == 1 else found
        assert [(each.dtype, each.ndim) for each in found] == [(np.uint64, 1)] * len(action.targets)
        return np.stack(np.broadcast_arrays(*found, *sources)[: len(found)], axis=1).tolist()

    columns = [np.array(column, "u8") for column in zip(*cases, strict=True)]
    found = run(columns)
    for at in range(len(columns)):
        # One word may stand for all lanes.
        mixed = [
            column[-1:] if place == at else column[-3:] for place, column in enumerate(columns)
        ]
        assert run(mixed)[-1] == found[-1]
    return [row[0] if len(row) == 1 else tuple(row) for row in found]


def check(text, cases, oracle, same=lambda found, wanted: found == wanted):
    for case, found in zip(cases, evaluate(text, cases), strict=True):
        wanted = oracle(*case)
        assert same(found, wanted), f"{text} of {list(map(hex, case))}: {found}, not {wanted}"


def combinations(pools, draws, seed, most=300):
    """Of the edge values in the pools, and as many again of what the `draws` give."""
    rng = random.Random(seed)
    every = list(itertools.product(*pools))
    edges = every if len(every) <= most else rng.sample(every, most)
    return edges + [tuple(draw(rng) for draw in draws) for _ in range(most)]
