"""Tensor-core, TMA and barrier ops: their tile shapes, and the order that SSA does not show."""

import re
from collections.abc import Iterator

from explorer.graph.tree import Op, Tree
from explorer.ir.lexer import SUFFIX, is_constant_op

_ROLES = {
    "tensor": r"nvgpu\.(mma|warpgroup|ldmatrix)|nvvm\.(w?g?mma|(ld|st)matrix)|gpu\.subgroup_mma"
    r"|spirv\.\w+\.CooperativeMatrix",
    "tma": r"nvgpu\.(tma|device_async_copy)|nvvm\.(cp\.async|prefetch)",
    "barrier": r"nvgpu\.(mbarrier|device_async_(wait|create))|gpu\.barrier"
    r"|nvvm\.(m?barrier|fence|cluster\.(arrive|wait))|spirv\.\w*Barrier",
}
_SHAPE = re.compile(r"(?:memref|coopmatrix|mma_matrix|vector)<((?:\d+x)*\d+)x(\w+)")
_VIEW = re.compile(
    r"memref\.(view|subview|\w*cast|\w+_shape|assume_alignment)|nvgpu\.warpgroup\.generate"
)
_READ = re.compile(
    r"(memref|vector|affine)\.(load|transfer_read|copy)|gpu\.subgroup_mma_load"
    r"|nvgpu\.(ldmatrix|warpgroup\.mma$|tma\.async\.store)"
)
_WAIT = re.compile(r"nvgpu\.mbarrier\.(try_wait|test\.wait)")


def role(op: Op) -> str:
    return next((name for name, ops in _ROLES.items() if re.match(ops, op.name)), "op")


def tile(op: Op, tree: Tree) -> str:
    text = tree.expanded(op.text)
    if shape := re.search(
        r"mmaShape = \[(\d+), (\d+), (\d+)\]|<m = (\d+), n = (\d+), k = (\d+)", text
    ):
        return "m{}n{}k{}".format(*filter(None, shape.groups()))
    if tiles := re.search(r"numTiles = (\d+)", text):
        return f"{tiles[1]} tiles of 8x8"
    if op.name == "nvgpu.device_async_copy" and (count := re.search(r"\], (\d+)", text)):
        return f"{count[1]} elements"
    if role(op) == "barrier":
        return _barrier_facts(op, tree, text)
    shapes = [f"{sizes} {element}" for sizes, element in _SHAPE.findall(text)]
    if re.search(r"MulAdd|mma_compute|warpgroup\.mma$", op.name) and len(shapes) > 2:
        return f"{shapes[0]} * {shapes[1]} + {shapes[2]}"
    matrices = re.findall(r"(?:coopmatrix|mma_matrix)<(\d+x\d+)x(\w+)", text)
    shapes = [" ".join(matrix) for matrix in matrices] or shapes
    if op.name.endswith("create.descriptor"):
        shapes = shapes[-1:]
    swizzle = re.search(r"swizzle = swizzle_(\w+)", text)
    return ", ".join([*shapes[:1], *([f"swizzle {swizzle[1]}"] if swizzle else [])])


def _barrier_facts(op: Op, tree: Tree, text: str) -> str:
    count = _constant(op.operands[2], tree) if len(op.operands) > 2 else None
    if count and op.name.endswith("expect_tx"):
        return f"{count} bytes"
    if count and op.name.endswith("mbarrier.init"):
        return f"{count} arrival{'s' * (count != '1')}"
    group = re.search(r"num_barriers = (\d+)", text)
    return f"{group[1]} barriers" if group and op.name.endswith("create") else ""


def _constant(value: str, tree: Tree) -> str | None:
    op = tree.ops.get(value)
    match = op and is_constant_op(op.name) and re.search(r"= \S+ (\d+) :", op.text)
    return match[1] if match else None


def _memory(value: str, tree: Tree) -> str:
    """What a memref is a view of."""
    seen = {value}
    while (op := tree.ops.get(value)) and _VIEW.match(op.name) and op.operands:
        if (value := op.operands[0]) in seen:
            break
        seen.add(value)
    if op and op.name == "memref.get_global":
        return op.text.split()[3]
    return "dynamic" if op and op.name == "gpu.dynamic_shared_memory" else value


def _operand_after(op: Op, marker: str) -> int | None:
    """The index of the operand whose name follows `marker` in the op's text."""
    match = re.search(rf"{marker}(?=%{SUFFIX})", op.text)
    return op.text[: match.end()].count("%") - op.results.count("%") if match else None


def orderings(function: Op, tree: Tree) -> Iterator[tuple[Op, Op, str]]:
    """A copy, then the wait for it, then the reads of what it wrote."""
    ops = [op for op in function.walk() if op.mark != "removed"]
    for copy in ops:
        if copy.name == "nvgpu.tma.async.load":
            barrier, target = (_operand_after(copy, mark) for mark in (r"\], ", " to "))
            if barrier is None or target is None:
                continue
            waits = [op for op in ops if _awaits(op, copy.operands[barrier : barrier + 2], tree)]
        elif copy.name == "nvgpu.device_async_copy":
            target = _operand_after(copy, r"\], ")
            waits = [op for op in ops[ops.index(copy) :] if op.name == "nvgpu.device_async_wait"][
                :1
            ]
        else:
            continue
        written = _memory(copy.operands[target or 0], tree)
        latest = None
        for op in ops:
            if op in waits:
                latest = op
                yield copy, op, "wait"
            elif latest and _READ.match(op.name):
                touched = [_memory(value, tree) for value in op.operands]
                if written in touched:
                    yield latest, op, "read"


def _awaits(op: Op, barrier: list[str], tree: Tree) -> bool:
    if not _WAIT.match(op.name) or op.operands[:1] != barrier[:1]:
        return False
    slots = [_constant(operands[-1], tree) for operands in (op.operands[:2], barrier)]
    return None in slots or slots[0] == slots[1]
