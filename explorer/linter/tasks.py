"""What the driver would reject, and what would hang a GPU. It looks at the IR after folding."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from explorer.engine.builtin import mlir, upstream
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed, parse
from explorer.hardware.tensor_map import BOX, DYNAMIC, element_bytes, objections, read_descriptor
from explorer.intake.disguise import restored
from explorer.intake.unwrap import last_state
from explorer.ir.trace import Finding
from explorer.ir.types import format_sizes, type_of
from explorer.kernels.kernel import Dim3
from explorer.linter.barriers import constant, mismatches
from explorer.linter.lowering import lowering_faults
from explorer.workers.child import announce

_CREATE = "nvgpu.tma.create.descriptor"


def lint(text: str, shapes: dict[str, tuple[int, ...]], block: Dim3 | None) -> list[Finding]:
    """`shapes` has the tensors that the launch gives a kernel's descriptors, and `block` is its."""
    with mlir.new_context(), ir.Location.unknown():
        announce("parsing")
        parsed = parse(last_state(text))
        findings = [*parsed.warnings, *upstream.rejections(parsed)]
        if "nvgpu" in parsed.text:
            problems = _descriptors(parsed, _folded(parsed.top), shapes)
            findings += [Finding("error", message, *parsed.place(at)) for at, message in problems]
        findings += lowering_faults(parsed, parsed.top, block)
        return findings + barrier_findings(parsed, parsed.top)


def _folded(top: Op) -> Op:
    announce("folding for lint", 10)
    copy = mlir.clone(top)
    mlir.manager("canonicalize,cse", verify=False).run(copy)
    return copy


def barrier_findings(parsed: Parsed, top: Op) -> list[Finding]:
    findings = []
    for op, expected, copied in mismatches(_folded(top)) if "expect_tx" in parsed.text else ():
        effect = "the wait never ends" if expected > copied else "the wait can end too early"
        message = (
            f"expect_tx waits for {expected} bytes, but the copies on its barrier bring {copied}, "
            f"so {effect}; " + (f"expect {copied}" if copied else "add the copy, or only arrive")
        )
        severity = "error" if expected > copied else "warning"
        findings.append(Finding(severity, message, *parsed.place(op.location)))
    return findings


def _descriptors(
    parsed: Parsed, top: Op, shapes: dict[str, tuple[int, ...]]
) -> Iterator[tuple[Any, str]]:
    for op in mlir.walk(top):
        if op.name == _CREATE:
            yield from ((op.location, message) for message in _creation(op))
        elif op.name.endswith(".func") and op.regions[0].blocks:
            for argument in op.regions[0].blocks[0].arguments:
                if descriptor := read_descriptor(type_of(restored(str(argument.type)))):
                    names = parsed.argument_name(parsed.position(argument.location))
                    shape = shapes.get(names[0][0][1:], ()) if names else ()
                    for message in objections(*descriptor, shape):
                        yield argument.location, message


def _creation(op: Op) -> Iterator[str]:
    if (descriptor := read_descriptor(type_of(restored(str(op.result.type))))) is None:
        return
    wanted, element = descriptor
    tensor, *dynamic = op.operands
    static = list(op.attributes[BOX]) if BOX in op.attributes else [DYNAMIC] * len(dynamic)
    box = tuple(constant(dynamic.pop(0)) if size == DYNAMIC else size for size in static)
    same_rank = len(box) == len(wanted.box)
    if not same_rank or any(
        size not in (None, typed) for size, typed in zip(box, wanted.box, strict=True)
    ):
        yield (
            f"the box is {format_sizes(box)}, but the descriptor's type says "
            f"{format_sizes(wanted.box)}; make them agree"
        )
    if same_rank:
        known = (
            typed if size is None else size for size, typed in zip(box, wanted.box, strict=True)
        )
        wanted = replace(wanted, box=tuple(known))
    while getattr(tensor.owner, "name", "") == "memref.cast":
        tensor = tensor.owner.operands[0]
    shape: tuple[int | None, ...] = ()
    if isinstance(tensor.type, ir.MemRefType):
        sizes = tensor.type.shape
        if len(sizes) != len(wanted.box):
            yield f"the tensor has rank {len(sizes)}, but the box has rank {len(wanted.box)}"
        elif not isinstance(tensor.type.layout, ir.StridedLayoutAttr):
            is_plain = "affine_map" not in str(tensor.type)
            shape = tuple(size if size > 0 and is_plain else None for size in sizes)
        else:
            *outer, inner = tensor.type.layout.strides
            gaps = [n * element_bytes(element) for n in outer if n > 0]
            if inner > 1:
                yield f"the tensor's last stride is {inner}; TMA needs its rows contiguous"
            elif odd := [gap for gap in gaps if gap % 16]:
                yield f"a stride of the tensor is {odd[0]} bytes; TMA needs a multiple of 16"
    yield from objections(wanted, element, shape)
