"""linalg.matmul on memrefs, as a whole."""

import numpy as np

from explorer.evaluate.ops.accesses import every_element
from explorer.evaluate.runner import Runner
from explorer.evaluate.values import Value, numbers, words
from explorer.ir.tree import Op


def matmul(machine: Runner, op: Op, *values: Value) -> None:
    """In the order of its loops. As on tensor cores, sums of f16 are kept in f32 until the end."""
    result, types = op.operand_types[2].element, op.operand_types
    places = [every_element(machine, *pair)[0] for pair in zip(values, types, strict=True)]
    (m, k), (depth, n) = places[0].shape[1:], places[1].shape[1:]
    is_unfit = np.array([depth != k or places[2].shape[1:] != (m, n)])
    machine.fault(is_unfit, lambda _: "an access out of bounds: the matrices' sizes do not fit")
    kind = f"f{max(result.size, 4)}" if result.is_float else "i8"
    a, b, c = (
        numbers(machine.load(at, type_.element), type_.element).astype(kind)
        for at, type_ in zip(places, types, strict=True)
    )
    for index in range(k):
        c = c + a[:, :, index, None] * b[:, None, index]
        machine.keep_time()
    machine.store(places[2], result, Value(words(c.astype("f8") if result.is_float else c, result)))
