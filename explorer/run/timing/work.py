"""How much work one launch does, where the comments say or imply it."""

from collections.abc import Mapping

import numpy as np

from explorer.kernels.bundle import Bundle
from explorer.run import expect
from explorer.run.result import Work


def work_of(bundle: Bundle, inputs: Mapping[str, np.ndarray], sizes: Mapping[str, int]) -> Work:
    """`sizes` has the bytes of each buffer on the device."""
    launch, flops, read = bundle.launch, 0, set[str]()
    expectations = dict(launch.expectations)
    for expression in expectations.values():
        flops += expect.product_flops(expression, inputs)
        read |= expect.names_in(expression)
    moved = sum(sizes.get(name, 0) for name in (*read, *expectations))
    # A stated amount holds for the launch that it was written for.
    stated_flops, stated_bytes = (0, 0) if launch.set_by_hand() else (launch.flops, launch.bytes)
    methods = {
        "FLOPs as the launch comment states": stated_flops,
        "FLOPs are 2MNK for each @ in the expectation": flops and not stated_flops,
        "bytes as the launch comment states": stated_bytes,
        "bytes count each buffer in the expectation once": moved and not stated_bytes,
    }
    method = "; ".join(words for words, applies in methods.items() if applies)
    return Work(stated_flops or flops or None, stated_bytes or moved or None, method)
