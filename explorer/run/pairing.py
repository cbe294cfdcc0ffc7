"""Two kernels side by side: the same inputs for both, and whether their outputs and code agree."""

import contextlib
import math
import operator
import re
from collections.abc import Mapping

import numpy as np

from explorer.errors import InputError
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Kernel
from explorer.run import expect
from explorer.run.result import Agreement, Likeness, Result

Arrays = Mapping[str, np.ndarray]
_NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[+-]?\d+)?)")


def partners(before: Kernel, after: Kernel) -> dict[str, str]:
    """The name that each parameter has afterwards. Lowering may rename one, but keeps its place."""
    old, new = ([parameter.name for parameter in kernel.parameters] for kernel in (before, after))
    found = {name: name for name in old if name in new}
    if len(old) == len(new):
        found |= {a: b for a, b in zip(old, new, strict=True) if a not in new and b not in old}
    return found


def same_inputs(before: Bundle, after: Bundle, own: Arrays, theirs: Arrays) -> Arrays:
    """The inputs of `before`, with the data of `after` in each buffer that both have."""
    inputs = dict(own)
    for old, new in partners(before.kernel, after.kernel).items():
        mine, wanted = own[old], theirs[new]
        # A scalar is not replaced, as it may say how far the kernel reads.
        if _kind(before, old, mine) != _kind(after, new, wanted):
            raise InputError(
                f"the two cannot run on the same inputs: {new} is {_kind(before, old, mine)} "
                f"before and {_kind(after, new, wanted)} after"
            )
        inputs[old] = wanted.reshape(mine.shape)
    return inputs


def _kind(bundle: Bundle, name: str, values: np.ndarray) -> str:
    parameter = next(parameter for parameter in bundle.kernel.parameters if parameter.name == name)
    element = bundle.elements[name].removeprefix("s")
    return f"{values.size} values of {element}" if parameter.is_array else str(values.tolist())


def agreements(
    bundles: tuple[Bundle, Bundle], results: tuple[Result, Result], finals: tuple[Arrays, Arrays]
) -> tuple[Agreement, ...]:
    """For each output of either kernel. `finals` has every buffer after the launch."""
    names = partners(bundles[0].kernel, bundles[1].kernel)
    old_outputs, new_outputs = ({output.name for output in result.outputs} for result in results)
    elements = bundles[1].elements
    found = []
    for old, new in names.items():
        if old in old_outputs or new in new_outputs:
            was, now = finals[0][old], finals[1][new]
            check = expect.compare(new, was, now, elements[new], bundles[1].launch.tolerance)
            verdict = Likeness.CLOSE if check.matches else Likeness.DIFFERENT
            verdict = Likeness.IDENTICAL if was.tobytes() == now.tobytes() else verdict
            found.append(Agreement(new, verdict, check.largest_error, check.wrong))
    alone = (old_outputs - names.keys()) | (new_outputs - set(names.values()))
    found += [Agreement(name, Likeness.UNPAIRED) for name in sorted(alone)]
    if any(result.stdout for result in results):
        found.append(printed(*results))
    return tuple(found)


def printed_lines(text: str) -> list[str]:
    """Without the addresses that printMemref shows."""
    return re.sub(r"base@ = 0x\w+", "", text).splitlines()


def printed(before: Result, after: Result) -> Agreement:
    """Threads print in any order."""
    was, now = (sorted(printed_lines(result.stdout)) for result in (before, after))
    return Agreement("the printed text", Likeness.IDENTICAL if was == now else Likeness.DIFFERENT)


def text_differs(own: str, other: str) -> bool:
    """Threads print in any order, and a float's last digits may differ."""
    ours, theirs = printed_lines(own), printed_lines(other)
    for order in (list, sorted):
        a, b = (_NUMBER.split("\n".join(order(lines))) for lines in (ours, theirs))
        with contextlib.suppress(ValueError):
            if all(x == y or _is_close(x, y) for x, y in zip(a, b, strict=True)):
                return False
    return True


def _is_close(own: str, other: str) -> bool:
    return "." in own + other and math.isclose(float(own), float(other), rel_tol=1e-3, abs_tol=1e-5)


def same_code(before: Bundle, after: Bundle) -> str:
    """What was found equal, if anything."""
    if before.kernel.name != after.kernel.name or not after.code:
        return ""
    if before.code == after.code:
        return "PTX" if after.kernel.target == "cuda" else "SPIR-V binary"
    if after.resources and after.sass_digest and before.sass_digest == after.sass_digest:
        return f"SASS, from {after.resources.source}"
    return ""


def same_launch(before: Bundle, after: Bundle) -> bool:
    shape = operator.attrgetter("grid", "block", "shared", "cluster")
    return shape(before.launch) == shape(after.launch)
