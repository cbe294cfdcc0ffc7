"""Run the checks of `hardware/` on parsed IR, and say where the user wrote each fault."""

from collections.abc import Iterator
from dataclasses import replace

from explorer.engine.builtin import mlir, upstream
from explorer.engine.builtin.generic import generic_text
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.builtin.remedies import targets_spirv
from explorer.hardware.byte_counts import EXPECT, mismatches
from explorer.hardware.model import Context
from explorer.hardware.ops import CREATE_DESCRIPTOR, ROWS, row_of
from explorer.hardware.tensor_map import objections, read_descriptor
from explorer.intake.disguise import DISGUISED_NV_OP
from explorer.intake.logs.steps import last_state
from explorer.ir.attributes import integers
from explorer.ir.locations import place_of
from explorer.ir.read.generic import Definitions, read_program
from explorer.ir.trace import Finding
from explorer.ir.tree import Op
from explorer.ir.types import written_type
from explorer.kernels.kernel import Dim3
from explorer.workers.child import announce

# IR whose text has none of the first need not be folded, nor read if it has none of the second.
_FOLDED = [EXPECT, "swizzle", CREATE_DESCRIPTOR]
_LINTED = [*_FOLDED, DISGUISED_NV_OP, *(name for name, row in ROWS.items() if row.lint)]
_DOUBTED = [name for name, row in ROWS.items() if row.doubt]
_MISCOMPILED = [name.rstrip("*") for name, row in ROWS.items() if row.miscompiled]


def lint(text: str, shapes: dict[str, tuple[int, ...]], block: Dim3 | None) -> list[Finding]:
    """`shapes` has the tensors that the launch gives a kernel's descriptors, and `block` is its."""
    with mlir.session():
        announce("parsing")
        parsed = parse(last_state(text))
        findings = [*parsed.warnings, *upstream.rejections(parsed)]
        faults = lowering_faults(parsed, parsed.top, block)
        if not any(word in parsed.text for word in _LINTED):
            return findings + faults
        values = (_folded if any(word in parsed.text for word in _FOLDED) else _read)(parsed.top)
        problems = _problems(parsed, values, shapes, block)
        findings += [Finding("error", message, *_place(parsed, at)) for at, message in problems]
        return [*findings, *faults, *_wrong_counts(parsed, values), *_doubts(parsed, values, block)]


def lowering_faults(parsed: Parsed, top: mlir.Op, block: Dim3 | None) -> list[Finding]:
    """`block` is the launch's, if it has one."""
    if not any(name in parsed.text for name in _MISCOMPILED):
        return []
    # Only the functions with such an op are read, not all of a large module.
    ops = (op for op in mlir.walk(top) if row_of(op.name).miscompiled and not targets_spirv(op))
    suspects, is_alone = (
        (mlir.function_of(op) or top for op in ops),
        "gpu.launch" not in parsed.text,
    )
    return [
        Finding("error", f"MLIR lowers this {op.name} wrongly: {how}", *_place(parsed, op.location))
        for values in map(_read, dict.fromkeys(suspects))
        for op in values.ops
        if (check := row_of(op.name).miscompiled)
        for how in check(op, replace(_context(op, values, block), is_alone=is_alone))
    ]


def barrier_findings(parsed: Parsed, top: mlir.Op) -> list[Finding]:
    """Those that a run would not explain: wrong counts of bytes, and doubts."""
    if not any(word in parsed.text for word in (EXPECT, *_DOUBTED)):
        return []
    with mlir.housed(mlir.clone(top)) as copy:
        values = _folded(copy)
    return [*_wrong_counts(parsed, values), *_doubts(parsed, values, None)]


def _read(top: mlir.Op) -> Definitions:
    return Definitions(read_program(generic_text(top), written_type))


def _folded(top: mlir.Op) -> Definitions:
    """It changes `top`."""
    announce("folding for lint", 10)
    mlir.manager("canonicalize,cse", verify=False).run(top)
    return _read(top)


def _place(parsed: Parsed, location: str) -> mlir.Place:
    return parsed.as_written(parsed.position_at(*place_of(location)))


def _context(op: Op, values: Definitions, block: Dim3 | None) -> Context:
    function = op.function or op
    stated = integers(function, "known_block_size") or integers(function, "gpu.known_block_size")
    return Context(values, block or stated)


def _problems(
    parsed: Parsed, values: Definitions, shapes: dict[str, tuple[int, ...]], block: Dim3 | None
) -> Iterator[tuple[str, str]]:
    for op in values.ops:
        if check := row_of(op.name).lint:
            for problem in check(op, _context(op, values, block)):
                yield op.location, problem
        elif op.regions and op.is_function and op.regions[0]:
            for argument in op.body.arguments:
                if descriptor := read_descriptor(argument.type):
                    names = parsed.argument_name(parsed.position_at(*place_of(argument.location)))
                    shape = shapes.get(names[0][0][1:], ()) if names else ()
                    for problem in objections(*descriptor, shape):
                        yield argument.location, problem


def _doubts(parsed: Parsed, values: Definitions, block: Dim3 | None) -> Iterator[Finding]:
    for op in values.ops:
        if check := row_of(op.name).doubt:
            for doubt in check(op, _context(op, values, block)):
                yield Finding("warning", doubt, *_place(parsed, op.location))


def _wrong_counts(parsed: Parsed, values: Definitions) -> Iterator[Finding]:
    for op, expected, copied in mismatches(values):
        effect = "the wait never ends" if expected > copied else "the wait can end too early"
        message = (
            f"expect_tx waits for {expected} bytes, but the copies on its barrier bring {copied}, "
            f"so {effect}; " + (f"expect {copied}" if copied else "add the copy, or only arrive")
        )
        severity = "error" if expected > copied else "warning"
        yield Finding(severity, message, *_place(parsed, op.location))
