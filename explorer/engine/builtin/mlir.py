"""The calls into IREE's build of MLIR that the rest of the engine shares."""

import contextlib
import functools
import importlib.metadata
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from iree.compiler import _mlir_libs
from iree.compiler import ir as _ir
from iree.compiler import passmanager as _passmanager

from explorer.errors import InputError
from explorer.intake.disguise import restored
from explorer.ir.locations import first_diagnostic
from explorer.ir.read.source import Place

# The wheel's type stubs do not match its bindings.
ir: Any = _ir
passmanager: Any = _passmanager
Op = Any
# No dialect's Python classes are used, and the bindings would seek a missing one for each value.
cast(Any, _mlir_libs)._mlir.globals.dialect_search_modules = []

ADVANCE, INTERRUPT, SKIP = ir.WalkResult.ADVANCE, ir.WalkResult.INTERRUPT, ir.WalkResult.SKIP
PRE_ORDER = ir.WalkOrder.PRE_ORDER

# Naming a type loads its dialect. `stream` has the stop op, and `transform` alone brings `index`.
_EXTRA_DIALECTS = "tuple<!stream.timepoint, !transform.any_op>"
ILLEGAL_OP = re.compile(r"failed to legalize operation '(.*?)'")
OPT_PRELUDE = f"!explorer_dialects = {_EXTRA_DIALECTS}"


@functools.cache
def version() -> str:
    return f"MLIR in iree-base-compiler {importlib.metadata.version('iree-base-compiler')}"


def new_context() -> Any:
    """Dialects load on demand, as in mlir-opt: each loaded dialect adds patterns."""
    context = ir.Context(load_on_create_dialects=[])
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    ir.Type.parse(_EXTRA_DIALECTS, context)
    return context


@contextlib.contextmanager
def session() -> Iterator[None]:
    with new_context(), ir.Location.unknown():
        yield


def ancestors(op: Op) -> Iterator[Op]:
    """From the op itself outwards."""
    while op is not None:
        yield op
        op = op.parent


def function_of(op: Op) -> Op:
    return next((outer for outer in ancestors(op) if outer.name.endswith(".func")), None)


def is_used(*values: Any) -> bool:
    return any(True for value in values for _ in value.uses)


def attributes_of(op: Op) -> dict[str, Any]:
    return {key: op.attributes[key] for key in op.attributes}


def walk(root: Op, most: int = -1) -> list[Op]:
    """`root` and all ops in it, in the order of the text."""
    found: list[Op] = []
    root.walk(
        lambda op: found.append(op) or (INTERRUPT if len(found) == most else ADVANCE), PRE_ORDER
    )
    return found


def find(root: Op, name: str) -> list[Op]:
    return [op for op in walk(root) if op.name == name]


def nested(root: Op, anchors: tuple[str, ...]) -> list[Op]:
    """The ops that a pipeline nested under `anchors` runs on."""
    ops = [root]
    for name in anchors:
        blocks = (block for parent in ops for region in parent.regions for block in region.blocks)
        children = (op.operation for block in blocks for op in block.operations)
        ops = [op for op in children if op.name == name]
    return ops


def clone(op: Op) -> Op:
    return op.clone(ip=False).operation


@contextlib.contextmanager
def housed(clone: Op) -> Iterator[Op]:
    """In a module meanwhile. Outside one, MLIR crashes when an op asks for the data layout."""
    module = ir.Module.create(clone.location)
    module.body.append(clone)
    try:
        yield clone
    finally:
        clone.detach_from_parent()


def manager(pipeline: str, verify: bool = True) -> Any:
    passes = passmanager.PassManager.parse(f"any({pipeline})")
    passes.enable_verifier(verify)
    return passes


def apply_script(op: Op, body: str) -> None:
    """Transform ops, which know `op` as `%op`."""
    interpreter = importlib.import_module(f"{_mlir_libs.__name__}._mlirTransformInterpreter")
    script = ir.Module.parse(f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @main(%op: !transform.any_op {{transform.readonly}}) {{
        {body}
        transform.yield }} }}""")
    try:
        interpreter.apply_named_sequence(op, walk(script.operation)[1], script.operation)
    except ValueError as error:
        where, what = first_diagnostic(str(error))
        raise error_at(what, where) from None


def error_at(message: str, location: object, notes: Sequence[Any] = ()) -> Exception:
    """An `MLIRError`, as the bindings raise one. `location` is anything that prints as one."""
    place = ir.Location.from_attr(ir.Attribute.parse(str(location)))
    error = ir.MLIRError(message)
    error._message = message
    error._error_diagnostics = [SimpleNamespace(message=message, location=place, notes=notes)]
    return error


@functools.cache
def _scratch() -> Any:
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", dir=in_memory)


def printed(op: Op, **flags: bool) -> str:
    """Given a path, the printer buffers; given a Python file, it calls back for every token."""
    file = _scratch()
    op.print(file=f"/dev/fd/{file.fileno()}", assume_verified=True, **flags)
    file.seek(0)
    text = file.read()
    file.seek(0)
    file.truncate()
    return text


def diagnostic(op: Op) -> str | None:
    """What the verifier has against `op`, if anything."""
    try:
        op.verify()
    except ir.MLIRError as error:
        return restored(error.error_diagnostics[0].message)
    return None


def input_error(error: Any, place_of: Callable[[Any], Place], prefix: str = "") -> InputError:
    """An `MLIRError` in our terms. Notes that dump ops or list dialects are left out."""
    if not error.error_diagnostics:
        return InputError(prefix + (error.message or "MLIR gave no reason"))
    first = error.error_diagnostics[0]
    message = re.sub(f"({ILLEGAL_OP.pattern}).*", r"\1", first.message.strip(), flags=re.DOTALL)
    if "dimensions between 1 and 256" in message:
        message += "; the driver has the same limit, so copy a larger tile in parts"
    for note in first.notes:
        if not note.message.startswith(("see current operation", "Available dialects")):
            line, _ = place_of(note.location)
            message += f" ({note.message.strip()}{f': line {line}' if line else ''})"
    return InputError(prefix + restored(message)[:2_000], *place_of(first.location))


def iree_opt(text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    """The program itself starts in 25 ms; the wrapper on PATH takes 500."""
    program = Path(_mlir_libs.__path__[0]) / "iree-opt"
    command = [str(program), "--mlir-disable-threading", "-o", "/dev/null", *flags]
    return subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
